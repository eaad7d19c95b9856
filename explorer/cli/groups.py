"""Commands that look at decisions in groups: rates, alike and sample."""

from argparse import Namespace

from explorer.analysis.choice_rates import NO_PROOF, PERIODS, rate_rows, rates
from explorer.analysis.like_cases import LikeCases, alike
from explorer.analysis.samples import sample
from explorer.errors import ArgumentError
from explorer.phrases import as_text, count, listing
from explorer.review.entries import BlindSample, SampleAct
from .arguments import Commands, command, not_yet_said, open_case, source_review
from .output import print_json, print_table, say, tell, warn


def add_commands(commands: Commands) -> None:
    by_rate, by_likeness, drawing = parsers = [
        command(commands, run.__name__[1:], run) for run in (_rates, _alike, _sample)
    ]
    by_rate.add_argument(
        "--by", required=True, metavar="FIELD", help="any column, or agent, time and the like"
    )
    by_rate.add_argument("--choice", required=True, metavar="VALUE", help="the choice that is counted")
    by_rate.add_argument("--within", metavar="FIELD", help="hold this field fixed")
    by_rate.add_argument(
        "--reference", metavar="VALUE", help="the group that ratios are to (default: the largest)"
    )
    by_rate.add_argument("--band", type=float, metavar="WIDTH", help="group numbers in bands this wide")
    by_rate.add_argument("--period", choices=list(PERIODS), help="group dates by this period")
    by_likeness.add_repeated("--field", "FIELD", "compare only these (default: all inputs)")
    drawing.add_argument("-n", type=int, required=True, metavar="N", help="how many decisions to draw")
    drawing.add_argument("--seed", type=int, required=True, metavar="S")
    drawing.add_argument("--by", metavar="FIELD", help="give each value of this field its share")
    drawing.add_argument("--keep", action="store_true", help="keep it in the review, and so for the report")
    drawing.add_argument("--reviewer", metavar="NAME", help="who keeps it")
    drawing.add_argument(
        "--blind", action="store_true", help="keep it, and hide each reviewer's verdicts from the other"
    )
    for parser in parsers:
        parser.add_argument("--where", metavar="CEL", help="use only the decisions for which this holds")


def _rates(arguments: Namespace) -> None:
    """Give the rate of one choice in each group, with intervals and ratios."""
    options = {name: getattr(arguments, name) for name in ("where", "within", "reference", "band", "period")}
    case = open_case(arguments)
    result = rates(case, arguments.by, arguments.choice, **options)
    warn(*not_yet_said(case, result.warnings))
    if arguments.json:
        return print_json(result)
    print_table(*rate_rows(result))
    say("", NO_PROOF)


def _alike(arguments: Namespace) -> None:
    """List the groups of equal cases that were not decided alike."""
    case = open_case(arguments)
    result = alike(case, arguments.field, where=arguments.where)
    warn(*not_yet_said(case, result.warnings))
    if arguments.json:
        return print_json(result)
    say(f"{count(len(result.groups), 'group')} equal in {listing(result.fields)}, and not decided alike.")
    if result.groups:
        print_table(("Choices", "Decisions", "Values"), map(_group_row, result.groups))
        say("", NO_PROOF)


def _group_row(group: LikeCases) -> tuple[str, str, str]:
    choices = (f"{choice}: {number}" for choice, number in group.choices.items())
    values = (f"{name}: {as_text(value)}" for name, value in group.values.items() if value is not None)
    return "; ".join(choices), listing(group.decisions), "; ".join(values)


def _sample(arguments: Namespace) -> None:
    """Draw decisions to review, the same ones on any machine."""
    is_kept = arguments.keep or arguments.blind
    if is_kept != bool(arguments.reviewer):
        raise ArgumentError("To keep a sample, give both --keep and --reviewer NAME.")
    case = open_case(arguments)
    result = sample(case, arguments.n, arguments.seed, by=arguments.by, where=arguments.where)
    warn(*result.warnings)
    if is_kept:
        act = BlindSample(result) if arguments.blind else SampleAct(result)
        entry = source_review(arguments, case).append(arguments.reviewer, act)
        tell(f"Kept as entry {entry.serial:,} of the review.")
    if arguments.json:
        return print_json(result, method=result.method)
    say(result.method)
    if result.by:
        print_table(("Graph", "Decision", result.by), ((d.graph, d.id, d.stratum) for d in result.decisions))
    else:
        print_table(("Graph", "Decision"), ((d.graph, d.id) for d in result.decisions))
