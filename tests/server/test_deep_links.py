import pytest

from explorer.ui.shell import PAGES
from tests.conftest import DEMOS
from tests.server.process import serving
from tests.server.wire import Tab


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("plain_streamlit", [False, True], ids=["serve", "streamlit run"])
def test_a_deep_link_works_as_the_first_request_of_a_server(home, page, plain_streamlit):
    with serving(home, plain_streamlit=plain_streamlit) as server, Tab(server.url) as tab:
        assert "Demo: Refund desk" in tab.visit(page, case="demo-refunds", graph="order-1061", node="refund")
        assert (tab.title, tab.parameters["node"]) == (f"{PAGES[page][0]} · Decision Explorer", "refund")


def test_paths_given_to_serve_are_open_from_the_start(home):
    with serving(home, DEMOS / "study") as server, Tab(server.url) as tab:
        assert "250 of 250 decisions" in tab.visit("explore")
