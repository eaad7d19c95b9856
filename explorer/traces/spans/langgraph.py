"""LangGraph's branches: a node's last child that returns a bare name, and its own `Command(goto=...)`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from explorer.inputs.values import as_list, mapping, parsed, word
from .span import Span

_BARE_NAME = re.compile(r"[A-Za-z_][\w.:-]{0,63}")
_PRINTED_GOTO = re.compile(r"goto=(?:'([^']+)'|\[((?:'[^']+'(?:, )?)+)\])\)\]?$")


def mark_routers(spans: Sequence[Span], by_id: Mapping[str | None, Span]) -> None:
    last_child = {span.step.parent: span for span in spans}
    for parent_id, span in last_child.items():
        step, parent = span.step, by_id.get(parent_id)
        if (
            parent
            and step.kind == "plumbing"
            and span.graph_node == parent.step.name != step.name
            and step.id not in last_child
            and not step.name.endswith("Parser")
            and type(taken := parsed(span.output)) is str
            and _BARE_NAME.fullmatch(taken)
        ):
            step.kind, step.output = "router", taken


def jumps(spans: Sequence[Span]) -> Iterator[Span]:
    """A router at the end of each node that chose the next one itself."""
    nodes = {
        span.step.id: span
        for span in spans
        if span.graph_node == span.step.name and span.step.kind == "plumbing"
    }
    for span in nodes.values():
        step = span.step
        outer = nodes.get(step.parent or "")
        if (outer is None or outer.step.name != step.name) and (targets := _targets(span.output)):
            jump = step.derived(
                id=f"{step.id}#goto",
                name=f"{step.name} goto",
                kind="router",
                parent=step.parent,
                start=step.end or step.start,
                agent=step.agent,
                output=", ".join(dict.fromkeys(targets)),
            )
            yield Span(span.trace, jump)


def _targets(output: Any) -> list[str]:
    targets: list[str] = []
    for command in as_list(parsed(output)) if type(output) is not str or "goto" in output else ():
        told = mapping(command)
        if type(command) is str and command.startswith(("Command(", "[Command(")):
            if printed := _PRINTED_GOTO.search(command[-2000:]):
                targets += [printed[1]] if printed[1] else re.findall("'([^']+)'", printed[2])
        elif told.keys() <= {"goto", "update", "resume", "graph"} and not told.get("graph"):
            nodes = (word(mapping(target).get("node") or target) for target in as_list(told.get("goto")))
            targets += filter(None, nodes)
    return targets
