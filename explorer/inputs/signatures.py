"""Kinds of file that are neither text nor an archive, known by their first bytes."""

import re

WORKBOOK = "seen_workbook"
PARQUET = "seen_parquet"
_SIGNATURES = {
    rb"\xd0\xcf\x11\xe0": WORKBOOK,
    rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis\.opendocument\.spreadsheet": WORKBOOK,
    rb"%PDF-": "seen_pdf",
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP": "seen_picture",
    rb"PAR1": PARQUET,
    rb"7z\xbc\xaf\x27\x1c": "seen_7zip",
    rb"Rar!\x1a\x07": "seen_rar",
    rb"\{\\rtf": "seen_rich_text",
}
_KINDS = list(_SIGNATURES.values())
_ANY = re.compile(b"|".join(b"(%s)" % signature for signature in _SIGNATURES), re.DOTALL)


def foreign_kind(data: bytes) -> str | None:
    """The code of the statement that says what the file is, and the remedy."""
    if match := _ANY.match(data):
        return _KINDS[(match.lastindex or 1) - 1]
    # A zip's list of members is at its end. A workbook inside another zip has a list further up.
    if data.startswith(b"PK\x03\x04"):
        listed = data[-(1 << 16) :]
        own = listed[listed.rfind(b"PK\x05\x06", 0, max(listed.rfind(b"PK\x05\x06"), 0)) + 1 :]
        if re.search(rb"PK\x01\x02.{42}xl/workbook\.(?:xml|bin)", own, re.DOTALL):
            return WORKBOOK
        if re.search(rb"PK\x01\x02.{42}\[Content_Types\]\.xml", own, re.DOTALL):
            return "seen_office_document"
    return None
