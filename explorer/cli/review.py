"""Commands on the workspace: review and uploads."""

import sys
from argparse import Namespace
from typing import Any, get_args

from explorer.errors import ArgumentError
from explorer.migration import open_workspace, warning_of_unreadable
from explorer.model import Case
from explorer.phrases import count
from explorer.review.entries import Act, Entry, Judgement, Note, Retraction, Ruling
from explorer.review.overlay import with_states
from explorer.times import format_time
from explorer.workspace import removal, uploads
from .arguments import Commands, command, open_case, source_review, warn_of_review
from .output import print_json, print_table, say, tell, warn


def add_commands(commands: Commands) -> None:
    parser = command(commands, "review", _review)
    parser.add_graph()
    parser.add_argument("--node", metavar="ID", help="add an entry about this node")
    parser.add_argument("--reviewer", metavar="NAME", help="who makes the entry")
    parser.add_argument("--verdict", choices=get_args(Ruling))
    parser.add_argument("--note", metavar="TEXT")
    parser.add_argument("--retract", metavar="ENTRY", help="take back your entry with this id")
    parser.add_argument(
        "--same-log",
        choices=("yes", "no"),
        help="whether these files continue the log that is in doubt; with none in doubt, no undoes a join",
    )

    parser = command(commands, "uploads", _uploads, paths=False)
    parser.add_argument("--rename", nargs=2, metavar=("ID", "TITLE"))
    parser.add_argument("--delete", metavar="ID", help="delete an upload, or a whole log")
    parser.add_argument("--yes", action="store_true", help="delete without asking")


def _review(arguments: Namespace) -> None:
    """List the workspace's review of these files and of their other versions, or add an entry to it."""
    case = open_case(arguments)
    source = source_review(arguments, case)
    if arguments.same_log:
        is_same_log = arguments.same_log == "yes"
        relation, undo = ("one log with", "no") if is_same_log else ("apart from", "yes")
        other = source.answer(is_same_log=is_same_log)
        tell(f"These files are now {relation} {other}. --same-log {undo} undoes that.")
    if act := _act(arguments, case, source.read().entries if arguments.retract else ()):
        source.append(arguments.reviewer, act)
    review = source.read()
    warn_of_review(source, review)
    rows = [_row(entry, state) for entry, state in with_states(review.entries)]
    if arguments.json:
        return print_json({"entries": rows, "breaks": review.breaks, "basis": "supplied"})
    say(f"{count(len(rows), 'entry', 'entries')}, supplied by reviewers.")
    if rows:
        keys = ("number", "id", "time", "reviewer", "graph", "node", "verdict", "state", "note")
        print_table([key.capitalize() for key in keys], [[row[key] or "" for key in keys] for row in rows])


def _act(arguments: Namespace, case: Case, entries: tuple[Entry, ...]) -> Act | None:
    has_content = arguments.verdict or arguments.note is not None
    if not (has_content or arguments.node or arguments.retract):
        return None
    if not arguments.reviewer:
        raise ArgumentError("Give --reviewer NAME. Every entry says who made it.")
    if arguments.retract:
        named = next((entry.hash for entry in entries if entry.id == arguments.retract), "")
        return Retraction(named, arguments.note or "")
    if not (has_content and arguments.node):
        raise ArgumentError("An entry needs --node, and --verdict or --note or both.")
    graph, node = case.find(arguments.node, arguments.graph)
    if arguments.verdict:
        return Judgement(graph.id, node.id, arguments.verdict, arguments.note or "")
    return Note(graph.id, node.id, arguments.note)


def _row(entry: Entry, state: str | None) -> dict[str, Any]:
    graph, node = entry.subject
    return {
        "id": entry.id,
        "number": entry.serial,
        "kind": entry.act.__struct_config__.tag,
        "graph": graph,
        "node": node,
        "reviewer": entry.reviewer,
        "verdict": entry.act.verdict if isinstance(entry.act, Judgement) else None,
        "note": entry.wording or None,
        "time": format_time(entry.time),
        "stale": entry.fate != "same",
        "state": state,
        "reviewed_version": entry.written_on,
        "reviewed_choice": entry.seen[0].choice if entry.seen and node else None,
    }


def _uploads(arguments: Namespace) -> None:
    """List the uploads and the logs that the workspace holds, rename an upload, or delete either."""
    workspace = open_workspace()
    warn(*warning_of_unreadable(workspace))
    if arguments.rename:
        uploads.rename(workspace, *arguments.rename)
    if arguments.delete:
        deletion = removal.plan(workspace, arguments.delete)
        if not arguments.yes:
            _ask(" ".join(deletion.question))
        removal.delete(workspace, deletion)
    logs = {source.id: source for source in removal.listed_sources(workspace)}
    stored = [
        {
            "id": upload.id,
            "title": upload.title,
            "stored_at": upload.stored_at,
            "size": upload.size,
            "entries": logs[upload.source].entries or 0,
            "log": upload.source,
        }
        for upload in uploads.listed(workspace)
        if upload.source in logs
    ]
    if arguments.json:
        return print_json({"uploads": stored, "logs": [source._asdict() for source in logs.values()]})
    say(f"{count(len(stored), 'upload')}.")
    if stored:
        print_table(
            ["Id", "Title", "Uploaded", "Bytes", "Entries", "Log"], ([*row.values()] for row in stored)
        )
    if logs:
        say("", f"{count(len(logs), 'log')}, uploaded or read from disk.")
        rows = ([log.id, log.title, log.versions, removal.contents_of(log)] for log in logs.values())
        print_table(["Id", "Title", "Versions", "Holds"], rows, width=None)


def _ask(question: str) -> None:
    if not sys.stdin.isatty():
        raise ArgumentError(f"{question} Add --yes to go on.")
    tell(question)
    if input("Type yes to go on: ").strip().lower() != "yes":
        raise ArgumentError("Nothing was deleted.")
