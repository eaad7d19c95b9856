"""Bytes to text. Checkpoints hash this text, so it must never come out differently for the same bytes.

That rules out a statistical detector, whose guess changes with its version and as a log grows.
"""

import codecs
import json
import re
from typing import Any

from explorer.limits import MB
from explorer.model import Problem
from explorer.statements import stated

_SURROGATE = re.compile("[\ud800-\udfff]")


def _stray_bytes(error: Any) -> tuple[str, int]:
    stray = error.object[error.start : error.end]
    return stray.decode("cp1252", "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error("explorer.stray-bytes", _stray_bytes)


def decode(data: bytes, *, line_feeds: bool = True) -> str:
    """Every line ends in a line feed, unless `line_feeds` is off."""
    text = data.decode(_encoding(data), "explorer.stray-bytes")
    return re.sub(r"\r{1,3}\n|\r", "\n", text) if line_feeds and "\r" in text else text


def _encoding(data: bytes) -> str:
    # A log that was truncated under its writer starts with a hole of zeros, which is in no encoding.
    return json.detect_encoding(data.lstrip(b"\0") if data.startswith(bytes(4)) else data)


def is_utf8(data: bytes) -> bool:
    return _encoding(data).startswith("utf-8")


def decoding_note(name: str, data: bytes) -> Problem | None:
    """Where `decode` first has to assume something, if it does. The text is not kept."""
    if data.isascii() and b"\0" not in data[:4]:
        return None
    decoder = codecs.getincrementaldecoder(encoding := _encoding(data))()
    for start in range(0, len(data), MB):
        try:
            decoder.decode(data[start : start + MB], start + MB >= len(data))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, start) + error.object[: error.start].count(b"\n") + 1
            if error.encoding == "utf-8":
                return Problem(name, line, stated("input_stray_bytes"), harmless=True)
            return Problem(name, line, stated("input_invalid_bytes", encoding=encoding), harmless=True)
    return None


def printable(text: str) -> str:
    """Replace halves of surrogate pairs, which JSON can hold and UTF-8 cannot."""
    return _SURROGATE.sub("\ufffd", text)
