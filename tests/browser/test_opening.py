from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from explorer import load
from explorer.ui.shell import PAGES
from tests.builders.records import DIAMOND, agenthood, jsonl, record, snapshot, write_files
from tests.conftest import DEMOS
from tests.server.process import serving

LINK = {"case": "demo-refunds", "graph": "order-1061", "node": "refund"}


@pytest.mark.parametrize("plain_streamlit", [False, True], ids=["serve", "streamlit run"])
def test_a_deep_link_works_on_every_page(visitor, home, plain_streamlit):
    """`tests/server/test_deep_links.py` makes each page the first that a server is asked for."""
    with serving(home, plain_streamlit=plain_streamlit) as server:
        app = visitor(server)
        for page in reversed(PAGES) if plain_streamlit else PAGES:
            app.visit(page, **LINK)
            app.sees("Demo: Refund desk")
            expect(app.page).to_have_title(f"{PAGES[page][0]} · Decision Explorer")
            expect(app.page.get_by_test_id("stTopNavLink").filter(has_text="Timeline").last).to_be_visible()
            expect(app.page.get_by_text("Page not found")).to_have_count(0)
            assert app.parameters["node"] == "refund"


def test_an_upload_with_a_bad_line_opens_and_outlives_the_server(visitor, home, tmp_path):
    write_files(tmp_path, {"claims.jsonl": jsonl(*DIAMOND) + '{"node_id": "cut'})
    with serving(home) as server:
        app = visitor(server)
        app.visit()
        app.upload(tmp_path / "claims.jsonl")
        for text in ("Recognised as: records", "claims.jsonl7Not valid JSON", "Needs a provider"):
            app.sees(text)
    with serving(home) as server:
        later = visitor(server)
        later.visit("explore", **app.parameters, node="verdict")
        assert later.lit()["why"] == ["intake", "risk", "cover"]


def test_a_folder_uploads(app, tmp_path):
    files = agenthood({f"d{n}": {} for n in range(25)}, [("d0", "d1", "PRECEDENT_FOR")])
    app.visit()
    app.upload(write_files(tmp_path, files | {".agenthood/snapshots/society-graph-5.json": snapshot("x")}))
    app.sees("Read 27 of 27 files")
    app.press("Explore the graph")
    assert app.canvas("g.data.edges.map((edge) => edge.label)") == ["PRECEDENT_FOR"]


def test_a_downloaded_example_uploads_again(app, tmp_path):
    app.visit()
    app.download("Files", tmp_path / "example.zip")
    app.upload(tmp_path / "example.zip")
    app.sees(f"{load(DEMOS / 'refunds').decision_count}decisions")


def test_markup_in_every_field_stays_text(app, tmp_path):
    text = "<img src=/planted onerror=window.planted=1><a href=/planted>x</a>"
    text += " ![i](/planted) [l](/planted) :red[r]"
    fields = dict.fromkeys(
        ("question", "agent", "rationale", "outcome", "provider", "calibration", "kind", text), text
    )
    rows = [
        record(
            text, text + str(n), [text + "!"], [text], graph_id=text + str(n), inputs={text: text}, **fields
        )
        for n in range(2)
    ]
    write_files(
        tmp_path,
        {
            "<b>log.jsonl": jsonl(*rows) + text,
            "two.jsonl": jsonl(*rows),
            "kb.json": snapshot(text, taken_at=1),
        },
    )
    requests = []
    app.page.on("request", lambda request: requests.append(request.url))
    app.visit()
    app.upload(*sorted(tmp_path.iterdir()))
    app.sees("<b>log.jsonl")
    link = app.parameters | {"graph": f"two/{text}0", "node": text, "q": "img"}
    views = {
        "": [""],
        "explore": [""],
        "drift": ["exposure", "replay", "history", "compare", "sweep", "what-if", "shifts"],
    }
    views |= {"timeline": ["decisions", "snapshot", "changes"], "precedents": ["node"]}
    views |= {"patterns": [""], "audit": ["integrity", "checks", "report", "review"]}
    for page, names in views.items():
        for view in names:
            app.visit(page, view=view, **link)
            expect(app.page.locator("[src*=planted], [href='/planted'], [*|href='/planted']")).to_have_count(
                0
            )
            assert app.page.evaluate("window.planted") is None
    app.sees(text)
    assert [url for url in requests if urlsplit(url).path.endswith("planted")] == []
