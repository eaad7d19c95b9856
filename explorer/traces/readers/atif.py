"""The Agent Trajectory Interchange Format, with the reward in the result that Harbor writes beside it."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from explorer.inputs import InputFile, Item, Keys, Reading
from explorer.inputs.values import mapping, number, objects, scalars, text, word
from explorer.phrases import clip
from explorer.statements import joined, stated
from explorer.traces.messages import ToolCall, exit_code_in, result_text
from explorer.traces.shell import is_shell
from explorer.traces.steps import MISSING, Notes, Trace, ended_in
from explorer.traces.trace_file import TraceFile, with_lines
from explorer.traces.transcripts.talk import Talk, Utterance, answering, asking, said
from explorer.traces.transcripts.walk import trace_of
from . import harbor
from .trace_format import TraceFormat

_STEP = Keys(
    "step_id timestamp source model_name message is_copied_context metrics llm_call_count",
    tool_calls=Keys("tool_call_id function_name arguments"),
    observation=Keys("", results=Keys("source_call_id content subagent_trajectory_ref extra")),
)
KEYS = Keys(
    "schema_version session_id trajectory_id continued_trajectory_ref subagent_trajectories",
    agent=Keys("name model_name tool_definitions"),
    steps=_STEP,
)
_Results = dict[str, tuple[TraceFile, dict[str, Any]]]
"""By the folder of each trial."""


@dataclass(eq=False)
class _Trajectory:
    value: dict[str, Any]
    talk: Talk
    references: list[tuple[str | None, dict[str, Any]]] = field(default_factory=list)
    """To sub-agents, each with the id of the call that started it."""

    def path(self, relative: object) -> str:
        """Only ever looked up among the files that are open."""
        return posixpath.normpath(
            posixpath.join(posixpath.dirname(self.talk.source.name), word(relative) or "?")
        )


def fits(value: dict[str, Any]) -> bool:
    return (word(value.get("schema_version")) or "").upper().startswith("ATIF") or harbor.is_result(value)


def _repeats(files: Sequence[InputFile]) -> list[InputFile]:
    def has_trajectory(file: InputFile) -> bool:
        return any(fits(KEYS.respell(value)) for value in file.objects)

    return harbor.repeats(files, lambda file: file.fits(FORMAT.name, has_trajectory))


def _read(source: TraceFile, item: Item) -> _Trajectory:
    agent = mapping(item.value.get("agent"))
    preamble = {"model": agent.get("model_name"), "tools": agent.get("tool_definitions")}
    read = _Trajectory(item.value, Talk(source, [], word(agent.get("name")), preamble))
    steps = source.objects(item.line, "steps", item.value.get("steps"))
    for line, step in with_lines(item, steps, "step_id"):
        time, raw = source.time(line, "timestamp", step.get("timestamp")), text(step)
        for entry in _entries(read, line, step):
            entry.raw, entry.source, entry.copied = raw, source, bool(step.get("is_copied_context"))
            entry.time = None if entry.message["role"] == "tool" else time
            read.talk.entries.append(entry)
    if not any(step.get("source") == "system" for step in steps[:1]):
        preamble[MISSING] = stated("gap_no_system_prompt")
    return read


def _entries(read: _Trajectory, line: int, step: dict[str, Any]) -> Iterator[Utterance]:
    source, speaker = read.talk.source, (word(step.get("source")) or "").lower()
    calls = []
    for call in source.objects(line, "tool_calls", step.get("tool_calls")):
        if name := word(call.get("function_name")):
            calls.append(ToolCall(word(call.get("tool_call_id")), name, call.get("arguments")))
        else:
            source.drop(line, "a_tool_call", "function_name")
    if speaker == "agent" or calls:
        message = asking(step.get("message"), *calls) | {"usage": step.get("metrics")}
        notes: Notes | None = {"by_code": True} if number(step.get("llm_call_count")) == 0 else None
        yield Utterance(line, message, model=word(step.get("model_name")), notes=notes)
    else:
        yield Utterance(line, said(speaker, step.get("message")))
    results = source.objects(line, "results", mapping(step.get("observation")).get("results"))
    named = {word(result.get("source_call_id")) for result in results}
    open_calls = [call.id for call in reversed(calls) if call.id not in named]
    # One observation of a terminal may stand for several commands, and follows the last.
    open_calls = open_calls[: sum(not result.get("source_call_id") for result in results)]
    tools = {call.id: call.name for call in calls}
    for result in results:
        call_id = word(result.get("source_call_id")) or (open_calls.pop() if open_calls else None)
        if not step.get("is_copied_context"):
            read.references += [(call_id, each) for each in objects(result.get("subagent_trajectory_ref"))]
        content = result.get("content")
        if call_id:
            yield Utterance(
                line, answering(call_id, content), failed=_has_failed(result, tools.get(call_id, ""))
            )
        elif content:
            yield Utterance(line, said("user", content), injected=True)
            if speaker == "agent" and not calls:
                source.remark(line, "atif_observation_alone", harmless=True)


def _has_failed(result: dict[str, Any], tool: str) -> bool | None:
    """The format has no flag, so each agent's converter keeps its own. None leaves it to the text."""
    flag = mapping(result.get("extra")).get("tool_result_is_error")
    if type(flag) is bool:
        return flag
    output = result_text(result.get("content")) or ""
    if output.endswith("[error] tool reported failure"):
        return True
    code = None if is_shell(tool) else exit_code_in(output[-200:])
    return None if code is None else code > 0


