"""Paths, archives and bytes to JSON values or table rows. It knows no format."""

from .files import InputFile
from .json_stream import BadItem, Item, members, scan
from .keys import Keys, scalar_text
from .reader import Format, Reading, SourceFile, file_format
from .text import decode, printable
