"""Providers answer questions. The operator registers them by name; a file only ever names them."""

import hashlib
import json
import re
from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

from explorer.phrases import as_text, clip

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


LEARNT_KEYS = ("system_fingerprint", "refused")
"""Of a fingerprint: known only once the provider has answered, so their absence is no difference."""
SEED_TRIALS = 4
"""How often each of two seeds must give its own answer. Chance does that at most once in 4**4 = 256."""
BUILT_IN = "explorer."
"""How the names of built-in providers start."""
FAKES: dict[str, Provider] = {"explorer.deterministic": deterministic_fake, "explorer.sampled": sampled_fake}


def describe_failure(error: BaseException) -> str:
    return f"{type(error).__name__}: {clip(str(error), 300)}"


DEFAULT_PROMPT = "{state}\n\n{question}\nAnswer with exactly one of: {answers}."


def fill_prompt(template: str, question: str, answers: Sequence[str], state: Mapping[str, Any]) -> str:
    """Fill in {state}, {question} and {answers}, in one pass, so that braces in a record stay text."""
    parts = {
        "state": "\n".join(f"{field}: {as_text(value)}" for field, value in state.items()),
        "question": question,
        "answers": ", ".join(answers),
    }
    return re.sub(r"\{(state|question|answers)\}", lambda match: parts[match[1]], template).strip()
