def test_moving_the_date_hides_decisions_and_moves_none(app):
    app.visit("timeline", case="demo-refunds", graph="order-1061")
    before = app.picture()
    app.type("Date and time", "3 March 2026")
    app.sees("On 3 March 2026, 23:59:59 UTC, 186 of 354")
    assert app.canvas("g.hidden.nodes.size") == 0
    with app.running():
        app.page.get_by_role("slider").press("ArrowLeft")
    app.sees("On 2 March 2026, 23:59:59 UTC, 180 of 354")
    assert app.canvas("g.hidden.nodes.size") == 6
    assert app.picture() == before

    app.type("Date and time", "31 February 2026")
    app.sees("is not a date")
    app.press("What changed between")
    app.type("Compared with", "2026-02-23")
    app.sees("1changed")
