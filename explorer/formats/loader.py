"""Opens any mix of files as one Case."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import PurePosixPath
from typing import Any

import msgspec

from explorer.errors import ArgumentError, InputError, NothingOpenedError
from explorer.inputs import InputFile, Reading
from explorer.inputs.files import within_memory
from explorer.inputs.paths import find_files
from explorer.limits import LIMITS, MB
from explorer.model import Case, Graph, Problem, Progress, count_problems, unwatched
from explorer.model.case import Exported
from explorer.model.columns import Columns, columns_from
from explorer.model.findings import kind_of_message
from explorer.phrases import count, listing
from explorer.records.readers import tables
from explorer.statements import joined, stated
from explorer.times import When, parse_time
from .bulk import pause_collector
from .loading import Loading
from .memory import Memory
from .registry import all_formats

_LARGE = 2 * MB


class UnnamedColumnsError(InputError):
    """Nothing opened, and some files are tables that would once their columns are named."""


def load(
    *paths: str | os.PathLike[str],
    strict: bool = False,
    snapshot_times: Mapping[str, When] | None = None,
    progress: Progress = unwatched,
    columns: Columns | Mapping[str, Any] | None = None,
    sheet: str | None = None,
) -> Case:
    """Open files, folders and zips as one Case.

    What cannot be read is listed in `Case.problems` and the rest opens; `strict` refuses instead.
    `snapshot_times` dates, by file name, snapshots that do not say when they were taken.
    `columns` says which column of a table is the `choice`, and so on, as `--columns` does.
    """
    return read_case(
        *files_at(paths),
        strict=strict,
        snapshot_times=snapshot_times,
        progress=progress,
        columns=columns_from(columns, sheet),
    )


def files_at(paths: Sequence[str | os.PathLike[str]]) -> tuple[list[InputFile], list[Problem]]:
    if not paths:
        raise ArgumentError("Name at least one file, folder or zip.")
    files, problems = find_files(paths)
    if not files and not problems:
        raise InputError(f"{listing(map(str, paths))}: the folder has no files. {_supported()}")
    return files, problems


def read_case(
    originals: Iterable[InputFile],
    problems: Sequence[Problem] = (),
    *,
    strict: bool = False,
    snapshot_times: Mapping[str, When] | None = None,
    progress: Progress = unwatched,
    columns: Columns | None = None,
    memory: Memory | None = None,
) -> Case:
    """As `load`, for files that have been found or uploaded. `memory` changes only the time."""
    originals, memory = list(originals), memory or Memory()
    with within_memory(listing(file.name for file in originals)), ExitStack() as stack:
        stack.callback(pause_collector(stack))
        loading = Loading(originals, memory, progress, columns)
        reading = loading.read()
        memory.end_reading()
        _date_snapshots(reading, snapshot_times or {})
        case = _case_of(reading, loading, [*problems, *reading.problems], strict)
        if sum(file.size for file in case.files) > _LARGE and not case.store:
            # Not for good, so that a server's garbage stays bounded.
            pause_collector(case, 1_000_000)
    return case


def _case_of(reading: Reading, loading: Loading, found: list[Problem], strict: bool) -> Case:
    files, formats, columns = loading.files, loading.formats, reading.columns
    place = {file.name: index for index, file in enumerate(files)}
    serious = count_problems(problem for problem in found if not problem.harmless)
    reading.problems = _in_order(_folded(_in_order(found, place)), place)
    if not (
        reading.graphs
        or reading.chain
        or any(not isinstance(extra, Exported) for extra in reading.extras)
        or any(snapshot.graph for snapshot in reading.snapshots)
    ):
        if any(tables.previews_of(file) for file in files if file.name not in formats and not file.objects):
            lacking = (
                f"No table has the column {columns.choice!r}."
                if columns
                else "The columns of a table have to be named."
            )
            raise UnnamedColumnsError(
                *_refusal(lacking, reading.problems, "In Python, give `columns` to `load`.").args
            )
        raise NothingOpenedError(*_refusal("Nothing could be opened.", reading.problems, _supported()).args)
    if strict and serious:
        headline = f"Refused by strict reading: {count(serious, 'problem')}."
        listed = [problem for problem in reading.problems if not problem.harmless]
        raise _refusal(headline, listed, "Correct the file, or open it without --strict.")
    return Case(
        graphs=name_apart(reading.graphs),
        snapshots=tuple(reading.snapshots),
        chain=tuple(reading.chain),
        tombstones=tuple(reading.tombstones),
        extras=tuple(reading.extras),
        problems=tuple(reading.problems),
        findings=tuple(reading.findings),
        columns=columns if tables.FORMAT.name in formats.values() else None,
        files=tuple(map(loading.case_file, files)),
        store=loading.store if any(graph.is_stored for graph in reading.graphs) else None,
    )


def _in_order(problems: Iterable[Problem], place: Mapping[str, int]) -> list[Problem]:
    return sorted(problems, key=lambda problem: (place.get(problem.file, -1), problem.line or 0))


def _supported() -> str:
    descriptions = "; ".join(known.description for known in all_formats() if known.description)
    return (
        f"Supported: {descriptions}. Any of them may be in a zip or a tar, or compressed. "
        "A plug-in can add another format: see docs/plugins.md."
    )


def _refusal(headline: str, problems: Sequence[Problem], remedy: str) -> InputError:
    lines = [f"  {problem}" for problem in problems[:10]]
    if more := count_problems(problems[10:]):
        lines.append(f"  … and {more:,} more.")
    return InputError(headline, *lines, remedy)


def _folded(problems: Sequence[Problem]) -> list[Problem]:
    """The first of each kind in each file, and a count of the others."""
    kinds: dict[tuple[str, str], list[Problem]] = {}
    for problem in problems:
        kinds.setdefault((problem.file, kind_of_message(problem.message)), []).append(problem)
    listed = []
    for alike in kinds.values():
        listed += alike[: LIMITS.problems_listed]
        if rest := alike[LIMITS.problems_listed :]:
            more = count_problems(rest[1:])
            code = "input_more_alike_up_to" if rest[-1].line else "input_more_alike"
            message = joined(rest[0].message, stated(code, number=more, line=rest[-1].line))
            harmless = all(problem.harmless for problem in rest)
            folded = Problem(rest[0].file, rest[0].line, message, harmless, count_problems(rest))
            listed.append(folded if more else rest[0])
    return listed


def _date_snapshots(reading: Reading, times: Mapping[str, When]) -> None:
    unused = set(times)
    for index, snapshot in enumerate(reading.snapshots):
        if snapshot.taken_at is not None:
            continue
        name = next((n for n in (snapshot.file, PurePosixPath(snapshot.file).name) if n in times), None)
        if name is None:
            reading.problems.append(
                Problem(snapshot.file, None, stated("snapshot_without_time"), harmless=True)
            )
        else:
            unused.discard(name)
            dated = msgspec.structs.replace(
                snapshot, taken_at=parse_time(times[name]), dated_by_reviewer=True
            )
            reading.snapshots[index] = dated
    if unused:
        raise ArgumentError(
            f"No snapshot without a time is called {listing(sorted(unused))}. Check the name."
        )


def name_apart(graphs: Sequence[Graph], called: Callable[[str], str] = str) -> dict[str, Graph]:
    """Graphs of different files never merge: where ids collide, each gets its file's stem in front.

    `called` gives the name by which a recording is known, if it was read under another.
    """

    def names(graph: Graph) -> tuple[str, str, str]:
        path = PurePosixPath(recording := called(graph.recording))
        stem = path.parent.name if path.name.lstrip(".") == graph.id and path.parent.name else path.stem
        return graph.id, f"{stem}/{graph.id}", f"{recording}/{graph.id}"

    if len(by_id := {graph.id: graph for graph in graphs}) == len(graphs):
        return by_id
    uses = Counter(name for graph in graphs for name in set(names(graph)))
    named: dict[str, Graph] = {}
    for graph in graphs:
        name = next((name for name in names(graph) if uses[name] == 1), names(graph)[-1])
        while name in named:
            name += "'"
        named[name] = graph if name == graph.id else graph.renamed(name)
    return named
