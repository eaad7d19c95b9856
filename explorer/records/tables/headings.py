"""Finds columns by their headings: one that a reviewer named, or ours, which are the keys of a record."""

from collections.abc import Sequence

from explorer.inputs import Keys
from explorer.records.readers.table_cells import TYPED_KEYS
from explorer.records.record import KEYS

OUR_KEYS = frozenset([*KEYS, *TYPED_KEYS])
INPUT = "inputs."
"""In front of the name of an input, in a heading."""
_OTHER_NAMES = {
    "node_id": ("id", "node", "decision_id"),
    "graph_id": ("graph",),
    "kind": ("type",),
    "decision": ("choice", "answer"),
    "answer_set": ("options", "answers", "allowed_answers"),
    "provider_seed": ("seed",),
    "timestamp": ("decided_at", "datetime", "date_time", "created_at", "date", "time"),
    "agent": ("decided_by", "decision_maker"),
    "rationale": ("reason", "reasoning"),
}
_NAMES = Keys([*OUR_KEYS, *(name for names in _OTHER_NAMES.values() for name in names)])


def heading_for(headings: Sequence[str], given: str) -> str | None:
    """Case, spaces and underscores do not count, unless they tell two headings apart."""
    alike = [heading for heading in headings if _folded(heading) == _folded(given)]
    return given if given in alike else next(iter(alike), None)


def _folded(heading: str) -> str:
    return "".join(heading.split()).replace("_", "").casefold()


def our_headings(headings: Sequence[str]) -> dict[str, str]:
    """The heading of each key that has a column, and of a `time` beside the date.

    Another name counts only where no column has the key's own.
    """
    named = _NAMES.respell({heading.strip(): heading for heading in headings})
    for key, others in _OTHER_NAMES.items():
        other = next((name for name in others if name in named), None)
        if other and key not in named:
            named[key] = named.pop(other)
    return {key: heading for key, heading in named.items() if key in OUR_KEYS or key == "time"}


def has_our_headings(headings: Sequence[str]) -> bool:
    keys = our_headings(headings)
    return "decision" in keys and ("node_id" in keys or "question" in keys)
