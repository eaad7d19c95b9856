"""Commands about drift: exposure, replay and compare."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from explorer.analysis.comparison import Comparison, compare
from explorer.drift.calls.plan import describe_obstacles
from explorer.drift.calls.verdicts import sides_of
from explorer.drift.case_replay import ReplayReport, replay_calls, replay_case
from explorer.drift.exposure import assess_exposure
from explorer.drift.graph_replay import DRIFT
from explorer.drift.replay_records import replay_as_records
from explorer.errors import ArgumentError
from explorer.model import Case, arguments_of
from explorer.phrases import as_text, count, listing
from .arguments import Commands, announce, assignments, command, open_case, replay_options
from .output import STOPPED, print_json, print_table, progress, save, say, warn


def add_commands(commands: Commands) -> None:
    command(commands, "exposure", _exposure).add_graph()

    parser = command(commands, "replay", _replay)
    parser.add_replay_options()
    parser.add_number("--seed-offset", 0, "add N to each sampled seed")
    parser.add_argument("-o", "--output", metavar="FILE", help="also write it as records, to a new file")
    parser.add_repeated("--force", "NODE=ANSWER", "set a node's answer")
    parser.add_argument("--check", action="store_true", help="exit 1 on any flip, failed control or error")

    parser = command(commands, "compare", _compare, paths=False)
    parser.add_argument("a", metavar="A", help="the first recording: a file, folder or zip")
    parser.add_argument("b", metavar="B", help="the second recording")
    parser.add_argument("--graph-a", metavar="G")
    parser.add_argument("--graph-b", metavar="G")
    parser.add_argument("--check", action="store_true", help="exit 1 unless every pair is the same")
    parser.add_argument("--arguments", action="store_true", help="with --check, other arguments fail too")


def _exposure(arguments: Namespace) -> None:
    """Show where a change of seed could start drift, and how far it could reach."""
    exposures = assess_exposure(open_case(arguments), arguments.graph)
    if arguments.json:
        return print_json({"nodes": exposures, "basis": "inferred"})
    rows = [(e.graph, e.node, e.exposure, e.reason) for e in exposures]
    print_table(("graph", "node", "exposure (inferred)", "reason"), rows, width=None)


def _replay(arguments: Namespace) -> int:
    """Ask the providers every question again, and say what drifts."""
    case = open_case(arguments)
    if arguments.output and Path(arguments.output).exists():
        raise ArgumentError(f"{arguments.output} already exists, and is never overwritten. Name a new file.")
    with progress("Replaying", "decisions") as advance:
        graphs, binding, plan, options = replay_options(arguments, case)
        announce(plan, controls=bool(arguments.seed_offset))
        options["fresh"] |= arguments.check
        remark = "about {:,} to {:,} calls; Ctrl-C stops".format(
            *(calls + len(plan.sent) for calls in replay_calls(graphs, binding))
        )
        options["force"] = assignments("--force", "NODE=ANSWER", arguments.force)
        report = replay_case(
            case, seed_offset=arguments.seed_offset, progress=partial(advance, remark=remark), **options
        )
    if arguments.json:
        warn(*report.not_run)
    if arguments.check and report.decision_agreement is None and "error" not in report.categories:
        reasons = (
            report.warnings
            or list(describe_obstacles(plan))
            or ["No decision can be asked again. Use `compare` with a second recording."]
        )
        raise ArgumentError(" ".join(["Nothing could be re-executed, so nothing was checked.", *reasons]))
    warn(*report.warnings)
    if arguments.json:
        print_json(report)
    else:
        _print_replay(report)
    if arguments.output:
        if plan.calls:
            warn("model calls are no records, so they are not in the output. --json has them.")
        save(arguments.output, replay_as_records(case, report, options["providers"]).encode())
    if report.remaining:
        return STOPPED
    return int(arguments.check and any(category in report.categories for category in DRIFT))


def _agreement(report: ReplayReport) -> str:
    if report.decision_agreement is None:
        return "Nothing was re-executed, so this says nothing about drift."
    scope = f" among the {report.asked:,} that ran" if report.not_run else ""
    hashes = f" Hashes changed: {report.hash_changed:.1%}." * report.has_hashes
    return f"Agreement{scope}: {report.decision_agreement:.1%}.{hashes} Basis: {report.basis}."


def _print_replay(report: ReplayReport) -> None:
    if report.not_run:
        say(report.not_run[0], "")
    print_table(
        ("graph", "node", "recorded", "replayed", "category", "basis"),
        [(o.graph, o.node, *sides_of(o), o.category, o.basis) for o in report.nodes],
    )
    say("", ", ".join(f"{category}: {number}" for category, number in report.categories.items()))
    # At both ends, since a long table scrolls the first out of sight.
    say(*report.not_run, _agreement(report))
    for stand_in in report.stand_ins:
        say(str(stand_in))
    if lost := Counter(
        what for o in report.nodes if o.decision_agreed is not None for what in o.not_recorded or ()
    ):
        say(
            "Not in the trace, so not sent as it was: "
            f"{listing((f'{what} ({rows:,})' for what, rows in lost.items()), 12)}."
        )
    if after := [o.node for o in report.nodes if o.after_drift]:
        say(f"These used the result of a drifted call: {listing(after)}.")
    for note in dict.fromkeys(
        f"{o.category}: {o.note}" for o in report.nodes if o.category in ("error", "not_reproduced")
    ):
        say(note)


def _compare(arguments: Namespace) -> int:
    """Align two recordings, and say where they differ."""
    a, b = open_case(arguments, arguments.a), open_case(arguments, arguments.b)
    comparison = compare(a, b, graph_a=arguments.graph_a, graph_b=arguments.graph_b)
    first = comparison.first_divergence
    if not comparison.pairs:
        raise ArgumentError(
            f"Neither {arguments.a} nor {arguments.b} holds a decision, so nothing was compared."
        )
    warn(*comparison.caveats)
    if arguments.json:
        print_json(comparison)
    elif first is None:
        same = "made the same choice" if comparison.with_other_arguments else "are the same"
        say(f"All {count(len(comparison.pairs), 'decision')} {same}.")
    else:
        roles = {True: "origin", False: "possible effect"}
        print_table(
            (
                "graph",
                "node",
                f"A ({listing(a.bases)})",
                f"B ({listing(b.bases)})",
                "status",
                "role (inferred)",
            ),
            [
                (p.graph, p.node, p.a, p.b, p.status, roles[p.origin] if p.status == "changed" else None)
                for p in comparison.pairs
                if p.status != "same"
            ],
        )
        counts = ", ".join(f"{status}: {number}" for status, number in comparison.counts.items())
        say("", f"{counts}. Origins: {comparison.origins}. First divergence: {first.node} in {first.graph}.")
    if not arguments.json and (statement := comparison.statement_on_arguments):
        say("", statement)
        print_table(("graph", "node", "tool", "argument", "A", "B"), _other_arguments(a, b, comparison))
    return int(arguments.check and bool(first or (arguments.arguments and comparison.with_other_arguments)))


def _other_arguments(a: Case, b: Case, comparison: Comparison) -> Iterator[tuple[object, ...]]:
    for pair in comparison.with_other_arguments:
        sides = ((case, ref) for case, ref in ((a, pair.in_a), (b, pair.in_b)) if ref)
        given = [arguments_of(case.graphs[ref.graph], case.node(ref)) or {} for case, ref in sides]
        for path in pair.arguments_differ:
            yield (
                pair.graph,
                pair.node,
                pair.a,
                path,
                *(as_text(each.get(path, "(absent)")) for each in given),
            )
