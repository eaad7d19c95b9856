"""Tells the totals and the notes in a table from its decisions.

A word is never enough: "Total" may be a company or a kind of loss. The row must also be unlike the decisions.
"""

import re
from collections import Counter
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from explorer.inputs.arrow_cells import as_dictionary, flags, highest_byte
from explorer.inputs.cell_types import ERROR, NOTE
from explorer.inputs.grids import Grid

_TOTAL = (
    r"(?:grand |sub[- ]?|sous-)?(?:totals?|sum|(?:zwischen)?summe|gesamt(?:summe|ergebnis)?|ergebnis|totaal"
    r"|totale|average|mean|count|all|overall)"
)
_LABEL = re.compile(rf"(?i){_TOTAL}\b\W*(?:for |of )?([^?\n]{{0,60}})|([^?\n]{{1,60}}?)\W+{_TOTAL}\W*")
_ANY_SIGN = rf"(?i)^\s*(?:{_TOTAL}\b|{NOTE.pattern})|\b{_TOTAL}\W*$"
_ONLY_A_TOTAL = re.compile("(?i)grand|sub|sous|zwischen|gesamt")
_WORD = re.compile(r"[^\W\d]{2}")
_DIGIT = re.compile(r"\d")
_FEW_CHOICES = 12


class OtherRows:
    """`totals` and `notes` give the first words of each such row, by its place in the grid."""

    def __init__(self, grid: Grid, choice: int) -> None:
        self.grid, self.choice = grid, choice
        self.totals: dict[int, str] = {}
        self.notes: dict[int, str] = {}
        self._groups: dict[int, set[str]] = {}
        self._columns = [grid.cells(place) for place in range(len(grid.headings))]
        self._suspects = self._find_suspects()
        rows = np.flatnonzero(self._suspects)
        if not len(rows):
            return
        texts = (pc.utf8_trim_whitespace(column.take(rows)).to_pylist() for column in self._columns)
        suspects = dict(zip(rows.tolist(), zip(*texts, strict=True), strict=True))
        self._labels = Counter(cell for cells in suspects.values() for cell in cells)
        for row, written in suspects.items():
            cells = ["" if ERROR.fullmatch(cell) else cell for cell in written]
            if not any(cells):
                continue
            if self._is_total(row, cells):
                self.totals[row] = next((cell for cell in cells if _LABEL.fullmatch(cell)), _first(cells))
            elif self._is_note(row, cells):
                self.notes[row] = _first(cells)

    @cached_property
    def _empty(self) -> list[np.ndarray]:
        return [flags(pc.equal(column, "")) for column in self._columns]

    def _find_suspects(self) -> np.ndarray:
        """The rows with a telling word, with one cell, or with a number for a choice and no first cell."""
        suspects = np.zeros(self.grid.size, bool)
        if not self.grid.size or len(self._columns) < 2:
            return suspects
        for place, column in enumerate(self._columns):
            if highest_byte(column) >= ord("A"):
                whole = self.grid.distinct(place)
                if (signs := flags(pc.match_substring_regex(whole.dictionary, _ANY_SIGN))).any():
                    suspects |= signs[whole.indices.to_numpy()]
        suspects |= np.sum(self._empty, axis=0, dtype=np.int32) == len(self._columns) - 1
        if self._empty[0].any():
            suspects |= self._empty[0] & flags(
                pc.match_substring_regex(self._columns[self.choice], r"^\W*\d")
            )
        return suspects

    def _values(self, place: int) -> set[str]:
        """Those of the rows that are beyond suspicion."""
        cells = as_dictionary(self._columns[place].filter(~self._suspects)).dictionary
        return {cell.strip() for cell in cells.to_pylist()} - {""}

    @cached_property
    def _choices(self) -> set[str]:
        return self._values(self.choice) if not self._suspects.all() else set()

    @cached_property
    def _choices_are_words(self) -> bool:
        return 2 * sum(bool(_DIGIT.search(choice)) for choice in self._choices) < len(self._choices)

    @cached_property
    def _choices_are_short(self) -> bool:
        return len(self._choices) <= _FEW_CHOICES or not any(map(_is_sentence, self._choices))

    @cached_property
    def _always_filled(self) -> list[int]:
        if self._suspects.all():
            return []
        return [place for place, empty in enumerate(self._empty) if not empty[~self._suspects].any()]

    @cached_property
    def _last_ordinary(self) -> int:
        return int(np.flatnonzero(~self._suspects).max(initial=-1))

    def _gaps(self, cells: list[str]) -> int:
        return sum(not cells[place] for place in self._always_filled)

    def _is_total(self, row: int, cells: list[str]) -> bool:
        choice = cells[self.choice]
        is_word = bool(_WORD.search(choice))
        is_figure = bool(_DIGIT.search(choice)) and choice not in self._choices
        is_figure_among_words = is_figure and self._choices_are_words
        has_gaps = self._gaps(cells) > 0
        labels = ((place, _LABEL.fullmatch(cell)) for place, cell in enumerate(cells))
        place, label = next(((place, label) for place, label in labels if label), (0, None))
        if label is None:
            return is_figure_among_words and has_gaps and not any(map(_WORD.search, cells))
        if is_figure_among_words and (has_gaps or not is_word):
            return True

        is_an_answer = (choice in self._choices and self._choices_are_words) or (
            is_word and choice != label[0]
        )
        if is_an_answer or any(_WORD.search(cell) for cell in cells[place + 1 :] if cell != label[0]):
            return False
        # What is left has only numbers after its label, as a decision whose choice is a number has too.
        is_unheard_of = is_figure and place == 0 and 0 < len(self._choices) <= _FEW_CHOICES
        if group := label[1] or label[2]:
            is_unlike = (is_figure or not choice) and (has_gaps or not choice) and row in self.grid.unlisted
            return self._is_group(place, group) or is_unheard_of or is_unlike
        is_alone = self._labels[label[0]] == 1
        is_at_the_foot = place == 0 and row > self._last_ordinary and is_alone
        is_unlike = has_gaps and (is_alone or choice not in self._choices or "total" in label[0].lower())
        return (
            not choice or is_unheard_of or is_at_the_foot or is_unlike or bool(_ONLY_A_TOTAL.match(label[0]))
        )

    def _is_group(self, place: int, name: str) -> bool:
        if place not in self._groups:
            self._groups[place] = set() if self._suspects.all() else self._values(place)
        return name in self._groups[place]

    def _is_note(self, row: int, cells: list[str]) -> bool:
        choice = cells[self.choice]
        if choice in self._choices or not self._choices:
            return False
        first = _first(cells)
        is_below = row > self._last_ordinary
        is_marked = NOTE.match(first) and (" " in first or first.endswith(":"))
        if is_marked and (self._gaps(cells) or (is_below and first == cells[0] and " " in first)):
            return True
        if set(cells) - {"", first}:
            return False
        if _is_sentence(first):
            return (is_below and not choice) or (
                bool(choice) and self._choices_are_short and self._gaps(cells) > 0
            )
        # The heading of a section stands in the first column.
        return bool(choice) and self.choice == 0 and self._gaps(cells) > 1


def _is_sentence(cell: str) -> bool:
    return len(cell.split()) > 2


def _first(cells: list[str]) -> str:
    return next(filter(None, cells))
