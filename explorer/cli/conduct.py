"""Commands about what an agent did: effects and changes."""

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence

from explorer.phrases import clip, count, listing
from explorer.times import format_time
from explorer.traces.conduct.changes import Change, changes
from explorer.traces.conduct.effect_list import Effect, effects
from .arguments import Commands, command, open_case
from .audit import list_sentences
from .output import print_json, print_table, say


def add_commands(commands: Commands) -> None:
    command(commands, "effects", _effects).add_graph()

    parser = command(commands, "changes", _changes)
    parser.add_argument("--file", metavar="F", help="give the edits of the files whose paths end in this")
    parser.add_argument("--text", metavar="T", help="only the edits that wrote this")
    parser.add_argument("--line", type=int, metavar="N", help="only those that wrote this line of F on disk")


def _outcome(effect: Effect) -> str | None:
    return f"{effect.outcome or 'no outcome'}, tests {effect.tests}" if effect.tests else effect.outcome


def _effects(arguments: Namespace) -> None:
    """List the commands that agents ran, the files they touched and the hosts they reached."""
    found = effects(open_case(arguments), graph=arguments.graph)
    if arguments.json:
        return print_json(found)
    rows = ((effect.kind, effect.target, _outcome(effect), effect.decision) for effect in found.effects)
    print_table(("kind (inferred)", "target", "outcome", "decision"), rows)
    kinds = ", ".join(
        f"{kind}: {n:,}" for kind, n in Counter(effect.kind for effect in found.effects).items()
    )
    say("", f"{count(len(found.effects), 'effect')}. {kinds}".strip())
    if tests := Counter(effect.tests for effect in found.effects if effect.tests):
        say(f"Test runs, by their output: {tests['passed']:,} passed, {tests['failed']:,} failed.")
    list_sentences("Not known", found.not_known)


def _changes(arguments: Namespace) -> None:
    """List the files that agents changed, or say why a file, a line or some text is as it is."""
    found = changes(open_case(arguments), arguments.file, line=arguments.line, text=arguments.text)
    if arguments.json:
        return print_json(found)
    if arguments.file is None:
        print_table(("edits", "file"), ((file.edits, file.path) for file in found.files), None)
        if found.changed_by_commands:
            say("")
            print_table(("commands", "file"), ((f.edits, f.path) for f in found.changed_by_commands), None)
    else:
        edits, commands = found.edits or [], found.commands or []
        say(
            f"{count(len(edits), 'edit')} and {count(len(commands), 'command')}, the latest first (inferred)."
        )
        _describe([*edits, *commands])
    list_sentences("Not known", found.not_known)


def _describe(listed: Sequence[Change]) -> None:
    for change in listed:
        say(
            "",
            f"{format_time(change.time) if change.time else 'No time'}  {change.decision}",
            f"Run: {change.graph}",
            f"Request: {clip(change.request or 'not recorded', 300)}",
            f"Had just read: {listing(change.read_before) or 'nothing'}",
            *change.diff.expandtabs(4).split("\n"),
        )
