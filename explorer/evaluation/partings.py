"""Where a failed run first parts from one that passed, in something that matters.

Look-ups, calls that failed, the order of calls and the wording of prose do not.
"""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from explorer.inputs.values import parsed
from explorer.model import Ref
from explorer.statements import Statement, stated
from explorer.traces.graph import TraceGraph
from .expected import Made, paired_off

_PROSE = 6
"""Words."""
_PROSE_KEYS = ("summary", "thought", "reasoning", "description", "explanation", "justification")


class Parting(Struct, frozen=True):
    failed: str
    passed: str
    """The two runs."""
    statement: Statement
    in_failed: Ref | None
    in_passed: Ref | None
    file: str
    line: int | None
    """Of the failed run's call, or else of its end."""
    differences: int


def _actions(graph: TraceGraph, corrected: Mapping[str, bool]) -> Made:
    calls = (call for call in graph.calls.values() if not call.step.failed)
    return {
        call.node: (call.step.name, _without_prose(parsed(call.step.arguments), call.command))
        for call in calls
        if graph.is_action(call, corrected) is not False
    }


def _without_prose(given: Any, command: str | None) -> Any:
    if command or not isinstance(given, dict):
        return {"command": command} if command else {"arguments": given}
    return {
        key: value
        for key, value in given.items()
        if not (isinstance(value, str) and (key in _PROSE_KEYS or len(value.split()) >= _PROSE))
    }


def parting_of(failed: TraceGraph, passed: TraceGraph, corrected: Mapping[str, bool]) -> Parting:
    made, due = _actions(failed, corrected), _actions(passed, corrected)
    names, order = list(due), list(made)
    lacking, other, extra = paired_off(
        [{"tool": tool, "arguments": given} for tool, given in due.values()], made
    )
    wrong = [(order.index(str(each.decision)), place, each) for place, each in other.items()]
    wrong += [(order.index(str(each.decision)), -1, each) for each in extra]
    node = partner = None
    if wrong:
        _, place, call = min(wrong, key=lambda each: each[0])
        node, partner = call.decision, names[place] if place >= 0 else None
        code = "parts_in_arguments" if partner else "parts_in_extra_call"
        statement = stated(code, tool=call.tool[:80], fields=call.fields)
    elif lacking:
        place, call = next(iter(lacking.items()))
        partner, statement = names[place], stated("parts_in_missing_call", tool=call.tool[:80])
    else:
        statement = stated("parts_in_no_action")
    at = failed.nodes[node] if node else [*failed.trace.steps.values()][-1]
    return Parting(
        failed.id,
        passed.id,
        statement,
        Ref(failed.id, node) if node else None,
        Ref(passed.id, partner) if partner else None,
        at.file,
        at.line,
        len(wrong) + len(lacking),
    )
