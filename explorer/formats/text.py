"""Bytes to text, in the encodings that files are really saved in."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("explorer.windows-1252", _as_windows_1252)


def decode(
    data: bytes, encoding: str | None = None, *, line_feeds: bool = True
) -> tuple[str, tuple[int, str] | None]:
    """The text, and the line and wording of any assumption made to get it.

    Every line ends in a line feed, unless `line_feeds` is off.
    """
    encoding = encoding or _encoding(data)
    assumption = None
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        if encoding == "utf-8-sig":
            text = data.decode(encoding, "explorer.windows-1252")
            assumption = line, "Some bytes are not UTF-8 and were read as Windows-1252. Save it as UTF-8."
        else:
            text = data.decode(encoding, "replace")
            assumption = line, f"Some bytes are not valid {encoding} and show as \ufffd. Save it as UTF-8."
    if line_feeds and "\r" in text:
        text = re.sub(r"\r{1,3}\n|\r", "\n", text)
    return text, assumption


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero halves of the ASCII characters that JSON starts with.
    zeros = [byte == 0 for byte in data[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else "utf-8-sig"


def printable(text: str) -> str:
    """Replace halves of surrogate pairs, which JSON can hold and UTF-8 cannot."""
    return _SURROGATE.sub("\ufffd", text)
