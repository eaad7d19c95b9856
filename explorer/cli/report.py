"""Commands that write a case out: report, recheck and export."""

from argparse import Namespace

from explorer.drift.calls.planned_calls import model_names
from explorer.evaluation.runs import RunOptions, list_runs
from explorer.export.drift_results import Section, drift_result
from explorer.export.exports import EXPORTS
from explorer.export.recheck import recheck
from explorer.export.report import drift_of, make_report
from explorer.export.report_page import parse_report, render
from explorer.inputs import decode
from explorer.inputs.files import read_file, title_of
from explorer.integrity.checkpoint import read_checkpoint
from explorer.integrity.ownership import check_belongs
from explorer.integrity.verification import verify_chain
from explorer.model import Case
from explorer.phrases import count
from explorer.providers.functions import Provider
from explorer.uses.drift import replay
from explorer.workspace.results import KeptResults
from .arguments import (
    Commands,
    announce_prompts,
    command,
    open_case,
    providers_of,
    review_of,
    rules_of,
    source_review,
)
from .audit import list_sentences
from .output import check_output, print_json, progress, save, say, warn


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
    checkpoint = None if arguments.checkpoint is None else read_checkpoint(arguments.checkpoint)
    providers, rules = providers_of(arguments), rules_of(arguments)
    case = open_case(arguments, columns=checkpoint.columns if checkpoint else None)
    if checkpoint:
        check_belongs(case, checkpoint, arguments.checkpoint)
    review = review_of(arguments, case)
    kept = KeptResults(source_review(arguments, case)) if arguments.review else None
    drift = None
    results = [drift_result(str(about), kept.read(about)) for about in kept.listed()] if kept else []
    if not arguments.no_replay:
        with progress("Replaying", "decisions") as advance:
            drift = drift_of(case, providers, arguments.seed_offset, advance, arguments.timeout)
        results[:0] = _replayed_calls(arguments, case, providers)
    warn(*(*drift.not_run, *drift.warnings) if drift else ())
    title = title_of(case.files)
    report = make_report(
        case,
        title,
        checkpoint=checkpoint,
        review=review.entries,
        review_breaks=review.breaks,
        drift=drift,
        rules=rules,
        run_options=RunOptions(tuple(arguments.ignore_tool), arguments.success),
        drift_results=results,
    )
    save(arguments.output, render(report).encode())
    verdict, findings = report.results.verification.verdict, len(report.results.audit.findings)
    if arguments.json:
        return print_json({"output": arguments.output, "verdict": verdict, "audit_findings": findings})
    say(f"Wrote {arguments.output}. Integrity: {verdict}. {count(findings, 'audit finding')}.")


def _replayed_calls(arguments: Namespace, case: Case, providers: dict[str, Provider]) -> list[Section]:
    if providers.keys().isdisjoint(model_names(case.select(None))):
        return []
    with progress("Replaying", "model calls") as advance:
        result = replay(
            case,
            seed_offset=arguments.seed_offset,
            providers=providers,
            only="call",
            tools=arguments.tools,
            timeout=arguments.timeout,
            progress=advance,
            announce=announce_prompts,
        )
    warn(*result.not_run, *result.warnings)
    return [drift_result(f"Replay of the model calls, with {result.settings}", result)]


def _recheck(arguments: Namespace) -> int:
    """Compute a report again from the originals, and name every difference."""
    providers = providers_of(arguments)
    case = open_case(
        arguments, columns=parse_report(arguments.report, decode(read_file(arguments.report))).columns
    )
    with progress("Replaying", "decisions") as advance:
        result = recheck(arguments.report, case, providers, advance, arguments.timeout)
    if arguments.json:
        print_json(result)
    else:
        scope = " in what could be rechecked" if result.not_rechecked else ""
        say(f"{count(len(result.differences), 'difference')}{scope}.")
        list_sentences("Differences", [f"{d.subject}: {d.message}" for d in result.differences])
        list_sentences("Not rechecked", result.not_rechecked)
        list_sentences("Taken as given", result.taken_as_given)
    return int(bool(result.differences))


def _export(arguments: Namespace) -> None:
    """Write the case as JSON Lines, its decisions or runs as CSV or Parquet, or its graph as PROV-JSON."""
    check_output(arguments.output, arguments.paths)
    export = EXPORTS[arguments.to]
    case = open_case(arguments)
    has_options = arguments.ignore_tool or arguments.success
    runs = list_runs(case, arguments.ignore_tool, success=arguments.success) if has_options else None
    save(arguments.output, export.of(case, runs, review_of(arguments, case).entries))
    if verify_chain(case).verdict == "broken":
        warn("these files are broken, and an export does not mend that. See `verify`.")
    if arguments.json:
        return print_json({"output": arguments.output, "holds": export.holds})
    say(f"Wrote {arguments.output}. {export.holds}")
