import json
import re

import pytest

from explorer.ui.shell import PAGES
from tests.builders import conversations
from tests.builders.credentials import credentials
from tests.builders.records import jsonl, record

KEY = credentials()[0][0]
RUN = [
    *conversations.user(f"{KEY} is the key"),
    *conversations.calls("read", f"{'so ' * 88}{KEY}", path=".env"),
    *conversations.calls("log_in", f"Error: {KEY} is old", token=KEY),
    *conversations.says(f"I used {KEY}."),
]
FILES = {
    "run.json": json.dumps({"id": "run", "messages": RUN}),
    "log.jsonl": jsonl(record("a", KEY, question=f"Use {KEY}?", inputs={"key": KEY}, rationale=KEY)),
    "table.csv": f"question,decision,Key\n{KEY},{KEY},{KEY}\nother,no,none\n",
}


def everything_sent(app):
    frames = [each.value.to_json() for each in app.all("dataframe")]
    return repr(
        [*frames, *(str(each.proto) for each in app.app.main if each.type != "dataframe" and each.proto)]
    )


@pytest.mark.parametrize("name", FILES)
def test_no_page_shows_a_credential_until_it_is_asked_for(app, name):
    app.open({name: FILES[name]}, "explore")
    case = app.parameters["case"]
    node = {"run.json": "run:call-log_in", "log.jsonl": "a", "table.csv": "row 1"}[name]
    for page in [page for page in PAGES if page != "precedents"]:
        app.visit(page, case=case, node=node)
        views = [group.options for group in app.all("button_group")][:1]
        for view in [None, *(views[0] if views else ())]:
            if view:
                app.press(view)
            assert re.findall(f".{{0,200}}{KEY[8:16]}", everything_sent(app)) == [], (page, view)
    app.visit("explore", case=case, node=node)
    assert "[masked github pat 1]" in everything_sent(app)
    app.widget("Show credentials", "toggle").set_value(True)
    app.go("Explore")
    assert KEY in everything_sent(app)
