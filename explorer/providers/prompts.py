"""The prompt that language-model providers are given."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from explorer.phrases import as_text

DEFAULT_PROMPT = "{state}\n\n{question}\nAnswer with exactly one of: {answers}."


def render(template: str, question: str, answers: Sequence[str], state: Mapping[str, Any]) -> str:
    """Fill in {state}, {question} and {answers}, in one pass, so that braces in a record stay text."""
    parts = {
        "state": "\n".join(f"{field}: {as_text(value)}" for field, value in state.items()),
        "question": question,
        "answers": ", ".join(answers),
    }
    return re.sub(r"\{(state|question|answers)\}", lambda match: parts[match[1]], template).strip()
