"""What a kind of graph does for a whole case. `graph.py` has what it does for one graph."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from explorer.model.case import Case
from explorer.model.coverage import Coverage
from explorer.model.graph import Graph
from explorer.model.inspection import Inspection
from explorer.model.lines import GraphLine, GraphLines, Line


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
