"""A team's own table, saved in each way."""

import io
from datetime import date

import openpyxl
import pandas as pd

from explorer.formats.loader import read_case
from explorer.inputs import InputFile
from explorer.model.columns import columns_from

HEADINGS = ["Ref", "Decided", "Amount", "Level", "Urgent", "Verdict", "Repaid"]
ROWS = [
    ["007", date(2026, 2, 3), 1200.5, "junior", True, "approve", "yes"],
    ["008", date(2026, 3, 25), 6000, "junior", False, "approve", "no"],
    ["009", date(2026, 3, 26), 6000, "junior", False, "deny", None],
    ["010", date(2026, 4, 1), 7000, None, False, "approve", None],
    ["011", date(2026, 4, 2), 80, "senior", False, None, None],
]
COLUMNS = {"choice": "Verdict", "id": "Ref", "time": "Decided", "ignore": "Repaid"}
FLAGS = [word for key, name in COLUMNS.items() for word in ("--columns", f"{key}={name}")]
FRAME = pd.DataFrame(ROWS, columns=HEADINGS)
RULES = """format_version = 1
[[rule]]
id = "large"
when = 'choice == "approve" && inputs.Amount > 5000'
require = 'inputs.Level == "senior"'
message = "It needs a senior."
"""


def workbook(engine="openpyxl", startrow=0, **sheets):
    with pd.ExcelWriter(written := io.BytesIO(), engine=engine) as book:
        for name, frame in (sheets or {"Claims": FRAME}).items():
            frame.to_excel(book, sheet_name=name, index=False, startrow=startrow)
    return written.getvalue()


def sheet_of(rows, merged=(), hidden=(), formats=None, **other_sheets):
    """An .xlsx file. Text such as #REF! is an error, and a formula has no stored value."""
    book = openpyxl.Workbook()
    sheet = book.active
    for row in rows:
        sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    for line in hidden:
        sheet.row_dimensions[line].hidden = True
    for column, number_format in (formats or {}).items():
        for cell in sheet[column]:
            cell.number_format = number_format
    for name, listed in other_sheets.items():
        other = book.create_sheet(name)
        for row in listed:
            other.append(row)
    book.save(written := io.BytesIO())
    return written.getvalue()


def csv(frame=FRAME, **options):
    return frame.to_csv(index=False, **options).encode()


def table(data, name="claims", sheet=None, **columns):
    data = data.encode() if isinstance(data, str) else data
    return read_case([InputFile(name, data)], columns=columns_from(columns or COLUMNS, sheet))
