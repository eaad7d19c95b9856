"""Commands about drift: exposure, replay and compare."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from threading import Event

from explorer.analysis.comparison import Comparison, compare
from explorer.drift import display
from explorer.drift.exposure import assess_exposure
from explorer.drift.replay_records import replay_as_records
from explorer.drift.results import DRIFT, Replay, Result
from explorer.errors import ArgumentError
from explorer.model import Case, arguments_of
from explorer.phrases import as_text, count, listing
from explorer.uses.drift import replay
from explorer.uses.outputs import write
from .arguments import Commands, assignments, command, open_case, replay_options
from .output import STOPPED, print_json, print_table, say, warn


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
    force = assignments("--force", "NODE=ANSWER", arguments.force)
    with replay_options(arguments, "Replaying") as options:
        options["fresh"] |= arguments.check
        result = replay(case, seed_offset=arguments.seed_offset, force=force, stop=Event(), **options)
    if arguments.check and result.decision_agreement is None and "error" not in result.categories:
        reasons = " ".join([*result.not_run, "Without a provider, use `compare` with a second recording."])
        raise ArgumentError(f"Nothing could be re-executed, so nothing was checked. {reasons}")
    print_result(arguments, result, display.replay_table(result.nodes, without="Note"), _conclusions(result))
    if arguments.output:
        if any(row.is_model_call for row in result.nodes):
            warn("model calls are no records, so they are not in the output. --json has them.")
        write(case, arguments.output, [replay_as_records(case, result, options["providers"]).encode()])
    if result.remaining:
        return STOPPED
    return int(arguments.check and any(category in result.categories for category in DRIFT))


def _conclusions(result: Replay) -> Iterator[str]:
    yield display.describe_categories(result)
    yield f"{display.replay_summary(result)} Basis: {result.basis}."
    yield f"It took {display.describe_calls(result)}."
    asked = [row for row in result.nodes if row.decision_agreed is not None]
    if lost := Counter(what for row in asked for what in row.not_recorded):
        counted = (f"{what} ({rows:,})" for what, rows in lost.items())
        yield f"Not in the trace, so not sent as it was: {listing(counted, 12)}."
    if after := [row.node for row in result.nodes if row.after_drift]:
        yield f"These used the result of a drifted call: {listing(after)}."
    failed = (row for row in result.nodes if row.category in ("error", "not_reproduced"))
    yield from dict.fromkeys(f"{row.category}: {row.note}" for row in failed)


def print_result(
    arguments: Namespace, result: Result, table: display.Table, conclusions: Iterable[str]
) -> None:
    """A replay, a sweep or an ablation."""
    if arguments.json:
        warn(*result.not_run, *display.caveats(result))
        return print_json(result)
    warn(*display.caveats(result))
    # At both ends, since a long table scrolls the first out of sight.
    if result.not_run:
        say(result.not_run[0], "")
    print_table([heading.lower() for heading in table], zip(*table.values(), strict=True), width=120)
    say("", *result.not_run, *conclusions)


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
        sides = f"A ({listing(a.bases)})", f"B ({listing(b.bases)})"
        roles = {("changed", True): "origin", ("changed", False): "possible effect"}
        differing = (pair for pair in comparison.pairs if pair.status != "same")
        rows = ((p.graph, p.node, p.a, p.b, p.status, roles.get((p.status, p.origin))) for p in differing)
        print_table(("graph", "node", *sides, "status", "role (inferred)"), rows)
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
            values = (as_text(side.get(path, "(absent)")) for side in given)
            yield pair.graph, pair.node, pair.a, path, *values
