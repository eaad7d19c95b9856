from tests.builders import snapshot, write_files


def test_moving_the_date_hides_decisions_and_moves_none(app):
    app.visit("timeline", case="demo-refunds", graph="order-1061")
    before = app.picture()
    app.type("Date and time", "3 March 2026")
    app.sees("On 3 March 2026, 23:59:59 UTC, 186 of 354")
    assert app.canvas("g.hidden.nodes.size") == 0
    app.page.get_by_role("slider").press("ArrowLeft")
    app.sees("On 2 March 2026, 23:59:59 UTC, 180 of 354")
    app.settle()
    assert app.canvas("g.hidden.nodes.size") == 6
    assert app.picture() == before

    app.type("Date and time", "31 February 2026")
    app.sees("is not a date")
    app.press("What changed between")
    app.type("Compared with", "2026-02-23")
    app.sees("1changed")


def test_a_snapshot_without_a_time_is_asked_about(app, tmp_path):
    app.visit()
    app.upload(write_files(tmp_path, {"kb.json": snapshot("limit=Up to 100")}) / "kb.json")
    app.press("Rewind it")
    app.type("Taken at", "2026-03-01 08:00")
    app.sees("Up to 100")
    app.sees("dated by you")
