"""From the claims demo to a signed report that OpenSSH itself accepts."""

from tests.builders.keys import as_the_report_says, key_of
from tests.conftest import DEMOS
from tests.server.process import serving


def test_two_reviewers_finish_an_audit(visitor, run, tmp_path):
    key = key_of(tmp_path, "ana")
    with serving(tmp_path, "--sign", key) as server:
        ana, bo = visitor(server), visitor(server)
        ana.visit("audit", case="demo-claims", view="rules")
        ana.type("Your name", "Ana")
        ana.type("Require", "inputs.Amount < 9000")
        ana.press("Add the rule")
        ana.press("Sample")
        ana.page.get_by_role("spinbutton", name="Decisions").fill("3")
        ana.page.get_by_text("Blind, for two reviewers").click()
        ana.press("Draw the sample")
        for verdict in ("Accept", "Reject", "Reject"):
            ana.press(verdict)
        ana.sees("Nothing waits for you")

        bo.visit("audit", case="demo-claims", view="sample")
        bo.type("Your name", "Bo")
        bo.sees("0 of 3 judged")
        bo.sees("yet to judge: 3 review entries")
        for verdict in ("Accept", "Reject", "Accept"):
            bo.press(verdict)
        bo.sees("agreed on 2 of the 3 decisions that both judged. Cohen's kappa is 0.40. Still disputed: 1.")
        bo.type("Your name", "Cy")
        bo.press("Accept")
        bo.sees("3 of 3 judged. 1 rejected")

        ana.press("Findings")
        for row, (status, reason) in enumerate(
            [("Confirm", "Policy 4.2"), ("Dismiss", "Waived by the board")]
        ):
            ana.click_row(row, table=0)
            ana.page.get_by_role("textbox", name="Reason").fill(reason)
            ana.press(status)
            ana.sees("Saved as entry")
        ana.press("Report and export")
        ana.type("Title", "Claims, first half of 2026")
        ana.page.get_by_role("textbox", name="Conclusion").fill("Large claims need a second look.")
        ana.page.get_by_role("textbox", name="Title").click()
        ana.press("Make the report")
        report = tmp_path / "audit-report.html"
        ana.download("Download the report", report)
        signature = ana.download("Download its signature", tmp_path / "audit-report.html.sig")

    assert signature.suggested_filename == "audit-report.html.sig"
    assert as_the_report_says(report, "ssh-keygen", SIGNER="ana@audit.test").returncode == 0
    checked = run("recheck", report, DEMOS / "claims", "--signers", tmp_path / "allowed_signers", "--json")
    assert (checked.status, checked.json["signed_by"]) == (0, "ana@audit.test")
    ana.page.set_content(report.read_text())
    for words in (
        "Claims, first half of 2026",
        "Ana (name typed), Bo (name typed), Cy",
        "need a second look",
    ):
        ana.sees(words, ".first")
    ana.sees("dismissed. Waived by the board", "body")
