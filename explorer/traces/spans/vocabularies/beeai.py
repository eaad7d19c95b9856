"""BeeAI through OpenInference, in the versions where a span is an event and not an operation."""

import re

from explorer.inputs.values import word
from explorer.traces.spans.span import Span

_EVENT = re.compile(r"(agent|tool|backend)\.([\w.-]+)\.(\w+)")


def describe(span: Span) -> None:
    keys, step = span.attributes, span.step
    if not (event := _EVENT.fullmatch(word(keys["target"]) or "")):
        return
    owner, name, what = event.groups()
    # They all end with the run.
    span.library, step.end = "beeai", None
    if owner == "backend":
        step.kind = "model" if what == "start" else "plumbing"
        return
    if owner == "agent":
        # Updates repeat the tool's name, at first without its arguments.
        is_call = keys.get("tool.name") and keys.get("tool.parameters") not in (None, "null")
        step.kind, span.goes_on = "tool" if is_call else "plumbing", True
    else:
        step.kind, span.goes_on = "tool", what != "start"
        step.failed = step.failed or what == "error"
    step.name = word(keys.get("tool.name")) or (name.rpartition(".")[2] if owner == "tool" else step.name)
    if step.kind == "tool":
        span.input = keys.get("tool.parameters")
        span.call_id = f"{step.parent}:{step.name}"
        step.status = "completed"
