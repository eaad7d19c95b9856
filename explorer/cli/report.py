"""Commands that write a case out: report, recheck and export."""

from argparse import Namespace

from explorer.export.exports import EXPORTS
from explorer.integrity.checkpoint import read_checkpoint
from explorer.phrases import count
from explorer.uses.export import export_case
from explorer.uses.recheck import read_report, recheck
from explorer.uses.report import report
from .arguments import Commands, announce_prompts, command, open_case, providers_of, reviewed_source, rules_of
from .audit import list_sentences
from .output import check_output, print_json, progress, say, warn

PARTLY_RECHECKED = 3


def add_commands(commands: Commands) -> None:
    parser = command(commands, "report", _report)
    parser.add_output("FILE.html")
    parser.add_providers()
    parser.add_number("--seed-offset", 0, "add N to each sampled seed")
    parser.add_argument("--no-replay", action="store_true", help="ask no provider")
    parser.add_argument("--checkpoint", metavar="FILE", help="verify against this checkpoint")
    parser.add_tools()
    parser.add_review()
    parser.add_rules()
    parser.add_run_options()

    parser = command(commands, "recheck", _recheck, paths=False)
    parser.add_argument("report", metavar="FILE.html")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="the files that the report was made from")
    parser.add_providers()

    parser = command(commands, "export", _export)
    parser.add_argument("--to", required=True, choices=list(EXPORTS))
    parser.add_argument("--review", action="store_true", help="include the workspace's review of these files")
    parser.add_run_options()
    parser.add_output()


def _report(arguments: Namespace) -> None:
    """Write one offline HTML file with the findings, which anyone with the originals can recheck."""
    check_output(
        arguments.output,
        [*arguments.paths, *filter(None, [arguments.checkpoint, arguments.config, arguments.rules])],
    )
    columns = read_checkpoint(arguments.checkpoint).columns if arguments.checkpoint else None
    providers, rules = providers_of(arguments), rules_of(arguments)
    case = open_case(arguments, columns=columns)
    # Prompts go only where this very command line sends them.
    named = [spec.partition("=")[0] for spec in arguments.provider]
    models = providers if arguments.config else {name: providers[name] for name in named}
    review = reviewed_source(arguments, case)
    with progress("Replaying", "steps") as advance:
        written = report(
            case,
            arguments.output,
            checkpoint=arguments.checkpoint,
            rules=rules,
            review=review,
            replay=not arguments.no_replay,
            providers=providers,
            models=models,
            seed_offset=arguments.seed_offset,
            tools=arguments.tools,
            ignore_tools=arguments.ignore_tool,
            success=arguments.success,
            timeout=arguments.timeout,
            progress=advance,
            announce=announce_prompts,
        )
    warn(*written.warnings)
    if arguments.json:
        return print_json(written)
    findings = count(written.audit_findings, "audit finding")
    say(f"Wrote {written.output}. Integrity: {written.verdict}. {findings}.")


def _recheck(arguments: Namespace) -> int:
    """Compute a report again from the originals, and name every difference."""
    providers = providers_of(arguments)
    case = open_case(arguments, columns=read_report(arguments.report).premises.columns)
    with progress("Replaying", "steps") as advance:
        result = recheck(case, arguments.report, providers, timeout=arguments.timeout, progress=advance)
    if arguments.json:
        print_json(result)
    else:
        scope = " in what could be rechecked" if result.not_rechecked else ""
        say(f"{count(len(result.differences), 'difference')}{scope}.")
        list_sentences("Differences", [f"{d.subject}: {d.message}" for d in result.differences])
        list_sentences("Not rechecked", result.not_rechecked)
        list_sentences("Taken as given", result.taken_as_given)
    if result.differences:
        return 1
    return 0 if result.holds else PARTLY_RECHECKED


def _export(arguments: Namespace) -> None:
    """Write the case as JSON Lines, its decisions or runs as CSV or Parquet, or its graph as PROV-JSON."""
    check_output(arguments.output, arguments.paths)
    case = open_case(arguments)
    written = export_case(
        case,
        arguments.output,
        arguments.to,
        review=reviewed_source(arguments, case),
        ignore_tools=arguments.ignore_tool,
        success=arguments.success,
    )
    warn(*written.warnings)
    if arguments.json:
        return print_json(written)
    say(f"Wrote {written.output}. {written.holds}")
