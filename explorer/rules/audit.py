"""Every audit check, and running them. Each finding is inferred from the records alone.

What the readers noticed, such as a repeated id, is passed on with them.
"""

from collections.abc import Container

from msgspec import Struct

from explorer.event_logs.checks import AFTER_REJECTION, CITED_PRECEDENTS
from explorer.model import Case, Finding, Locator, count_problems
from explorer.phrases import count
from explorer.statements import NotDone, Statement
from explorer.traces.kind import TRACE_EVIDENCE
from explorer.traces.sourced_values import UNSOURCED
from . import choices, evidence
from .own_rules import RuleCount, Rules

RULES = (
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


class Audit(Struct, frozen=True):
    findings: list[Finding]
    not_checked: NotDone
    """The checks that the files give too little for, so that no finding is not taken for a pass."""
    notes: list[Statement] = []
    """What was seen, and is no finding."""
    rules: list[RuleCount] = []
    """Of the reviewer's own."""


def titles() -> dict[str, str]:
    """Of every kind of finding that is looked for."""
    return {kind: title for rule in RULES for kind, title in rule.titles.items()}


def title_of_kind(kind: str) -> str:
    return titles().get(kind) or kind.replace("_", " ").capitalize()


def audit_case(case: Case, only: Container[str] | None = None, own: Rules | None = None) -> Audit:
    """Run every check, or `only` those whose kinds of finding are all among these, and one's `own` rules."""
    rules = [rule for rule in RULES if only is None or all(kind in only for kind in rule.titles)]
    locator = Locator(case)
    findings = [locator.located(finding) for finding in case.findings if finding.kind != "cycle"]
    # A graph at a time, so that one that stays in its file is built once for all of them.
    for graph in case.graphs.values():
        findings += (finding for rule in rules for finding in rule.in_graph(case, graph))
    findings += (finding for rule in rules for finding in rule.across_graphs(case))
    unchecked = [] if case.decision_count else ["The case holds no decisions, so no decision was checked."]
    unchecked += (sentence for rule in rules for sentence in rule.unchecked(case))
    if unread := count_problems(problem for problem in case.problems if not problem.harmless):
        unchecked.append(f"Reading met {count(unread, 'problem')}. What could not be read was not checked.")
    audit = Audit(findings, unchecked, [note for rule in rules for note in rule.notes(case)])
    return with_rules(audit, case, own) if own else audit


def with_rules(audit: Audit, case: Case, own: Rules) -> Audit:
    found = own.run(case)
    return Audit(
        [*found.findings, *audit.findings],
        [*found.not_checked, *audit.not_checked],
        audit.notes,
        found.counts,
    )
