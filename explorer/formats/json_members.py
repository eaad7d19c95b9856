"""The elements of a list inside a JSON object, each with its own line and text."""

import json
from collections.abc import Iterator

import msgspec

from explorer.formats.json_stream import Item

_decode_object = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_list = msgspec.json.Decoder(list[msgspec.Raw]).decode


def members(item: Item, key: str) -> Iterator[Item]:
    """The elements of the list `item.value[key]`."""
    try:
        listed = _decode_object(item.text)[key]
        texts = [bytes(raw).decode() for raw in _decode_list(listed)]
    except (msgspec.DecodeError, KeyError):
        # NaN or half an emoji, which only the lenient parser reads. The object's line has to do.
        yield from (
            Item(item.line, value, json.dumps(value, ensure_ascii=False)) for value in item.value[key]
        )
        return
    position = item.text.find(bytes(listed).decode())
    line = item.line + item.text.count("\n", 0, position)
    for value, text in zip(item.value[key], texts, strict=True):
        start = item.text.find(text, position)
        line += item.text.count("\n", position, start)
        yield Item(line, value, text)
        line, position = line + text.count("\n"), start + len(text)
