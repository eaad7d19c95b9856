"""Whole-case work on a large case: group by group, on every core, and once for the same bytes."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar, cast, get_type_hints

import msgspec

from explorer.limits import LIMITS
from explorer.masking.masker import is_quoting
from explorer.model import Case, CaseFile, Graph, Tombstone
from explorer.model.progress import whole_case_watcher
from explorer.traces.graph import traces_among
from explorer.traces.stored_run import StoredRun, skeleton_of
from .groups import Group
from .result_cache import DiskCache, MemoryCache, packed, unpacked
from .stored_group import BuiltGroup, read_group
from .workers import batches, is_worth_sharing, on_every_core

T = TypeVar("T")
_BATCHES_AT_ONCE = 32


class _Work(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    actions: Mapping[str, bool]
    tombstones: tuple[Tombstone, ...]

    def on(self, graph: Graph) -> Any:
        alone = Case({graph.id: graph}, actions=self.actions, tombstones=self.tombstones)
        return self.function(alone, graph, *self.arguments)

    def on_run(self, run: StoredRun) -> Any:
        return self.on(run.built)

    def on_group(self, group: Group, runs: list[tuple[int, str]]) -> list[Any]:
        built = BuiltGroup(traces_among(read_group(group).graphs))
        return [self.on(built.run(*run)) for run in runs]


class _Task(NamedTuple):
    """The work on one group, or on one file."""

    size: int
    here: dict[tuple[object, ...], Callable[[], Any]]
    """By the key of each result, how this process gets it."""
    apart: Callable[[], list[Any]]
    """How another gets them all."""


class RunStore:
    def __init__(self, results: DiskCache | MemoryCache) -> None:
        self._results = results

    def of_graphs(
        self, case: Case, graphs: Sequence[Graph], work: Callable[..., T], arguments: tuple[Any, ...]
    ) -> Iterator[T]:
        settings = hashlib.sha256(ascii((_name_of(work), arguments, case.actions)).encode()).hexdigest()
        stones: dict[str, list[Tombstone]] = {}
        for stone in case.tombstones:
            stones.setdefault(stone.recording, []).append(stone)

        def task(runs: list[StoredRun]) -> _Task:
            stored = runs[0].group
            tombstones = tuple(stone for file in stored.group.files for stone in stones.get(file.name, ()))
            own = _Work(work, arguments, case.actions, tombstones)
            return _Task(
                stored.size,
                {(stored.digest, r.number, r.id, settings, tombstones): partial(own.on_run, r) for r in runs},
                partial(own.on_group, stored.group, [(run.number, run.id) for run in runs]),
            )

        tasks = [task([*runs]) for _, runs in groupby(cast(Sequence[StoredRun], graphs), attrgetter("group"))]
        if is_quoting() and work is not skeleton_of:
            # Its masks are numbered as they come, by a masker that only this process has.
            return (here() for task in tasks for here in task.here.values())
        return self._done(tasks, _kind_of(work))

    def of_files(self, files: Sequence[CaseFile], work: Callable[[CaseFile], T]) -> Iterator[T]:
        def task(file: CaseFile) -> _Task:
            key = file.sha256, file.format, _name_of(work)
            return _Task(file.size, {key: partial(work, file)}, partial(_on_file, work, file))

        return self._done(list(map(task, files)), _kind_of(work))

    def light(self, graphs: Sequence[Graph]) -> Iterator[Graph]:
        skeletons = self.of_graphs(Case({}), graphs, skeleton_of, ())
        return map(StoredRun.with_skeleton, cast(Sequence[StoredRun], graphs), skeletons)

    def _done(self, tasks: Sequence[_Task], kind: Any) -> Iterator[Any]:
        """Only some of the results are in memory at once, and those are packed."""
        missing = []
        for some, bodies in self._kept(tasks):
            missing += [task for task in some if not task.here.keys() <= bodies.keys()]
        if missing:
            self._make(missing)
        for some, bodies in self._kept(tasks):
            for task in some:
                yield from (_result(bodies.get(key), kind, here) for key, here in task.here.items())

    def _kept(self, tasks: Sequence[_Task]) -> Iterator[tuple[list[_Task], dict[Any, bytes]]]:
        for some in batches(tasks, attrgetter("size"), _BATCHES_AT_ONCE * LIMITS.batch_bytes):
            yield some, self._results.get(key for task in some for key in task.here)

    def _make(self, tasks: Sequence[_Task]) -> None:
        """What is done is kept, also if it is stopped."""
        work = list(batches(tasks, attrgetter("size"), LIMITS.batch_bytes))
        if is_worth_sharing(len(work)):
            results = on_every_core(_packed_results, [[task.apart for task in batch] for batch in work])
        else:
            results = ([packed(here()) for task in batch for here in task.here.values()] for batch in work)
        made: dict[Any, bytes] = {}
        done, total = 0, sum(task.size for task in tasks)
        try:
            with whole_case_watcher.get()() as advance:
                for number, (batch, bodies) in enumerate(zip(work, results, strict=True), 1):
                    keys = (key for task in batch for key in task.here)
                    made.update((key, body) for key, body in zip(keys, bodies, strict=True) if body)
                    if not number % _BATCHES_AT_ONCE:
                        self._keep(made)
                    done += sum(task.size for task in batch)
                    advance(done, total or 1)
        finally:
            self._keep(made)

    def _keep(self, made: dict[Any, bytes]) -> None:
        if not self._results.put(made):
            self._results = MemoryCache()
            self._results.put(made)
        made.clear()


def _packed_results(batch: list[Callable[[], list[Any]]]) -> list[bytes | None]:
    return [packed(result) for apart in batch for result in apart()]


def _on_file(work: Callable[[CaseFile], T], file: CaseFile) -> list[T]:
    return [work(file)]


def _result(body: bytes | None, kind: Any, here: Callable[[], Any]) -> Any:
    """One that cannot be stored is worked out in place."""
    with suppress(msgspec.DecodeError):
        if body:
            return unpacked(body, kind)
    return here()


def _name_of(work: Callable[..., object]) -> str:
    return f"{work.__module__}.{work.__qualname__}"


@cache
def _kind_of(work: Callable[..., object]) -> Any:
    return get_type_hints(work)["return"]
