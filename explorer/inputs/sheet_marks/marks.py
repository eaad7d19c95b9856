"""The marks of one sheet, and what the formats share in finding them."""

import re
from dataclasses import dataclass, field

Place = tuple[int, int]

_REFERENCE = re.compile(r""""[^"]*"|'[^']*'|(?<![\w$])(\$?)([A-Z]{1,3})(\$?)(\d{1,7})(?![\w(!])""")
_ZEROS = re.compile(r"0[0 -]*0")


@dataclass
class Marks:
    errors: dict[Place, str] = field(default_factory=dict)
    """With the formulas that have no value."""
    padded: dict[Place, str] = field(default_factory=dict)
    """Whole numbers in a format such as 00000, as they are shown."""
    formulas: dict[Place, str] = field(default_factory=dict)
    """With references counted from the cell, so that a formula is the same wherever its row has moved."""
    hidden: list[range] = field(default_factory=list)
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    """The first and the last cell of each range."""


def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def relative(formula: str, place: Place) -> str:
    def counted(match: re.Match[str]) -> str:
        if not match[2]:
            return match[0]
        row, column = int(match[4]) - 1, column_number(match[2])
        down = f"R{row + 1}" if match[3] else f"R[{row - place[0]}]"
        across = f"C{column + 1}" if match[1] else f"C[{column - place[1]}]"
        return down + across

    return _REFERENCE.sub(counted, formula)


def zero_pattern(number_format: str) -> str | None:
    pattern = re.sub(r'[\\"]', "", number_format.partition(";")[0])
    return pattern if _ZEROS.fullmatch(pattern) else None


def zero_padded(number: float, pattern: str) -> str | None:
    if number < 0 or not number.is_integer():
        return None
    digits = list(str(int(number)).zfill(pattern.count("0")))
    shown = [digits.pop() if sign == "0" else sign for sign in reversed(pattern)]
    return "".join([*digits, *reversed(shown)])
