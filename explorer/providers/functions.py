"""Providers answer questions. The operator registers them by name; a file only ever names them."""

import hashlib
import json
from bisect import bisect
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from explorer.phrases import clip

Provider = Callable[[str, list[str], dict[str, Any], int | None], str]
"""`provider(question, answer_set, state, seed) -> answer`. It may have a `fingerprint` attribute."""


def draw(*key: object) -> float:
    """A number in [0, 1) that depends on the key alone, on any machine and Python version."""
    digest = hashlib.sha256(json.dumps(key, sort_keys=True, default=str).encode()).digest()
    return int.from_bytes(digest[:6], "big") / 2**48


def pick(answers: Sequence[str], weights: Sequence[float], point: float) -> str:
    """The answer whose share of the weights holds `point`, a number in [0, 1)."""
    totals = list(accumulate(weights))
    return answers[min(bisect(totals, point * totals[-1]), len(answers) - 1)]


def deterministic_fake(
    question: str, answer_set: Sequence[str], state: dict[str, Any], seed: int | None
) -> str:
    """An arbitrary answer that depends on the question and the state, and ignores the seed."""
    return answer_set[int(draw(question, state) * len(answer_set))]


def sampled_fake(question: str, answer_set: Sequence[str], state: dict[str, Any], seed: int | None) -> str:
    """An arbitrary answer that depends on the question, the state and the seed."""
    return answer_set[int(draw(question, state, seed) * len(answer_set))]


BUILT_IN = "explorer."
"""How the names of built-in providers start."""
FAKES: dict[str, Provider] = {"explorer.deterministic": deterministic_fake, "explorer.sampled": sampled_fake}


def describe_failure(error: BaseException) -> str:
    return f"{type(error).__name__}: {clip(str(error), 300)}"
