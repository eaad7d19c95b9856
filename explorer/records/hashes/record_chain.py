"""The recorder's hash chain over whole records: how a line is sealed, and how a log is checked.

Each line has `chain`: {version, sequence, previous, hash}. `hash` is the SHA-256 of the whole line as
canonical JSON, with only `chain.hash` left out, and `previous` is the hash of the line before.
"""

import hashlib
from typing import Any

import msgspec

from explorer.inputs import decode
from explorer.inputs.parts import Part, canonical, split
from explorer.model import Inspection, Standing
from explorer.records.readers import record_log
from explorer.statements import Statement, stated

CHAIN_VERSION = 1
_SEALED = Standing("protected", stated("record_chain_holds"))


class ChainLink(msgspec.Struct, frozen=True):
    version: int
    sequence: int
    previous: str | None
    hash: str


def link_of(line: Any) -> ChainLink | None:
    """A line's place in the chain. Another program's `chain` key gives None."""
    try:
        return (
            msgspec.convert(line["chain"], ChainLink) if isinstance(line, dict) and "chain" in line else None
        )
    except msgspec.ValidationError:
        return None


def _looks_chained(line: dict[str, Any]) -> bool:
    return isinstance(line.get("chain"), dict) and line["chain"].keys() == set(ChainLink.__struct_fields__)


def seal(line: dict[str, Any], head: ChainLink | None) -> dict[str, Any]:
    """The line as the next one of a chain."""
    chain = {
        "version": CHAIN_VERSION,
        "sequence": head.sequence + 1 if head else 1,
        "previous": head.hash if head else None,
    }
    return line | {"chain": chain | {"hash": _hash(line | {"chain": chain})}}


def _hash(line: dict[str, Any]) -> str:
    chain = {key: value for key, value in line["chain"].items() if key != "hash"}
    return hashlib.sha256(canonical(line | {"chain": chain}).encode()).hexdigest()


def check_record_chains(inspection: Inspection) -> set[str]:
    """Check each log that has a chain. Returns those in which every line is chained."""
    whole = set()
    for name, data in inspection.files(record_log.FORMAT.name).items():
        text = decode(data)
        if '"chain"' in text and _Log(inspection, name).check(text):
            whole.add(name)
    return whole


class _Log:
    def __init__(self, inspection: Inspection, file: str) -> None:
        self.inspection, self.file = inspection, file

    def _report(self, part: Part, kind: str, fault: Statement, *, altered: bool = False) -> None:
        ref = self.inspection.locator.find(self.file, part.line, part.id, part.graph) if part.id else None
        subject = part.id or f"line {part.line}"
        message = stated("record_chain_finding", noun=part.noun, fault=fault)
        self.inspection.report(ref, kind, subject, message, self.file, part.line, True)
        if altered:
            self.inspection.stands(ref, Standing("altered", stated("record_chain_standing", fault=fault)))

    def check(self, text: str) -> bool:
        head: ChainLink | None = None
        chained = before = 0
        seen: set[tuple[str | None, str]] = set()
        for part in split(text):
            if not isinstance(part.value, dict) or part.noun == "outer object":
                continue
            link = link_of(part.value)
            if link and link.version > CHAIN_VERSION and not head and not self._recomputes(part, link):
                too_new = stated(
                    "record_chain_too_new", file=self.file, version=link.version, known=CHAIN_VERSION
                )
                self.inspection.not_covered.append(too_new)
                self.inspection.unverifiable.append(self.file)
                return False
            # The reader shows the first record of an id, so only that one can vouch for the node.
            shown = part.id is not None and (part.graph, part.id) not in seen
            seen.add((part.graph, part.id or ""))
            if link is None and _looks_chained(part.value):
                self._report(part, "record_hash_mismatch", stated("record_chain_malformed"), altered=shown)
            elif link is None and head is None:
                before += 1
            elif link is None:
                self._report(part, "unchained_record", stated("record_chain_lacking"), altered=shown)
            else:
                self._check_line(part, link, head, shown)
                head, chained = link, chained + 1
        if head:
            checked = stated("record_chain_checked", file=self.file, number=chained, head=head.hash[:64])
            self.inspection.checked.append(checked)
        if head and before:
            message = stated("record_chain_begins_late", number=before)
            self.inspection.report(None, "before_the_chain", self.file, message, self.file, 1)
        return head is not None and not before

    @staticmethod
    def _recomputes(part: Part, link: ChainLink) -> bool:
        """Whether it is a line of our version whose version number alone was changed."""
        return link.hash == _hash(part.value | {"chain": part.value["chain"] | {"version": CHAIN_VERSION}})

    def _check_line(self, part: Part, link: ChainLink, head: ChainLink | None, shown: bool) -> None:
        if link.previous != (head.hash if head else None):
            due = head.sequence + 1 if head else 1
            is_a_start = link.previous is None and link.sequence == 1
            cause = stated("record_chain_restarts" if is_a_start else "record_chain_has_gap")
            fault = stated("record_chain_unlinked", number=link.sequence, due=due, cause=cause)
            self._report(part, "linkage_mismatch", fault)
        if link.hash != _hash(part.value):
            self._report(part, "record_hash_mismatch", stated("record_chain_line_changed"), altered=shown)
        elif shown and part.id:
            self.inspection.stands(
                self.inspection.locator.find(self.file, part.line, part.id, part.graph), _SEALED
            )
