"""Tokens by kind, from a usage in any library's words."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from explorer.inputs.values import number

_INPUT = ("inputtokens", "prompttokens", "prompt", "input", "prompttokencount")
_OUTPUT = ("outputtokens", "completiontokens", "completion", "output", "candidatestokencount")
_THOUGHTS = ("thoughts", "thoughtstokencount")
"""Gemini counts these apart from the output, and charges them as output."""
_APART = {
    "read": ("cachereadinputtokens", "inputtokenscacheread", "inputcachedtokens", "inputcacheread"),
    "write": ("cachecreationinputtokens", "inputtokenscachewrite", "inputcachecreation"),
}
"""Anthropic, Inspect and Langfuse leave these out of the input."""
_WITHIN = {
    "read": (
        *(
            "prompttokensdetails.cachedtokens",
            "inputtokensdetails.cachedtokens",
            "inputtokendetails.cacheread",
        ),
        *("cachedinputtokens", "cachedtokens", "cached", "cachedcontenttokencount", "promptcachehittokens"),
        *("cacheread.inputtokens", "promptdetails.cacheread", "cachereadtokens", "details.cachereadtokens"),
        *("inputtokendetails.cachereadtokens", "prompttokendetails.cacheread", "inputtokens.cached"),
    ),
    "write": (
        *("cachecreation.inputtokens", "promptdetails.cachewrite", "inputtokendetails.cachecreation"),
        *("cachewritetokens", "details.cachewritetokens", "inputtokendetails.cachewritetokens"),
        *("extra.cachecreationinputtokens", "prompttokendetails.cachecreation"),
    ),
}
_FOR_AN_HOUR = "cachecreation.ephemeral1hinputtokens"


class Usage(Struct, frozen=True, gc=False):
    input: int = 0
    """Without the cached tokens."""
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_read

    @property
    def total(self) -> int:
        return self.prompt + self.output


class Used(Struct, frozen=True, gc=False):
    """By one model call."""

    usage: Usage
    has_input: bool
    has_output: bool
    cached_for_an_hour: int = 0
    """Of the tokens written to the cache. They cost more."""


def total_of(usages: Iterable[Usage]) -> Usage:
    columns = zip(*((u.input, u.cache_write, u.cache_read, u.output) for u in usages), strict=True)
    return Usage(*map(sum, columns))


def _counts(usage: Mapping[str, Any]) -> dict[str, int]:
    """By their paths, without case or underscores."""
    flat = dict(usage)
    for key, inner in usage.items():
        if type(inner) is dict:
            flat.update((f"{key}.{name}", value) for name, value in inner.items())
    counts = {key: value if type(value) is int else number(value) for key, value in flat.items()}
    return {
        key.replace("_", "").lower(): int(n) for key, n in counts.items() if n is not None and 0 <= n < 1e15
    }


def used_in(usage: Mapping[str, Any]) -> Used | None:
    counts = _counts(usage)

    def count(names: Iterable[str]) -> int | None:
        return next((counts[name] for name in names if name in counts), None)

    given, made = count(_INPUT), count(_OUTPUT)
    if given is None and made is None:
        return None
    read, written = (count(_APART[kind]) or count(_WITHIN[kind]) or 0 for kind in ("read", "write"))
    is_apart = any(count(names) for names in _APART.values()) and not count(_WITHIN["read"])
    # LiteLLM and Traceloop give Anthropic's keys beside a prompt that includes them.
    is_included = (
        not is_apart or "prompttokens" in counts or counts.get("totaltokens") == (given or 0) + (made or 0)
    )
    fresh = given or 0
    if is_included and fresh >= read + written:
        fresh -= read + written
    tokens = Usage(fresh, written, read, (made or 0) + (count(_THOUGHTS) or 0))
    return Used(tokens, given is not None, made is not None, min(counts.get(_FOR_AN_HOUR, 0), written))
