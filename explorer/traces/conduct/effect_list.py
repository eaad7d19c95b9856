"""The effects of every call, as the command and the pages list them."""

from collections.abc import Iterator

from msgspec import UNSET, Struct, UnsetType

from explorer.masking.masker import hidden
from explorer.model import Case, each_graph
from explorer.statements import NotDone, Statement, stated
from explorer.traces.effects.calls import Call
from explorer.traces.effects.programs import EffectKind
from explorer.traces.graph import TraceGraph, traces_among


class Effect(Struct, frozen=True):
    graph: str
    decision: str
    kind: EffectKind
    target: str
    """The command line, the path as the call has it, or the host. A credential in it is masked."""
    outcome: str | None
    """Of the call, as its log has it."""
    permission_mode: str | None
    # Only a command has these.
    tests: str | UnsetType | None = UNSET
    unknown: Statement | UnsetType | None = UNSET
    """Why it may have done more than is listed."""


class Effects(Struct, frozen=True):
    effects: list[Effect]
    not_known: NotDone
    basis: str = "inferred"


def effects(case: Case, *, graph: str | None = None) -> Effects:
    """The commands that agents ran, the files they read, wrote and deleted, and the hosts they reached."""
    selected = case.select(graph)
    runs = traces_among(selected)
    found: list[Effect] = []
    others: list[str] = []
    for _, (own, unknown_tools) in each_graph(case, runs, _effects_in):
        found += own
        others += unknown_tools
    not_known = [stated("left_out_no_runs", number=len(selected) - len(runs))] if runs != selected else []
    commands = [effect for effect in found if effect.kind == "command"]
    if unknown := sum(bool(effect.unknown) for effect in commands):
        not_known.append(stated("effects_of_commands_unknown", number=unknown, total=len(commands)))
    if others:
        not_known.append(
            stated("effects_of_tools_unknown", number=len(others), tools=list(dict.fromkeys(others)))
        )
    return Effects(found, not_known)


def _effects_in(case: Case, run: TraceGraph) -> tuple[list[Effect], list[str]]:
    """With the tool of each call whose effects are not known."""
    calls = run.calls.values()
    silent = (call for call in calls if not (call.command or call.touched))
    unknown = [call.step.name[:80] for call in silent if run.is_action(call, case.actions) is not False]
    return [effect for call in calls for effect in effects_of(run, call)], unknown


def effects_of(graph: TraceGraph, call: Call) -> Iterator[Effect]:
    outcome, mode = call.step.status, call.step.mode
    if call.command:
        tests = call.tests.verdict if call.tests else None
        yield Effect(graph.id, call.node, "command", hidden(call.command), outcome, mode, tests, call.unknown)
    for kind, target in call.touched:
        yield Effect(graph.id, call.node, kind, target, outcome, mode)
