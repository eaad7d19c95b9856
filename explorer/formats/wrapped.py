"""Records of a known format under one key of each row, as stores and queues keep them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import Any

from explorer.inputs import BadItem, Format, InputFile, Reading
from explorer.inputs.values import objects, parsed, text
from explorer.model import Problem
from explorer.model.case import Unwrapped
from explorer.phrases import clip
from explorer.statements import stated

_KEYS_TRIED = 50
_OF_A_MODEL_CALL = ("input", "output", "contents")
"""A list under these is one side of a model call, which its next request repeats."""


def wrapped_in(formats: Sequence[Format]) -> Format:
    """It is asked after those formats, and takes a file only if it gives decisions."""
    description = "any of these under one key of each row"
    return Format("wrapped", description, take=partial(_take, [known for known in formats if not known.take]))


def _take(formats: Sequence[Format], files: Sequence[InputFile], reading: Reading) -> list[InputFile]:
    groups: dict[str, list[tuple[InputFile, str]]] = {}
    for file in files:
        found = list(_candidates(formats, file))
        # Where two keys hold records, reading one would lose the other.
        if len(found) == 1:
            name, key = found[0]
            groups.setdefault(name, []).append((file, key))
    return [file for known in formats for file in _read(known, groups.get(known.name, []), reading)]


def _candidates(formats: Sequence[Format], file: InputFile) -> Iterator[tuple[str, str]]:
    """Each key that most rows have a known record under, with the name of its format."""
    rows = file.objects
    for key in list(dict.fromkeys(key for row in rows for key in row))[:_KEYS_TRIED]:
        records = [record for row in rows if (record := _record(row, key))]
        if len(records) * 2 > len(rows) and not _is_repeated(key, rows):
            sample = InputFile(file.name, "\n".join(records).encode())
            if known := next((known for known in formats if sample.objects and known.claim([sample])), None):
                yield known.name, key


def _is_repeated(key: str, rows: list[dict[str, Any]]) -> bool:
    """Whether the rows hold a growing history, whose calls would be counted again and again."""
    lists = [listed for row in rows if (listed := objects(parsed(row.get(key))))]
    if lists and key in _OF_A_MODEL_CALL:
        return True
    pairs = permutations(lists, 2)
    return any(len(short) < len(long) and long[: len(short)] == short for short, long in pairs)


def _record(row: Any, key: str) -> str | None:
    """What a row has under the key, as one line of JSON. It may be there as JSON text."""
    value = parsed(row.get(key)) if type(row) is dict else None
    if listed := objects(value):
        # The messages of each row are a conversation of their own.
        return text({"messages": value} if "role" in listed[0] else value)
    return text(value) if type(value) is dict else None


def _read(known: Format, files: Sequence[tuple[InputFile, str]], reading: Reading) -> list[InputFile]:
    if not files:
        return []
    trial = Reading(dates=reading.dates, progress=reading.progress)
    unwrapped = [_unwrapped(file, key, known, trial) for file, key in files]
    known.read(unwrapped, trial)
    if not (trial.snapshots or any(graph.decisions for graph in trial.graphs)):
        return []
    reading.add(trial)
    reading.extras += (Unwrapped(file.name, file.data, known.name) for file in unwrapped)
    return [file for file, _ in files]


def _unwrapped(file: InputFile, key: str, known: Format, reading: Reading) -> InputFile:
    """The records alone, each on the line where its row began."""
    shown = clip(key, 30)
    note = stated("input_unwrapped", format=known.description, key=shown)
    reading.problems.append(Problem(file.name, None, note, harmless=True))
    pieces, line = [], 1
    for item in file.items():
        if isinstance(item, BadItem):
            reading.problems.append(Problem(file.name, item.line, item.message))
        elif record := _record(item.value, key):
            pieces += ["\n" * (item.line - line), record]
            line = item.line
        else:
            reading.problems.append(
                Problem(file.name, item.line, stated("input_row_not_wrapping", key=shown))
            )
    return InputFile(file.name, "".join([*pieces, "\n"]).encode(), is_unwrapped=True)
