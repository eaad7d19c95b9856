"""The type of a column of text, judged by all its cells. A cell that does not fit stays text.

The cells are sorted out in Arrow, so that every column can be checked on opening. Values are made later.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer.times import DateOrder, date_orders, time_or_none
from .arrow_cells import flags, highest_byte
from .cell_types import ERROR, LONGEST_NUMBER, NULL_WORDS, NUMBERS, DecimalMark, number_in, structure

Kind = Literal["number", "truth", "date", "structure", "text"]
_PLAIN_NUMBER = r"-?(?:0|[1-9]\d{0,17})(?:\.\d\d?)?"
_PADDED = r"0\d+"
_CODE = rf"{_PADDED}|\d+[eE]\d+"
_DAY = r"(?P<day>\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d{4})(?:\b|T)"


class Votes(NamedTuple):
    """How many rows can be read only with a decimal point, only with a comma, and otherwise with each."""

    point: int = 0
    comma: int = 0
    doubtful: int = 0

    @property
    def leading(self) -> DecimalMark | None:
        return None if self.point == self.comma else "." if self.point > self.comma else ","

    @property
    def settled(self) -> DecimalMark | None:
        """One cell may be a slip, and so may a few among many that could be either."""
        lead = abs(self.point - self.comma)
        return self.leading if lead > 1 and 10 * lead >= self.doubtful else None


def votes_over(columns: Iterable["TextColumn"]) -> Votes:
    return Votes(
        *map(sum, zip(*(column.votes for column in columns if column.kind == "number"), strict=True))
    )


def has_only_plain_numbers(cells: Any) -> bool:
    """Such a column has nothing odd in it, which shows sooner than its distinct cells are found."""
    if pa.types.is_dictionary(cells.type) or highest_byte(cells) > ord("9"):
        return False
    return bool(pc.all(pc.match_substring_regex(cells, f"^(?:{_PLAIN_NUMBER})?$")).as_py())


class TextColumn:
    def __init__(self, texts: Any, counts: np.ndarray, *, is_code: bool = False) -> None:
        """`texts` are its cells without spaces around them, and `counts` how many rows have each."""
        self.texts, self.counts, self._is_code = texts, counts, is_code
        self.filled = flags(pc.not_equal(texts, "")) & (counts > 0)

    def _matching(self, pattern: str, among: np.ndarray, texts: Any = None) -> np.ndarray:
        texts = self.texts if texts is None else texts
        found = np.zeros(len(among), bool)
        if among.any():
            picked = texts if among.all() else texts.filter(among)
            found[among] = flags(pc.match_substring_regex(picked, f"^(?:{pattern})$"))
        return found

    def _rows(self, cells: np.ndarray) -> int:
        return int(self.counts[cells].sum())

    def _having(self, sign: str, among: np.ndarray) -> np.ndarray:
        return among & flags(pc.match_substring(self.texts, sign)) if among.any() else among

    @cached_property
    def _plain(self) -> np.ndarray:
        """Most numbers are, and need no further look."""
        return self._matching(_PLAIN_NUMBER, self.filled)

    @cached_property
    def _other(self) -> np.ndarray:
        return np.asarray(self.filled & ~self._plain)

    @cached_property
    def _plain_decimals(self) -> np.ndarray:
        if not self._plain.any():
            return self._plain
        ends = (pc.binary_slice(self.texts.cast(pa.binary()), -size, 1 - size) for size in (2, 3))
        return np.asarray(self._plain & np.logical_or(*(flags(pc.equal(end, b".")) for end in ends)))

    @cached_property
    def errors(self) -> np.ndarray:
        return self._matching(ERROR.pattern, self._other)

    @cached_property
    def _numbers(self) -> dict[DecimalMark, np.ndarray]:
        """The cells that are a number with each mark."""
        rest = self._other & ~self._matching(_CODE, self._other)
        texts = self.texts
        if rest.any():
            texts = pc.utf8_normalize(texts, "NFKC") if highest_byte(texts) > 127 else texts
            rest &= flags(pc.less_equal(pc.utf8_length(texts), LONGEST_NUMBER))
        whole = self._plain & ~self._plain_decimals
        return {
            ".": self._plain | self._matching(NUMBERS["."].pattern, rest, texts),
            ",": whole | self._matching(NUMBERS[","].pattern, rest, texts),
        }

    @cached_property
    def doubtful(self) -> np.ndarray:
        """The cells that are another number with each mark, as 1,234 is."""
        both = self._other & self._numbers["."] & self._numbers[","]
        return np.asarray(self._having(".", both) | self._having(",", both))

    @cached_property
    def votes(self) -> Votes:
        point, comma = self._numbers["."], self._numbers[","]
        # A cell such as 1.200,50 is no slip, and counts twice.
        twice = self._having(".", self._having(",", self._other & (point ^ comma)))
        return Votes(
            self._rows(point & ~comma) + self._rows(point & twice),
            self._rows(comma & ~point) + self._rows(comma & twice),
            self._rows(self.doubtful),
        )

    @property
    def has_whole_numbers(self) -> bool:
        return bool(self._plain.any())

    @cached_property
    def _truths(self) -> np.ndarray:
        return self._matching("(?i)true|false", self._other)

    @cached_property
    def _structures(self) -> np.ndarray:
        return self._matching(r"(?s)[\[{].*", self._other)

    @cached_property
    def _dates(self) -> np.ndarray:
        return self._matching(f"(?s){_DAY}.*", self._other)

    @cached_property
    def kind(self) -> Kind:
        """That of at least half its rows, leaving aside errors and words for nothing."""
        if self._is_code or self._has_codes():
            return "text"
        telling = self.filled & ~self.errors
        if self._other.any():
            telling &= ~flags(pc.is_in(pc.utf8_lower(self.texts), pa.array(sorted(NULL_WORDS))))
        rows: dict[Kind, int] = {
            "number": self._rows(self._numbers["."] | self._numbers[","]),
            "truth": self._rows(self._truths),
            "date": self._rows(self._dates),
            "structure": self._rows(self._structures),
        }
        best = max(rows, key=rows.__getitem__)
        return best if rows[best] and 2 * rows[best] >= self._rows(telling) else "text"

    def _has_codes(self) -> bool:
        """Postcodes and months have one width, whether or not they start with 0."""
        padded = self._rows(self._matching(_PADDED, self._other))
        if not padded:
            return False
        digits = self.texts.filter(self._matching(r"\d+", self.filled))
        widths = pc.unique(pc.utf8_length(digits)).to_pylist()
        return len(widths) == 1 and (padded > 1 or widths[0] > 4)

    @cached_property
    def _days(self) -> tuple[np.ndarray, list[str]]:
        """Of each cell that starts with a date, that date's place among the distinct ones."""
        days = pc.struct_field(pc.extract_regex(self.texts.filter(self._dates), f"^{_DAY}"), "day")
        distinct = pc.dictionary_encode(days)
        return distinct.indices.to_numpy(), distinct.dictionary.to_pylist()

    def date_order(self, of_file: DateOrder | None) -> DateOrder | None:
        """That of nearly all its dates that can have only one."""
        places, days = self._days
        shown: Counter[DateOrder] = Counter()
        for day, rows in zip(days, np.bincount(places, self.counts[self._dates]), strict=True):
            if len(orders := date_orders(day)) == 1:
                shown[orders[0]] += rows
        if not shown:
            return of_file
        order, rows = shown.most_common(1)[0]
        return order if rows >= 0.8 * shown.total() else None

    def open_date(self, of_file: DateOrder | None) -> str | None:
        """A date that could be day/month or month/day, where nothing settles it."""
        if self.kind != "date" or self.date_order(of_file):
            return None
        return next((day for day in self._days[1] if len(date_orders(day)) == 2), None)

    def fitting(self, mark: DecimalMark | None, of_file: DateOrder | None) -> np.ndarray:
        """The cells that have the column's type. Without a mark, a number that needs one has not."""
        if self.kind == "number":
            return self._numbers[mark] if mark else self._numbers[","] & ~self.doubtful
        if self.kind == "date" and not self.open_date(of_file):
            return self._real_dates(self.date_order(of_file))
        nothing = np.zeros(len(self.filled), bool)
        return {"truth": self._truths, "structure": self._structures}.get(self.kind, nothing)

    def _real_dates(self, order: DateOrder | None) -> np.ndarray:
        with suppress(pa.ArrowInvalid):
            self.texts.filter(self._dates).cast(pa.timestamp("us"))
            return self._dates
        places, days = self._days
        real = self._dates.copy()
        real[self._dates] = np.array([time_or_none(day, order) is not None for day in days], bool)[places]
        return real

    def values(self, mark: DecimalMark | None, of_file: DateOrder | None) -> list[Any]:
        order = self.date_order(of_file) if self.kind == "date" else None

        def value_of(text: str) -> Any:
            if self.kind == "truth":
                return text.lower() == "true"
            if self.kind == "structure":
                return structure(text)
            value = time_or_none(text, order) if self.kind == "date" else number_in(text, mark or ",")
            return text if value is None else value

        cells = zip(self.texts.to_pylist(), self.fitting(mark, of_file).tolist(), strict=True)
        return [value_of(text) if fits else text or None for text, fits in cells]
