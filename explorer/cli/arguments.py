"""Arguments that several commands share."""

import argparse
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from explorer.cli.output import progress, tell
from explorer.errors import ArgumentError
from explorer.formats.loader import load
from explorer.limits import LIMITS
from explorer.locations import default_home
from explorer.model import Case
from explorer.phrases import count
from explorer.providers.functions import Provider
from explorer.providers.registry import registered_providers
from explorer.workspace.ledger import Ledger, Review
from explorer.workspace.store import Workspace

if TYPE_CHECKING:
    Commands = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = argparse._SubParsersAction

Run = Callable[[argparse.Namespace], int | None]
_WARNINGS_SHOWN = 5


def command(commands: Commands, name: str, run: Run, *, paths: bool = True) -> argparse.ArgumentParser:
    """A command that is described by its function's docstring and can print JSON."""
    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__, allow_abbrev=False)
    parser.set_defaults(run=run)
    if paths:
        parser.add_argument(
            "paths", nargs="+", metavar="PATH", help="files, folders and zips, opened as one case"
        )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--strict", action="store_true", help="refuse files with bad lines or missing keys")
    return parser


def add_graph(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--graph", metavar="G", help="use only this graph")


def add_providers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--provider",
        action="append",
        default=[],
        metavar="NAME=module:function",
        help="register a provider; also NAME=local-model:MODEL and NAME=endpoint:MODEL@URL",
    )
    parser.add_argument("--config", metavar="FILE", help="a TOML file of providers")
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=LIMITS.provider_seconds,
        metavar="SECONDS",
        help=f"for one call of a function provider (default {LIMITS.provider_seconds:g})",
    )


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return float(text)


def providers_of(arguments: argparse.Namespace) -> dict[str, Provider]:
    return registered_providers(arguments.provider, arguments.config)


def add_stand_ins(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--stand-in",
        action="append",
        default=[],
        metavar="NAME=PROVIDER",
        help="let a registered provider answer for a name in the file; the result is simulated",
    )


def stand_ins_of(arguments: argparse.Namespace) -> dict[str, str]:
    return assignments("--stand-in", "NAME=PROVIDER", arguments.stand_in)


def add_review(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--review", action="store_true", help="include the workspace's review of these files")


def review_of(arguments: argparse.Namespace, case: Case) -> Review:
    review = Ledger(Workspace(default_home()), case).read() if arguments.review else Review()
    if arguments.review and not review.entries:
        tell("warning: the workspace has no review of exactly these files.")
    for warning in review.breaks:
        tell(f"warning: {warning}")
    return review


def assignments(flag: str, shape: str, values: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values:
        name, equals, assigned = value.partition("=")
        if not equals:
            raise ArgumentError(f"{flag} {value}: write it as {shape}.")
        if pairs.setdefault(name, assigned) != assigned:
            raise ArgumentError(f"{flag} gives {name!r} two values. Keep one.")
    return pairs


def open_case(
    arguments: argparse.Namespace, *paths: str, snapshot_times: dict[str, str] | None = None
) -> Case:
    """Open the command's paths, and say on stderr what is wrong with them."""
    case = load_paths(arguments, *paths, snapshot_times=snapshot_times)
    warn_of(case)
    return case


def load_paths(
    arguments: argparse.Namespace, *paths: str, snapshot_times: dict[str, str] | None = None
) -> Case:
    """As `open_case`, for a command that reports what is wrong in its own way."""
    with progress("Reading", "bytes") as advance:
        return load(
            *(paths or arguments.paths),
            strict=arguments.strict,
            snapshot_times=snapshot_times,
            progress=advance,
        )


def warn_of(case: Case) -> None:
    remarks = [*case.problems, *case.findings]
    for remark in remarks[:_WARNINGS_SHOWN]:
        tell(f"warning: {remark}")
    if len(remarks) > _WARNINGS_SHOWN:
        tell(
            f"warning: {count(len(remarks) - _WARNINGS_SHOWN, 'more warning')}. "
            "The summary command lists all."
        )
