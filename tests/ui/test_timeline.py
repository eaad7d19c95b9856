from tests.builders.records import snapshot


def test_a_snapshot_without_a_time_is_asked_about(app):
    app.visit()
    app.upload({"kb.json": snapshot("limit=Up to 100")})
    app.press("Rewind it")
    app.fill("Taken at", "2026-03-01 08:00")
    app.press("Use this time")
    app.sees("Up to 100")
    app.sees("dated by you")
