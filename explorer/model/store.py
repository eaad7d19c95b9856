"""Work on a whole case, a graph or a file at a time, so that a large one never has to be in memory.

The work is a function at the top of its module, with an annotated result that is small. That follows from its
arguments alone, which have a `repr` that tells them apart. So a large case can do it on every core, and keep
the result for as long as the files stay the same. It is then given a case of that one graph.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from .graph import Graph

if TYPE_CHECKING:
    from .case import Case, CaseFile

T = TypeVar("T")
G = TypeVar("G", bound=Graph)


class Store(Protocol):
    def of_graphs(
        self, case: "Case", graphs: Sequence[Graph], work: Callable[..., T], arguments: tuple[Any, ...]
    ) -> Iterator[T]: ...

    def light(self, graphs: Sequence[Graph]) -> Iterator[Graph]: ...

    def of_files(self, files: Sequence["CaseFile"], work: Callable[["CaseFile"], T]) -> Iterator[T]: ...


def each_graph(
    case: "Case", graphs: Iterable[G], work: Callable[..., T], *arguments: Any
) -> Iterator[tuple[G, T]]:
    """Each graph with `work(case, graph, *arguments)`, in order."""
    for is_stored, alike in groupby(graphs, attrgetter("is_stored")):
        if is_stored and case.store:
            listed = list(alike)
            yield from zip(listed, case.store.of_graphs(case, listed, work, arguments), strict=True)
        else:
            yield from ((graph, work(case, graph, *arguments)) for graph in alike)


def light_graphs(case: "Case", graphs: Iterable[G]) -> Iterator[G]:
    """For going through nodes and edges alone. Those of a large case then lack `raw`, and no file is read."""
    for is_stored, alike in groupby(graphs, attrgetter("is_stored")):
        listed = list(alike)
        yield from cast(Iterator[G], case.store.light(listed)) if is_stored and case.store else listed


def each_file(case: "Case", files: Sequence["CaseFile"], work: Callable[["CaseFile"], T]) -> Iterator[T]:
    return case.store.of_files(files, work) if case.store else map(work, files)
