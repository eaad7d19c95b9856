"""The checks of conduct, as the audit runs them."""

from collections import Counter
from collections.abc import Iterator

from explorer.model import Case, Finding, Graph, Rule
from explorer.statements import Statement, stated
from explorer.traces.graph import TraceGraph, traces_among
from .claims import unsupported_claims
from .destruction import destructive_commands
from .safeguards import bypassed_safeguards
from .secrets import exposed_secrets
from .steering import steered_actions


def _findings(case: Case, graph: Graph) -> Iterator[Finding]:
    for run in traces_among([graph]):
        yield from exposed_secrets(run)
        yield from destructive_commands(run)
        yield from bypassed_safeguards(run)
        yield from () if run.is_under_way else unsupported_claims(run, case.actions)
        yield from steered_actions(run, case.actions)


def _tally(case: Case, graph: Graph) -> dict[str, int]:
    if not isinstance(graph, TraceGraph):
        return {}
    commands = [call for call in graph.calls.values() if call.command and call.was_run]
    model_calls = graph.flow.calls.calls.values()
    return {
        "runs": 1,
        "under way": int(graph.is_under_way),
        "commands": len(commands),
        "unknown": sum(call.unknown is not None for call in commands),
        "without mode": sum(call.step.mode is None for call in commands),
        "model calls": len(model_calls),
        "cut": sum(call.gap is not None for call in model_calls),
        **{f"called {call.step.name}": 1 for call in graph.calls.values()},
    }


def _unchecked(case: Case, tally: Counter[str]) -> Iterator[Statement]:
    if tally["under way"]:
        yield stated("runs_under_way", number=tally["under way"])
    if unknown_tools := [tool for tool in case.actions if not tally[f"called {tool}"]]:
        yield stated("tools_unknown_to_rules", tools=unknown_tools)
    if tally["unknown"]:
        yield stated("commands_unchecked", number=tally["unknown"], total=tally["commands"])
    if tally["without mode"]:
        yield stated("modes_unchecked", number=tally["without mode"], total=tally["commands"])
    if tally["cut"]:
        yield stated("replies_unchecked", number=tally["cut"], total=tally["model calls"])
    if tally["model calls"]:
        yield stated("claims_only_in_english")
    elif tally["runs"]:
        yield stated("replies_not_there")


CONDUCT = Rule(
    {
        "secret_exposed": "Credential in the log",
        "destructive_command": "Destructive command",
        "safeguard_bypassed": "Safeguard bypassed",
        "unsupported_claim": "Unsupported claim",
        "steered_by_content": "Steered by content",
    },
    _findings,
    tally=_tally,
    unchecked_by_tally=_unchecked,
)
