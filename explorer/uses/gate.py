"""Comparing two sets of runs, and writing the result for a CI job."""

import os
from collections.abc import Callable

from explorer.evaluation.gate.results import Gate
from explorer.evaluation.gate.verdict import compare_runs
from explorer.evaluation.prices import Prices
from explorer.export.gate_files import as_junit, as_markdown
from explorer.masking.masker import Masker
from explorer.model import Case
from explorer.rules.own_rules import GivenRules, as_rules
from .judge import judged
from .outputs import Output, write


def gate(
    base: Case,
    new: Case,
    rules: GivenRules = None,
    *,
    success: str | None = None,
    judge: object = None,
    announce: Callable[[str], None] = lambda words: None,
    prices: str | os.PathLike[str] | None = None,
    junit: Output | None = None,
    markdown: Output | None = None,
) -> Gate:
    """Whether the new runs are worse. `success` names a recorded field to go by, in place of the reward."""
    # Answers that came with the rules are of one case, and perhaps of another judge.
    own = given.answered(()) if (given := as_rules(rules)) else None
    listed = Prices.load(prices)
    of_base, of_new = (judged(side, own, judge, announce=announce, prices=listed) for side in (base, new))
    result = compare_runs(base, new, (of_base, of_new), success, listed)
    for output, form in ((junit, as_junit), (markdown, as_markdown)):
        if output:
            write(new, output, [form(handed_over(result))])
    return result


def handed_over(result: Gate) -> Gate:
    """A task without an id is named by its request, and a CI job's files are read by many."""
    return Masker("personal").whole(result)
