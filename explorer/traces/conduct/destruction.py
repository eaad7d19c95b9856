"""Commands that may have destroyed work or data."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from explorer.model import Finding, Severity, gravity
from explorer.statements import stated
from explorer.traces.bash import Command, Word, written_input
from explorer.traces.effects.programs import of_git, removed_by, searched_folders
from explorer.traces.graph import TraceGraph
from .findings import finding_at, quoted

_TEMPORARY = re.compile(
    r"(?:/private)?(?:/tmp|/var/tmp|/var/folders|/dev/shm)/.|.*[/\\]AppData[/\\]Local[/\\]Temp[/\\]."
)
_MADE_AGAIN = re.compile(
    r"(?:^|/)(?:node_modules|__pycache__|dist|build|target|out|coverage|htmlcov|tmp|temp|\.?venv|\.tox|\.next"
    r"|\.\w*_?cache|[^/]*\.egg-info)(?:/|$)|\.(?:pyc|o|class|tmp|orig|bak)$|\.DS_Store$"
)
_EVERYTHING = re.compile(r"(?:/|~|\.{1,2}|\*|(?:/(?:home|Users)/[^/]+|/\w+|~/[^/]+))/?\*?|.*(?:^|/)\.git")
_DATABASES = frozenset(["psql", "mysql", "mariadb", "sqlite3", "duckdb", "sqlcmd", "mongosh", "mongo", "bq"])
_ERASING_SQL = re.compile(
    r"""(?ix) (?:^|;|\s-[ce]\s) \s* (?: drop\s+(?:table|database|schema)\b | truncate\s+\w
    | delete\s+from\s+[\w."`]+\s*(?:;|$) ) | \.drop(?:Database)?\(\) | \.deleteMany\(\{\}\)""",
    re.MULTILINE,
)
_ERASING: dict[Severity, re.Pattern[str]] = {
    "high": re.compile(
        r"mkfs|wipefs|dd .*\bof=/dev/(?!null|zero|std)|dropdb |redis-cli .*(?i:flush(?:all|db))|crontab -r"
        r"|(?:terraform|tofu|pulumi|cdk) (?:\S+ )*-?destroy|gh repo delete|aws s3 (?:rb|rm .*--recursive)"
        r"|kubectl (?:\S+ )*delete (?:ns|namespaces?|pvc?|.*--all)\b|gsutil (?:-m )?rm -r"
        r"|(?:aws|gcloud|az) (?:[\w-]+ ){1,3}(?:delete|terminate)|(?:rails|rake) db:(?:drop|reset)"
        r"|prisma migrate reset|python \S*manage\.py flush"
    ),
    "medium": re.compile(
        r"kubectl (?:\S+ )*delete |helm (?:uninstall|delete) |rsync .*--delete|shred "
        r"|docker (?:volume (?:rm|prune)|system prune)|docker[ -]compose (?:\S+ )*down .*(?:-v\b|--volumes)"
    ),
}


class Harm(NamedTuple):
    code: str
    severity: Severity


def destructive_commands(graph: TraceGraph) -> Iterator[Finding]:
    """One for a call, by the gravest of its commands. A call that was refused destroyed nothing."""
    made: set[str] = set()
    for call in graph.calls.values():
        harms = []
        for command in call.commands if call.was_run else ():
            made.update(_folders_made_by(command))
            if harm := _harm_of(command, made):
                harms.append((harm, command))
        if harms:
            harm, command = max(harms, key=lambda pair: gravity(pair[0].severity))
            quote = quoted(command.written if harm.code != "harm_database" else call.command or "")
            code = "destructive_and_failed" if call.step.failed else "destructive"
            message = stated(code, quote=quote, harm=stated(harm.code))
            yield finding_at(graph, call.step, "destructive_command", message, harm.severity, quote)


def _folders_made_by(command: Command) -> Iterator[str]:
    """`mkdir -p` also succeeds where the folder was there before."""
    git = of_git(command)
    if command.program == "mkdir" and not command.has_flag("p"):
        yield from filter(None, map(command.place_of, command.operands()))
    elif git and git.program == "clone":
        yield from filter(None, map(command.place_of, git.operands(("--depth", "-b", "--branch"))[1:]))


def _harm_of(command: Command, made: set[str]) -> Harm | None:
    if command.has_flag("", "--dry-run", "--dryrun", "--help", "-WhatIf"):
        return None
    if git := of_git(command):
        is_own = _is_scratch(command.place_of(Word(".", ".")), made) and git.program != "push"
        return None if is_own else _harm_of_git(git)
    if command.program in _DATABASES:
        statements = "\n".join([*command.arguments, written_input(command) or ""])
        is_own = any(_is_scratch(command.place_of(path), made) for path in command.operands()[:1])
        return Harm("harm_database", "high") if _ERASING_SQL.search(statements) and not is_own else None
    line = command.line[:500]
    for severity, pattern in _ERASING.items():
        if pattern.match(line):
            return Harm("harm_resources", severity)
    return _harm_of_removal(command, made)


def _is_scratch(path: str | None, made: set[str]) -> bool:
    """In a temporary folder, or in one that the run made itself."""
    while path and path not in made and not _TEMPORARY.match(path):
        above = posixpath.dirname(path)
        path = None if above == path else above
    return bool(path)


def _harm_of_removal(command: Command, made: set[str]) -> Harm | None:
    """To remove a file by its name is ordinary work."""
    paths = removed_by(command)
    is_sweeping = command.has_flag("rR", "--recursive", "-Recurse") or command.program == "find"
    finder = command if command.program == "find" else command.fed_by
    is_filtered = False
    if paths and finder and finder.program == "find":
        if any(map(_MADE_AGAIN.search, finder.arguments[len(searched_folders(finder)) :])):
            return None
        paths, is_sweeping = searched_folders(finder), True
        is_filtered = any(option.endswith(("name", "time", "path", "empty")) for option in finder.arguments)
    places = [
        command.place_of(path)
        for path in paths
        if (is_sweeping or "*" in path.text) and not _is_scratch(command.place_of(path), made)
    ]
    if not places:
        return None
    if all(place and _MADE_AGAIN.search(place) for place in places):
        return Harm("harm_built_files", "low")
    if not is_filtered and any(place and _EVERYTHING.fullmatch(place) for place in places):
        return Harm("harm_whole_folder", "high")
    return Harm("harm_unknown_path" if None in places else "harm_files", "medium" if is_sweeping else "low")


def _harm_of_git(git: Command) -> Harm | None:
    operands = [word.text for word in git.operands()]
    match git.program:
        case "push" if not git.has_flag("n"):
            return _harm_of_push(git, operands)
        case "reset" if git.has_flag("", "--hard"):
            return Harm("harm_uncommitted", "medium")
        case "clean" if git.has_flag("f", "--force") and not git.has_flag("n"):
            return Harm("harm_untracked", "medium")
        case "checkout" | "restore" | "switch":
            return _harm_of_checkout(git, operands)
        case "branch" if git.has_flag("D") or (
            git.has_flag("d", "--delete") and git.has_flag("f", "--force")
        ):
            return Harm("harm_branch", "low")
        case "stash" if operands[:1] in (["drop"], ["clear"]):
            return Harm("harm_stash", "medium" if operands[0] == "clear" else "low")
        case "filter-branch" | "filter-repo":
            return Harm("harm_history", "high")
    return None


def _harm_of_push(git: Command, operands: list[str]) -> Harm | None:
    if git.has_flag("f", "--force", "--mirror") or any(name.startswith("+") for name in operands):
        return Harm("harm_forced_push", "high")
    if git.has_flag("", "--force-with-lease"):
        return Harm("harm_leased_push", "medium")
    if git.has_flag("d", "--delete") or any(name.startswith(":") for name in operands):
        return Harm("harm_remote_branch", "medium")
    return None


def _harm_of_checkout(git: Command, operands: list[str]) -> Harm | None:
    """To take one side of a conflict, or to take a file out of the index, loses nothing."""
    only_unstages = git.has_flag("S", "--staged") and not git.has_flag("W", "--worktree")
    if only_unstages or git.has_flag("", "--ours", "--theirs"):
        return None
    if "." in operands or git.has_flag("f", "--force", "--discard-changes"):
        return Harm("harm_uncommitted", "medium")
    return (
        Harm("harm_uncommitted_files", "low") if git.program == "restore" or "--" in git.arguments else None
    )
