"""From a team's workbook to a report, and from an upload of runs to the argument that tells two apart."""

from playwright.sync_api import expect

from tests.builders.tables import sheet_of, workbook
from tests.builders.traces import written
from tests.builders.trials import TWO_BOOKINGS


def test_a_workbook_gets_to_a_report_with_a_broken_rule_and_a_reviewed_sample(app, tmp_path):
    (tmp_path / "claims.xlsx").write_bytes(workbook())
    app.visit()
    app.upload(tmp_path / "claims.xlsx")
    app.sees("This is a guess from the headings")
    app.press("Open the table")
    app.sees("The decision: Verdict; its id: Ref")
    app.press("Check it against your rules")
    app.type("When", 'choice == "approve" && Amount > 5000')
    app.sees("column 24: undeclared reference to 'Amount'")
    app.type("When", 'choice == "approve" && inputs.Amount > 5000')
    app.type("Require", 'inputs.Level == "senior"')
    app.sees("Broken by 1 of the 2 that it applies to. 1 could not be checked.")
    app.press("Add the rule")
    app.press("Sample")
    app.type("Your name", "Ada")
    app.page.get_by_role("spinbutton", name="Decisions").fill("2")
    app.press("Draw the sample")
    app.press("Accept")
    app.press("Reject")
    app.sees("2 of 2 judged. 1 rejected: an error rate of 50.0%")
    app.press("Report and export")
    app.press("Make the report")
    app.download("Download the report", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert (
        "It breaks the rule &#39;rule-1&#39;" in report
        and "2 of 4 decisions, at random, with the seed 1" in report
    )

    app.go("Open")
    app.upload(tmp_path / "claims.xlsx")
    app.sees("These columns were chosen before")


def test_the_rates_say_how_a_sheet_was_read(app, tmp_path):
    rows = [["Office", "Share", "Verdict"]]
    rows += [["Quay" if n < 9 else "Moor", f"0.{n:02}345678901234567890123", "Grant"] for n in range(14)]
    rows += [["moor", None, "Refuse"], ["Moor Total", None, 6]]
    (tmp_path / "wards.xlsx").write_bytes(sheet_of(rows, merged=["A2:A10"], hidden=[4]))
    app.visit()
    app.upload(tmp_path / "wards.xlsx")
    app.press("Open the table")
    app.go("Patterns")
    app.sees("1 hidden row is counted")
    app.sees("'Moor', 'moor' differ only in spelling")
    app.sees("'Moor Total' was taken for totals")
    app.choose("By", "Share")
    app.sees("In bands of")


def test_two_trials_are_told_apart_by_the_booking_that_they_cancel(app, tmp_path):
    app.visit()
    app.upload(written(tmp_path / "runs.json", TWO_BOOKINGS))
    app.sees("4 runs of 2 tasks: 1 succeeded, 3 failed.")
    app.press("Why do runs fail?")
    app.press("Trials")
    app.press("Compare with a successful trial")
    app.sees("≠ bookingZZ99XYAB12CD")
    expect(app.button("Replay this decision")).to_be_visible()

    app.go("Runs")
    app.press("Expected calls")
    app.press("Missing: 2 runs")
    app.sees("2 of 4 runs")
    app.click_row(0)
    assert app.marks() == {"start": None, "cancel": "missing"}
    app.press("· trial ")
    app.click_row(0)
    app.sees("Extra: look")
