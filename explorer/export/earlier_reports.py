"""Reports of format 1 and 2, which stored sentences: their premises, and the facts beside the words."""

from typing import Any

from msgspec import Struct

from explorer.inputs.values import mapping

_FIRST_CHECKS = (
    *("answer_outside_set", "missing_evidence", "evidence_after_decision", "unsupplied_field", "cycle"),
    *("sampled_without_seed", "relies_on_expired", "relies_on_tombstoned", "inconsistent_decisions"),
    "action_after_rejection",
)


def current_premises(report: dict[str, Any]) -> dict[str, Any]:
    """Whatever is not as those releases wrote it is left as it is, to be refused with its place."""
    review, later = report.get("review"), report.get("later_checks", [])
    if not (isinstance(review, list) and isinstance(later, list)):
        return report
    digest = mapping(report.get("results")).get("digest")
    entries = [_entry(mapping(entry), digest) for entry in review]
    return report | {"review": entries, "checks": [*_FIRST_CHECKS, *later]}


def _entry(entry: dict[str, Any], digest: object) -> dict[str, Any]:
    carried = mapping(entry.get("carried"))
    seen = carried.get("seen") or []
    return entry | {
        "serial": entry.get("number"),
        "version": carried.get("version", digest),
        "written_on": carried.get("title"),
        "seen": seen if isinstance(seen, list) and all(seen) else [],
        "places": carried.get("places", []),
    }


class _Finding(Struct, omit_defaults=True):
    kind: str
    subject: str
    file: str
    line: int | None = None
    graph: str | None = None
    node: str | None = None
    breaks: bool = False
    argument: str | None = None
    value: Any = None
    rule: str | None = None
    rules: list[str] | None = None
    values: dict[str, Any] | None = None


class _Problem(Struct):
    file: str
    line: int | None
    harmless: bool = False


class _Coverage(Struct):
    available: bool


class _Verification(Struct):
    verdict: str
    broken_at: str | None
    findings: list[_Finding]
    affected: list[Any]


class _Audit(Struct):
    findings: list[_Finding]
    rules: list[Any] = []


class _Flagged(Struct):
    graph: str
    node: str
    verdicts: dict[str, str]
    question: str | None
    choice: str | None
    origin: str
    agent: str | None
    time: str | None


class EarlierResults(Struct):
    """Today's results can be read as these too, and the two are then compared."""

    digest: str
    counts: dict[str, int]
    coverage: dict[str, _Coverage]
    problems: list[_Problem]
    verification: _Verification
    audit: _Audit
    flagged: list[_Flagged]

    def __post_init__(self) -> None:
        """Which findings get a picture is no fact about the files."""
        self.flagged = [each for each in self.flagged if each.verdicts]


class RowFacts(Struct):
    """What every release has stored of one decision in a replay."""

    graph: str
    node: str
    provider: str | None
    recorded_seed: int | None
    seed: int | None
    recorded: str | None
    replayed: str | None
    state_hash: str | None
    category: str
    basis: str
    decision_agreed: bool | None
    hash_changed: bool
