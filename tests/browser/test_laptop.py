"""The pages in a laptop's window, and without a mouse."""

import pytest
from playwright.sync_api import expect

REFUND = {"case": "demo-refunds", "graph": "order-1061", "node": "refund"}


@pytest.fixture
def app(app):
    app.page.set_viewport_size({"width": 1366, "height": 768})
    return app


@pytest.mark.parametrize("page", ["explore", "drift"])
def test_the_search_the_graph_and_the_selection_need_no_scrolling(app, page):
    app.visit(page, **REFUND)
    app.type("Find a decision", "espresso €189")
    app.click_row(0)
    for part in (app.page.get_by_role("textbox", name="Find a decision"), app.page.locator(".dx-stage")):
        expect(part).to_be_in_viewport(ratio=0.9)
    name = f"{app.parameters['node']} in {app.parameters['graph']}"
    expect(app.page.get_by_text(name).first).to_be_in_viewport()
    stage, legend = (app.page.locator(part).bounding_box() for part in (".dx-stage", ".dx-legend"))
    assert legend["y"] >= stage["y"] + stage["height"]
    assert app.canvas("g.network.getScale()") >= 0.75


def test_a_picked_node_that_is_cut_off_comes_wholly_into_sight(app):
    app.visit("explore", case="demo-rail", graph="b945d8cb026e35c608337842110ea5e8", find="TKT-408513")
    app.click_row(0)
    foot = app.canvas("g.network.canvasToDOM({ x: 0, y: g.data.nodes[g.selected].y + g.data.height / 2 }).y")
    assert 0 < foot < app.page.locator(".dx-stage").bounding_box()["height"]


def test_the_wheel_scrolls_the_page_until_the_graph_has_the_focus(app):
    app.visit("explore", **REFUND)
    stage, scale = app.page.locator(".dx-stage"), app.canvas("g.network.getScale()")
    stage.hover()
    app.page.mouse.wheel(0, 100)
    app.page.wait_for_function("document.querySelector('[data-testid=stMain]').scrollTop > 0")
    assert app.canvas("g.network.getScale()") == scale
    stage.focus()
    stage.hover()
    app.page.mouse.wheel(0, 100)
    zoomed_out = "(was) => document.querySelector('.dx-canvas').graph.network.getScale() < was"
    app.page.wait_for_function(zoomed_out, arg=scale)


def test_arrow_keys_walk_the_graph(app):
    app.visit("explore", **REFUND)
    with app.running():
        app.page.locator(".dx-stage").press("ArrowUp")
    above = app.parameters["node"]
    assert above in ("risk", "cover")
    app.sees(f"{above} in order-1061", ".st-key-inspector")
    app.sees(above, ".dx-spoken")


def test_no_label_of_an_edge_covers_another_or_a_node(app, corpus):
    app.visit()
    app.upload(corpus / "agenthood" / "society")
    app.go("Explore")
    labels = app.canvas("[...g.labels.values()].map(({ x, y, width }) => [x, y, width, 15])")
    nodes = app.canvas("g.data.nodes.map(({ x, y }) => [x, y, g.data.width, g.data.height])")
    assert labels
    for number, (x, y, width, height) in enumerate(labels):
        for a, b, across, down in labels[:number] + nodes:
            assert abs(x - a) >= (width + across) / 2 or abs(y - b) >= (height + down) / 2
