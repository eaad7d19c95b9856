"""The gate command."""

from argparse import Namespace

from explorer.evaluation.gate.results import HEADINGS, VERDICTS
from explorer.phrases import count, place
from explorer.uses.gate import gate
from .arguments import Commands, command, judge_of, open_case, rules_of
from .output import check_output, print_json, print_table, say, tell, warn

_STATUS = {"no_regression_shown": 0, "regressed": 1, "too_few": 2}
_TASKS_LISTED = 10


def add_commands(commands: Commands) -> None:
    parser = command(commands, "gate", _gate, paths=False)
    parser.add_argument("base", metavar="BASE", help="the runs before the change: a file, folder or zip")
    parser.add_argument("new", metavar="NEW", help="the runs after it")
    parser.add_rules()
    parser.add_judge()
    parser.add_providers()
    parser.add_success()
    parser.add_prices()
    parser.add_argument("--junit", metavar="FILE", help="also write JUnit XML")
    parser.add_argument("--markdown", metavar="FILE", help="also write a short summary")


def _gate(arguments: Namespace) -> int:
    """Say whether an agent's new runs are worse than its earlier ones, beyond chance."""
    for output in filter(None, (arguments.junit, arguments.markdown)):
        check_output(output, filter(None, (arguments.base, arguments.new, arguments.rules, arguments.prices)))
    rules = rules_of(arguments)
    base, new = open_case(arguments, arguments.base), open_case(arguments, arguments.new)
    options = {name: getattr(arguments, name) for name in ("success", "prices", "junit", "markdown")}
    result = gate(base, new, rules, judge=judge_of(arguments), announce=tell, **options)
    warn(*result.warnings)
    if arguments.json:
        print_json(result)
        if result.verdict == "too_few":
            tell(" ".join(result.reasons))
        return _STATUS[result.verdict]
    say(
        f"{VERDICTS[result.verdict]}, in {result.runs[1]:,} new runs against {result.runs[0]:,}.",
        *result.reasons,
        "",
    )
    print_table(HEADINGS, (measure.cells for measure in result.measures))
    if worse := result.worse_tasks:
        say("", f"{count(len(worse), 'task')} succeeded less often. Some will by chance alone.")
    for task in worse[:_TASKS_LISTED]:
        parting = task.parting
        say("  {}: from {} to {}. {}".format(*task.cells))
        call = f", in {parting.in_failed.node}" if parting.in_failed else ""
        say(f"    Failed (new): {parting.failed}{call} ({place(parting.file, parting.line)})")
        say(f"    Passed (base): {parting.in_passed.node if parting.in_passed else parting.passed}")
    if len(worse) > _TASKS_LISTED:
        say("  --json lists all.")
    return _STATUS[result.verdict]
