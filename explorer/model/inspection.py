"""What the integrity checks of one case have established so far."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from explorer.statements import NotDone, Statement
from .case import Case, Unwrapped
from .findings import Finding
from .locator import Locator
from .nodes import Ref

Integrity = Literal["altered", "tombstoned", "unprotected", "partly_protected", "protected"]


class Standing(NamedTuple):
    """What the checks say about one node."""

    state: Integrity
    reason: Statement


@dataclass
class Inspection:
    case: Case
    locator: Locator
    findings: list[Finding] = field(default_factory=list)
    checked: list[Statement] = field(default_factory=list)
    """One for each kind of hash that was recomputed. Without any, there is no chain."""
    not_covered: NotDone = field(default_factory=list)
    unverifiable: list[str] = field(default_factory=list)
    """Files with hashes that could not be checked. Whatever else holds, they are not self-consistent."""
    standings: dict[Ref, Standing] = field(default_factory=dict)

    def stands(self, ref: Ref | None, standing: Standing) -> None:
        """Checks run from the weakest to the strongest, so the later one counts. Altered stays altered."""
        if ref and (ref not in self.standings or self.standings[ref].state != "altered"):
            self.standings[ref] = standing

    def report(
        self,
        ref: Ref | None,
        kind: str,
        subject: str,
        message: Statement,
        file: str,
        line: int | None,
        breaks: bool = False,
    ) -> None:
        graph, node = ref or (None, None)
        self.findings.append(Finding(kind, subject, message, file, line, graph, node, breaks))

    def withdraw(self, follows: Callable[[Finding], bool]) -> None:
        """Drop findings that only follow from another. One change is one finding."""
        self.findings[:] = [finding for finding in self.findings if not follows(finding)]

    def files(self, file_format: str) -> dict[str, bytes]:
        unwrapped = (extra for extra in self.case.extras if isinstance(extra, Unwrapped))
        return {file.name: file.data for file in (*self.case.files, *unwrapped) if file.format == file_format}

    def note_breaks(self, *kinds: str) -> list[Finding]:
        """Take what the readers found, of these kinds, for breaks."""
        found = [self.locator.located(each, breaks=True) for each in self.case.findings if each.kind in kinds]
        self.findings += found
        return found
