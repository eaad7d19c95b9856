"""Saying how two provider fingerprints differ."""

from typing import Any

from explorer.phrases import as_text, clip


def describe_difference(was: Any, now: Any) -> str:
    """Such as "model: small → large", naming only the keys that differ."""

    def brief(value: Any) -> str:
        return "none" if value is None else clip(as_text(value), 80)

    if not isinstance(was, dict) or not isinstance(now, dict):
        return f"{brief(was)} → {brief(now)}"
    changed = [key for key in was | now if was.get(key) != now.get(key)]
    return "; ".join(
        f"{key} changed"
        if brief(was.get(key)) == brief(now.get(key))
        else f"{key}: {brief(was.get(key))} → {brief(now.get(key))}"
        for key in changed
    )
