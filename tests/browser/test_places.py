"""A reviewer's place survives a reload, a change of page and the Back button."""

import pytest
from playwright.sync_api import expect

from tests.builders.growth import claims
from tests.builders.records import write_files


def typed(label, text):
    def do(app):
        app.type(label, text)
        return lambda: expect(app.page.get_by_role("textbox", name=label)).to_have_value(text)

    return do


def pressed(name):
    def do(app):
        app.press(name)
        return lambda: expect(app.button(name)).to_be_checked()

    return do


def picked(row):
    def do(app):
        before = app.page.get_by_test_id("stMain").inner_text()
        app.click_row(row)
        new = set(app.page.get_by_test_id("stMain").inner_text().splitlines()) - set(before.splitlines())
        return lambda: app.sees(max(new, key=len))

    return do


PLACES = {
    "Explore": ("refunds", typed("Find a decision", "espresso €189"), pressed("Neighbourhood")),
    "Runs": ("rail", typed("Find a run", "refund")),
    "Drift": ("refunds", pressed("Answers over time")),
    "Timeline": ("refunds", typed("Date and time", "2026-03-03 12:00:00"), pressed("Snapshot")),
    "Precedents": ("refunds", pressed("Keyword"), typed("Describe the case", "frying pan")),
    "Patterns": ("rail", picked(1)),
    "Audit": ("claims", pressed("Your rules")),
}


def holds(app, title, place, checks):
    expect(app.page).to_have_title(f"{title} · Decision Explorer")
    for check in checks:
        check()
    assert app.parameters == place


def goes_away_and_returns(app, title, steps):
    app.go(title)
    checks, place = [step(app) for step in steps], app.parameters
    app.reload()
    holds(app, title, place, checks)

    other = "Audit" if title == "Explore" else "Explore"
    app.go(other)
    with app.running():
        app.page.go_back()
    holds(app, title, place, checks)

    app.go(other)
    app.go(title)
    holds(app, title, place, checks)
    with app.running():
        app.page.go_back()
    expect(app.page).to_have_title(f"{other} · Decision Explorer")


@pytest.mark.parametrize("title", PLACES)
def test_each_page_keeps_its_view(app, title):
    demo, *steps = PLACES[title]
    app.visit(case=f"demo-{demo}")
    goes_away_and_returns(app, title, steps)


def test_the_open_page_keeps_its_view(app, tmp_path):
    app.visit()
    app.upload(write_files(tmp_path, {"kept.jsonl": claims(range(3))}) / "kept.jsonl")
    app.sees("3decisions")
    app.go("Drift")
    goes_away_and_returns(app, "Open", [typed("Find an upload", "kept")])


def test_a_picked_finding_survives_a_reload(app):
    app.visit("audit", case="demo-claims", view="checks")
    check = picked(1)(app)
    place = app.parameters
    assert place["checks-row"] == "1"
    app.reload()
    holds(app, "Audit", place, [check])


def test_back_leaves_a_page_in_one_press_whatever_was_done_on_it(app):
    app.visit("drift", case="demo-refunds", graph="order-1061")
    app.go("Explore")
    app.click_node("risk")
    app.click_node("cover")
    app.type("Find a decision", "espresso")
    with app.running():
        app.page.go_back()
    expect(app.page).to_have_title("Drift · Decision Explorer")


def test_back_undoes_a_button_that_leads_to_another_page(app):
    app.visit("explore", case="demo-refunds", graph="order-1061", node="refund", view="near")
    place = app.parameters
    # A page that has run before is quick enough to write its address before the path has changed.
    for _ in range(3):
        app.press("What was known then?")
        assert app.parameters.keys() == {"case", "graph", "node", "at"}
        with app.running():
            app.page.go_back()
        holds(app, "Explore", place, [expect(app.button("Neighbourhood")).to_be_checked])


def test_a_hit_is_a_link_and_back_returns_to_the_search(app):
    app.visit("precedents", case="demo-refunds", by="keyword", q="order-1061")
    with app.running():
        app.page.locator(".st-key-hit-similar-0 a.dx-link").first.click()
    expect(app.page).to_have_title("Explore · Decision Explorer")
    assert app.parameters["graph"] == "order-1061"
    with app.running():
        app.page.go_back()
    app.sees("order-1061", ".st-key-hit-similar-0")
