"""The formats that other packages add. Their code runs only here, and a failure of it costs one warning."""

import json
from collections.abc import Collection, Sequence
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points

import msgspec

from explorer.inputs import Format, InputFile, Item, Keys, Reading
from explorer.model import Problem
from explorer.phrases import clip
from explorer.plugins import LogFile, LogFormat, Message, Record, Run
from explorer.records.readers.record_log import RecordFile
from explorer.statements import stated
from explorer.traces.decisions import decision_graph
from explorer.traces.messages import ToolCall
from explorer.traces.steps import MISSING, Trace
from explorer.traces.trace_file import TraceFile, report_remarks
from explorer.traces.transcripts.talk import Talk, Utterance, answering, asking, said
from explorer.traces.transcripts.walk import trace_of

ENTRY_POINTS = "decision_explorer.formats"


class _Records(RecordFile):
    expected_keys = ()


@cache
def installed_formats(taken: Collection[str]) -> tuple[Format, ...]:
    """By name. None may have a name that is `taken`, since checkpoints go by it."""
    points = sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name)
    return tuple(_format_of(point, taken) for point in points)


def _format_of(point: EntryPoint, taken: Collection[str]) -> Format:
    try:
        if point.name in taken:
            raise ValueError("a format that is built in has this name")
        if not isinstance(plugin := point.load(), LogFormat):
            raise TypeError(f"{point.value} is no explorer.plugins.LogFormat")
    except Exception as error:  # noqa: BLE001 - importing runs another package's code
        return Format(point.name, "", take=partial(_not_loaded, point.name, _described(error)))
    return Format(point.name, str(plugin.description), take=partial(_take, point.name, plugin))


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {clip(str(error), 200)}"


def _not_loaded(name: str, failure: str, files: Sequence[InputFile], reading: Reading) -> list[InputFile]:
    message = stated("plugin_not_loaded", failure=failure)
    reading.problems.append(Problem(f"The plug-in {name}", None, message, harmless=True))
    return []


def _take(name: str, plugin: LogFormat, files: Sequence[InputFile], reading: Reading) -> list[InputFile]:
    """A file that it knows for its own stays unread if it then fails: another format would only guess."""
    own, failures = [], {}
    for file in files:
        try:
            if not plugin.recognises(LogFile(file)):
                continue
            own.append(file)
            log = LogFile(file)
            parts = msgspec.to_builtins(list(plugin.read(log)))
            found = msgspec.convert(parts, list[Run | Record])
        except Exception as error:  # noqa: BLE001 - it runs another package's code
            failures[file.name] = _described(error)
            continue
        _add(TraceFile(file, reading, Keys(""), name), log, found)
    if failures:
        unread = [file.name for file in own if file.name in failures]
        first = next(iter(unread or failures))
        code = "plugin_left_unread" if unread else "plugin_failed"
        message = stated(code, name=name, number=len(unread or failures), failure=failures[first])
        reading.problems.append(Problem(first, None, message, harmless=not unread))
    return own


def _add(source: TraceFile, log: LogFile, found: list[Run | Record]) -> None:
    for line, reason in log.skipped:
        source.problem(line, reason)
    items = [Item(part.line, part.keys, json.dumps(part.keys)) for part in found if isinstance(part, Record)]
    runs = [part for part in found if isinstance(part, Run) and part.messages]
    if items:
        _Records(source.input, source.reading).read_items(items, damaged=bool(log.skipped))
    source.reading.graphs += (decision_graph(_trace(source, run)) for run in runs)
    report_remarks(source.reading)
    if not (items or runs):
        source.problem(None, stated("trace_file_empty"))


def _trace(source: TraceFile, run: Run) -> Trace:
    preamble = {key: value for key, value in (("model", run.model), ("tools", run.tools)) if value}
    if not run.is_whole:
        preamble[MISSING] = stated("gap_plugin")
    talk = Talk(source, [_utterance(source, message) for message in run.messages], run.agent, preamble)
    return trace_of(talk, run.id, task=run.task, reward=None if run.success is None else float(run.success))


def _utterance(source: TraceFile, message: Message) -> Utterance:
    if message.role == "tool":
        written = answering(message.answers, message.text)
    elif message.calls:
        calls = [ToolCall(call.id, call.tool, call.arguments) for call in message.calls]
        written = asking(message.text, *calls)
    else:
        written = said(message.role, message.text)
    time = source.time(message.line, "time", message.time)
    return Utterance(message.line, written, time=time, failed=message.failed)
