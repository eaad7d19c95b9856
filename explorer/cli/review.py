"""Commands on the workspace: review and uploads."""

import sys
from argparse import Namespace
from typing import Any, get_args

from explorer.errors import ArgumentError
from explorer.locations import default_home
from explorer.model import Case
from explorer.phrases import count
from explorer.review.entries import Act, Entry, Judgement, Note, Retraction, Ruling
from explorer.review.overlay import subject_of, with_states
from explorer.times import format_time
from explorer.workspace import removal
from explorer.workspace.store import Workspace
from .arguments import Commands, command, open_case, source_review, warn_of_doubts
from .output import print_json, print_table, say, warn


def add_commands(commands: Commands) -> None:
    parser = command(commands, "review", _review)
    parser.add_graph()
    parser.add_argument("--node", metavar="ID", help="add an entry about this node")
    parser.add_argument("--reviewer", metavar="NAME", help="who makes the entry")
    parser.add_argument("--verdict", choices=get_args(Ruling))
    parser.add_argument("--note", metavar="TEXT")
    parser.add_argument("--retract", metavar="ENTRY", help="take back your entry with this id")
    parser.add_argument(
        "--same-log", choices=("yes", "no"), help="whether these files continue the log that is in doubt"
    )

    parser = command(commands, "uploads", _uploads, paths=False)
    parser.add_argument("--rename", nargs=2, metavar=("ID", "TITLE"))
    parser.add_argument("--delete", metavar="ID", help="delete an upload, and what was made from it")
    parser.add_argument("--yes", action="store_true", help="delete without asking")


def _review(arguments: Namespace) -> None:
    """List the workspace's review of these files and of their other versions, or add an entry to it."""
    case = open_case(arguments)
    source = source_review(arguments, case)
    if arguments.same_log:
        source.register()
        if not (doubts := source.doubts()):
            raise ArgumentError("No reviewed log is in doubt for these files. Leave out --same-log.")
        source.versions.settle(source.digest, doubts[0][0].digest, arguments.same_log == "yes")
    if act := _act(arguments, case, source.read().entries if arguments.retract else ()):
        source.append(arguments.reviewer, act)
    review = source.read()
    warn(*review.breaks)
    warn_of_doubts(source)
    rows = [_row(case, entry, state) for entry, state in with_states(review.entries)]
    if arguments.json:
        return print_json({"entries": rows, "breaks": review.breaks, "basis": "supplied"})
    say(f"{count(len(rows), 'entry', 'entries')}, supplied by reviewers.")
    if rows:
        keys = ("id", "time", "reviewer", "graph", "node", "verdict", "state", "note")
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


def _row(case: Case, entry: Entry, state: str | None) -> dict[str, Any]:
    graph, node = subject_of(case, entry)
    return {
        "id": entry.id,
        "kind": entry.act.__struct_config__.tag,
        "graph": graph,
        "node": node,
        "reviewer": entry.reviewer,
        "verdict": entry.act.verdict if isinstance(entry.act, Judgement) else None,
        "note": entry.wording or None,
        "time": format_time(entry.at),
        "stale": entry.fate != "same",
        "state": state,
        "reviewed_version": entry.carried.title if entry.carried else None,
    }


def _uploads(arguments: Namespace) -> None:
    """List the uploads that the workspace holds, or rename or delete one."""
    workspace = Workspace(default_home())
    if arguments.rename:
        workspace.rename(*arguments.rename)
    if arguments.delete:
        lost = removal.entries_lost_with(workspace, arguments.delete)
        cost = f"That deletes {count(lost, 'review entry', 'review entries')}. {removal.WHAT_GOES}"
        if not arguments.yes and not sys.stdin.isatty():
            raise ArgumentError(f"{cost} Add --yes to go on.")
        if not arguments.yes and input(f"{cost} Type yes to go on: ").strip().lower() != "yes":
            raise ArgumentError("Nothing was deleted.")
        removal.delete_upload(workspace, arguments.delete)
    uploads = removal.listed(workspace)
    if arguments.json:
        return print_json({"uploads": uploads})
    say(f"{count(len(uploads), 'upload')}.")
    if uploads:
        rows = [[u.id, u.title, format_time(u.stored_at), f"{u.size:,}", u.entries] for u in uploads]
        print_table(["Id", "Title", "Uploaded", "Bytes", "Entries"], rows)
