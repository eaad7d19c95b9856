"""Arguments that several commands share."""

import argparse
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from explorer.drift.dispatch import Estimate
from explorer.errors import ArgumentError
from explorer.formats.loader import files_at, read_case
from explorer.formats.memory import Memory
from explorer.limits import LIMITS
from explorer.locations import default_home
from explorer.masking.masker import LEVELS, Level
from explorer.migration import open_workspace
from explorer.model import Case, Finding, Problem
from explorer.model.columns import ROLES, Columns, columns_from
from explorer.model.findings import by_kind
from explorer.phrases import count
from explorer.providers.endpoint import Endpoint
from explorer.providers.functions import Provider
from explorer.providers.registry import registered_providers
from explorer.review.entries import Review
from explorer.rules.own_rules import Rules
from explorer.statements import stated
from explorer.uses.judge import NamedJudge, as_judge, judged
from explorer.uses.review import open_review
from explorer.workspace.database import Workspace
from explorer.workspace.removal import contents_of
from explorer.workspace.reviews import SourceReview
from explorer.workspace.sources import place_of
from .output import progress, tell, warn

Run = Callable[[Namespace], int | None]
_WARNINGS_SHOWN = 5
_ALWAYS_HASH = ("verify", "checkpoint", "report", "recheck")
"""The others trust that a file with the same size, times and inode has the digest that it had."""


class Command(ArgumentParser):
    """The parser of one command."""

    def add_number(self, flag: str, default: int, meaning: str) -> None:
        self.add_argument(flag, type=int, default=default, metavar="N", help=f"{meaning} (default {default})")

    def add_repeated(self, flag: str, shape: str, meaning: str) -> None:
        self.add_argument(flag, action="append", default=[], metavar=shape, help=meaning)

    def add_graph(self) -> None:
        self.add_argument("--graph", metavar="G", help="use only this graph")

    def add_providers(self) -> None:
        self.add_repeated(
            "--provider",
            "NAME=module:function",
            "register a provider; also NAME=local-model:MODEL and NAME=endpoint:MODEL@URL",
        )
        self.add_argument("--config", metavar="FILE", help="a TOML file of providers")
        self.add_argument(
            "--timeout",
            type=_seconds,
            default=LIMITS.provider_seconds,
            metavar="SECONDS",
            help=f"for one call of a function (default {LIMITS.provider_seconds:g}), "
            f"or one request to an endpoint given here (default {Endpoint.request_timeout:g})",
        )

    def add_replay_options(self, one_node: bool = False) -> None:
        self.add_graph()
        self.add_providers()
        meaning = "let a registered provider answer for a name in the file; the result is simulated"
        self.add_repeated("--stand-in", "NAME=PROVIDER", meaning)
        self.add_argument(
            "--node", metavar="ID", required=one_node, help="in a trace, only this decision's call"
        )
        self.add_tools()
        self.add_fresh()

    def add_fresh(self) -> None:
        self.add_argument("--fresh", action="store_true", help="start over, rather than resume a stopped run")

    def add_seeds(self, meaning: str) -> None:
        self.add_argument("--seeds", type=int, required=True, metavar="K", help=meaning)
        self.add_argument(
            "--stop-early", action="store_true", help="spend fewer calls: end once the ranking is settled"
        )

    def add_tools(self) -> None:
        meaning = "for a trace that lost its tool definitions: a JSON list of them, or `inferred`"
        self.add_argument("--tools", metavar="FILE", help=meaning)

    def add_review(self) -> None:
        self.add_argument(
            "--review",
            action="store_true",
            help="include the workspace's review of these files, and its kept results",
        )

    def add_columns(self) -> None:
        meaning = f"what a table's column is: {', '.join(ROLES)} or ignore; the others are inputs"
        self.add_repeated("--columns", "KEY=HEADING", meaning)
        self.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")

    def add_run_options(self) -> None:
        self.add_repeated("--ignore-tool", "NAME", "leave a tool out of the expected calls and the reasons")
        self.add_success()

    def add_success(self) -> None:
        self.add_argument(
            "--success", metavar="FIELD", help="the recorded field that says whether a run succeeded"
        )

    def add_rules(self) -> None:
        self.add_argument("--rules", metavar="FILE", help="a TOML file of your own rules")

    def add_judge(self) -> None:
        self.add_argument(
            "--judge", metavar="PROVIDER", help="the model that answers the rules in plain words"
        )

    def add_prices(self) -> None:
        self.add_argument("--prices", metavar="FILE", help="a TOML file of your own prices for models")

    def add_mask(self, default: Level) -> None:
        meaning = f"secrets are credentials, and personal is those and personal data (default {default})"
        self.add_argument("--mask", type=str.lower, choices=LEVELS, default=default, help=meaning)

    def add_sign(self) -> None:
        self.add_argument("--sign", metavar="KEY", help="sign with this OpenSSH private key, into FILE.sig")

    def add_signers(self) -> None:
        meaning = "OpenSSH's allowed signers, one of whom must have signed"
        self.add_argument("--signers", metavar="FILE", help=meaning)

    def add_output(self, metavar: str = "FILE") -> None:
        self.add_argument("-o", "--output", required=True, metavar=metavar, help="the file to write")


Commands: TypeAlias = "argparse._SubParsersAction[Command]"


