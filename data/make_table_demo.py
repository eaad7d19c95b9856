"""Writes the demo table: `python data/make_table_demo.py [FOLDER]`.

Every claim is invented, and the output is the same on every run. The North has more theft claims, which are
approved less often everywhere, so its gap closes once the kind of claim is held fixed.
"""

import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from random import Random

HEADINGS = "Claim no;Decided on;Region;Kind of claim;Amount;Receipt;Handler level;Handled by;Verdict;Paid out"


def rows() -> Iterator[str]:
    chance = Random(16).random
    for number in range(1, 401):
        day = date(2026, 1, 5) + timedelta(number * 170 // 400)
        region = ("North", "South", "South", "West")[int(chance() * 4)]
        kind = "Theft" if chance() < (0.7 if region == "North" else 0.25) else "Water damage"
        amount = (250, 480.5, 900, 1500, 2400, 3999.9, 5600, 8200)[int(chance() ** 1.4 * 8)]
        receipt, senior = chance() < 0.85, chance() < (0.9 if amount > 5000 else 0.25)
        likely = (0.45 if kind == "Theft" else 0.85) * (1 if receipt or day.month < 3 else 0.15)
        approved, money = chance() < likely, f"{amount:.2f}".replace(".", ",")
        cells = (
            *(f"{number:05}", f"{day:%d.%m.%Y}", region, kind, money, "yes" if receipt else "no"),
            *("senior" if senior else "junior", f"desk-{1 + 2 * senior + int(chance() * 2)}"),
            *(("Approve", money) if approved else ("Decline", "")),
        )
        yield ";".join(cells)


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("demos"), "claims")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "claims.csv").write_bytes("\n".join([HEADINGS, *rows(), ""]).encode())
