"""The `decision-explorer` command. Each module here adds the commands of one subject."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from explorer.errors import ExplorerError
from . import audit, contents, drift, fragility, queries, report, search, serve, traces
from .arguments import Command
from .output import STOPPED, tell

_SUBJECTS = (serve, contents, drift, fragility, search, queries, traces, audit, report)


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status 0: done. 1: a check failed. 2: unusable input or arguments."""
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
        arguments = commands.choices[words[0]].parse_intermixed_args(words[1:])
    else:
        arguments = parser.parse_args(words)
    try:
        status = arguments.run(arguments) or 0
        sys.stdout.flush()
    except ExplorerError as error:
        tell(f"decision-explorer: {error}")
        return 2
    except MemoryError:
        tell("decision-explorer: there is not enough memory. Open a smaller part, or allow more memory.")
        return 2
    except KeyboardInterrupt:
        return STOPPED
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


def _is_for_serve(word: str) -> bool:
    """A flag or a path is meant for the default command. Anything else is a mistyped command."""
    return word.startswith("-") or os.path.lexists(word)
