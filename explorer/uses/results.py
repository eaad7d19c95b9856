"""A result as the commands print it."""

import json
from datetime import datetime
from typing import Any

import msgspec

from explorer.statements import as_words
from explorer.times import format_time


def as_json(result: object) -> Any:
    """Plain dicts, lists, texts and numbers: what the result's command prints with --json."""
    plain = msgspec.to_builtins(result, builtin_types=(datetime,), enc_hook=as_words)
    return json.loads(json.dumps(plain, default=format_time))
