"""tau2-bench results. Each simulation is a run, and the simulated customer's calls are not the agent's."""

from collections.abc import Iterator
from typing import Any

from explorer.inputs import Item, Keys, Reading
from explorer.inputs.values import first, mapping, objects, scalars, text, word
from explorer.statements import stated
from explorer.traces.steps import MISSING, Trace, ended_in
from explorer.traces.trace_file import TraceFile, with_lines
from explorer.traces.transcripts.talk import Talk, Utterance
from explorer.traces.transcripts.walk import trace_of
from .chat import expected_calls
from .trace_format import TraceFormat

_MESSAGE = Keys("id role content requestor error timestamp", tool_calls=Keys("id name arguments"))
_SIMULATION = Keys(
    "id task_id trial seed termination_reason ticks policy", reward_info=Keys("reward"), messages=_MESSAGE
)
KEYS = Keys(
    [*_SIMULATION.names, "tasks"],
    simulations=_SIMULATION,
    messages=_MESSAGE,
    info=Keys("", agent_info=Keys("llm"), environment_info=Keys("policy")),
)


def fits(value: dict[str, Any]) -> bool:
    return ("tasks" in value and "agent_info" in mapping(value.get("info"))) or _is_simulation(value)


def _is_simulation(value: dict[str, Any]) -> bool:
    return "task_id" in value and "termination_reason" in value and ("messages" in value or "ticks" in value)


def _traces(sources: Iterator[TraceFile], reading: Reading) -> Iterator[Trace]:
    found = [(source, item) for source in sources for item in source.items(fits, "simulations")]
    results = {source.path.parent: item.value for source, item in found if not _is_simulation(item.value)}
    apart = {source.path.parent.parent for source, item in found if _is_simulation(item.value)}
    for source, item in found:
        if _is_simulation(item.value):
            head, simulations = results.get(source.path.parent.parent, {}), [item.value]
        else:
            head = item.value
            simulations = source.objects(item.line, "simulations", head.get("simulations"))
        if not simulations and source.path.parent not in apart:
            source.problem(item.line, stated("tau2_without_simulations"))
        source.is_used = True
        tasks = {word(task.get("id")): task for task in objects(head.get("tasks"))}
        messages = [message for run in simulations for message in objects(run.get("messages"))]
        located = with_lines(item, messages, "turn_idx")
        for run in simulations:
            listed = [next(located) for _ in source.objects(item.line, "messages", run.get("messages"))]
            if entries := list(_entries(source, listed or _in_ticks(item, run))):
                task = tasks.get(word(run.get("task_id")), {})
                yield _trace(Talk(source, entries), mapping(head.get("info")), task, run)
            else:
                source.remark(item.line, "run_without_messages")


def _in_ticks(item: Item, simulation: dict[str, Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    """A voice run is cut into moments."""
    for tick in objects(simulation.get("ticks")):
        when = {"timestamp": tick.get("timestamp")}
        if heard := tick.get("user_transcript") or mapping(tick.get("user_chunk")).get("content"):
            yield item.line, when | {"role": "user", "content": heard}
        spoken, calls = mapping(tick.get("agent_chunk")).get("content"), tick.get("agent_tool_calls")
        if spoken or calls:
            yield item.line, when | {"role": "assistant", "content": spoken, "tool_calls": calls}
        yield from ((item.line, result) for result in objects(tick.get("agent_tool_results")))


def _entries(source: TraceFile, listed: Any) -> Iterator[Utterance]:
    for line, written in listed:
        for message in objects(written.get("tool_messages")) or [written]:
            if message.get("role") == "user" and message.get("tool_calls"):
                for _ in objects(message["tool_calls"]):
                    source.remark(line, "call_of_customer", harmless=True)
            elif message.get("requestor") != "user":
                kept = {key: value for key, value in message.items() if key != "raw_data"}
                entry = Utterance(
                    line, kept, text(message), source.time(line, "timestamp", message.get("timestamp"))
                )
                entry.failed = message["error"] if type(message.get("error")) is bool else None
                yield entry


def _trace(talk: Talk, info: dict[str, Any], task: dict[str, Any], simulation: dict[str, Any]) -> Trace:
    agent, environment = mapping(info.get("agent_info")), mapping(info.get("environment_info"))
    policy, tools = simulation.get("policy") or environment.get("policy"), environment.get("tool_defs")
    talk.agent = word(agent.get("implementation"))
    talk.preamble = {**mapping(agent.get("llm_args")), "model": agent.get("llm"), "system": policy}
    if type(tools) is dict:
        talk.preamble["tools"] = [
            tool | {"description": tool.get("doc"), "parameters": tool.get("params")}
            for tool in objects([*tools.values()])
        ]
    if not policy or not simulation.get("messages"):
        talk.preamble[MISSING] = stated("gap_spoken" if policy else "gap_no_system_prompt")
    name, trial = word(simulation.get("task_id")), word(simulation.get("trial"))
    wish = mapping(task.get("user_scenario")).get("instructions")
    reward = mapping(simulation.get("reward_info")).get("reward")
    ending = word(simulation.get("termination_reason")) or ""
    trace = trace_of(
        talk,
        f"task-{name}-trial-{trial}" if trial else word(simulation.get("id")) or f"task-{name}",
        task=name,
        trial=trial,
        expected=expected_calls(mapping(task.get("evaluation_criteria")).get("actions"), "arguments"),
        labels=scalars(simulation),
        task_text=word(first(mapping(wish), "reason_for_call") or wish),
        reward=talk.source.number(talk.entries[0].line, "reward", reward),
    )
    return ended_in(trace, ending if "error" in ending else None)


FORMAT = TraceFormat("tau2", "tau2 results", KEYS, fits, _traces)
