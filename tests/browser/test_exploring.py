import signal

from playwright.sync_api import expect

from tests.builders.events import desk, lines
from tests.builders.records import DIAMOND, jsonl, record, write_files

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

    app.reload()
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
    assert app.parameters.items() >= {("case", "demo-refunds"), ("graph", "order-1061"), ("node", "refund")}


def test_a_thousand_nodes_light_while_the_server_is_stopped(app, tmp_path):
    open_log(app, tmp_path, *lattice(1000))
    assert app.canvas("[g.data.nodes.length, g.network.physics.physicsEnabled]") == [1000, False]
    app.server.process.send_signal(signal.SIGSTOP)
    try:
        app.page.get_by_role("button", name="Fit the whole graph").click()
        app.point_at("n60")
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
    with app.running():
        app.page.get_by_text("Draw up to 10,000 nodes").click()
    expect(app.page.get_by_text("nodes not drawn")).to_have_count(0)
    assert app.canvas("g.data.nodes.length") == 2300


def test_a_decision_is_found_and_selected_by_keyboard_alone(app):
    app.visit("explore", case="demo-refunds")
    app.type("Find a decision", "order-1061 fraud")
    expect(app.page.locator(".dx-rows td").first).to_be_attached()
    for _ in range(10):
        app.page.keyboard.press("Tab")
        if app.page.evaluate("document.activeElement.closest('.dx-rows tbody') !== null"):
            break
    assert "node" not in app.parameters
    with app.running():
        app.page.keyboard.press("Enter")
    app.sees("risk in order-1061", INSPECTOR)
    app.button("Terms").click()
    app.sees("Given just now by the provider", "[data-testid=stPopoverBody]")


def drawn(app):
    return sorted(app.canvas("g.data.nodes.map((node) => node.card.body)"))


def test_the_neighbourhood_counts_what_it_hides_and_a_click_moves_nothing(app):
    app.visit("explore", case="demo-refunds", graph="order-1061", node="risk")
    whole = drawn(app)
    app.press("Neighbourhood")
    near, before = drawn(app), app.picture()
    assert 1 < len(near) < len(whole)
    app.sees(f"Hidden: {len(whole) - len(near)} node")
    app.click_node("refund")
    app.sees("refund in order-1061", INSPECTOR)
    assert app.picture() == before
    app.press("Centre on the selection")
    app.sees("Around refund")


def test_an_event_log_is_lit_from_its_events_and_its_story_leads_on(app, tmp_path):
    app.visit()
    app.upload(write_files(tmp_path, {"log.json": lines(desk())}) / "log.json")
    app.visit("explore", **app.parameters, node="new")
    assert app.lit()["where"] == ["input"]
    with app.running():
        app.page.locator(".st-key-story").get_by_role("button", name="Exception").click()
    app.sees("exception:e2 in log", INSPECTOR)
    assert app.marks()["exception"] == "rejected"