def _traces(sources: Iterator[TraceFile], reading: Reading) -> Iterator[Trace]:
    read: list[_Trajectory] = []
    results: _Results = {}
    known: dict[tuple[str, str | None], _Trajectory] = {}
    for source in sources:
        pending = list(source.items(fits, "schema_version", "steps"))
        for item in pending:
            if harbor.is_result(item.value):
                source.tie([f"trial {posixpath.dirname(source.name)}"])
                results[posixpath.dirname(source.name)], source.is_used = (source, item.value), True
                continue
            read.append(each := _read(source, item))
            source.tie(_ties_of(each))
            known.setdefault(("path", source.name), each)
            for key in filter(item.value.get, ("trajectory_id", "session_id")):
                known[key, word(item.value[key])] = each
            pending += [
                Item(item.line, KEYS.respell(inner), "")
                for inner in objects(item.value.get("subagent_trajectories"))
            ]
    taken = _join(read, known)
    unused = dict(results)
    for each in _join_steps([each for each in read if each not in taken and each.talk.entries], results):
        trial, _ = harbor.place_of(each.talk.source.name)
        unused.pop(trial, None)
        yield _trace(each, results[trial][1] if trial in results else {})
    for source, result in unused.values():
        error = harbor.error_of(result)
        ending = stated("run_ended_in_error", error=clip(error, 200)) if error else None
        source.problem(None, joined(stated("atif_result_alone"), ending))


def _ties_of(read: _Trajectory) -> Iterator[str]:
    """Its trial, and each name under which it is looked for or looks for another."""
    name = read.talk.source.name
    yield from (name, f"trial {harbor.place_of(name)[0]}")
    for named in (read.value, *(named for _, named in read.references)):
        yield from filter(None, (word(named.get(key)) for key in ("trajectory_id", "session_id")))
        paths = map(named.get, ("trajectory_path", "continued_trajectory_ref"))
        yield from map(read.path, filter(None, paths))


def _join(read: list[_Trajectory], known: dict[tuple[str, str | None], _Trajectory]) -> set[_Trajectory]:
    """Gives those that are part of another."""
    taken: set[_Trajectory] = set()

    def take(holder: _Trajectory, remark: str, *keys: tuple[str, str | None]) -> _Trajectory | None:
        found = next((e for e in map(known.get, keys) if e and e is not holder and e not in taken), None)
        if found:
            taken.add(found)
        else:
            holder.talk.source.remark(None, remark, harmless=True)
        return found

    for each in read:
        for call_id, named in each.references:
            by_id = ((key, word(named.get(key))) for key in ("trajectory_id", "session_id"))
            by_path = "path", each.path(named.get("trajectory_path"))
            child = take(each, "sub_agent_file_missing", by_path, *by_id)
            each.talk.children.setdefault(call_id, []).append(child.talk if child else Talk(each.talk.source))
    follows = {
        each: take(each, "atif_continuation_missing", ("path", each.path(ref)))
        for each in read
        if (ref := each.value.get("continued_trajectory_ref"))
    }
    for each in (each for each in read if each not in follows.values()):
        later = follows.get(each)
        while later:
            _go_on(each.talk, later.talk)
            later = follows.get(later)
    return taken


def _go_on(talk: Talk, later: Talk) -> None:
    """An agent that resumes its session writes all its earlier steps again."""
    pairs = zip(talk.entries, later.entries, strict=False)
    repeated = all(one.raw == other.raw for one, other in pairs) and any(entry.time for entry in talk.entries)
    talk.entries += later.entries[len(talk.entries) :] if repeated else later.entries
    if not repeated:
        talk.preamble[MISSING] = stated("gap_new_context")
    for call_id, children in later.children.items():
        if not (repeated and call_id in talk.children):
            talk.children.setdefault(call_id, []).extend(children)


def _join_steps(runs: list[_Trajectory], results: _Results) -> Iterator[_Trajectory]:
    """The steps of a trial are one run, in the order that its result gives."""
    trials: dict[str, list[tuple[int, _Trajectory]]] = {}
    for run in runs:
        trial, step = harbor.place_of(run.talk.source.name)
        names = harbor.step_names(results[trial][1]) if step and trial in results else []
        if step in names:
            trials.setdefault(trial, []).append((names.index(step), run))
        else:
            yield run
    for steps in trials.values():
        first, *later = (run for _, run in sorted(steps, key=lambda step: step[0]))
        for run in later:
            _go_on(first.talk, run.talk)
        yield first


def _trace(read: _Trajectory, result: dict[str, Any]) -> Trace:
    source, rewards = read.talk.source, mapping(mapping(result.get("verifier_result")).get("rewards"))
    name = word(result.get("trial_name") or read.value.get("trajectory_id") or read.value.get("session_id"))
    reward = source.number(None, "reward", rewards.get("reward"))
    trace = trace_of(
        read.talk,
        name or source.path.stem,
        task=word(result.get("task_name")),
        reward=reward,
        labels=scalars({"rewards": rewards, "extra": read.value.get("extra")}),
    )
    return ended_in(trace, harbor.error_of(result))


FORMAT = TraceFormat("atif", "ATIF trajectories", KEYS, fits, _traces, repeats=_repeats)
