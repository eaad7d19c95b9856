import pytest

from explorer import load
from explorer.demos.catalogue import DEMOS, TOUR
from explorer.ui.shell import PAGES
from tests.conftest import DEMOS as FOLDER


def test_every_demo_is_listed_and_every_link_leads_to_a_page():
    assert {demo.path for demo in DEMOS} == {path for path in FOLDER.iterdir() if path.is_dir()}
    assert {each.page for each in (*DEMOS, *TOUR)} <= PAGES.keys()


@pytest.mark.parametrize(
    "demo", [demo for demo in DEMOS if "graph" in demo.link], ids=lambda demo: demo.folder
)
def test_a_demo_starts_at_something_that_it_holds(demo):
    graph = load(demo.path).graphs[demo.link["graph"]]
    assert demo.link.get("node") in (None, *graph.nodes)


def test_the_study_runs_in_one_command(run):
    (fakes,) = run("study", "--json").json["results"]
    assert (fakes["decisions"], fakes["stored_seed_agreement"]) == (250, 1)
    assert fakes["moved_seed_agreement"] == pytest.approx(1 - 0.4 * fakes["sampled_flipped"])
    assert 0.6 < fakes["sampled_flipped"] < 0.95
