"""How often the gate fails two samples of one agent, and how often it shows the drop that it says it would.

python -m benchmarks.gate_errors
"""

import random
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from explorer.analysis.share_tests import Tally
from explorer.evaluation.gate.rises import Counts, Reach
from explorer.evaluation.gate.verdict import Question, measures_of

_OTHERS = (0.3, 0.2, 0.1, 0.05, 0.02)
"""The mean rates of failed calls, rules and findings that are tested beside success."""


class Design(NamedTuple):
    name: str
    tasks: int
    trials: tuple[int, int]
    """The fewest and the most of one task on one side."""
    is_paired: bool = True


class Rates(NamedTuple):
    design: str
    false_alarms: float
    stated_drop: float
    power: float


DESIGNS = (
    Design("50 tasks, 2 trials", 50, (2, 2)),
    Design("50 tasks, 1 to 6 trials", 50, (1, 6)),
    Design("200 tasks, 1 trial", 200, (1, 1)),
    Design("150 requests on each side, none shared", 150, (1, 1), False),
)


def _counts(design: Design, drawn: random.Random, kept: float) -> list[list[Counts]]:
    """Of failures, and then of each other measure. Most tasks are nearly always passed or always failed."""
    measures: list[list[Counts]] = [[] for _ in range(len(_OTHERS) + 1)]
    for number in range(design.tasks * (2 - design.is_paired)):
        sizes = [drawn.randint(*design.trials) * (design.is_paired or side == number % 2) for side in (0, 1)]
        chance = drawn.betavariate(0.5, 0.5)
        rates = [(1 - chance, 1 - chance * kept)]
        rates += [(rate, rate) for rate in (drawn.betavariate(0.5, 0.5 / mean - 0.5) for mean in _OTHERS)]
        for counts, of_sides in zip(measures, rates, strict=True):
            hits = (
                sum(drawn.random() < rate for _ in range(size))
                for rate, size in zip(of_sides, sizes, strict=True)
            )
            counts.append(Counts(*map(Tally, hits, sizes)))
    return measures


def _fails(design: Design, counts: list[list[Counts]]) -> bool:
    questions = [Question(str(number), "", each) for number, each in enumerate(counts[1:])]
    return any(measure.regressed for measure in measures_of(counts[0], questions, design.is_paired))


def error_rates(repeats: int) -> Iterator[Rates]:
    for design in DESIGNS:
        drawn = random.Random(design.name)
        alike = [_counts(design, drawn, 1) for _ in range(repeats)]
        drop = median(Reach(each[0], is_paired=design.is_paired).least_drop or 1 for each in alike)
        shown = sum(_fails(design, _counts(design, drawn, 1 - drop / 0.5)) for _ in range(repeats))
        yield Rates(design.name, sum(_fails(design, each) for each in alike) / repeats, drop, shown / repeats)


if __name__ == "__main__":
    for rates in error_rates(2000):
        print(
            f"| {rates.design} | {rates.false_alarms:.1%} "
            f"| {100 * rates.stated_drop:.0f} points | {rates.power:.0%} |"
        )
