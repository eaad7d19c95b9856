"""A run's calls against those that its task expects."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from explorer.inputs.values import as_list, mapping, parsed, word
from explorer.traces.arguments import leaves
from explorer.traces.graph import TraceGraph

_ABSENT = object()
Made = dict[str, tuple[str, Any]]
"""By its decision, the tool and the arguments of each call."""


class Mismatch(Struct, frozen=True):
    tool: str
    decision: str | None
    """None for a call that is missing."""
    arguments: Any
    expected: Any
    fields: list[str] = []
    """The paths that differ, for a call with other arguments."""


class Mismatches(NamedTuple):
    missing: list[Mismatch]
    other_arguments: list[Mismatch]
    extra: list[Mismatch]

    def without(self, tools: Container[str]) -> "Mismatches":
        return Mismatches(*([mismatch for mismatch in kind if mismatch.tool not in tools] for kind in self))


KINDS = {"missing": "Missing", "other_arguments": "With other arguments", "extra": "Extra"}


def _differing(expected: dict[str, Any], given: Any) -> list[str]:
    wanted, keys = mapping(expected.get("arguments")), expected.get("compared")
    if keys is not None:
        wanted, given = (
            {k: v for k, v in mapping(each).items() if k in as_list(keys)} for each in (wanted, given)
        )
    a, b = ({path: (type(v) is bool, v) for path, v in leaves(each)} for each in (wanted, given))
    return [path for path in a | b if a.get(path, _ABSENT) != b.get(path, _ABSENT)]


def mismatches_of(graph: TraceGraph) -> Mismatches | None:
    """Equal calls are paired first, and then the nearest with the same tool. One that failed was not made."""
    if graph.trace.expected is None:
        return None
    expected = [each for each in graph.trace.expected if word(each.get("tool"))]
    made = {name: (step.name, parsed(step.arguments)) for name, step in graph.call_steps() if not step.failed}
    missing, other, extra = paired_off(expected, made)
    return Mismatches(list(missing.values()), list(other.values()), extra)


def paired_off(
    expected: Sequence[dict[str, Any]], calls: Made
) -> tuple[dict[int, Mismatch], dict[int, Mismatch], list[Mismatch]]:
    """Those that are missing and those with other arguments, by their place in `expected`, and the extra."""
    made = dict(calls)
    by_tool: dict[str, list[str]] = {}
    for name, (tool, _) in made.items():
        by_tool.setdefault(tool, []).append(name)
    pairs = [
        (len(fields := _differing(call, made[name][1])), place, order, name, fields)
        for place, call in enumerate(expected)
        for order, name in enumerate(by_tool.get(call["tool"], ()))
    ]
    wanted, other = dict(enumerate(expected)), dict[int, Mismatch]()
    for _, place, _, name, fields in sorted(pairs):
        if place in wanted and name in made:
            call, (tool, given) = wanted.pop(place), made.pop(name)
            other |= {place: Mismatch(tool, name, given, call.get("arguments"), fields)} if fields else {}
    return (
        {place: Mismatch(call["tool"], None, None, call.get("arguments")) for place, call in wanted.items()},
        {place: other[place] for place in sorted(other)},
        [Mismatch(tool, name, given, None) for name, (tool, given) in made.items()],
    )
