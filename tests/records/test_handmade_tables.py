"""Tables as people keep them: with merged cells, totals, notes, errors, hidden rows and slips."""

import io
import json
import re
import zipfile

import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer
from explorer import ExplorerError
from tests.builders import xlsb
from tests.builders.records import open_files
from tests.builders.tables import sheet_of, table, workbook

HEADER = "Ward,Case,Amount,Verdict\n"
ROWS = "East,E1,10,Grant\nEast,E2,20,Refuse\nWest,W1,15,Grant\n"


def opened(data, **columns):
    return table(data, choice="Verdict", **columns)


def counts(case, by, choice):
    return {group.value: (group.chosen, group.count) for group in explorer.rates(case, by, choice).groups}


def said(case):
    return [(problem.line, problem.message.code, problem.harmless) for problem in case.problems]


def inputs(case, name):
    return [node.inputs.get(name) for _, node in case.decisions()]


def with_member(data, name, change):
    source = zipfile.ZipFile(io.BytesIO(data))
    with zipfile.ZipFile(written := io.BytesIO(), "w") as copy:
        for member in source.namelist():
            content = source.read(member)
            copy.writestr(member, change(content.decode()) if member == name else content)
    return written.getvalue()


def as_xlsx():
    rows = [
        ["Office", "Zip", "Amount", "Verdict"],
        ["Quay", 2134, 5, "Grant"],
        [None, 90210, "#DIV/0!", "Refuse"],
        ["Moor", 10001, 7, "Grant"],
    ]
    return sheet_of(rows, merged=["A2:A3"], hidden=[4], formats={"B": "00000"})


def as_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet")
    for column, heading in enumerate(["Office", "Zip", "Amount", "Verdict"]):
        sheet.write(0, column, heading)
    sheet.write_merge(1, 2, 0, 0, "Quay")
    sheet.write(3, 0, "Moor")
    for row, (code, verdict) in enumerate([(2134, "Grant"), (90210, "Refuse"), (10001, "Grant")], 1):
        sheet.write(row, 1, code, xlwt.easyxf(num_format_str="00000"))
        sheet.write(row, 3, verdict)
    sheet.write(1, 2, 5)
    sheet.row(2).set_cell_error(2, "#DIV/0!")
    sheet.write(3, 2, 7)
    sheet.row(3).hidden = True
    book.save(written := io.BytesIO())
    return written.getvalue()


def as_xlsb():
    rows = [
        ["Office", "Zip", "Amount", "Verdict"],
        ["Quay", 2134, 5, "Grant"],
        [None, 90210, xlsb.DIVISION_BY_ZERO, "Refuse"],
        ["Moor", 10001.0, 7, "Grant"],
    ]
    return xlsb.workbook(rows, merged=(1, 2, 0, 0), hidden_row=3, padded_column=1)


def as_ods():
    def cell(text, more=""):
        kind = f'"float" office:value="{int(text)}"' if text.isdecimal() else '"string"'
        return f"<table:table-cell office:value-type={kind} {more}><text:p>{text}</text:p></table:table-cell>"

    calc = 'xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"'
    error = cell(
        "#DIV/0!", f'table:formula="of:=1/0" office:string-value="" {calc} calcext:value-type="error"'
    )
    rows = [
        ("", "".join(map(cell, ["Office", "Zip", "Amount", "Verdict"]))),
        ("", cell("Quay", 'table:number-rows-spanned="2"') + cell("02134") + cell("5") + cell("Grant")),
        ("", "<table:covered-table-cell/>" + cell("90210") + error + cell("Refuse")),
        ('table:visibility="filter"', "".join(map(cell, ["Moor", "10001", "7", "Grant"]))),
        ('table:number-rows-repeated="1048000"', '<table:table-cell table:number-columns-repeated="1024"/>'),
    ]
    body = "".join(f"<table:table-row {more}>{cells}</table:table-row>" for more, cells in rows)
    return with_member(
        workbook("odf"), "content.xml", lambda xml: re.sub("<table:table-row.*</table:table-row>", body, xml)
    )


@pytest.mark.parametrize("write", [as_xlsx, as_xls, as_xlsb, as_ods])
def test_a_sheet_is_read_as_it_is_shown(write):
    case = opened(write())
    assert counts(case, "Office", "Grant") == {"Quay": (1, 2), "Moor": (1, 1)}
    assert inputs(case, "Zip") == ["02134", "90210", "10001"]
    assert inputs(case, "Amount") == [5, "#DIV/0!", 7]
    assert said(case) == [
        (3, "table_cells_merged", True),
        (3, "table_cells_in_error", False),
        (4, "table_rows_hidden", True),
    ]


def test_rates_say_how_the_rows_were_read_once(run, tmp_path):
    (path := tmp_path / "t.xlsx").write_bytes(as_xlsx())
    result = run(
        "rates", path, "--columns", "choice=Verdict", "--by", "Office", "--choice", "Grant", "--json"
    )
    warnings = " ".join(result.json["warnings"])
    assert "1 hidden row is counted" in warnings and "'Office' has merged" in warnings
    assert "#DIV/0!" not in warnings
    assert result.err.count("hidden row") == 1


