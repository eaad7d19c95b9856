"""Commands about the causes of drift: sweep, ablate, shifts and study."""

from argparse import Namespace
from itertools import count as counter

import msgspec

from explorer.analysis.shifts import find_shifts
from explorer.demos.study import GRAPHS, StudyResult, run_study
from explorer.drift import display
from explorer.drift.dispatch import WORKERS
from explorer.errors import ArgumentError
from explorer.phrases import count, listing
from explorer.providers.functions import FAKES
from explorer.uses.drift import ablate, sweep
from .arguments import Commands, command, open_case, providers_of, replay_options
from .drift import print_result
from .output import STOPPED, print_json, print_table, progress, say, tell, warn

_PUBLISHED = StudyResult("published (its own fakes)", 250, 1.0, 0.79, 0.684, 0.696)


def add_commands(commands: Commands) -> None:
    parser = command(commands, "sweep", _sweep)
    parser.add_seeds("replay with seed offsets 1 to K")
    parser.add_argument("--outcome", metavar="NODE", help="the node whose changes are blamed on the others")
    parser.add_number("--workers", WORKERS, "graphs at once")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="sweep on this Dask cluster")
    parser.add_replay_options()

    parser = command(commands, "ablate", _ablate)
    parser.add_seeds("ask K times for each part")
    parser.add_replay_options(one_node=True)

    parser = command(commands, "shifts", _shifts, paths=False)
    parser.add_argument("a", metavar="A", help="a recording")
    parser.add_argument("b", metavar="B", nargs="?", help="a second recording")
    parser.add_argument(
        "--at", metavar="DATE", help="instead of B: compare A before this date with A from it on"
    )

    parser = commands.add_parser("study", help=_study.__doc__, description=_study.__doc__)
    parser.set_defaults(run=_study)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--graphs", type=int, default=GRAPHS, choices=range(1, GRAPHS + 1), metavar="N")
    parser.add_argument(
        "--with", dest="names", action="append", default=[], metavar="NAME", help="also a configured provider"
    )
    parser.add_providers()


def _sweep(arguments: Namespace) -> int:
    """Replay over many seeds: how fragile is each decision, and which step makes it so?"""
    case = open_case(arguments)
    with replay_options(arguments, "Sweeping") as options:
        result = sweep(
            case,
            seeds=arguments.seeds,
            outcome=arguments.outcome,
            stop_early=arguments.stop_early,
            workers=arguments.workers,
            scheduler=arguments.scheduler,
            **options,
        )
    if result.stopped:
        tell(f"Stopped early. The figures cover {result.extent()}.")
    extent = f"{result.basis}, {display.describe_effort(result)}"
    ranking = [f"Most fragile first ({extent}):", *(f"  {g.graph}: {g.summary}" for g in result.graphs)]
    print_result(arguments, result, display.sweep_table(result.nodes), ranking)
    return STOPPED if result.stopped else 0


def _ablate(arguments: Namespace) -> int:
    """Find what a decision in a trace depended on, by withholding one part of its context at a time."""
    case = open_case(arguments)
    with replay_options(arguments, "Ablating") as options:
        result = ablate(case, seeds=arguments.seeds, stop_early=arguments.stop_early, **options)
    summary = f"{display.ablation_summary(result)} ({result.basis}, {display.describe_effort(result)})"
    print_result(arguments, result, display.ablation_table(result), [summary])
    if result.stopped:
        return STOPPED
    return 0 if result.tested else 2


def _shifts(arguments: Namespace) -> None:
    """Rank the questions whose answers shifted between two recordings, or at a date."""
    second = None if arguments.b is None else open_case(arguments, arguments.b)
    result = find_shifts(open_case(arguments, arguments.a), second, at=arguments.at)
    warn(*result.caveats)
    if arguments.json:
        return print_json(result, basis="inferred")
    rows = [(shift.question, *shift.cells, shift.verdict) for shift in result.shifts]
    print_table(("question", "from", "to", "change", "p", "verdict (inferred)"), rows)
    for change in dict.fromkeys(change for shift in result.shifts for change in shift.provider_changes):
        say(f"Changed with it: {change}")
    for side, questions in (("before", result.only_before), ("after", result.only_after)):
        if questions:
            say(f"Asked only {side}, so not tested: {listing(questions)}")
    if result.undated:
        say(f"Left out, for lack of a time: {count(result.undated, 'decision')}.")


def _study(arguments: Namespace) -> None:
    """Repeat the replay study with the fakes, and with each provider given."""
    with progress("Recording and replaying", "graphs") as advance:
        providers = providers_of(arguments)
        names = [*arguments.names, *(spec.partition("=")[0] for spec in arguments.provider)]
        if unknown := [name for name in names if name not in providers]:
            raise ArgumentError(
                f"{listing(unknown)} is not registered. Choose from: {listing(providers, 20)}."
            )
        arms = {"fakes": tuple(FAKES.items())} | {name: ((name, providers[name]),) * 2 for name in names}
        done, total = counter(1), 3 * arguments.graphs * len(arms)
        results = [
            run_study(title, steady, sampled, arguments.graphs, lambda: advance(next(done), total))
            for title, (steady, sampled) in arms.items()
        ]
    if arguments.json:
        return print_json({"results": results, "published": _PUBLISHED})
    shares = {"agreement, stored seeds": ".3f", "sampled flipped": ".0%"}
    shares |= {"agreement, seeds + 1": ".3f", "hashes changed": ".3f"}
    rows = map(msgspec.structs.astuple, (*results, _PUBLISHED))
    cells = ((name, size, *map(format, rest, shares.values())) for name, size, *rest in rows)
    return print_table(("provider", "decisions", *shares), cells)
