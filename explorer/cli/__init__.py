"""The `decision-explorer` command. Each module here adds the commands of one subject."""

import argparse
import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version

from explorer.errors import ExplorerError
from explorer.model.progress import watched_by
from explorer.providers.functions import describe_failure
from . import (
    audit,
    conduct,
    contents,
    drift,
    fragility,
    gate,
    groups,
    queries,
    report,
    review,
    search,
    serve,
    traces,
)
from .arguments import Command
from .output import STOPPED, progress, tell

_SUBJECTS = (
    serve,
    contents,
    drift,
    fragility,
    gate,
    search,
    queries,
    traces,
    conduct,
    groups,
    audit,
    review,
    report,
)


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status 0: done. 1: a check failed, and nothing else. 2: it could not be done."""
    try:
        try:
            arguments = _parse(argv)
            with watched_by(partial(progress, "Going through the runs", "bytes")):
                return int(arguments.run(arguments) or 0)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return STOPPED
    except ExplorerError as error:
        first, *rest = map(str, error.args)
        tell(f"decision-explorer: {first}", *rest)
    except MemoryError:
        tell("decision-explorer: there is not enough memory. Open a smaller part, or allow more memory.")
    except BrokenPipeError:
        # The reader, such as `head`, has gone.
        return 141
    except OSError as error:
        cause = f"{error.filename} cannot be used" if error.filename else "the output cannot be written"
        tell(f"decision-explorer: {cause} ({error.strerror or error}). Check the space and the permissions.")
    except Exception as error:
        if os.environ.get("EXPLORER_TRACEBACK"):
            raise
        remedy = "Run it again with EXPLORER_TRACEBACK=1, and report what that prints."
        tell(f"decision-explorer: a fault of its own stopped it ({describe_failure(error)}). {remedy}")
    finally:
        _drop_unwritten()
    return 2


def _drop_unwritten() -> None:
    """Otherwise Python tries again as it exits, complains, and changes the exit status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="decision-explorer",
        description="Explain, replay, rewind and search the decisions of an AI system, offline.",
        epilog="Without a command, the web app is served. All times are UTC.",
    )
    parser.add_argument("--version", action="version", version=version("decision-explorer"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, parser_class=Command)
    for subject in _SUBJECTS:
        subject.add_commands(commands)

    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["--json"] and words[1:]:
        words[:2] = words[1], words[0]
    if not words or (
        words[0] not in (*commands.choices, "-h", "--help", "--version") and _is_for_serve(words[0])
    ):
        words.insert(0, "serve")
    if words[0] in commands.choices:
        return commands.choices[words[0]].parse_intermixed_args(words[1:])
    return parser.parse_args(words)


def _is_for_serve(word: str) -> bool:
    """A flag or a path is meant for the default command. Anything else is a mistyped command."""
    return word.startswith("-") or os.path.lexists(word)
