from tests.builders.exporting import agent_run, call, tracer_for
from tests.server.process import serving


def test_new_runs_and_findings_appear_and_nothing_moves(visitor, home, tmp_path):
    with serving(home, "--receive", tmp_path / "in") as server:
        app, tracer = visitor(server), tracer_for(server.url)
        app.visit("runs")
        app.sees("No run has arrived yet")
        with agent_run(tracer):
            call(tracer, "ls")
        app.sees("1 of 1 run")
        app.rendered()
        before = app.parameters, app.page.locator(".dx-rows").bounding_box()
        for number, command in enumerate(("git reset --hard", "pwd", "date"), 1):
            with agent_run(tracer, f"agent-{number}"):
                call(tracer, command)
            app.sees(f"{number} new run")
        app.sees("1 new finding")
        app.sees("throws away all changes")
        assert (app.parameters, app.page.locator(".dx-rows").bounding_box()) == before
        app.go("Explore")
        assert app.parameters["case"] == before[0]["case"]
        app.button("Take them in").click()
        app.sees("New runs and findings will show here")
        app.rendered()
        app.go("Runs")
        app.sees("4 of 4 runs")
