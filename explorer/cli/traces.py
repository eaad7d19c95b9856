"""Commands about agent traces: runs, sources, patterns and ingest."""

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from explorer.evaluation.associations import NO_CAUSE, association_rows, beyond_chance, statement_on
from explorer.evaluation.costs import in_dollars, spending_rows
from explorer.evaluation.expected import KINDS
from explorer.evaluation.runs import AgentRun, RunTable, list_runs
from explorer.ingestion.decisions import ingest
from explorer.limits import LIMITS
from explorer.migration import open_workspace
from explorer.migration.unseen_records import take_in
from explorer.model import Case
from explorer.phrases import as_text, count, listing
from explorer.traces.decisions import WORDS
from explorer.traces.graph import traces_among
from explorer.traces.patterns import synthesize_decisions
from explorer.traces.sourced_values import SOURCE_WORDS, SourcedValue, contexts_recorded, find_sources
from .arguments import Commands, command, open_case, rules_of
from .output import print_json, print_table, say, warn

_RUNS_LISTED = 20


def add_commands(commands: Commands) -> None:
    parser = command(commands, "runs", _runs)
    parser.add_run_options()
    parser.add_rules()
    parser.add_prices()
    parser.add_argument("--all", action="store_true", help="list every run, mismatch and trait")

    parser = command(commands, "sources", _sources)
    parser.add_argument("--node", metavar="ID", help="only this call")
    parser.add_graph()

    parser = command(commands, "patterns", _patterns)
    parser.add_number("--limit", LIMITS.patterns, "list the best N")
    parser = command(commands, "ingest", _ingest)
    parser.add_number("--limit", LIMITS.ingested, "add at most N decisions from each trace")


def _warn_of_other_graphs(case: Case, reason: str) -> None:
    if others := len(case.graphs) - len(traces_among(case.graphs.values())):
        warn(f"{reason}. Left out: {count(others, 'other graph')}.")


def _runs(arguments: Namespace) -> None:
    """List an agent's runs, with pass^k, the expected calls they missed, and what goes with failure."""
    rules, case = rules_of(arguments), open_case(arguments)
    table = list_runs(
        case, arguments.ignore_tool, success=arguments.success, rules=rules, prices=arguments.prices
    )
    warn(*table.warnings)
    if arguments.json:
        return print_json(table, basis="inferred")
    say(table.statement, *table.passes)
    _print_reasons(table, arguments.all)
    shown = table.runs if arguments.all else sorted(table.runs, key=lambda run: run.success is not False)
    _print_runs(shown if arguments.all else shown[:_RUNS_LISTED])
    if len(shown) > _RUNS_LISTED and not arguments.all:
        say(
            f"And {count(len(shown) - _RUNS_LISTED, 'more run')}. --all lists "
            "them, with every mismatch and trait."
        )
    for title, spent in (("Model", table.by_model), ("Day", table.by_day)):
        if any(part.name for part in spent):
            say("")
            print_table(*spending_rows(title, spent))


def _print_reasons(table: RunTable, is_whole: bool) -> None:
    if table.failed:
        say("", "Why runs fail (inferred):")
        for reason in table.reasons:
            say(f"  - {reason.sentence(table.failed)} For example: {reason.example}")
        say(*(f"  {remark}" for remark in table.remarks_on_reasons))
    if table.associations:
        say("", statement_on(table.associations), NO_CAUSE)
    if associations := table.associations if is_whole else beyond_chance(table.associations):
        say("")
        print_table(*association_rows(associations))
    if table.mismatches and is_whole:
        say("")
        print_table(
            ("against the expected calls", "tool", "calls", "runs"),
            ((KINDS[m.kind], m.tool, m.calls, m.runs) for m in table.mismatches),
        )


def _print_runs(runs: Sequence[AgentRun]) -> None:
    columns: dict[str, list[object]] = {
        "run": [run.graph for run in runs],
        "success": [{True: "yes", False: "no", None: None}[run.success] for run in runs],
        "score": [run.score for run in runs],
        "calls": [run.calls for run in runs],
        "failures": [run.failures for run in runs],
        "cost": [in_dollars(run.cost) for run in runs],
        "error": [run.error for run in runs],
        "request": [run.request for run in runs],
    }
    kept = {name: cells for name, cells in columns.items() if any(cell is not None for cell in cells)}
    say("")
    print_table(list(kept), zip(*kept.values(), strict=True), 40)


def _sources(arguments: Namespace) -> None:
    """Say where each value in each tool call came from."""
    case = open_case(arguments)
    values = find_sources(case, graph=arguments.graph, node=arguments.node)
    _warn_of_other_graphs(case, "sources are found in agent traces only")
    if arguments.json:
        return print_json({"values": values}, basis="inferred")
    for decision, own in groupby(values, key=lambda value: (value.graph, value.decision, value.tool)):
        say(f"{decision[2]} ({decision[1]})")
        rows = [(v.argument, as_text(v.value), v.status, _first_source(v) or v.reason) for v in own]
        print_table(("argument", "value", "status (inferred)", "first seen in"), rows)
        say()
    counts = ", ".join(
        f"{status}: {number:,}" for status, number in Counter(v.status for v in values).items()
    )
    return say(f"{count(len(values), 'value')}. {counts}".strip(), contexts_recorded(case).reason)


def _first_source(value: SourcedValue) -> str | None:
    if not value.sources:
        return None
    role, decision = value.sources[0].role, value.sources[0].decision
    more = len(value.sources) + value.more_sources - 1
    source = f"the result of {decision}" if decision else SOURCE_WORDS[role]
    return f"{source}, and {more:,} more" if more else source


def _patterns(arguments: Namespace) -> None:
    """Say what the agents in these traces habitually choose."""
    case = open_case(arguments)
    found = synthesize_decisions(case, arguments.limit)
    _warn_of_other_graphs(case, "patterns are found in agent traces only")
    if arguments.json:
        return print_json(found, basis="inferred")
    if not found.patterns:
        return say("No pattern: these files hold no decision of an agent trace.")
    rows = (
        (
            WORDS[p.type],
            p.choice,
            p.agents,
            f"{p.confidence:.2f}",
            len(p.evidence),
            listing(p.agent_names) or None,
        )
        for p in found.patterns
    )
    print_table(("type", "choice", "agents", "confidence (inferred)", "decisions", "made by"), rows)
    say("", "Confidence scores how many agents share a choice. It is not a probability.")
    if found.remaining:
        say(f"Not listed: {count(found.remaining, 'more pattern')}. Raise --limit to see them.")


def _ingest(arguments: Namespace) -> None:
    """Add the decisions of traces to the workspace, each once."""
    workspace, case = open_workspace(), open_case(arguments)
    take_in(workspace, case)
    report = ingest(workspace, case, arguments.limit)
    _warn_of_other_graphs(case, "only agent traces are ingested")
    if arguments.json:
        print_json(report)
    else:
        say(
            f"Of {count(report.total, 'decision')}: {report.created:,} created, "
            f"{report.skipped:,} skipped (already in the workspace), {report.remaining:,} remaining."
        )
    if report.remaining:
        warn(
            f"one call adds at most {arguments.limit:,} decisions from each trace, which leaves "
            f"{report.remaining:,}. Run it again to go on, or raise --limit."
        )