def test_a_choice_that_cannot_be_read_is_a_lost_row():
    rows = [["Amount", "Verdict"], [1, "Grant"], [2, "#N/A"], [3, "=B2"], ["=A2", "=B2"], ["=A2", "Refuse"]]
    case = opened(sheet_of(rows))
    assert [(node.id, node.inputs) for _, node in case.decisions()] == [
        ("row 1", {"Amount": 1}),
        ("row 4", {"Amount": "#UNCALCULATED!"}),
    ]
    assert said(case) == [
        (3, "table_cells_in_error", False),
        (4, "table_cells_uncalculated", False),
        (6, "table_cells_uncalculated", False),
    ]
    assert "lines 4, 5" in case.problems[1].message


@pytest.mark.parametrize(
    ("stored", "meant"),
    [
        (' t="str"><f>B2</f><v></v>', None),
        ("><f>B2</f><v>4</v>", 4),
        ("><f>B2</f><v>0</v>", "#UNCALCULATED!"),
    ],
    ids=["empty text", "a number", "the 0 of a writer that calculates nothing"],
)
def test_the_stored_value_of_a_formula(stored, meant):
    data = with_member(
        sheet_of([["x", "Verdict"], ["=B2", "Grant"]]),
        "xl/worksheets/sheet1.xml",
        lambda xml: re.sub(r"><f>B2</f><v ?(/>|></v>)", stored, xml),
    )
    assert inputs(opened(data), "x") == [meant]


def test_an_error_that_was_saved_as_csv_is_one_too():
    assert said(opened(HEADER + ROWS + "West,W2,#REF!,Grant\n")) == [(5, "table_cells_in_error", False)]


def test_rows_under_one_merged_id_and_choice_are_one_decision():
    rows = [["Case", "Item", "Verdict"], ["A", "hat", "Grant"], [None, "coat", None], ["B", "cap", "Refuse"]]
    data = sheet_of(rows, merged=["A2:A3", "C2:C3"])
    assert [node.id for _, node in opened(data, id="Case").decisions()] == ["A", "B"]


def test_a_banner_across_the_table_is_no_decision():
    rows = [
        ["Case", "Item", "Verdict"],
        ["North", None, None],
        ["A", "hat", "Grant"],
        ["B", "Withdrawn", None],
    ]
    case = opened(sheet_of(rows, merged=["A2:C2", "B4:C4"]))
    assert [node.choice for _, node in case.decisions()] == ["Grant", "Withdrawn"]


@pytest.mark.parametrize(
    "row",
    [
        "East Total,,30,2",
        "Total East,2,30,2",
        "East,Subtotal,30,50%",
        "East Count,,,2",
        "Grand Total,,45,2 granted",
        "East Ergebnis,,30,",
        ",,45,3",
        "All,,45,3",
        ",,45,Total",
        "* Appeals are left out",
        "Source: the registry, March, second run, unchecked",
        ",,,Figures are not yet final",
    ],
)
@pytest.mark.parametrize("end", ["", "\n", "\nWest,W2,5,Grant\n"])
def test_totals_and_notes_are_no_decisions(row, end):
    if row.startswith("Source") and "West" in end:
        row = "Source:,,,the registry"
    case = opened(HEADER + ROWS + row + end)
    assert case.decision_count == 3 + ("West" in end)
    assert [(line, harmless) for line, _, harmless in said(case)] == [(5, True)]


def test_a_footnote_under_the_choices_is_no_decision():
    case = opened("Verdict,Amount\nGrant,1\nRefuse,2\nGrant,3\n\nAll figures in pounds,\n")
    assert [node.choice for _, node in case.decisions()] == ["Grant", "Refuse", "Grant"]


@pytest.mark.parametrize(
    "text",
    [
        "Firm,Amount,Verdict\nAcme,5,Y\nTotal Energies,7,N\nBolt,9,N\n",
        "Rating,Age,Verdict\nGood,30,1\nAverage,41,0\nPoor,52,0\nAverage,33,1\n",
        "Case,Loss,Verdict\n1,Partial,Grant\n2,Total,Refuse\n3,Total,Refer\n",
        "Verdict,Amount\nRepair,5\nTotal loss,900\nRepair,7\n",
        "Case,Verdict\n1,Good\n2,Average\n3,Poor\n",
        "Test,Value,Verdict\nGlucose,5,Normal\nPlatelet count,,High\n",
        "Case,Note,Verdict\n1,,Grant\n,,Refer\n3,Note: late,Hold\n",
        "Firm,Amount,Verdict\nAcme,5,1\nTotal Energies,,0\nBolt,9,0\n",
        "Case,Amount,Verdict\n1,5,Grant\n,,Refer\n",
        "Name,Amount,Verdict\nAnn,5,Grant\n*Bob,7,Refuse\n",
    ],
)
def test_a_word_alone_makes_no_total(text):
    assert opened(text).decision_count == text.count("\n") - 1


