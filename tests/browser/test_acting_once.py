"""A page acts once, on what is on screen, however fast the reviewer and however slow the server."""

import time

import pytest
from playwright.sync_api import expect

from explorer.ui.shell import PAGES
from tests.builders.records import jsonl, record, write_files
from tests.conftest import DEMOS, ROOT
from tests.server.process import free_port, serving

AXE = ROOT / ".venv/makers/agents/node_modules/axe-core/axe.min.js"
OURS = ".dx, .dx-rows, .dx-talk, .dx-canvas"
_LATE = """
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (data) { setTimeout(() => send.call(this, data), 350); };
"""
"""Whatever the page sends reaches the server late, in its order."""
VIEWS = [
    *(("demo-coding", page, {}) for page in PAGES),
    *(("demo-claims", "audit", {"view": view}) for view in ("checks", "rules", "sample", "review", "report")),
    ("demo-refunds", "explore", {"graph": "order-1061", "node": "refund"}),
    ("demo-rail", "runs", {"view": "trials"}),
]


def visit(app, case, page, parameters):
    app.visit("" if page == "open" else page, case=case, **parameters)


@pytest.mark.parametrize(("case", "page", "parameters"), VIEWS)
def test_tabbing_through_a_page_changes_nothing(app, case, page, parameters):
    visit(app, case, page, parameters)
    before = app.page.url
    for _ in range(70):
        app.page.keyboard.press("Tab")
    app.page.wait_for_timeout(300)
    app.rendered()
    assert app.page.url == before


@pytest.mark.skipif(not AXE.exists(), reason="axe-core is not installed")
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious_in_our_own_markup(visitor, server, scheme):
    app, found = visitor(server, color_scheme=scheme), []
    for view in VIEWS:
        visit(app, *view)
        app.page.evaluate(AXE.read_text())
        violations = app.page.evaluate("async (ours) => (await axe.run(ours)).violations", OURS)
        serious = (each for each in violations if each["impact"] in ("serious", "critical"))
        found += [(view[1], each["id"], each["nodes"][0]["html"][:150]) for each in serious]
    assert found == []


def test_each_form_takes_what_was_typed_once_on_a_slow_server(visitor, home, run):
    with serving(home, DEMOS / "claims", "--columns", "choice=Verdict", "--columns", "id=Claim no") as server:
        app = visitor(server)
        page = app.page
        page.add_init_script(_LATE)

        def box(name):
            return page.get_by_role("textbox", name=name)

        def settled():
            page.wait_for_timeout(900)
            app.rendered()

        app.visit("audit", view="rules")
        box("Name").last.fill("cap")
        box("Require").fill("inputs.Amount < 5000")
        app.button("Add the rule").dblclick()
        expect(app.button("Remove")).to_be_visible()
        settled()
        app.press("Edit")
        box("Name").last.fill("limit")
        app.button("Replace the rule").click()
        app.sees("limit ✕ Broken by")
        expect(page.locator("button:visible", has_text="Remove")).to_have_count(1)

        app.visit("audit", view="sample")
        box("Your name").fill("Ana")
        app.button("Draw the sample").dblclick()
        app.sees("0 of 30 judged")
        settled()
        app.click_row(3)
        picked = app.parameters["node"]
        box("Note").fill("Look again")
        box("Your name").fill("Ana B")
        app.button("Add note").dblclick()
        app.sees("Look again", ".st-key-selection")
        settled()
        expect(box("Note")).to_have_value("")
        app.button("Reject").click()
        time.sleep(0.1)
        app.button("Reject").click()
        app.sees("1 of 30 judged")
        settled()

        app.visit("audit", view="checks")
        box("Reason").fill("Known")
        app.button("Dismiss").dblclick()
        app.sees("Saved as entry")
        settled()
        app.visit("audit", view="review")
        box("Snapshot name").fill("Signed off")
        app.button("Take snapshot").dblclick()
        app.sees("Saved as entry")
        settled()
    entries = run(
        "review", DEMOS / "claims", "--columns", "choice=Verdict", "--columns", "id=Claim no", "--json"
    )
    made = [(each["kind"], each["node"]) for each in entries.json["entries"]]
    assert made == [
        ("sample", None),
        ("note", picked),
        ("verdict", picked),
        ("finding", None),
        ("snapshot", None),
    ]


