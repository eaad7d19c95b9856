"""Commands that read what was recorded: summary, decisions, explain and state-at."""

from argparse import Namespace
from collections.abc import Sequence
from datetime import timedelta

from explorer.analysis.ancestry import as_later, explain, gap_in_impact
from explorer.analysis.coverage import TOPICS
from explorer.analysis.summary import summarise
from explorer.analysis.time_travel import changes_between, choice_at, state_at
from explorer.model import Ref
from explorer.model.findings import by_kind
from explorer.phrases import as_text, count, listing, place
from explorer.review.overlay import named_by
from explorer.times import describe_span, format_time, parse_time
from .arguments import Commands, assignments, command, open_case, reviewed_source
from .output import print_json, print_table, say, warn


def add_commands(commands: Commands) -> None:
    command(commands, "summary", _summary)
    command(commands, "decisions", _decisions).add_graph()

    parser = command(commands, "explain", _explain)
    parser.add_argument("--node", required=True, metavar="ID")
    parser.add_graph()

    parser = command(commands, "state-at", _state_at)
    parser.add_argument("--at", required=True, metavar="DATE", help="inclusive; a bare date is 00:00 UTC")
    parser.add_review()
    parser.add_argument("--since", metavar="DATE", help="also list what changed after this date")
    parser.add_repeated("--snapshot-time", "FILE=DATE", "date a snapshot that has no time")


def _summary(arguments: Namespace) -> None:
    """Say what the files hold, what is wrong with them, and which questions they can answer."""
    case = open_case(arguments, quiet=True)
    summary = summarise(case)
    if arguments.json:
        return print_json(summary)
    sizes = (
        count(summary.decisions, "decision"),
        count(summary.graphs, "graph"),
        count(summary.nodes, "node"),
        count(summary.edges, "edge"),
        count(summary.snapshots, "snapshot"),
    )
    say(f"Recognised: {', '.join(summary.formats)}", ", ".join(sizes), "", "What these files can answer")
    for name, answer in summary.coverage.items():
        say(f"  {TOPICS[name]}: {answer.extent.lower()}", f"     {answer.reason}")
        if answer.record_next_time:
            say(f"     Next time: {answer.record_next_time}")
    for name, digests in (summary.digests_by_graph or {}).items():
        say("", f"Digests of {name}")
        for key in digests.__struct_fields__:
            say(f"  {key}:{getattr(digests, key)}")
    say("", count(summary.warning_count, "warning"))
    for remark in by_kind((*case.problems, *case.findings)):
        say(f"  {remark}")


def _decisions(arguments: Namespace) -> None:
    """List every decision."""
    case = open_case(arguments)
    keys = ("id", "graph", "type", "question", "choice", "agent", "timestamp", "origin")
    rows = [
        (node.id, graph.id, node.type, node.question, node.choice, node.agent, node.timestamp, node.basis)
        for graph in case.select(arguments.graph)
        for node in graph.decisions
    ]
    if arguments.json:
        return print_json({"decisions": [dict(zip(keys, row, strict=True)) for row in rows]})
    print_table(keys, rows)


def _explain(arguments: Namespace) -> None:
    """Say why a node was decided, what it read, and what depends on it."""
    case = open_case(arguments)
    explanation = explain(case, arguments.node, arguments.graph)
    if arguments.json:
        return print_json(explanation)
    nodes = case.graphs[explanation.graph].nodes
    node = nodes[explanation.node]
    say(f"{node.id} in {explanation.graph} ({node.basis}; {place(node.file, node.line)})")
    say(f"{node.question} → {node.choice}" if node.is_decision else node.label or node.type or "")

    def nodes_section(title: str, ids: list[str] | None) -> None:
        later = set(explanation.not_known_then)
        found = (nodes[name] for name in ids or ())
        rows = [(n.id, n.question or n.label, as_later(n) if n.id in later else n.choice) for n in found]
        _section(title, ("node", "question", "answer"), None if ids is None else rows)

    values = explanation.values
    nodes_section("Why", explanation.why)
    if values is not None:
        read = [(v.field, None if v.source == "missing" else as_text(v.value), v.source) for v in values]
        _section("Where", ("field", "value", "from"), read)
    elif explanation.where is not None:
        nodes_section("Where (inferred): calls whose results held its values", explanation.where)
    else:
        _section("Where", (), None)
    if explanation.used_by is not None:
        nodes_section("Used by (inferred): later calls with a value from its result", explanation.used_by)
    nodes_section("Impact", explanation.impact)
    if gap := gap_in_impact(explanation):
        say(gap)
    if explanation.relied_on_by:
        nodes_section("Not named as evidence, but read or linked by", explanation.relied_on_by)
    if not case.graphs[explanation.graph].shows_cause:
        say("", "A trace records no causes: why is what came before, and impact is what followed.")
    history = case.graphs[explanation.graph].history
    if history and (story := history.story(node)):
        say("", "Story:", *story)


def _section(title: str, headers: Sequence[str], rows: Sequence[Sequence[object]] | None) -> None:
    if rows:
        say("", f"{title}:")
        print_table(headers, rows)
    else:
        say("", f"{title}: {'not recorded' if rows is None else 'the files name none'}")


def _state_at(arguments: Namespace) -> None:
    """Show the snapshot and the decisions that existed at a date."""
    moment = parse_time(arguments.at)
    case = open_case(
        arguments, snapshot_times=assignments("--snapshot-time", "FILE=DATE", arguments.snapshot_time)
    )
    state = state_at(case, moment)
    source = reviewed_source(arguments, case)
    named = named_by(source.read().entries, moment) if source else None
    changes = None if arguments.since is None else changes_between(case, arguments.since, moment)
    if arguments.json:
        warn(*state.caveats)
        more = {"changes": changes, "named_snapshot": named}
        return print_json(state, **{key: value for key, value in more.items() if value is not None})

    say(f"At {format_time(state.at)} ({listing(case.bases)})")
    if snapshot := state.snapshot:
        age = describe_span(timedelta(seconds=snapshot.age_seconds))
        size = f"{count(len(snapshot.nodes), 'node')}, {count(snapshot.edges, 'edge')}"
        taken = format_time(snapshot.taken_at)
        if snapshot.time_basis == "supplied":
            taken += " (supplied by a reviewer)"
        say(f"Snapshot: {snapshot.file}, taken {taken}, {age} earlier; {size}")
    elif not state.caveats:
        say("Snapshot: none had been taken")
    for remark in (*state.caveats, *([f"Supplied by a reviewer: {named}"] if named else ())):
        say(remark)
    say(f"{count(len(state.decisions), 'decision')} and {count(len(state.edges), 'edge')} existed.")
    if state.undated:
        say(f"Not placed, for lack of a time: {count(state.undated, 'decision')}.")
    if state.decisions:
        say()
        made = [(decision, case.node(Ref(decision.graph, decision.id))) for decision in state.decisions]
        rows = [(d.graph, d.id, node.timestamp, choice_at(node, moment), d.validity) for d, node in made]
        print_table(("graph", "node", "time", "answer", "validity"), rows)
    if changes is not None:
        say("", f"{count(len(changes), 'change')} since {format_time(parse_time(arguments.since))}")
        print_table(
            ("change", "kind", "graph", "id", "detail"),
            [(c.change, c.kind, c.graph, c.id, c.detail) for c in changes],
        )
