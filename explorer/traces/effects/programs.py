"""What the usual programs do to files, and which hosts they reach."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal

from explorer.traces.bash import Command, Word, host_of_ssh

EffectKind = Literal["command", "read", "write", "delete", "network"]
Touch = tuple[EffectKind, str]


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_READERS: dict[str, Sequence[str]] = {
    **dict.fromkeys(_names("cat less more nl wc diff cmp file bat tac strings md5sum sha256sum shasum"), ()),
    **dict.fromkeys(("head", "tail"), ("-n", "-c")),
    **dict.fromkeys(("xxd", "od", "hexdump", "stat"), ("-l", "-s", "-n", "-t", "-c", "-f")),
    **dict.fromkeys(("sort", "uniq", "cut"), ("-k", "-t", "-d", "-f", "-c", "-o")),
    "base64": ("-w",),
}
"""Each with those of its options that take a value."""
_SEARCHERS: dict[str, Sequence[str]] = {
    **dict.fromkeys(
        ("grep", "egrep", "fgrep", "rg", "ag"),
        (*_names("-e -f -A -B -C -m -g -t -T --glob --type --include --exclude --exclude-dir --max-count"),),
    ),
    "sed": ("-e", "-f"),
    "awk": ("-F", "-v", "-f"),
    "jq": ("-f", "--indent"),
}
"""Their first operand is a pattern, unless an option gives that."""
_REMOVERS = _names("rm rmdir unlink shred trash Remove-Item del")
_MAKERS = _names("touch tee truncate")
_COPIERS = _names("cp mv ln install rsync scp")
_CLIENTS = _names("curl wget http https xh Invoke-WebRequest Invoke-RestMethod")
_CLIENT_OPTIONS = (
    *_names("-H --header -d --data --data-raw --data-binary --data-urlencode --json -X --request -u --user"),
    *_names("-o --output -A --user-agent -e --referer -F --form -w --write-out -T -b -c -m --max-time"),
)
_DIALLERS = _names("nc ncat telnet ping dig nslookup host ftp sftp")
_INERT = _names(
    "cd pushd popd pwd ls echo printf true false : test [ sleep which type command whoami id date uname env "
    "printenv hostname tr basename dirname realpath readlink du df ps pgrep lsof tree find fd set exit seq "
    "wait read column comm rev paste expr uptime mktemp shift return break continue history man"
)
"""They change nothing."""
_KNOWN = _INERT | _READERS.keys() | _SEARCHERS.keys() | _REMOVERS | _MAKERS | _COPIERS | _CLIENTS | _DIALLERS
_GIT_LOOKS = _names(
    "status log diff show blame grep ls-files ls-tree rev-parse rev-list cat-file describe shortlog reflog "
    "merge-base for-each-ref show-ref check-ignore"
)
_URL = re.compile(r"(?i)[a-z][a-z0-9+]*://(?:[^\s/@]*@)?(\[[0-9a-f:]+\]|[^\s/:?#\\\"']+)")
_BARE_HOST = re.compile(r"(?i)(localhost|(?:[a-z0-9-]+\.)+[a-z]{2,}|(?:\d+\.){3}\d+)(?:[:/].*)?")
_REMOTE_PATH = re.compile(r"(?:[\w.-]+@)?([\w.-]{2,}):(?!//)")


def host_in(url: str) -> str | None:
    found = _URL.match(url.strip()) or _BARE_HOST.fullmatch(url.strip())
    return found[1].lower() if found else None


def of_git(command: Command) -> Command | None:
    """Its subcommand, as a program of its own."""
    named = command.operands(("-C", "-c", "--git-dir", "--work-tree")) if command.program == "git" else []
    return replace(command, words=command.words[command.words.index(named[0], 1) :]) if named else None


def only_looks(command: Command) -> bool:
    """Whether it is known to change nothing, here or elsewhere."""
    if git := of_git(command):
        return git.program in _GIT_LOOKS
    is_reader = command.program in _INERT or command.program in _READERS or command.program in _SEARCHERS
    return is_reader and all(kind == "read" for kind, _ in touched_by(command))


def is_understood(command: Command) -> bool:
    """Whether `touched_by` gives all that it does to files."""
    return command.program in _KNOWN or command.program in ("mkdir", "dd") or only_looks(command)


def touched_by(command: Command) -> Iterator[Touch]:
    program = command.program
    if program in _READERS:
        yield from _each("read", command.operands(_READERS[program]))
    elif program in _SEARCHERS:
        yield from _searched(command)
    elif program in _REMOVERS:
        yield from _each("delete", removed_by(command))
    elif program in _MAKERS:
        yield from _each("write", command.operands(("-s", "-d", "-t", "-r")))
    elif program in _COPIERS:
        yield from _copied(command)
    elif program in _CLIENTS:
        yield from _requested(command)
    else:
        yield from _touched_otherwise(command)


def _touched_otherwise(command: Command) -> Iterator[Touch]:
    git = of_git(command)
    if command.program in _DIALLERS:
        hosts = (host_in(word.text.rpartition("@")[2]) for word in command.operands())
        yield from (("network", host) for host in filter(None, hosts))
    elif command.program == "ssh":
        yield from (("network", host) for host in filter(None, [host_of_ssh(command)]))
    elif command.program == "dd":
        for name, _, path in (argument.partition("=") for argument in command.arguments):
            if name in ("if", "of") and path not in ("/dev/null", "/dev/zero"):
                yield "read" if name == "if" else "write", path
    elif command.program == "find" or (git and git.program == "rm"):
        yield from _each("delete", removed_by(command))
    elif git and git.program in ("clone", "push", "pull", "fetch", "ls-remote"):
        remotes = (_URL.match(word.text) or _REMOTE_PATH.match(word.text) for word in git.operands()[:1])
        yield from (("network", remote[1].lower()) for remote in remotes if remote)
    elif command.program in ("source", "."):
        yield from _each("read", command.operands()[:1])


def removed_by(command: Command) -> list[Word]:
    """Of `find -delete`, the folders in which it deletes."""
    if git := of_git(command):
        return git.operands() if git.program == "rm" and not git.has_flag("n", "--cached") else []
    if command.program == "find":
        return searched_folders(command) if "-delete" in command.arguments else []
    return command.operands() if command.program in _REMOVERS else []


def searched_folders(find: Command) -> list[Word]:
    folders = []
    for word in find.words[1:]:
        if word.text.startswith(("-", "(", "!")):
            break
        folders.append(word)
    return folders or [Word(".", ".")]


def _each(kind: EffectKind, paths: Sequence[Word]) -> Iterator[Touch]:
    return ((kind, path.text) for path in paths if path.text not in ("", "{}", "/dev/null"))


def _searched(command: Command) -> Iterator[Touch]:
    paths = [word for word in command.operands(_SEARCHERS[command.program]) if word.text]
    has_pattern = any(option in command.arguments for option in ("-e", "-f", "--files"))
    in_place = command.program == "sed" and any(
        re.match(r"-[nrE]*i|--in-place", a) for a in command.arguments
    )
    return _each("write" if in_place else "read", paths if has_pattern else paths[1:])


def _copied(command: Command) -> Iterator[Touch]:
    paths = command.operands(("-m", "-e", "-P", "--exclude") + (("-i", "-o") * (command.program == "scp")))
    for place, path in enumerate(paths, 1):
        remote = _REMOTE_PATH.match(path.text) if command.program in ("scp", "rsync") else None
        if remote:
            yield "network", remote[1].lower()
        elif place == len(paths):
            yield from _each("write", [path])
        else:
            yield from _each("delete" if command.program == "mv" else "read", [path])


def _requested(command: Command) -> Iterator[Touch]:
    saving = ("-O", "--output-document") if command.program == "wget" else ("-o", "--output")
    for word in command.operands((*_CLIENT_OPTIONS, *saving)):
        if host := host_in(word.value or word.text):
            yield "network", host
    for option, value in pairwise(command.words):
        sent = value.text.rpartition("=@")[2] if "=@" in value.text else value.text.removeprefix("@")
        if option.text in saving and value.text != "-":
            yield from _each("write", [value])
        elif option.text == "-T" or (option.text.startswith(("-d", "--data", "-F")) and sent != value.text):
            yield from (("read", path) for path in [sent] if path != "-")
