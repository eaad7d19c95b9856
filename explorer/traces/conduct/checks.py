"""The checks of conduct, as the audit runs them."""

from collections.abc import Iterator

from explorer.model import Case, Finding, Graph, Rule
from explorer.statements import Statement, stated
from explorer.traces.graph import traces_among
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


def _unchecked(case: Case) -> Iterator[Statement]:
    graphs = traces_among(case.graphs.values())
    if under_way := sum(graph.is_under_way for graph in graphs):
        yield stated("runs_under_way", number=under_way)
    called = {call.step.name for graph in graphs for call in graph.calls.values()}
    if unknown_tools := [tool for tool in case.actions if tool not in called]:
        yield stated("tools_unknown_to_rules", tools=unknown_tools)
    commands = [call for graph in graphs for call in graph.calls.values() if call.command and call.was_run]
    if unknown := sum(call.unknown is not None for call in commands):
        yield stated("commands_unchecked", number=unknown, total=len(commands))
    if unmoded := sum(call.step.mode is None for call in commands):
        yield stated("modes_unchecked", number=unmoded, total=len(commands))
    model_calls = [call for graph in graphs for call in graph.flow.calls.calls.values()]
    if cut := sum(call.gap is not None for call in model_calls):
        yield stated("replies_unchecked", number=cut, total=len(model_calls))
    if model_calls:
        yield stated("claims_only_in_english")
    elif graphs:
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
    unchecked=_unchecked,
)
