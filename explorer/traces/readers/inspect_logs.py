"""Inspect's logs, as `.json` and as the members of an `.eval`. Each sample in each epoch is a run.

Its events are read as spans, since only they hold sub-agents and what each model call was sent.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from explorer.inputs import InputFile, Item, Keys, Reading
from explorer.inputs.values import as_list, mapping, number, objects, scalars, text, word
from explorer.phrases import clip
from explorer.statements import stated
from explorer.traces.messages import looks_like_a_call, offered_tools, result_text, user_request
from explorer.traces.spans.assembly import assemble
from explorer.traces.spans.span import Span
from explorer.traces.spans.vocabularies import conventions
from explorer.traces.steps import APPROVED, REFUSED, Step, Trace, ended_in
from explorer.traces.trace_file import TraceFile, with_lines
from explorer.traces.transcripts.talk import Talk
from explorer.traces.transcripts.walk import trace_of
from .chat import MESSAGE, entry_of
from .trace_format import TraceFormat

_EVENT = Keys(
    "event id function arguments result error model input input_refs span_id parent_id timestamp",
    output=Keys("", choices=Keys("", message=MESSAGE)),
    error=Keys("message"),
)
_SAMPLE = Keys(
    "id uuid epoch input messages scores target attachments error",
    events=_EVENT,
    events_data=Keys("", messages=MESSAGE),
)
KEYS = Keys([*_SAMPLE.names, "status"], eval=Keys("task task_id model"), samples=_SAMPLE, **_SAMPLE.inner)
_MEMBER = re.compile(r"/(?:_journal/.+|samples/.+|(?:header|summaries|reductions|results)\.json)$")
_ATTACHMENT = "attachment://"
_GRADES = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_SCORING = ("scorers", "scorer")


def fits(value: dict[str, Any]) -> bool:
    return "task" in mapping(value.get("eval")) or _is_sample(value)


def _is_sample(value: dict[str, Any]) -> bool:
    return value.keys() >= {"epoch", "id", "messages"} and ("events" in value or "target" in value)


def _log_of(name: str) -> str:
    return _MEMBER.sub("", name)


def _beside(logs: Sequence[InputFile], others: Sequence[InputFile]) -> list[InputFile]:
    folders = {file.name.rpartition("/")[0] for file in logs}
    indexes = (file for file in others if file.path.name in ("logs.json", "listing.json", "eval-set.json"))
    return [file for file in indexes if file.name.rpartition("/")[0] in folders]


def _members(logs: Sequence[InputFile], others: Sequence[InputFile]) -> list[InputFile]:
    """Summaries of the samples, which are no more runs."""
    archives = {_log_of(file.name) for file in logs}
    return [file for file in others if _log_of(file.name) in archives and "/samples/" not in file.name]


class _Logs:
    """The headers and samples of some logs, each of which may be spread over the members of an archive."""

    def __init__(self) -> None:
        self.heads: dict[str, tuple[TraceFile, dict[str, Any]]] = {}
        self.samples: dict[tuple[str, str | None, str | None, int], tuple[TraceFile, int, Any]] = {}
        """By log, id, epoch and place."""

    def add(self, source: TraceFile, item: Item) -> None:
        log, value = _log_of(source.name), item.value
        if "eval" in value and not (log in self.heads and "_journal" in source.name):
            self.heads[log] = source, value
        listed = [value] if _is_sample(value) else source.objects(item.line, "samples", value.get("samples"))
        for line, sample in with_lines(item, listed, "attachments"):
            # Only an archive replaces a sample, by adding a member of the same name.
            place = 0 if log != source.name else len(self.samples)
            key = log, word(sample.get("id")), word(sample.get("epoch")), place
            if key in self.samples:
                source.remark(line, "inspect_logged_twice", harmless=True)
            self.samples[key] = source, line, sample

    def drop_copies(self) -> None:
        """The log of a retry repeats the samples that had finished, and one scored anew repeats them all."""
        if len({log for log, *_ in self.samples}) < 2:
            return
        latest: dict[Hashable, tuple[str, TraceFile]] = {}
        for key, (source, line, sample) in reversed(list(self.samples.items())):
            log, name, epoch, _ = key
            task = mapping(self.heads[log][1].get("eval")).get("task_id") if log in self.heads else None
            if identity := word(sample.get("uuid") or task):
                events = [text(event.get("timestamp")) for event in objects(sample.get("events"))[:1]]
                mark = identity, name, epoch, *events, hash(text(sample.get("messages")))
                kept_in, other = latest.setdefault(mark, (log, source))
                if kept_in != log:
                    del self.samples[key]
                    source.remark(line, "run_copied", harmless=True, other=other.name)

    def report_incomplete(self) -> None:
        filled = {log for log, *_ in self.samples}
        for log, (source, head) in self.heads.items():
            if log not in filled:
                source.problem(None, stated("inspect_without_samples"))
            elif (status := word(head.get("status")) or "started") != "success":
                source.problem(None, stated("inspect_unfinished", status=status[:20]), harmless=True)


def _traces(sources: Iterator[TraceFile], reading: Reading) -> Iterator[Trace]:
    logs = _Logs()
    for source in sources:
        source.is_used = True
        if any(map(fits, map(KEYS.respell, source.input.objects))):
            for item in source.items(fits, "eval", "samples"):
                logs.add(source, item)
    logs.report_incomplete()
    logs.drop_copies()
    for (log, name, epoch, _), (source, line, sample) in logs.samples.items():
        about = mapping(logs.heads[log][1].get("eval")) if log in logs.heads else {}
        run_id = f"{word(about.get('task')) or 'sample'}-{name}-epoch-{epoch}"
        if trace := _run(source, line, sample, run_id, about):
            asked = user_request(sample.get("input"))
            trace = replace(
                trace,
                task=name,
                trial=epoch,
                labels=scalars({key: sample.get(key) for key in ("scores", "metadata")}) | _target(sample),
                task_text=asked,
                request=trace.request or asked,
                reward=_score(source, line, sample),
            )
            error = sample.get("error")
            yield ended_in(trace, text(mapping(error).get("message") or error))


def _target(sample: dict[str, Any]) -> dict[str, str]:
    target = ", ".join(filter(None, map(word, as_list(sample.get("target")))))
    return {"target": clip(target, 300)} if target else {}


def _score(source: TraceFile, line: int, sample: dict[str, Any]) -> float | None:
    """The first scorer's, on Inspect's own scale."""
    scores = objects([*mapping(sample.get("scores")).values()] or [sample.get("score")])
    if len(scores) > 1:
        source.remark(
            line, "inspect_several_scorers", harmless=True, scorer=next(iter(sample["scores"]))[:60]
        )
    value = scores[0].get("value") if scores else None
    if type(value) in (dict, list):
        source.remark(line, "inspect_score_compound", harmless=True)
    return _GRADES.get((word(value) or "").lower(), number(value))


def _run(
    source: TraceFile, line: int, sample: dict[str, Any], name: str, about: dict[str, Any]
) -> Trace | None:
    events = _Events(source, line, sample)
    logged = sample.get("events") or mapping(sample.get("transcript")).get("events")
    events.add(source.objects(line, "events", logged), None)
    if any(span.step.kind in ("model", "tool") for span in events.spans):
        events.settle()
        return assemble(name, events.spans, {source.name: source}, source.reading)
    messages = [entry_of(source, line, each) for each in objects(events.resolved(sample.get("messages")))]
    if not messages:
        source.remark(line, "inspect_sample_empty")
        return None
    return trace_of(Talk(source, messages, preamble={"model": about.get("model")}), name)


class _Events:
    def __init__(self, source: TraceFile, line: int, sample: dict[str, Any]) -> None:
        self.source, self.line = source, line
        self.attachments = mapping(
            sample.get("attachments") or mapping(sample.get("transcript")).get("content")
        )
        self.pool = objects(
            self.resolved(mapping(sample.get("events_data")).get("messages") or sample.get("message_pool"))
        )
        self.spans: list[Span] = []
        self.steps: dict[str | None, Step] = {}
        """What stands for each of Inspect's own spans."""
        self.open_tools: set[str | None] = set()
        self.scoring: set[str | None] = set()
        self.approvals: dict[str | None, str] = {}

    def resolved(self, value: Any) -> Any:
        if type(value) is str and value.startswith(_ATTACHMENT):
            return self.attachments.get(value.removeprefix(_ATTACHMENT), value)
        if type(value) is dict:
            return {key: self.resolved(each) for key, each in value.items()}
        return list(map(self.resolved, value)) if type(value) is list else value

    def add(self, events: list[dict[str, Any]], holder: Step | None) -> None:
        for event in events:
            kind, inside = word(event.get("event")) or "", word(event.get("span_id"))
            if kind == "span_begin":
                self._begin(event)
            elif kind == "span_end":
                step = self.steps.get(word(event.get("id")))
                if step and step.kind != "tool":
                    step.end = self.source.time(self.line, "timestamp", event.get("timestamp"))
            elif kind == "step" and event.get("type") == "scorer":
                self.scoring.add(None) if event.get("action") == "begin" else self.scoring.discard(None)
            elif inside not in self.scoring:
                self._add_work(event, kind, inside, self.steps.get(inside, holder))

    def _add_work(self, event: dict[str, Any], kind: str, inside: str | None, parent: Step | None) -> None:
        if kind == "model":
            self._model(event, parent)
        elif kind == "tool":
            self._tool(event, parent, inside)
        elif kind == "subtask":
            self.add(objects(event.get("events")), parent)
        elif kind == "approval" and event.get("approver") == "human":
            approved = event.get("decision") in ("approve", "modify")
            self.approvals[word(mapping(event.get("call")).get("id"))] = APPROVED if approved else REFUSED
        elif looks_like_a_call(kind):
            self.source.not_understood(self.line, kind)

    def _step(self, event: dict[str, Any], name: object, parent: Step | None) -> Step:
        return Step(
            id=f"e{len(self.spans) + 1}",
            name=word(name) or "(not named)",
            parent=parent.id if parent else None,
            start=self.source.time(self.line, "timestamp", event.get("timestamp")),
            end=self.source.time(self.line, "completed", event.get("completed")),
            file=self.source.name,
            line=self.line,
            raw=text(event),
        )

    def _begin(self, event: dict[str, Any]) -> None:
        own, outer, kind = word(event.get("id")), word(event.get("parent_id")), event.get("type")
        if kind in _SCORING or (outer and outer in self.scoring):
            self.scoring.add(own)
            return
        step = self.steps[own] = self._step(event, event.get("name"), self.steps.get(outer))
        step.kind = "agent" if kind == "agent" else "plumbing"
        self.spans.append(Span("", step))
        if kind == "tool":
            self.open_tools.add(own)

    def _model(self, event: dict[str, Any], parent: Step | None) -> None:
        step = self._step(event, event.get("model"), parent)
        output = mapping(self.resolved(event.get("output")))
        prompt = self.resolved(event.get("input")) or list(self._from_pool(event.get("input_refs")))
        choice = event.get("tool_choice")
        step.kind, step.model = "model", word(output.get("model") or event.get("model"))
        step.message = {
            "input": prompt,
            "output": output,
            "tools": self.resolved(event.get("tools")),
            "settings": mapping(event.get("config"))
            | {"model": event.get("model"), "tool_choice": None if choice == "auto" else choice},
        }
        step.error = text(self.resolved(event.get("error")))
        step.failed = bool(step.error)
        self.spans.append(model_span("", step))

    def _from_pool(self, ranges: object) -> Iterator[dict[str, Any]]:
        for ends in as_list(ranges):
            if type(ends) is list and [*map(type, ends)] == [int, int]:
                yield from self.pool[ends[0] : ends[1]]

    def _tool(self, event: dict[str, Any], parent: Step | None, inside: str | None) -> None:
        step = self._step(event, event.get("function"), parent)
        error = self.resolved(event.get("error"))
        step.kind, step.failed = "tool", bool(error or event.get("failed"))
        step.error = text(mapping(error).get("message") or error)
        result = self.resolved(event.get("result"))
        span = Span("", step, input=self.resolved(event.get("arguments")), output=result_text(result) or None)
        span.call_id, span.states_failure = word(event.get("id")), True
        self.spans.append(span)
        if inside in self.open_tools:
            # What the tool does is logged in the span around its event.
            self.open_tools.remove(inside)
            self.steps[inside] = step
        if nested := objects(event.get("events")):
            if event.get("agent") and not any(each.get("type") == "agent" for each in nested):
                step = self._step(event, event["agent"], step)
                step.kind = "agent"
                self.spans.append(Span("", step))
            self.add(nested, step)

    def settle(self) -> None:
        """An attempt that failed is no failure of the run if the next one got through."""
        answered = set()
        for span in reversed(self.spans):
            step = span.step
            if step.kind == "model" and step.failed and step.parent in answered:
                step.kind, step.message = "transport", None
            elif step.kind == "model" and not step.failed:
                answered.add(step.parent)
            elif step.kind == "tool":
                step.approval = self.approvals.get(span.call_id)
            conventions.describe(span)


def model_span(trace: str, step: Step) -> Span:
    call = step.message or {}
    span = Span(trace, step, input=call.get("input"), output=call.get("output"), tools=call.get("tools"))
    span.settings, span.usage = mapping(call.get("settings")), mapping(mapping(span.output).get("usage"))
    step.offered = offered_tools(span.tools)
    step.note_sampling(span.settings)
    return span


FORMAT = TraceFormat(
    "inspect", "Inspect logs", KEYS, fits, _traces, beside=_beside, members=_members, runs="together"
)
