"""What a kind of graph does for a whole case, and what an audit check is."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from explorer.statements import NotDone, Statement, stated
from .case import Case
from .coverage import Coverage
from .findings import Finding
from .graph import Graph
from .inspection import Inspection
from .lines import GraphLine, GraphLines, Line


@dataclass(frozen=True)
class Kind:
    """Each function is given any case or graph, and passes over what is not its own."""

    coverage: Callable[[Case], Mapping[str, Coverage]]
    """By question, where it has more to say than the counts do."""
    restore: Callable[[GraphLine, GraphLines], Graph | None]
    """None for another kind's lines, or if some are missing."""
    verify: Callable[[Inspection], None] = lambda inspection: None
    """Checks the hashes that its files carry."""
    write: Callable[[Graph], Iterable[Line]] = lambda graph: ()
    """The lines that an export holds of a graph, after its nodes and edges."""


@dataclass(frozen=True)
class Rule:
    """One audit check."""

    titles: Mapping[str, str] = field(default_factory=dict)
    """Of the kinds of finding that it makes."""
    in_graph: Callable[[Case, Graph], Iterable[Finding]] = lambda case, graph: ()
    across_graphs: Callable[[Case], Iterable[Finding]] = lambda case: ()
    unchecked: Callable[[Case], Iterable[Statement]] = lambda case: ()
    """What the files give too little for, so that no finding is not taken for a pass."""
    tally: Callable[[Case, Graph], dict[str, int]] | None = None
    unchecked_by_tally: Callable[[Case, Counter[str]], Iterable[Statement]] = lambda case, tally: ()
    """As `unchecked`, where that takes going through the graphs. It is given the sum of their tallies."""
    notes: Callable[[Case], Iterable[Statement]] = lambda case: ()
    """What it saw that has an ordinary explanation, counted."""


def lacking(case: Case, having: int, what: Statement) -> NotDone:
    """For `unchecked`, unless every decision records it."""
    number = case.decision_count - having
    return (
        [stated("decisions_lacking", number=number, total=case.decision_count, what=what)] if number else []
    )
