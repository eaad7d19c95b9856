"""A workbook in the records of Microsoft's [MS-XLSB], which no Python library writes."""

import io
import struct
import zipfile

DIVISION_BY_ZERO = b"\x07"
_LINKS = (
    '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    '<Relationship Id="rId1" Target="worksheets/sheet1.bin"/></Relationships>'
)


def _record(kind, body=b""):
    head = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
    return bytes([*head, len(body)]) + body


def _text(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def _cell(column, style, value):
    head = struct.pack("<II", column, style)
    if isinstance(value, str):
        return _record(6, head + _text(value))
    if isinstance(value, bytes):
        return _record(3, head + value)
    if isinstance(value, int):
        return _record(2, head + struct.pack("<i", value << 2 | 2))
    return _record(5, head + struct.pack("<d", value))


def _style(number_format):
    return _record(47, struct.pack("<HH12x", 0, number_format))


def workbook(rows, merged, hidden_row, padded_column):
    """`merged` is the first and last row, and the first and last column, of one range."""
    sheet = [
        _record(129),
        _record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)),
        _record(145),
    ]
    for number, row in enumerate(rows):
        sheet.append(_record(0, struct.pack("<I7xB5x", number, 0x10 * (number == hidden_row))))
        sheet += (_cell(at, at == padded_column, value) for at, value in enumerate(row) if value is not None)
    sheet += [_record(146), _record(176, struct.pack("<4I", *merged)), _record(130)]
    styles = [
        _record(615, struct.pack("<I", 1)),
        _record(44, struct.pack("<H", 164) + _text("00000")),
        _style(0),
        _record(617, struct.pack("<I", 2)),
        _style(0),
        _style(164),
    ]
    listed = _record(156, struct.pack("<II", 0, 1) + _text("rId1") + _text("Sheet"))
    with zipfile.ZipFile(written := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.bin", listed + _record(144) + _record(132))
        archive.writestr("xl/_rels/workbook.bin.rels", _LINKS)
        archive.writestr("xl/styles.bin", b"".join(styles))
        archive.writestr("xl/worksheets/sheet1.bin", b"".join(sheet))
    return written.getvalue()