def command(commands: Commands, name: str, run: Run, *, paths: bool = True, reads: bool = True) -> Command:
    """One that is described by its function's docstring. If it `reads` files, it can print JSON."""
    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__, allow_abbrev=False)
    parser.set_defaults(run=run, command=name)
    if paths and reads:
        parser.add_argument(
            "paths", nargs="+", metavar="PATH", help="files, folders and zips, opened as one case"
        )
    if reads:
        parser.add_columns()
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        parser.add_argument(
            "--strict", action="store_true", help="refuse files with bad lines or missing keys"
        )
    return parser


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return float(text)


def providers_of(arguments: Namespace) -> dict[str, Provider]:
    given = arguments.timeout != LIMITS.provider_seconds
    return registered_providers(arguments.provider, arguments.config, arguments.timeout if given else None)


@contextmanager
def replay_options(arguments: Namespace, doing: str) -> Iterator[dict[str, Any]]:
    """What `add_replay_options` takes, for as long as the run's progress bar stands."""
    remark = ""

    def announce(estimate: Estimate) -> None:
        nonlocal remark
        remark = f"{estimate.calls}; Ctrl-C stops"
        announce_prompts(estimate)

    with progress(doing, "steps") as advance:
        yield {
            "providers": providers_of(arguments),
            "graph": arguments.graph,
            "node": arguments.node,
            "stand_ins": assignments("--stand-in", "NAME=PROVIDER", arguments.stand_in),
            "tools": arguments.tools,
            "fresh": arguments.fresh,
            "timeout": arguments.timeout,
            "progress": lambda done, total: advance(done, total, remark),
            "announce": announce,
        }


def announce_prompts(estimate: Estimate) -> None:
    if estimate.prompts:
        tell(estimate.prompts)


def reviewed_source(arguments: Namespace, case: Case) -> SourceReview | None:
    """With --review, once what is wrong with that review has been said."""
    if not arguments.review:
        return None
    source = source_review(arguments, case)
    review = source.read()
    if not review.entries:
        warn("the workspace has no review of these files.")
    warn_of_review(source, review)
    return source


def source_review(arguments: Namespace, case: Case) -> SourceReview:
    return open_review(open_workspace(), case, place_of(arguments.paths))


def warn_of_review(source: SourceReview, review: Review) -> None:
    warn(*review.breaks)
    if review.elsewhere:
        warn(stated("entries_elsewhere", number=review.elsewhere))
    for doubt in source.doubts()[:1]:
        warn(
            f"these files may continue {doubt.version}, but {doubt.reason}. That log has "
            f"{contents_of(doubt.source)}. Answer with `review --same-log yes` or `no`."
        )


def assignments(flag: str, shape: str, values: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values:
        name, equals, assigned = value.partition("=")
        if not equals:
            raise ArgumentError(f"{flag} {value}: write it as {shape}.")
        if pairs.setdefault(name, assigned) != assigned:
            raise ArgumentError(f"{flag} gives {name!r} two values. Keep one.")
    return pairs


def columns_of(arguments: Namespace) -> Columns | None:
    if arguments.sheet and not arguments.columns:
        warn("--sheet has no effect without --columns.")
    ignored = [pair.partition("=")[2] for pair in arguments.columns if pair.startswith("ignore=")]
    roles = assignments(
        "--columns", "KEY=HEADING", (p for p in arguments.columns if not p.startswith("ignore="))
    )
    return columns_from(roles | {"ignore": ignored}, arguments.sheet) if arguments.columns else None


def rules_of(arguments: Namespace) -> Rules | None:
    return Rules.load(arguments.rules) if arguments.rules else None


def judge_of(arguments: Namespace) -> NamedJudge | None:
    if arguments.judge is None:
        return None
    providers = providers_of(arguments)
    if arguments.judge not in providers:
        raise ArgumentError(
            f"--judge {arguments.judge}: no such provider is registered. Add --provider "
            f"{arguments.judge}=endpoint:MODEL@URL, or =local-model:MODEL."
        )
    return as_judge(NamedJudge(arguments.judge, providers[arguments.judge]))


def judged_rules(
    arguments: Namespace, rules: Rules | None, case: Case, source: SourceReview | None
) -> Rules | None:
    judge = judge_of(arguments)
    if judge and not (rules and rules.asking):
        warn("--judge has no effect, since no rule has `ask`.")
    with progress("Asking the judge", "answers") as advance:
        return judged(case, rules, judge, source, tell, advance)


def open_case(
    arguments: Namespace,
    *paths: str,
    quiet: bool = False,
    snapshot_times: dict[str, str] | None = None,
    columns: Columns | None = None,
) -> Case:
    """Open the command's paths and, unless it reports that in its own way, say what is wrong with them."""
    with progress("Reading", "bytes") as advance:
        case = read_case(
            *files_at(paths or arguments.paths),
            strict=arguments.strict,
            snapshot_times=snapshot_times,
            progress=advance,
            columns=columns_of(arguments) or columns,
            memory=Memory(Workspace(default_home()).disk_cache, rehash=arguments.command in _ALWAYS_HASH),
        )
    if not quiet:
        warn_of(case)
    return case


def not_yet_said(case: Case, warnings: Iterable[str]) -> list[str]:
    """Without those that `open_case` has printed."""
    said = set(map(str, case.problems[:_WARNINGS_SHOWN]))
    return [warning for warning in warnings if warning not in said]


def warn_of(case: Case) -> None:
    remarks: list[Problem | Finding] = [*case.problems, *case.findings]
    if len(lines := by_kind(remarks)) <= _WARNINGS_SHOWN:
        warn(*lines)
    else:
        warn(*remarks[:_WARNINGS_SHOWN])
        warn(f"{count(case.warning_count - _WARNINGS_SHOWN, 'more warning')}. The summary command has them.")
