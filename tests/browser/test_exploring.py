import signal

from playwright.sync_api import expect

from tests.browser.driver import serving
from tests.builders import DIAMOND, jsonl, record, write_files

INSPECTOR = ".st-key-inspector"


def open_log(app, tmp_path, *records):
    app.visit()
    app.upload(write_files(tmp_path, {"log.jsonl": jsonl(*records)}) / "log.jsonl")
    app.press("Explore the graph")


def lattice(size):
    return [record(f"n{i}", evidence=[f"n{j}" for j in (i - 25, i - 26) if j >= 0]) for i in range(size)]


def test_a_click_on_the_canvas_lights_the_ancestry_and_nothing_moves(app, tmp_path):
    open_log(app, tmp_path, *DIAMOND)
    app.page.get_by_role("button", name="Zoom out").click()
    before = app.picture()
    app.click_node("verdict")
    app.sees("Source: log.jsonl, line 5", INSPECTOR)
    assert app.lit() == {"why": ["intake", "risk", "cover"], "where": ["risk"], "impact": ["reply"]}
    assert app.picture() == before

    app.page.reload()
    app.sees("Question verdict?", INSPECTOR)
    assert app.lit()["impact"] == ["reply"]


def test_the_table_finds_and_selects_and_the_selection_goes_from_page_to_page(app):
    app.visit("explore", case="demo-refunds")
    app.type("Find a decision", "3 March refund-desk approved limit")
    app.sees("1 of 354 decisions")
    app.click_row(0)
    app.sees("refund in order-1061", INSPECTOR)
    assert app.lit()["where"] == ["risk", "cover"]
    app.click_node("tone")
    app.sees("tone in order-1061", INSPECTOR)
    app.click_row(0)
    app.sees("refund in order-1061", INSPECTOR)
    app.go("Timeline")
    assert app.parameters == {"case": "demo-refunds", "graph": "order-1061", "node": "refund"}


def test_a_thousand_nodes_light_while_the_server_is_stopped(app, tmp_path):
    open_log(app, tmp_path, *lattice(1000))
    assert app.canvas("[g.data.nodes.length, g.network.physics.physicsEnabled]") == [1000, False]
    app.server.process.send_signal(signal.SIGSTOP)
    try:
        app.click_node("n60")
        assert app.lit()["why"] == ["n8", "n9", "n10", "n34", "n35"]
        assert app.canvas(
            "g.overlay.getContext('2d').getImageData(0, 0, g.overlay.width, "
            "g.overlay.height).data.some(Boolean)"
        )
        expect(app.page.locator(INSPECTOR)).to_contain_text("Pick a decision")
    finally:
        app.server.process.send_signal(signal.SIGCONT)
    app.sees("Question n60?", INSPECTOR)


def test_what_is_not_drawn_is_counted(app, tmp_path):
    open_log(app, tmp_path, *lattice(2300))
    app.sees("300 nodes not drawn")
    app.visit("explore", **app.parameters, node="n2299")
    assert app.canvas("names([g.selected])") == ["n2299"]
    app.page.get_by_text("Draw up to 10,000 nodes").click()
    expect(app.page.get_by_text("nodes not drawn")).to_have_count(0)
    app.settle()
    assert app.canvas("g.data.nodes.length") == 2300


def test_why_was_this_refund_approved_on_3_march_and_what_was_known_then(app):
    app.visit()
    app.press("Open demo")
    for text in ("approved", "approval_limit_eur250", "3 March 2026"):
        app.sees(text, INSPECTOR)
    app.press("What was known then?")
    app.sees("Approve alone up to €250")
    expect(app.page.get_by_text("False damage claims")).to_have_count(0)


def test_a_large_case_opens_on_an_overview_and_says_what_each_page_leaves_out(visitor, home):
    rows = [row | {"graph_id": f"g{n}"} for n in range(3500) for row in DIAMOND]
    rows[6 * 1234 + 3] = rows[6 * 1234 + 3] | {"decision": "z"}
    with serving(home, write_files(home, {"year.jsonl": jsonl(*rows)}) / "year.jsonl") as server:
        app = visitor(server)
        app.visit()
        app.sees("Rows 1 to 500 of 3,500")
        app.click_row(0)
        app.sees("This list leaves out 3,300 graphs")
        assert app.parameters["graph"] == "g1234"
        app.click_node("tone")
        app.sees("Not verified yet", INSPECTOR)
        app.go("Timeline")
        app.sees("leaves out the 3,499 others")
