"""The rule of every search box: a row is found if it holds each term, as a person would type it.

- Letter case, accents and the shape of quotes and dashes make no difference.
- "Words in quotes" stand together.
- A day, such as 3 March, March 3rd or 2026-03-03, is the row's time or is in its text. It is not 13 March.
- An amount, such as €189 or 1,250.50, is that number however it is written, and not a part of another.
- #1061 is found wherever 1061 is.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

_PLAIN = str.maketrans("‘’‚‛ʼ´“”„‟«»‐‑‒–—−", "'" * 6 + '"' * 6 + "-" * 6)
_ACCENTS = re.compile("[\u0300-\u036f]")
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = "|".join([*_MONTHS, "sept", *(name[:3] for name in _MONTHS)])
_SIGN, _NUMBER = "[$€£¥₹]", r"(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+|,\d\d?)?)"
_TERM = re.compile(
    rf"""
    "(?P<phrase>[^"]+)"
    | (?: (?:(?P<d1>\d\d?)(?:st|nd|rd|th|\.)?\ (?:of\ )?(?P<m1>{_MONTH})\.?
        | (?P<m2>{_MONTH})\.?\ (?P<d2>\d\d?)(?:st|nd|rd|th)?) (?:,?\ (?P<year>(?:19|20)\d\d))?
      | {_SIGN}\ ?(?P<a1>{_NUMBER}) | (?P<a2>{_NUMBER})\ ?(?:{_SIGN}|euros?|eur|dollars?|usd|gbp)
      | (?P<a3>\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|\d+\.\d0)
    ) [,.?]?(?!\S)
    | (?P<word>[^\s"]+)
    """,
    re.VERBOSE,
)
_AT_ONCE = 20_000


def plain(text: str) -> str:
    """In lower case, with plain quotes and dashes."""
    return text.lower() if text.isascii() else text.lower().translate(_PLAIN)


def fold(text: str) -> str:
    """Without its accents too."""
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", plain(text))).casefold()


class Term(NamedTuple):
    pattern: str
    """Over folded text. Python and Arrow read it alike."""
    day: str | None = None
    """A pattern over days, each written as " 3 march 2026 2026-03-03 "."""


def terms(query: str) -> Iterator[Term]:
    for found in _TERM.finditer(" ".join(fold(query).split())):
        if found["phrase"]:
            yield Term(r"\s+".join(map(re.escape, found["phrase"].split())))
        elif month := found["m1"] or found["m2"]:
            yield _day(int(found["d1"] or found["d2"]), month[:3], found["year"] or "")
        elif amount := found["a1"] or found["a2"] or found["a3"]:
            yield _amount(amount)
        else:
            word = re.escape(re.sub(r"^#(?=\d)", "", found["word"].rstrip(",?")) or found["word"])
            of_a_date = re.fullmatch(rf"{_MONTH}|\d{{4}}(-\d\d){{0,2}}", found["word"])
            yield Term(word, f" {word}" if of_a_date else None)


def _day(day: int, month: str, year: str) -> Term:
    number = [name[:3] for name in _MONTHS].index(month) + 1
    name, nth = rf"(?:{_MONTHS[number - 1]}|{month}t?\.?)", rf"0?{day}(?:st|nd|rd|th)?"
    iso = rf"{year or '[0-9]{4}'}-{number:02}-{day:02}"
    return Term(rf"\b(?:{nth}\.? (?:of )?{name}|{name} {nth}){year and ',? '}{year}\b|\b{iso}", iso)


def _amount(text: str) -> Term:
    whole, _, cents = re.sub(r",(\d\d?)$", r".\1", text).replace(",", "").partition(".")
    digits = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",?", whole)
    fraction = rf"[.,]{cents.rstrip('0')}0*" if cents.strip("0") else r"(?:\.0+|,00)?"
    return Term(rf"(?:^|[^\w.,-]|\D[,.]|(?:^|\W)-){digits}{fraction}(?:$|[^\d.,-]|[.,-](?:$|\D))")


class Searchable:
    """Over rows of text, each of which may have a time."""

    def __init__(
        self, texts: Iterable[str], times: "Sequence[datetime | None] | pd.Series[datetime]" = ()
    ) -> None:
        folded, parts = map(fold, texts), list["pd.Series[str]"]()
        while (part := list(islice(folded, _AT_ONCE))) or not parts:
            parts.append(pd.Series(part, dtype="string[pyarrow]"))
        self._texts, self._times = pd.concat(parts, ignore_index=True), times

    @cached_property
    def _days(self) -> tuple[np.ndarray, list[str]]:
        times = pd.Series(cast(Any, self._times), dtype=pd.DatetimeTZDtype("us", UTC))
        codes, days = pd.factorize(times.dt.floor("D"))
        return codes, [f" {d.day} {_MONTHS[d.month - 1]} {d.year} {d.date().isoformat()} " for d in days]

    def matching(self, query: str) -> np.ndarray:
        """For each row, whether it is found."""
        rows = np.arange(len(self._texts))
        for term in terms(query):
            texts = self._texts if len(rows) == len(self._texts) else self._texts.take(rows)
            holds = texts.str.contains(term.pattern).to_numpy(bool)
            if term.day and len(self._times):
                codes, days = self._days
                holds = holds | np.isin(
                    codes[rows], [n for n, day in enumerate(days) if re.search(term.day, day)]
                )
            rows = rows[holds]
        found = np.zeros(len(self._texts), bool)
        found[rows] = True
        return found


def passage(text: str, query: str) -> str | None:
    """The first line of the text that holds a term, from just before it."""
    patterns = "|".join(term.pattern for term in terms(query))
    for line in text.splitlines():
        if found := re.search(patterns, fold(line)):
            start = max(found.start() - 30, 0)
            return "…" * bool(start) + line[start:].strip()
    return None
