"""Providers answer questions. The operator registers them by name; a file only ever names them."""

import hashlib
import importlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from typing import Any

from explorer.errors import ProviderError
from explorer.phrases import clip

Provider = Callable[[str, list[str], dict[str, Any], int | None], str]
"""`provider(question, answer_set, state, seed) -> answer`. It may have a `fingerprint` attribute."""


def draw(*key: object) -> float:
    """A number in [0, 1) that depends on the key alone, on any machine and Python version."""
    digest = hashlib.sha256(json.dumps(key, sort_keys=True, default=str).encode()).digest()
    return int.from_bytes(digest[:6], "big") / 2**48


def deterministic_fake(
    question: str, answer_set: Sequence[str], state: dict[str, Any], seed: int | None
) -> str:
    """An arbitrary answer that depends on the question and the state, and ignores the seed."""
    return answer_set[int(draw(question, state) * len(answer_set))]


def sampled_fake(question: str, answer_set: Sequence[str], state: dict[str, Any], seed: int | None) -> str:
    """An arbitrary answer that depends on the question, the state and the seed."""
    return answer_set[int(draw(question, state, seed) * len(answer_set))]


FAKES: dict[str, Provider] = {"explorer.deterministic": deterministic_fake, "explorer.sampled": sampled_fake}


def import_providers(specs: Iterable[str]) -> dict[str, Provider]:
    """Import each `NAME=module:function` from the Python path or the current folder."""
    providers = {}
    for spec in specs:
        name, _, target = spec.rpartition("=")
        module_name, _, attribute = target.partition(":")
        if not (name and module_name and attribute):
            raise ProviderError(f"--provider {spec}: write it as NAME=module:function.")
        if os.getcwd() not in sys.path:  # noqa: PTH109
            sys.path.append(os.getcwd())  # noqa: PTH109
        try:
            provider: Any = importlib.import_module(module_name)
            for part in attribute.split("."):
                provider = getattr(provider, part)
        except Exception as error:  # noqa: BLE001 - importing runs the operator's code
            raise ProviderError(
                f"--provider {spec}: {describe_failure(error)}. Check the name, "
                "and that its folder is on PYTHONPATH."
            ) from None
        if not callable(provider):
            raise ProviderError(
                f"--provider {spec}: {attribute} is not a function. Name one that can be called."
            )
        providers[name] = provider
    return providers


def ask(
    provider: Provider, question: str, answers: Sequence[str], state: dict[str, Any], seed: int | None
) -> str:
    """The provider's answer, which is one of `answers`. It gets copies, so it cannot change a record."""
    try:
        answer = provider(question, list(answers), deepcopy(state), seed)
    except (Exception, SystemExit) as error:
        raise ProviderError(f"The provider raised {describe_failure(error)}") from error
    if not isinstance(answer, str) or answer not in answers:
        raise ProviderError(f"The provider answered {clip(repr(answer), 80)}, which is not in the answer set")
    return str(answer)


def describe_failure(error: BaseException) -> str:
    return f"{type(error).__name__}: {clip(str(error), 300)}"
