"""Says what was seen in a file that no format claims, and what to do about it."""

from explorer.inputs import BadItem, InputFile
from explorer.inputs.csv_rows import headings_of
from explorer.model import Problem
from explorer.phrases import clip, listing


def describe(file: InputFile) -> Problem:
    """A stray file in a folder is harmless, unless it is broken JSON."""
    stray = "/" in file.name
    if file.foreign:
        return Problem(file.name, None, f"Not read: it is {file.foreign}.", harmless=stray)
    text = file.text.strip()
    if file.objects:
        keys = listing((clip(key, 30) for key in file.objects[0]), 8)
        seen = f"it is JSON in no known format, with the keys: {keys or 'none'}"
    elif not text.strip("[] \n"):
        seen = "it is empty"
    elif "\0" in text[:4096] or (b"\0" in file.data[:4] and "\ufffd" in text[:8]):
        seen = "it is an SQLite database without an event log" if file.binary else "it is a binary file"
    elif text[0] in "{[" and isinstance(first := next(file.items(), None), BadItem):
        return Problem(file.name, first.line, first.message)
    elif text[0] not in "{[" and (headings := headings_of(file)):
        seen = (
            f"it is a table with the columns: {listing((clip(each, 30) for each in headings), 8)}. "
            "A decision table needs a header with `decision`, and `id` or `question`"
        )
    else:
        seen = f"it holds no JSON objects, and starts with {clip(text, 40)!r}"
    return Problem(file.name, None, f"Not read: {seen}.", harmless=stray)