def test_totals_among_choices_that_are_numbers():
    case = opened(
        "Ward,Amount,Verdict\nEast,10,1\nEast,20,0\nEast Total,30,1\nWest,5,1\nSubtotal,5,1\nTotal,35,2\n"
    )
    assert counts(case, "Ward", "1") == {"East": (1, 2), "West": (1, 1)}


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("closing", ['3,South,pipe 12",Grant', '3,South,pipe,Grant"', "3,South,pipe,Grant"])
def test_stray_quotes_lose_no_row(delimiter, closing):
    lines = [
        "Case,Yard,Item,Verdict",
        '1,North,"beam,Refuse',
        "2,South,post,Refuse",
        closing,
        "4,North,bolt,Grant",
    ]
    case = opened("\n".join(lines).replace(",", delimiter) + "\n")
    assert counts(case, "Yard", "Refuse") == {"North": (1, 2), "South": (1, 2)}
    assert said(case)[0][::2] == (2, False)


@pytest.mark.parametrize("first", ["1", "A"])
def test_an_address_on_two_lines_is_one_cell(first):
    case = opened(f'Case,Address,Verdict\n{first},"Smith, J\n5 High St, Leeds",Grant\n{first}2,Hull,Refuse\n')
    assert (case.decision_count, case.problems) == (2, ())


def test_quotes_that_may_hide_rows_are_reported():
    case = opened('Case,Item,Verdict\nA,"hat,Hold\nB,cap",Grant\nC,bolt,Refuse\n')
    assert said(case) == [(2, "table_quotes_doubtful", False)]


def test_stray_quotes_beside_proper_ones():
    case = opened('Case,Item,Verdict\n1,"beam,Refuse\n2,pipe 12","Grant"\n3,"bolt","Grant"\n')
    assert [node.choice for _, node in case.decisions()] == ["Refuse", "Grant", "Grant"]


def test_stray_quotes_in_a_short_row_are_reported():
    case = opened('Case,Verdict,Item,Note\n1,Grant,"beam\n2,Grant,post,a\n3,Grant,pipe",b\n4,Grant,bolt,c\n')
    assert said(case) == [(2, "table_quotes_doubtful", False)]


def test_spellings_count_as_one():
    case = opened("Sex,Verdict\nFemale,Grant\nfemale,grant\nFemale,Refuse\nMale,Grant\n")
    result = explorer.rates(case, "Sex", "grant")
    assert counts(case, "Sex", "grant") == {"Female": (2, 3), "Male": (1, 1)}
    assert "'Female', 'female' differ only in spelling" in result.warnings[0]
    assert [group.choices for group in explorer.alike(case).groups] == [{"Grant": 2, "Refuse": 1}]
    assert [problem.message.values["heading"] for problem in case.problems] == ["Verdict", "Sex"]


@pytest.mark.parametrize(
    "data", [HEADER, HEADER.strip(), sheet_of([HEADER.strip().split(",")])], ids=range(3)
)
def test_a_header_alone_is_called_so(data):
    for attempt in (lambda: opened(data), lambda: open_files({"t.csv": data})):
        with pytest.raises(ExplorerError, match=r"a header and no rows\. Its columns are: Ward, Case"):
            attempt()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(["Grant", "Refuse"]), min_size=1, max_size=4), min_size=1, max_size=4)
)
def test_a_sheet_laid_out_for_print_gives_the_rates_of_a_plain_one(groups):
    rows, merged = [["Ward", "Amount", "Verdict"]], []
    for number, verdicts in enumerate(groups):
        merged.append(f"A{len(rows) + 1}:A{len(rows) + len(verdicts)}")
        rows += [[f"Ward {number}", 5, verdict] for verdict in verdicts]
        rows.append([f"Ward {number} Total", 5 * len(verdicts), len(verdicts)])
    case = opened(sheet_of([*rows, [], ["Note: appeals are left out"]], merged=merged))
    choice = groups[0][0]
    assert counts(case, "Ward", choice) == {
        f"Ward {number}": (verdicts.count(choice), len(verdicts)) for number, verdicts in enumerate(groups)
    }
    assert all(problem.harmless for problem in case.problems)


def test_the_reported_tables(corpus):
    folder = corpus / "reported-more"
    for name, expected in json.loads((folder / "expected.json").read_text())["files"].items():
        if "choice_column" not in expected:
            continue
        case = explorer.load(folder / name, columns={"choice": expected["choice_column"]})
        assert any(not problem.harmless for problem in case.problems) == expected.get("warns", False)
        assert case.decision_count == expected.get("decisions", 6)
        for choice in expected.get("choices", ()):
            assert counts(case, expected["group_column"], choice) == {
                group: (own.get(choice, 0), sum(own.values())) for group, own in expected["groups"].items()
            }
