"""What a gate gives, and its words."""

from typing import Literal

from msgspec import Struct

from explorer.analysis.intervals import Interval
from explorer.evaluation.costs import in_dollars
from explorer.evaluation.partings import Parting
from explorer.statements import NotDone, Statement

Verdict = Literal["regressed", "no_regression_shown", "too_few"]
VERDICTS: dict[Verdict, str] = {
    "regressed": "Regressed",
    "no_regression_shown": "No regression shown",
    "too_few": "These runs cannot tell",
}
HEADINGS = ("Measure", "Base", "New", "Change, 95%", "p, corrected", "Regressed")


class Measure(Struct, frozen=True):
    """A share of runs. For cost and time, which are only for information, a mean."""

    name: str
    title: str
    base: float | None
    new: float | None
    interval: Interval | None = None
    """For the change."""
    p: float | None = None
    regressed: bool = False
    on_first_breach: bool = False

    @property
    def cells(self) -> tuple[str, ...]:
        change = p_value = ""
        if self.interval and self.p is not None:
            change = f"{100 * self.interval[0]:+.0f} to {100 * self.interval[1]:+.0f} points"
            p_value = "< 0.001" if self.p < 0.001 else f"{self.p:.3f}"
        verdict = "yes, on its first breach" if self.on_first_breach else "yes" if self.regressed else "no"
        values = self._shown(self.base), self._shown(self.new)
        return self.title, *values, change, p_value, verdict if p_value or self.regressed else "not tested"

    def _shown(self, value: float | None) -> str:
        if value is None:
            return "not recorded"
        if self.name == "cost":
            return str(in_dollars(value))
        return f"{value:,.1f} s" if self.name == "seconds" else f"{value:.1%}"


class WorseTask(Struct, frozen=True):
    task: str
    base: tuple[int, int]
    new: tuple[int, int]
    """These two are successes, and runs."""
    parting: Parting
    """Its failed run is on the new side, and its passed run in the base."""

    @property
    def cells(self) -> tuple[str, ...]:
        return self.task, "{} of {}".format(*self.base), "{} of {}".format(*self.new), self.parting.statement


class Gate(Struct, frozen=True):
    verdict: Verdict
    reasons: list[Statement]
    """For the verdict, with what these runs could have shown."""
    measures: list[Measure]
    worse_tasks: list[WorseTask]
    """The largest loss first. None of them is a test by itself."""
    missing_tasks: list[str]
    new_tasks: list[str]
    paired: bool
    runs: tuple[int, int]
    least_drop: float | None
    """In success, that these runs would show four times in five."""
    warnings: NotDone
    basis: str = "inferred"
