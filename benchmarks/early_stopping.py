"""`python -m benchmarks.early_stopping [CASES]` prints the table on stopping early in docs/drift.md."""

import sys
from statistics import fmean

from tests.builders.fragile_models import KINDS, Pair, Trial, simulated


def _figures(pairs: list[Pair], trials: list[Trial]) -> list[float]:
    return [
        fmean(trial.top == pair.true_top for pair, trial in zip(pairs, trials, strict=True)),
        fmean(trial.names_a_false_cause for trial in trials),
        sum(trial.missed for trial in trials) / sum(trial.intervals for trial in trials),
    ]


def main(cases: int) -> None:
    print("| Run | Seeds | Calls | Same top | True top | A false cause | Intervals that miss |")
    print("|---|---|---|---|---|---|---|")
    for kind in KINDS:
        for seeds in (20, 50):
            pairs = list(simulated(kind, cases, seeds))
            calls = sum(pair.early.calls for pair in pairs) / sum(pair.full.calls for pair in pairs)
            same = fmean(pair.early.top == pair.full.top for pair in pairs)
            early = _figures(pairs, [pair.early for pair in pairs])
            full = _figures(pairs, [pair.full for pair in pairs])
            cells = (f"{ours:.1%} ({theirs:.1%})" for ours, theirs in zip(early, full, strict=True))
            print(
                f"| {kind.capitalize()} | {seeds} | {calls:.0%} | {same:.1%} | {' | '.join(cells)} |",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
