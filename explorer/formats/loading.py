"""Opens any mix of files as one Case: recognise each by content, then let its format read it."""

import gc
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath

import msgspec

from explorer.errors import ArgumentError, InputError
from explorer.formats import agenthood, exported_case, records, semantica, snapshots
from explorer.formats.event_log import reading as event_log
from explorer.formats.files import InputFile, read_paths, unpack
from explorer.formats.json_stream import BadItem
from explorer.formats.reader import Reading
from explorer.formats.traces import reading as traces
from explorer.model import Case, FileSummary, Graph, Problem
from explorer.phrases import clip, count, listing
from explorer.times import When, parse_time

FORMATS = (
    exported_case.FORMAT,
    event_log.FORMAT,
    semantica.FORMAT,
    agenthood.FORMAT,
    records.FORMAT,
    *traces.FORMATS,
    snapshots.FORMAT,
)
"""In the order in which they are asked. The first to claim a file reads it."""


def load(
    *paths: str | os.PathLike[str],
    strict: bool = False,
    snapshot_times: Mapping[str, When] | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Case:
    """Open files, folders and zips as one Case.

    What cannot be read is listed in `Case.problems` and the rest opens; `strict` refuses instead.
    `snapshot_times` dates, by file name, snapshots that do not say when they were taken.
    """
    if not paths:
        raise ArgumentError("Name at least one file, folder or zip.")
    files, problems = read_paths(paths)
    if not files and not problems:
        raise InputError(f"{listing(map(str, paths))}: the folder has no files. {_supported()}")
    return read_case(files, problems, strict=strict, snapshot_times=snapshot_times, progress=progress)


def read_case(
    originals: Iterable[InputFile],
    problems: Sequence[Problem] = (),
    *,
    strict: bool = False,
    snapshot_times: Mapping[str, When] | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Case:
    """As `load`, for files that are already in memory."""
    files, unpack_problems = unpack(originals)
    reading = Reading(problems=[*problems, *unpack_problems], progress=progress)
    formats: dict[str, str] = {}
    for file_format in FORMATS:
        claimed = file_format.claim([file for file in files if file.name not in formats])
        formats.update((file.name, file_format.name) for file in claimed)
        with _without_collection():
            file_format.read(claimed, reading)
        decoded = (file for file in claimed if file.is_decoded and not file.binary)
        reading.problems.extend(note for file in decoded if (note := file.decoded[1]))
    reading.problems.extend(_unrecognised(file) for file in files if file.name not in formats)
    _date_snapshots(reading, snapshot_times or {})

    order = {file.name: index for index, file in enumerate(files)}
    reading.problems.sort(key=lambda problem: (order.get(problem.file, -1), problem.line or 0))
    if not (
        reading.graphs
        or reading.chain
        or reading.logs
        or any(snapshot.graph for snapshot in reading.snapshots)
    ):
        raise InputError(_refusal("Nothing could be opened.", reading.problems, _supported()))
    if strict and (serious := [problem for problem in reading.problems if not problem.harmless]):
        headline = f"Refused by strict reading: {count(len(serious), 'problem')}."
        raise InputError(_refusal(headline, serious, "Correct the file, or open it without --strict."))
    return Case(
        graphs=name_apart(reading.graphs),
        snapshots=tuple(reading.snapshots),
        chain=tuple(reading.chain),
        contents={file.name: file.data for file in files},
        tombstones=tuple(reading.tombstones),
        logs=tuple(reading.logs),
        problems=tuple(reading.problems),
        findings=tuple(reading.findings),
        files=tuple(
            FileSummary(
                file.name, len(file.data), hashlib.sha256(file.data).hexdigest(), formats.get(file.name)
            )
            for file in files
        ),
    )


@contextmanager
def _without_collection() -> Iterator[None]:
    """Reading makes millions of objects and no garbage, which the collector would scan over and over."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _supported() -> str:
    return f"Supported: {'; '.join(f.description for f in FORMATS)}. Any of them may be zipped or gzipped."


def _refusal(headline: str, problems: Sequence[Problem], remedy: str) -> str:
    lines = [f"  {problem}" for problem in problems[:10]]
    if len(problems) > 10:
        lines.append(f"  … and {len(problems) - 10:,} more.")
    return "\n".join([headline, *lines, remedy])


def _unrecognised(file: InputFile) -> Problem:
    """Say what was seen instead. A stray file in a folder is harmless, unless it is broken JSON."""
    text = file.decoded[0].strip()
    stray = "/" in file.name
    if file.objects:
        keys = listing((clip(key, 30) for key in file.objects[0]), 8)
        seen = f"it is JSON in no known format, with the keys: {keys or 'none'}"
    elif not text.strip("[] \n"):
        seen = "it is empty"
    elif "\0" in text[:4096]:
        seen = "it is a binary file"
    elif text[0] in "{[" and isinstance(first := next(file.items(), None), BadItem):
        return Problem(file.name, first.line, first.message)
    else:
        seen = f"it holds no JSON objects, and starts with {clip(text, 40)!r}"
    return Problem(file.name, None, f"Not read: {seen}.", harmless=stray)


def _date_snapshots(reading: Reading, times: Mapping[str, When]) -> None:
    unused = set(times)
    for index, snapshot in enumerate(reading.snapshots):
        if snapshot.taken_at is not None:
            continue
        name = next((n for n in (snapshot.file, PurePosixPath(snapshot.file).name) if n in times), None)
        if name is None:
            message = (
                "This snapshot does not say when it was taken, so time travel leaves it out. Give its time "
                "on the Timeline page or with --snapshot-time, or add a `taken_at` key."
            )
            reading.problems.append(Problem(snapshot.file, None, message, harmless=True))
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


def name_apart(graphs: Sequence[Graph]) -> dict[str, Graph]:
    """Graphs of different files never merge: where ids collide, each gets its file's stem in front."""

    def names(graph: Graph) -> tuple[str, str, str]:
        path = PurePosixPath(graph.recording)
        stem = path.parent.name if path.name.lstrip(".") == graph.id and path.parent.name else path.stem
        return graph.id, f"{stem}/{graph.id}", f"{graph.recording}/{graph.id}"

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
