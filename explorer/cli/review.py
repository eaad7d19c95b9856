"""Commands on the workspace: review and uploads."""

import sys
from argparse import Namespace
from typing import Any, get_args

from explorer.errors import ArgumentError
from explorer.migration import open_workspace, warning_of_unreadable
from explorer.phrases import count
from explorer.review.entries import Act, Entry, FindingAct, Judgement, Note, Retraction, Ruling
from explorer.review.overlay import with_states
from explorer.review.register import STATUSES, named, settling, shared_owner
from explorer.review.verdicts import agreement_in, shown_to, verdicts
from explorer.statements import stated
from explorer.times import format_time
from explorer.uses.audit import audit
from explorer.workspace import removal, uploads
from explorer.workspace.reviews import SourceReview
from .arguments import Commands, command, open_case, rules_of, source_review, warn_of_review
from .output import print_json, print_table, say, tell, warn


def add_commands(commands: Commands) -> None:
    parser = command(commands, "review", _review)
    parser.add_graph()
    parser.add_argument("--node", metavar="ID", help="add an entry about this node")
    parser.add_argument("--reviewer", metavar="NAME", help="who makes the entry")
    parser.add_argument("--verdict", choices=get_args(Ruling))
    parser.add_argument("--note", metavar="TEXT")
    parser.add_repeated("--finding", "ID", "give this finding of `audit` a status")
    parser.add_argument("--status", type=str.lower, choices=STATUSES)
    parser.add_argument("--owner", metavar="NAME", help="who is to see to the finding")
    parser.add_argument("--and-like", action="store_true", help="also the open findings of its group")
    parser.add_rules()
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
    if act := _act(arguments, source):
        source.append(arguments.reviewer, act)
    review = source.read()
    warn_of_review(source, review)
    entries = shown_to(arguments.reviewer or "", review.entries)
    if withheld := len(review.entries) - len(entries):
        warn(stated("entries_withheld", number=withheld))
    rows = [_row(entry, state) for entry, state in with_states(entries)]
    agreement = agreement_in(verdicts(entries))
    if arguments.json:
        return print_json(
            {"entries": rows, "agreement": agreement, "breaks": review.breaks, "basis": "supplied"}
        )
    say(f"{count(len(rows), 'entry', 'entries')}, supplied by reviewers.")
    if rows:
        keys = ("number", "id", "time", "reviewer", "graph", "node", "verdict", "state", "note")
        print_table([key.capitalize() for key in keys], [[row[key] or "" for key in keys] for row in rows])
    if agreement:
        say("", agreement.statement, *(f"  - {each.node} in {each.graph}" for each in agreement.disputed))


def _act(arguments: Namespace, source: SourceReview) -> Act | None:
    case, has_content = source.case, arguments.verdict or arguments.note is not None
    is_about_findings = arguments.finding or arguments.status or arguments.owner or arguments.and_like
    if not (has_content or arguments.node or arguments.retract or is_about_findings):
        return None
    if not arguments.reviewer:
        raise ArgumentError("Give --reviewer NAME. Every entry says who made it.")
    if arguments.retract:
        target = next((entry.hash for entry in source.read().entries if entry.id == arguments.retract), "")
        return Retraction(target, arguments.note or "")
    if is_about_findings:
        return _settling(arguments, source)
    if not (has_content and arguments.node):
        raise ArgumentError("An entry needs --node, and --verdict or --note or both.")
    graph, node = case.find(arguments.node, arguments.graph)
    if arguments.verdict:
        return Judgement(graph.id, node.id, arguments.verdict, arguments.note or "")
    return Note(graph.id, node.id, arguments.note)


def _settling(arguments: Namespace, source: SourceReview) -> Act:
    if not (arguments.finding and arguments.status) or arguments.node or arguments.verdict:
        raise ArgumentError(
            "An entry about a finding needs --finding and --status, without --node or --verdict."
        )
    found = audit(source.case, rules_of(arguments), review=source).findings
    findings = named(found, arguments.finding, with_like=arguments.and_like)
    owner = shared_owner(findings) if arguments.owner is None else arguments.owner
    return settling(source.case, findings, arguments.status, owner, arguments.note or "")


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
        "signed_in": entry.is_signed_in,
        "findings": [each.id for each in entry.act.findings] if isinstance(entry.act, FindingAct) else None,
        "status": entry.act.status if isinstance(entry.act, FindingAct) else None,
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
