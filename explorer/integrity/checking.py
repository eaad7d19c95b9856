"""What the checks of one case have established so far."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from explorer.analysis.findings import AuditFinding, Locator
from explorer.model import Case, Ref

State = Literal["altered", "tombstoned", "unprotected", "partly_protected", "protected"]


class Standing(NamedTuple):
    """What the checks say about one node."""

    state: State
    reason: str


@dataclass
class Checking:
    case: Case
    locator: Locator
    findings: list[AuditFinding] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    """One sentence for each kind of hash that was recomputed. Without any, there is no chain."""
    not_covered: list[str] = field(default_factory=list)
    standings: dict[Ref, Standing] = field(default_factory=dict)

    def stands(self, ref: Ref | None, standing: Standing) -> None:
        """Checks run from the weakest to the strongest, so the later one counts. Altered stays altered."""
        if ref and (ref not in self.standings or self.standings[ref].state != "altered"):
            self.standings[ref] = standing

    def files(self, file_format: str) -> list[str]:
        return [file.name for file in self.case.files if file.format == file_format]
