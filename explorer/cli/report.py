"""Commands that write a case out: report, recheck and export."""

from argparse import Namespace
from threading import Event

from explorer.drift.answerers import Providers, destination_of
from explorer.drift.calls.planned_calls import model_names
from explorer.drift.plan import graphs_of
from explorer.drift.records.evaluator import provider_names
from explorer.errors import ProviderError
from explorer.export.exports import EXPORTS
from explorer.integrity.checkpoint import read_checkpoint
from explorer.integrity.signatures import SUFFIX, signer_of
from explorer.masking.masker import describe_masking
from explorer.model import Case
from explorer.phrases import count
from explorer.statements import stated
from explorer.uses.export import export_case
from explorer.uses.recheck import Recheck, read_report, recheck, refusal_of
from explorer.uses.report import report
from .arguments import (
    Commands,
    announce_prompts,
    command,
    judged_rules,
    open_case,
    providers_of,
    reviewed_source,
    rules_of,
)
from .audit import list_sentences
from .output import check_output, print_json, progress, say, tell, warn

PARTLY_RECHECKED = 3


def add_commands(commands: Commands) -> None:
    parser = command(commands, "report", _report)
    parser.add_output("FILE.html")
    parser.add_providers()
    parser.add_number("--seed-offset", 0, "add N to each sampled seed")
    parser.add_argument("--no-replay", action="store_true", help="ask no provider")
    parser.add_argument("--checkpoint", metavar="FILE", help="verify against this checkpoint")
    parser.add_tools()
    parser.add_fresh()
    parser.add_review()
    parser.add_rules()
    parser.add_judge()
    parser.add_run_options()
    parser.add_argument("--title", metavar="TEXT")
    parser.add_argument("--scope", metavar="TEXT", help="what was reviewed, and against what")
    parser.add_argument("--conclusion", metavar="TEXT", help="in your own words")
    parser.add_argument("--reviewer", metavar="NAME", help="whose conclusion it is")
    parser.add_mask("personal")
    parser.add_sign()

    parser = command(commands, "recheck", _recheck, paths=False)
    parser.add_argument("report", metavar="FILE.html")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="the files that the report was made from")
    parser.add_providers()
    parser.add_signers()

    parser = command(commands, "export", _export)
    parser.add_argument("--to", required=True, choices=list(EXPORTS))
    parser.add_argument("--review", action="store_true", help="include the workspace's review of these files")
    parser.add_run_options()
    parser.add_mask("secrets")
    parser.add_output()


def _report(arguments: Namespace) -> None:
    """Write one offline HTML file with the findings, which anyone with the originals can recheck."""
    check_output(
        arguments.output,
        [
            *arguments.paths,
            *filter(None, [arguments.checkpoint, arguments.config, arguments.rules, arguments.sign]),
        ],
    )
    columns = read_checkpoint(arguments.checkpoint).columns if arguments.checkpoint else None
    registered = providers_of(arguments)
    rules = rules_of(arguments)
    case = open_case(arguments, columns=columns)
    review = reviewed_source(arguments, case)
    rules = judged_rules(arguments, rules, case, review)
    stop = Event()
    providers, models = _asked_for(arguments, case, registered)
    with progress("Replaying", "steps") as advance:
        try:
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
                fresh=arguments.fresh,
                ignore_tools=arguments.ignore_tool,
                success=arguments.success,
                title=arguments.title,
                scope=arguments.scope,
                conclusion=arguments.conclusion,
                reviewer=arguments.reviewer,
                mask=arguments.mask,
                sign=arguments.sign,
                timeout=arguments.timeout,
                progress=advance,
                stop=stop,
                announce=announce_prompts,
            )
        except ProviderError as error:
            if not stop.is_set():
                raise
            tell(str(error))
            raise KeyboardInterrupt from None
    warn(*written.warnings)
    if arguments.json:
        return print_json(written)
    findings = count(written.audit_findings, "audit finding")
    say(f"Wrote {written.output}. Integrity: {written.verdict}. {findings}.")
    say(describe_masking(written.masked, arguments.mask))
    if written.signature:
        say(f"Signed, in {written.output}{SUFFIX}. Hand over both files.")


def _asked_for(arguments: Namespace, case: Case, providers: Providers) -> tuple[Providers, Providers]:
    """Who answers records, and who model calls. No endpoint does, unless this very command line names it."""
    if arguments.config or arguments.no_replay:
        return providers, providers
    named = {name: providers[name] for name in (spec.partition("=")[0] for spec in arguments.provider)}
    answering = dict(providers)
    for name in dict.fromkeys([*provider_names(graphs_of(case, "record")), *model_names(case)]):
        if name not in named and (destination := destination_of(providers.get(name))):
            warn(stated("report_endpoint_not_named", name=name, destination=destination))
            del answering[name]
    return answering, named


def _recheck(arguments: Namespace) -> int:
    """Compute a report again from the originals, and name every difference."""
    refusal = refusal_of(signer_of(arguments.report, arguments.signers)) if arguments.signers else None
    result = refusal or _rechecked(arguments)
    if arguments.json:
        print_json(result)
    else:
        scope = " in what could be rechecked" if result.not_rechecked else ""
        say(f"{count(len(result.differences), 'difference')}{scope}.")
        if result.signed_by:
            say(f"Signed by {result.signed_by}.")
        list_sentences("Differences", [f"{d.subject}: {d.message}" for d in result.differences])
        list_sentences("Not rechecked", result.not_rechecked)
        list_sentences("Taken as given", result.taken_as_given)
    if result.differences:
        return 1
    return 0 if result.holds else PARTLY_RECHECKED


def _rechecked(arguments: Namespace) -> Recheck:
    providers = providers_of(arguments)
    case = open_case(arguments, columns=read_report(arguments.report).premises.columns)
    with progress("Replaying", "steps") as advance:
        return recheck(
            case,
            arguments.report,
            providers,
            signers=arguments.signers,
            timeout=arguments.timeout,
            progress=advance,
            announce=announce_prompts,
        )


def _export(arguments: Namespace) -> None:
    """Write the case as JSON Lines, its decisions or runs as CSV or Parquet, or its graph as PROV-JSON."""
    check_output(arguments.output, arguments.paths)
    case = open_case(arguments)
    written = export_case(
        case,
        arguments.output,
        arguments.to,
        review=reviewed_source(arguments, case),
        mask=arguments.mask,
        ignore_tools=arguments.ignore_tool,
        success=arguments.success,
    )
    warn(*written.warnings)
    if arguments.json:
        return print_json(written)
    say(f"Wrote {written.output}. {written.holds}")
    say(describe_masking(written.masked, arguments.mask))
