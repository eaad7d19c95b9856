"""`serve --demo`, with several visitors at once."""

import json
import time
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from explorer.limits import MB, Quotas
from tests.browser.drafts import NO_DRAFT, has_no_draft, leave_a_draft, note_box
from tests.browser.driver import App
from tests.builders.records import jsonl, record, write_files
from tests.conftest import DEMOS
from tests.server.process import serving
from tests.server.room import fill_room, log_of
from tests.server.wire import Tab

PAID = "from pathlib import Path\nPath('imported').touch()\ndef decide(*_): return 'a'\n"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Its operator has registered a paid provider in two ways."""
    config = '[providers.configured]\nkind = "function"\nfunction = "paid:decide"\n'
    home = write_files(tmp_path_factory.mktemp("demo"), {"paid.py": PAID, "config.toml": config})
    words = ("--demo", "--host", "0.0.0.0", "--provider", "paid=paid:decide")
    with serving(home, *words, environment={"TMPDIR": str(home)}) as server:
        assert "The demo is ready" in server.log.read_text()
        assert list(home.glob("decision-explorer-demo-*/common/cache/index/*/*/*.lance"))
        yield server
    assert not (home / "cases").exists() and not (home / "ledgers").exists()


def kept(server, text):
    """Whether any visitor's upload on the server's disk holds this text."""
    uploads = server.log.parent.glob("decision-explorer-demo-*/guests/*/workspace.sqlite*")
    return any(text.encode() in path.read_bytes() for path in uploads)


def test_the_tour_has_five_steps_that_work_by_keyboard_and_survive_a_reload(visitor, demo):
    app = visitor(demo)
    app.visit()
    app.press("Take the tour")
    app.sees("Step 1 of 5")
    assert app.lit()["why"] == ["reason", "risk", "cover"]
    app.page.locator(".st-key-tour-next button:visible").focus()
    for number, shown in enumerate(("On 3 March 2026", "order-1031", "Seed offset", "Your review"), 2):
        with app.running():
            app.page.keyboard.press("Enter")
        app.sees(f"Step {number} of 5")
        app.sees(shown)
    app.reload()
    app.sees("Step 5 of 5")
    app.go("Explore")
    app.press("Resume")
    app.press("Open your own file")
    app.sees("Take the tour")
    assert app.parameters == {}


def test_an_upload_outlives_a_reload_opens_for_nobody_else_and_goes_with_the_visit(visitor, demo, tmp_path):
    app = visitor(demo)
    app.visit()
    app.upload(write_files(tmp_path, {"mine.jsonl": log_of("private", 1)}) / "mine.jsonl")
    app.sees("2decisions")
    link = app.parameters | {"graph": "run0", "node": "pay"}
    app.visit("audit", **link, view="report")
    download = app.download("Findings as CSV", tmp_path / "findings.csv")
    assert download.failure() is None and download.path().read_bytes()
    with Tab(demo.url) as other:
        page = other.visit("explore", **link)
        assert "not in this workspace" in page and "private" not in page
        other.visit()
        assert not other.all("selectbox")
        # Nor does it help to have the address shown on one's own page.
        assert download.url in other.visit("explore", case="demo-loan", node=download.url)
        assert other.http.get(download.url).status_code == 403
    assert kept(demo, "private")
    app.button("Limits and leaving").click()
    app.press("End my visit")
    app.sees("Open demo")
    assert not kept(demo, "private") and app.parameters == {}
    app.visit("explore", **link)
    app.sees("not in this workspace")


def test_the_name_and_an_unsaved_note_go_with_the_visit_in_every_tab(visitor, demo):
    link = {"case": "demo-refunds", "graph": "order-1061", "node": "refund", "view": "review"}
    first = visitor(demo)
    second = App(first.page.context.new_page(), demo)
    first.visit("audit", **link)
    first.type("Your name", "Ada")
    second.visit("audit", **link)
    for app in (first, second):
        leave_a_draft(app)
        expect(app.page.get_by_role("textbox", name="Your name")).to_have_value("Ada")
    first.button("Limits and leaving").click()
    first.press("End my visit")
    first.page.wait_for_function(NO_DRAFT)
    second.press("Add note")
    first.visit("audit", **link)
    for app in (first, second):
        has_no_draft(app)
        app.sees("Nobody has reviewed")
        expect(app.page.get_by_role("textbox", name="Your name")).to_have_value("")
    second.type("Your name", "Bo")
    note_box(second).fill("Mine")
    second.press("Add note")
    second.sees("by Bo")


def test_ingested_traces_and_uploads_belong_to_one_visitor(demo):
    with Tab(demo.url) as one, Tab(demo.url) as other:
        one.visit("patterns", case="demo-rail", view="ingest")
        assert " 0 skipped" in one.press("Ingest the open traces")
        assert "Ingested traces" in one.visit("explore", case="workspace")
        assert "Nothing has been ingested" in other.visit("explore", case="workspace")
        assert other.put("a", b"x", session=one.session).status_code == 403
        assert other.http.get("/_stcore/metrics").status_code == 403


def test_no_registered_provider_and_no_server_path_can_be_reached(demo):
    rows = [record(name, provider=name) for name in ("paid", "configured", "paid:decide")]
    with Tab(demo.url) as tab:
        tab.upload("log.jsonl", jsonl(*rows).encode())
        page = tab.visit("drift", case=tab.parameters["case"], view="replay")
        assert page.count("a demo runs only the built-in providers") == 3
        assert not {"paid", "configured"} & set(tab.find("selectbox", "Stand-in").options)
        assert "could not be re-executed" in tab.press("Replay with the stored seeds")
        for path in (DEMOS / "loan" / "monday.jsonl", "../../../config"):
            assert "not in this workspace" in tab.visit("explore", case=path)
    assert not (demo.log.parent / "imported").exists()
    assert "--provider and --config are not used" in demo.log.read_text()


def test_uploads_that_no_page_takes_cannot_fill_the_memory(demo):
    with Tab(demo.url) as tab:
        for _ in range(6):
            assert "Nothing could be opened" in tab.upload("blank.txt", b" " * 4 * MB)
        assert tab.put("big", b" " * 6 * MB, "big").status_code == 413
        statuses = [tab.put("a", b" " * 4 * MB, f"file{n}").status_code for n in range(6)]
    assert statuses[0] == 204 and statuses[-1] == 413


def test_tabs_sweeps_and_indexing_have_quotas(demo):
    quotas = Quotas()
    with Tab(demo.url) as tab, ExitStack() as more:
        tab.visit("drift", case="demo-loan", view="sweep")
        assert tab.find("number_input", "Seeds").max == quotas.seeds
        tab.upload("log.jsonl", log_of("many", quotas.decisions_indexed // 2 + 1))
        page = tab.visit("precedents", case=tab.parameters["case"], q="claim")
        assert "indexes 2,000 decisions" in page and "come from keyword search" in page
        pages = [more.enter_context(Tab(demo.url, tab.http.cookies)).visit() for _ in range(quotas.tabs)]
    assert ["Close one, and reload" in page for page in pages] == [False] * (quotas.tabs - 1) + [True]


def test_twenty_visitors_at_once_each_get_their_own_answers(demo):
    fill_room(demo.url, range(20), runs=3)


def test_a_long_run_is_cut_short_and_a_closed_tabs_files_are_deleted(visitor, home):
    quotas = {"absent_seconds": 1, "work_seconds": 0.001, "workspace_bytes": 100_000}
    settings = json.dumps({"demo": quotas, "model": str(home / "no" / "model")})
    variables = {"EXPLORER_SERVE": settings, "TMPDIR": str(home)}
    with serving(home, plain_streamlit=True, environment=variables) as server:
        with Tab(server.url) as staying:
            staying.upload("log.jsonl", log_of("staying", 1))
            link = staying.parameters | {"graph": "run0", "node": "pay"}
            page = staying.visit("precedents", **link, q="claim")
            assert "no model for search by meaning" in page and str(home) not in page
            staying.visit("audit", **link, view="review")
            assert "workspace is full" in staying.press("Add note", Your_name="Ada", Note="x" * 100_000)
            staying.visit("drift", case="demo-refunds", view="sweep")
            assert "demo's time limit" in staying.press("Run the sweep")
            app = visitor(server)
            app.visit()
            app.upload(write_files(home, {"log.jsonl": log_of("leaving", 1)}) / "log.jsonl")
            expect(app.page.get_by_text("Recognised as")).to_be_visible()
            assert kept(server, "leaving")
            app.page.close()
            for _ in range(600):
                time.sleep(0.2)
                if len(list(home.glob("decision-explorer-demo-*/guests/*"))) == 1:
                    break
            assert kept(server, "staying") and not kept(server, "leaving")
        server.process.terminate()
        server.process.wait(120)
        assert not list(home.glob("decision-explorer-demo-*"))
