"""Tables under our own headings, whose rows the releases db52512 and d2a7bd8 read as records."""

from explorer.inputs import InputFile
from explorer.model import Case, Ref, per_case
from explorer.records.readers.tables import filled_grids
from explorer.records.tables.headings import has_our_headings
from explorer.review.recognition import ReviewedRecord


def was_a_row(was: ReviewedRecord, case: Case) -> bool:
    """Whether it was read under a reviewer's columns, and so has the digest that it would have today."""
    return was.fields.startswith('{"cells":') if was.fields else case.columns is not None


def row_at_line(case: Case, named: Ref) -> Ref | None:
    """Without an id, a row was named after its line. An id lacked the zeros of its cell's format.

    Its graph may have been renamed with its file.
    """
    if not (named.node.startswith("line ") or named.node.isdecimal()):
        return None
    graphs = [case.graphs[named.graph]] if named.graph in case.graphs else case.graphs.values()
    refs = [Ref(graph.id, _names_by_line(case, graph.recording).get(named.node, "")) for graph in graphs]
    found = list(filter(case.has, refs))
    return found[0] if len(found) == 1 else None


@per_case
def _names_by_line(case: Case, file_name: str) -> dict[str, str]:
    from explorer.records.tables.our_table import OurTable

    file = InputFile(file_name, case.file_named[file_name].data if file_name in case.file_named else b"")
    grids = filled_grids(file, has_our_headings)
    names = {}
    for grid in (grid for grid in grids if has_our_headings(grid.headings)):
        # A workbook or a Parquet file was first written out as CSV, without its title and empty rows.
        written_at = 2 + "".join(grid.headings).count("\n")
        table = OurTable(grid)
        ids = dict(zip(map(table.line, range(table.size)), table.ids, strict=True))
        for line, cells in grid.earlier_rows():
            names[f"line {written_at if file.foreign else line}"] = ids.get(line, "")
            if "id" in table.roles:
                names.setdefault(cells[grid.headings.index(table.roles["id"])], ids.get(line, ""))
            written_at += 1 + "".join(cells).count("\n")
    return names
