"""What an audit check is. `explorer.rules.audit` lists them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from explorer.model.case import Case
from explorer.model.findings import Finding
from explorer.model.graph import Graph
from explorer.phrases import count


@dataclass(frozen=True)
class Rule:
    """One audit check."""

    titles: Mapping[str, str] = field(default_factory=dict)
    """Of the kinds of finding that it makes."""
    in_graph: Callable[[Case, Graph], Iterable[Finding]] = lambda case, graph: ()
    across_graphs: Callable[[Case], Iterable[Finding]] = lambda case: ()
    unchecked: Callable[[Case], Iterable[str]] = lambda case: ()
    """What the files give too little for, so that no finding is not taken for a pass."""


def lacking(case: Case, number: int, what: str) -> list[str]:
    """The sentence for `unchecked`, if any decisions do not record something."""
    total = count(case.decision_count, "decision")
    return [f"In {number:,} of {total}, the files do not record {what}."] if number else []
