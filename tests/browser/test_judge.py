from playwright.sync_api import expect

from tests.builders.judges import bookings, strict_judge
from tests.builders.records import write_files
from tests.builders.servers import model_server


def test_a_draft_becomes_a_rule_whose_judge_is_tried_asked_and_measured(app, tmp_path):
    app.visit()
    app.upload(write_files(tmp_path, {"bookings.json": bookings()}) / "bookings.json")
    app.visit("audit", case=app.parameters["case"], view="rules")
    app.type("Your name", "Ana")
    app.unfold("Drafts from the system prompt")
    app.press("Use")
    app.press("Add the rule")
    app.press("Judge")
    with model_server(strict_judge) as judge:
        app.type("Endpoint", judge.url)
        app.type("Model", "judge-1")
        app.sees(f"tokens of the log to judge-1 at {judge.url}")
        expect(app.button("Ask about all")).to_be_disabled()
        app.press("Try ten first")
        app.sees("What it said of these")
        assert len(judge.requests) == 10
        app.press("Ask about all")
        app.sees("judge-1 flagged 4 of 12")
        assert len(judge.requests) == 12
    app.sees("Not yet validated")
    app.page.get_by_role("spinbutton", name="of each").fill("2")
    app.press("Draw a blind sample")
    for number in range(1, 5):
        app.sees(f"{number} of 4.")
        said = app.page.locator(".dx-facts").last.inner_text()
        with app.running():
            app.page.get_by_role("button", name="Yes" if "Go ahead" in said else "No", exact=True).click()
    app.sees("Precision: 100%")
    app.go("Open")
    with app.running():
        app.page.locator(".dx-lead a").first.click()
    expect(app.page.locator(".dx-said mark")).to_have_text("Let me think")
