"""Arguments that several commands share."""

import argparse
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from explorer.cli.output import tell
from explorer.errors import ArgumentError
from explorer.formats.loading import load
from explorer.model import Case
from explorer.phrases import count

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
        "--provider", action="append", default=[], metavar="NAME=module:function", help="register a provider"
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


def open_case(
    arguments: argparse.Namespace, *paths: str, snapshot_times: dict[str, str] | None = None
) -> Case:
    """Open the command's paths, and say on stderr what is wrong with them."""
    case = load(*(paths or arguments.paths), strict=arguments.strict, snapshot_times=snapshot_times)
    warn_of(case)
    return case


def warn_of(case: Case) -> None:
    remarks = [*case.problems, *case.findings]
    for remark in remarks[:_WARNINGS_SHOWN]:
        tell(f"warning: {remark}")
    if len(remarks) > _WARNINGS_SHOWN:
        tell(
            f"warning: {count(len(remarks) - _WARNINGS_SHOWN, 'more warning')}. "
            "The summary command lists all."
        )
