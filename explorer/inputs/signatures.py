"""Kinds of file that are neither text nor an archive, known by their first bytes."""

import re

WORKBOOK, PARQUET = "a workbook", "a Parquet file"
_REPACK = "Unpack it first, or make a zip"
_SIGNATURES = {
    rb"\xd0\xcf\x11\xe0": WORKBOOK,
    rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis\.opendocument\.spreadsheet": WORKBOOK,
    rb"%PDF-": "a PDF. Open the log or table that it was made from",
    rb"PAR1": PARQUET,
    rb"7z\xbc\xaf\x27\x1c": f"a 7-Zip archive. {_REPACK}",
    rb"Rar!\x1a\x07": f"a RAR archive. {_REPACK}",
    rb"\{\\rtf": "rich text. Save it as plain text",
}
_KINDS = list(_SIGNATURES.values())
_ANY = re.compile(b"|".join(b"(%s)" % signature for signature in _SIGNATURES), re.DOTALL)


def foreign_kind(data: bytes) -> str | None:
    """What the file is and the remedy, to follow "it is"."""
    if match := _ANY.match(data):
        return _KINDS[(match.lastindex or 1) - 1]
    # A zip's list of members is at its end. A workbook inside another zip has a list further up.
    if data.startswith(b"PK\x03\x04"):
        listed = data[-(1 << 16) :]
        own = listed[listed.rfind(b"PK\x05\x06", 0, max(listed.rfind(b"PK\x05\x06"), 0)) + 1 :]
        if re.search(rb"PK\x01\x02.{42}xl/workbook\.(?:xml|bin)", own, re.DOTALL):
            return WORKBOOK
        if re.search(rb"PK\x01\x02.{42}\[Content_Types\]\.xml", own, re.DOTALL):
            return "an Office document. Put its table in a workbook, and open that"
    return None
