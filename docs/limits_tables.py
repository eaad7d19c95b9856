"""Writes the tables of `limits.md` from `explorer/limits.py`: `make docs`."""

import inspect
import re
from pathlib import Path

from explorer.limits import LIMITS, MB, Limits

PAGE = Path(__file__).with_name("limits.md")
_MARK = "<!-- `make docs` writes the rest of this page from explorer/limits.py. -->"
_ENTRY = re.compile(
    r'^ +# (.+?)$|^ +(\w+): \w+ = ([^\n]+)\n +"""(.+?)\.\s+Past\s+it:\s+(.+?)\.\s*"""', re.M | re.S
)


def page() -> str:
    lines = [PAGE.read_text(encoding="utf-8").partition(_MARK)[0] + _MARK]
    for heading, name, written, *texts in _ENTRY.findall(inspect.getsource(Limits)):
        if heading:
            lines += ["", f"## {heading}", "", "| Limit | Value | Of what | Past it |", "|---|---|---|---|"]
        else:
            value = f"{getattr(LIMITS, name) // MB:,} MB" if "MB" in written else f"{getattr(LIMITS, name):,}"
            what, past = (" ".join(text.split()) for text in texts)
            lines.append(f"| `{name}` | {value} | {what} | {past[0].upper()}{past[1:]} |")
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