def test_a_double_click_on_replay_stays_on_its_graph(app):
    app.visit("drift", case="demo-refunds", graph="order-1061", view="replay")
    app.button("Replay with moved seeds").dblclick(delay=120)
    app.sees("re-executed")
    app.rendered()
    assert app.parameters["graph"] == "order-1061" and "node" not in app.parameters


def test_back_returns_from_a_link_and_escape_deselects(app):
    app.visit("explore", case="demo-refunds", graph="order-1061", node="refund")
    with app.running():
        app.page.locator(".dx-steps a").first.click()
    with app.running():
        app.page.go_back()
    assert app.parameters["node"] == "refund"
    app.page.locator(".dx-stage").focus()
    with app.running():
        app.page.keyboard.press("Escape")
    assert "node" not in app.parameters


def test_a_link_from_another_graph_leaves_both_pages_whole(app):
    graphs = "one", "two"
    folder = write_files(
        app.server.log.parent / "two", {"two.jsonl": jsonl(*(record("a", graph_id=g) for g in graphs))}
    )
    app.visit()
    app.upload(folder / "two.jsonl")
    there = {"case": app.parameters["case"], "graph": "one", "node": "a"}
    app.visit("audit", view="review", **there)
    app.type("Your name", "Ana")
    app.unfold("Link or tombstone")
    for label, option in (("The link starts in the graph", "two"), ("Link from", "a")):
        app.page.get_by_role("combobox", name=label).fill(option)
        app.page.keyboard.press("Enter")
    app.press("Add link")
    app.sees("a in two CAUSED a")
    for page in ("audit", "explore"):
        app.visit(page, **there)
        app.click_node("a in two")
        expect(app.page.get_by_test_id("stException")).to_have_count(0)


def test_a_later_upload_takes_the_place_of_an_unanswered_table_and_enter_renames_it(app, tmp_path):
    write_files(tmp_path, {"odd.csv": "Who,Said\nAna,yes\nBo,no\n", "later.jsonl": jsonl(record("later"))})
    app.visit()
    app.upload(tmp_path / "odd.csv")
    app.sees("Which column is the decision?")
    app.upload(tmp_path / "later.jsonl")
    app.sees("What deserves a look")
    expect(app.page.get_by_test_id("stTopNavLink").filter(has_text="Runs").last).to_be_hidden()
    app.type("Find an upload", "later.jsonl")
    app.click_row(0)
    app.type("Title", "Week one")
    app.sees("Week one")


@pytest.mark.parametrize("token", [None, "a-token-of-sixteen-or-more"])
def test_a_tab_outlasts_a_restart(visitor, home, token):
    options = {"port": free_port(), "environment": {"EXPLORER_TOKEN": token} if token else {}}

    def sign_in():
        if token:
            app.page.get_by_label("Your name").fill("Ana")
            app.page.get_by_label("Access token").fill(token)
            app.page.get_by_role("button", name="Sign in").click()
        app.sees("Demo: Refund desk")

    with serving(home, **options) as server:
        app = visitor(server)
        app.page.goto(f"{server.url}/explore?case=demo-refunds")
        sign_in()
    expect(app.page.locator("[data-test-connection-state=CONNECTED]")).to_have_count(0)
    with serving(home, **options):
        sign_in()
        expect(app.page.locator("[data-test-connection-state=CONNECTED]")).to_have_count(1)
        app.page.get_by_test_id("stTopNavLink").filter(has_text="Timeline").last.click()
        app.sees("What was known")
        app.sees("Demo: Refund desk")
