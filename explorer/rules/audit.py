"""Every audit check, and running them. Each finding is inferred from the records alone.

What the readers noticed, such as a repeated id, is passed on with them.
"""

from collections import Counter
from collections.abc import Collection

from msgspec import Struct, structs

from explorer.event_logs.checks import AFTER_REJECTION, CITED_PRECEDENTS
from explorer.model import Case, Finding, Graph, Locator, Problem, Severity, each_graph, per_case
from explorer.statements import NotDone, Statement, stated
from explorer.traces.conduct.checks import CONDUCT
from explorer.traces.kind import TRACE_EVIDENCE
from explorer.traces.sourced_values import UNSOURCED
from . import choices, evidence
from .own_rules import Checked, RuleCount, Rules
from .unread import UNREAD

RULES = (
    UNREAD,
    CONDUCT,
    choices.OUTSIDE_SET,
    evidence.CYCLES,
    evidence.RELIANCE,
    evidence.UNSUPPLIED,
    choices.UNSEEDED,
    CITED_PRECEDENTS,
    TRACE_EVIDENCE,
    UNSOURCED,
    AFTER_REJECTION,
    choices.INCONSISTENT,
)

_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("not_read_whole", "action_after_rejection", "answer_outside_set"), "high"),
    **dict.fromkeys(("relies_on_tombstoned", "evidence_after_decision"), "high"),
    **dict.fromkeys(
        ("state_hash_mismatch", "payload_hash_mismatch", "digest_mismatch", "export_changed"), "high"
    ),
    **dict.fromkeys(("sampled_without_seed", "unsupplied_field"), "low"),
}
"""Any other kind is medium, unless its finding says otherwise."""


class Audit(Struct, frozen=True):
    findings: list[Finding]
    not_checked: NotDone
    """The checks that the files give too little for, so that no finding is not taken for a pass."""
    notes: list[Statement] = []
    """What was seen, and is no finding."""
    rules: list[RuleCount] = []
    """Of the reviewer's own."""
    basis: str = "inferred"
    warnings: list[Problem] = []
    """From reading the files. A report lists them with its inputs instead."""


def titles() -> dict[str, str]:
    """Of every kind of finding that is looked for."""
    return {kind: title for rule in RULES for kind, title in rule.titles.items()}


def title_of_kind(kind: str) -> str:
    return titles().get(kind) or kind.replace("_", " ").capitalize()


def audit_case(case: Case, only: Collection[str] | None = None, own: Rules | None = None) -> Audit:
    """Run every check, or `only` those whose kinds of finding are all among these, and one's `own` rules."""
    case = own.applied_to(case) if own else case
    built_in = _built_in(case, tuple(sorted(titles() if only is None else only)))
    found = own.run(case) if own else Checked([], [], [])
    return Audit(
        [*found.findings, *built_in.findings],
        [*found.not_checked, *built_in.not_checked],
        list(built_in.notes),
        found.counts,
    )


@per_case
def _built_in(case: Case, kinds: tuple[str, ...]) -> Audit:
    numbers = tuple(number for number, rule in enumerate(RULES) if set(kinds).issuperset(rule.titles))
    rules = [RULES[number] for number in numbers]
    locator = Locator(case)
    findings = [locator.located(finding) for finding in case.findings if finding.kind != "cycle"]
    tallies = [Counter[str]() for _ in rules]
    for _, (found, counted) in each_graph(case, case.graphs.values(), _checked, numbers):
        findings += found
        for number, own in counted.items():
            tallies[number].update(own)
    findings += (finding for rule in rules for finding in rule.across_graphs(case))
    findings = [
        each if each.severity else structs.replace(each, severity=_SEVERITIES.get(each.kind, "medium"))
        for each in findings
    ]
    unchecked = [] if case.decision_count else [stated("no_decisions_to_check")]
    for rule, tally in zip(rules, tallies, strict=True):
        unchecked += (*rule.unchecked(case), *rule.unchecked_by_tally(case, tally))
    return Audit(findings, unchecked, [note for rule in rules for note in rule.notes(case)])


def _checked(
    case: Case, graph: Graph, numbers: tuple[int, ...]
) -> tuple[list[Finding], dict[int, dict[str, int]]]:
    """By all rules at once, so that a graph that stays in its file is built once. With what each counts."""
    rules = [RULES[number] for number in numbers]
    findings = [finding for rule in rules for finding in rule.in_graph(case, graph)]
    return findings, {number: rule.tally(case, graph) for number, rule in enumerate(rules) if rule.tally}
