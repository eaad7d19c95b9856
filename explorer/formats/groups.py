"""Which files of traces have to be read together, going by their ties.

Files that share a tie, directly or through others, are a group. A log of spans that is rotated would be one
group from end to end, so a large one is cut into shares: the traces that begin in each file.
"""

import hashlib
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from explorer.inputs import Format, InputFile
from explorer.inputs.reader import Share
from explorer.limits import LIMITS
from explorer.traces.spans.pools import LOGS_OF
from explorer.traces.transcripts.families import Families
from .memory import key_of

T = TypeVar("T")
Ties = dict[str, bytes]
"""Those of one file, as `Reading.ties` has them: eight bytes of the digest of each."""
_TIE = 8


class Group(NamedTuple):
    format: str
    files: tuple[InputFile, ...]
    share: Share | None = None

    @property
    def key(self) -> Hashable:
        return "runs", self.format, key_of(self.files), self.share

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


def as_ties(names: Mapping[str, Iterable[str]]) -> Ties:
    return {trace: b"".join(map(_digest, own)) for trace, own in names.items()}


def _digest(name: str) -> bytes:
    return hashlib.sha256(name.encode(errors="replace")).digest()[:_TIE]


def with_more_ties(ties: Ties, more: Ties) -> Ties:
    def merged(both: bytes) -> bytes:
        return b"".join({both[start : start + _TIE] for start in range(0, len(both), _TIE)})

    return ties | {trace: merged(ties.get(trace, b"") + own) for trace, own in more.items()}


def groups_of(file_format: Format, files: Sequence[InputFile], ties: Mapping[str, Ties]) -> Iterator[Group]:
    """In the order of their first files."""
    if file_format.runs == "together":
        yield Group(file_format.name, tuple(files))
        return
    for tied in _tied(files, [b"".join(ties[file.name].values()) for file in files]):
        group = Group(file_format.name, tuple(tied))
        if file_format.runs == "by trace" and len(tied) > 1 and group.size > 2 * LIMITS.batch_bytes:
            yield from _shares(group, ties)
        else:
            yield group


def _shares(group: Group, ties: Mapping[str, Ties]) -> Iterator[Group]:
    parts = [(place, trace) for place, file in enumerate(group.files) for trace in ties[file.name]]
    begun: list[list[tuple[int, str]]] = [[] for _ in group.files]
    for tied in _tied(parts, [ties[group.files[place].name][trace] for place, trace in parts]):
        home, _ = next((part for part in tied if not part[1].startswith(LOGS_OF)), tied[0])
        begun[home] += tied
    for home, own in enumerate(begun):
        files = tuple(group.files[place] for place in sorted({home, *(place for place, _ in own)}))
        traces = sorted({trace.removeprefix(LOGS_OF) for _, trace in own})
        yield Group(group.format, files, Share(group.files[home].name, tuple(traces)))


def _tied(members: Sequence[T], ties: Sequence[bytes]) -> Iterable[list[T]]:
    """The members that share a tie, directly or through others, in their order."""
    values = np.frombuffer(b"".join(ties), np.int64)
    owners = np.repeat(np.arange(len(members), dtype=np.int32), [len(own) // _TIE for own in ties])
    order = np.argsort(values)
    values, owners = values[order], owners[order]
    shared = np.flatnonzero(values[1:] == values[:-1])
    families = Families[int]()
    for one, other in set(zip(owners[shared].tolist(), owners[shared + 1].tolist(), strict=True)):
        families.adopt(families.head_of(one), families.head_of(other))
    tied: dict[int, list[T]] = {}
    for number, member in enumerate(members):
        tied.setdefault(families.head_of(number), []).append(member)
    return tied.values()
