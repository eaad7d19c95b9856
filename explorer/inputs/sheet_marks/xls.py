"""The marks of an .xls file. calamine gives its merged cells."""

import io

from .marks import Marks, zero_padded, zero_pattern


def of_xls(data: bytes) -> dict[str, Marks] | None:
    """xlrd gives no formulas."""
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    except Exception:  # noqa: BLE001 - it is stricter than calamine, and raises errors of every kind
        return None
    formats = {key: zero_pattern(entry.format_str or "") for key, entry in book.format_map.items()}
    patterns = {number: formats.get(style.format_key) for number, style in enumerate(book.xf_list)}
    sheets = {}
    for sheet in book.sheets():
        marks = sheets[sheet.name] = Marks()
        marks.hidden = [range(row, row + 1) for row, about in sheet.rowinfo_map.items() if about.hidden]
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                pattern = patterns.get(cell.xf_index)
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    marks.errors[row, column] = xlrd.error_text_from_code.get(cell.value, "#VALUE!")
                elif (
                    cell.ctype == xlrd.XL_CELL_NUMBER
                    and pattern
                    and (text := zero_padded(cell.value, pattern))
                ):
                    marks.padded[row, column] = text
    return sheets
