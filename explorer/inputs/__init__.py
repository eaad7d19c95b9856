"""Paths, archives and bytes to JSON values or table rows. It knows no format."""

from explorer.inputs.files import InputFile
from explorer.inputs.json_stream import BadItem, Item, members, scan
from explorer.inputs.keys import Keys, scalar_text
from explorer.inputs.reader import Format, Reading, SourceFile, file_format
from explorer.inputs.text import decode, printable
