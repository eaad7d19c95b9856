"""What the inspector says about a decision of a trace, and about a step."""

from collections.abc import Iterator, Mapping, Sequence

import streamlit as st

from explorer.phrases import as_text, clip, count, listing
from explorer.times import describe_time
from explorer.traces.arguments import readable
from explorer.traces.calls.model_call import ModelCall
from explorer.traces.graph import TraceGraph, TraceNode
from explorer.traces.shape import enclosing
from explorer.traces.steps import Step, Trace, moment
from explorer.ui import visit
from explorer.ui.widgets import Html, markup, muted, tag, value

_LISTED = 30


def of_decision(graph: TraceGraph, node: TraceNode) -> None:
    """How the decision was found, what led to it, what came next, and the step that it came from."""
    if not node.is_decision:
        return markup.show(_about_trace(graph.trace))
    step = graph.step_of(node)
    facts = {
        "Tries": graph.tries_of(node),
        "Final outcome" if node.type == "retry" else "Outcome": node.outcome,
        "Confidence": node.confidence,
        "Tags": ", ".join(node.tags),
        "Id": node.id,
    }
    markup.show(
        *((markup.title("Rationale"), value(node.rationale)) if node.rationale else ()),
        *_flow(graph, node),
        markup.title("Path from the root", "inferred"),
        _listed(graph.path_to(node.id), from_root=True),
        tag("p", muted("The path shows order and nesting. A trace does not record causes.")),
        markup.title("What came next"),
        _listed(graph.next_after(node)),
        markup.title("How it was found"),
        tag("p", _reason(node, step)),
        _given(facts),
        *((markup.title("The step it came from", "recorded"), of_step(graph, step)) if step else ()),
    )
    if step and st.button("Show it among all steps", icon=":material/unfold_more:"):
        visit.go("explore", view="steps", step=step.id)


def _flow(graph: TraceGraph, node: TraceNode) -> Iterator[object]:
    if node.type != "tool_choice":
        return
    for title, names in (
        ("Where: calls whose results held its values", graph.suppliers(node)),
        ("Impact: later calls with a value from its result", graph.users(node)),
    ):
        yield markup.title(title, "inferred")
        if not names:
            yield muted("The model's context was not recorded." if names is None else "None.")
            continue
        cards = (graph.card(graph.nodes[name]) for name in names[:_LISTED])
        yield markup.facts((clip(tool, 60), clip(given, 80)) for tool, given in cards)
        if len(names) > _LISTED:
            yield muted(f"… and {len(names) - _LISTED:,} more. The graph lights all.")


def what_came_next(graph: TraceGraph, node: TraceNode) -> Html:
    """For a precedent from a trace: its error, and what the agent did afterwards."""
    following = graph.next_after(node)
    then = "; ".join(_in_a_line(each) for each in following[:3]) or "no further decision"
    return tag(
        "span",
        tag("i", (node.label or "").capitalize(), f": {clip(node.error, 240)}" if node.error else None),
        muted(" Next: "),
        then,
        f"; and {len(following) - 3:,} more" if len(following) > 3 else None,
    )


def _in_a_line(node: TraceNode) -> str:
    outcome = f" ({clip(node.outcome, 30)})" if node.outcome else ""
    return f"{node.label} {clip(node.choice or '', 60)}{outcome}"


def _listed(nodes: Sequence[TraceNode], from_root: bool = False) -> Html:
    if not nodes:
        return muted("No further decision.")
    rows: list[tuple[object, object]] = [
        (node.label, clip(node.choice or "", 120))
        for node in (nodes[-_LISTED:] if from_root else nodes[:_LISTED])
    ]
    if len(nodes) > _LISTED:
        rows.insert(
            0 if from_root else _LISTED,
            ("…", muted(f"{len(nodes) - _LISTED:,} more, which the graph lights")),
        )
    return markup.facts(rows)


def _reason(node: TraceNode, step: Step | None) -> str:
    if step is None or node.type == "explicit":
        return "The agent stated it in a decision event."
    match node.type:
        case "tool_choice" if step.requested_only:
            return "A model asked for this tool. No span shows the call running."
        case "tool_choice" if step.approval:
            return f"The trace shows one call of this tool, which was {step.approval}."
        case "tool_choice":
            return "The trace shows a call of this tool."
        case "branch" if step.kind == "router":
            return "A router returned this name. It does not record the other branches."
        case "retry" if step.turn or step.start:
            return "This step tried again after an earlier one."
        case "branch" | "retry":
            return f"A {node.type} edge leads to this step."
        case "delegation":
            return "The work passed to this agent."
        case _ if step.failed_by_result:
            return "The result reads as an error, although no status says that the call failed."
        case _:
            return "The step's status says that it failed."


def of_step(graph: TraceGraph, step: Step) -> Html:
    trace, began = graph.trace, moment(step.start)
    around = [clip(each.name, 40) for each in enclosing(trace, step)]
    around = around if len(around) <= 6 else [*around[:2], f"({len(around) - 5:,} more)", *around[-3:]]
    lost = step.parent is not None and step.parent not in trace.steps
    model = trace.steps.get(step.turn or "", step)
    settings = [("Model", model.model), ("Temperature", model.temperature), ("Seed", model.seed)]
    is_call = step.kind == "tool"
    always = [
        ("Agent", step.agent),
        ("Began", began and describe_time(began)),
        *([("Arguments", step.arguments), ("Result", step.output)] if is_call else []),
        *(settings if model.kind == "model" else []),
    ]
    given = [
        ("Took", None if step.duration_ms is None else f"{step.duration_ms:,.1f} ms"),
        *([] if is_call else [("Input", step.input), ("Output", step.output)]),
        *([] if model.kind == "model" else settings),
        *_of_model_call(graph.flow.calls.calls.get(model.id)),
        ("Inside", "a step that is not in the file" if lost else " › ".join(around) or None),
        ("Step id", step.id),
    ]
    rows = *always, *(row for row in given if row[1] is not None)
    return markup.facts((name, value(readable(fact) if type(fact) is str else fact)) for name, fact in rows)


def _of_model_call(call: ModelCall | None) -> Iterator[tuple[str, object]]:
    if call:
        others = (
            f"{key} {as_text(given)}"
            for key, given in call.settings.items()
            if key not in ("model", "temperature", "seed")
        )
        yield "Other settings", ", ".join(others) or None
        yield "Tools on offer", call.tools and listing((tool.name for tool in call.tools), _LISTED)
        yield "Tokens in", call.input_tokens
        yield "Tokens out", call.output_tokens


def _given(facts: Mapping[str, object]) -> Html:
    return markup.facts((name, value(fact)) for name, fact in facts.items() if fact is not None)


def _about_trace(trace: Trace) -> Html:
    facts = {
        "Agent": trace.agent,
        "Recorded": count(len(trace.steps), "step"),
        "Task": trace.task,
        "Reward": trace.reward,
        "Instruction": trace.task_text,
    }
    said = muted("Every path begins here. It stands for the whole trace, and is no decision.")
    return tag("div", tag("p", said), _given(facts))
