"""Whether two names are those of one model. Servers add a path, a date or a tag to the name asked for."""

import re

_VERSION = re.compile(
    r"(?:[-@:](?:latest|\d{4}-?\d\d-?\d\d|\d{3,4}|v\d+:\d+)|[-.:](?:i?q\d\w*|b?f(?:p)?\d\d)|\.gguf)$"
)


def same_model(one: str, other: str) -> bool:
    return _family(one) == _family(other)


def _family(name: str) -> str:
    name = re.split(r"[/\\]", name.lower().rstrip("/"))[-1][-200:].rpartition("anthropic.")[2]
    while version := _VERSION.search(name):
        name = name[: version.start()]
    return re.sub(r"[\W_]", "", name)
