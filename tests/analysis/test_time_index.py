from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from explorer import changes_between, load, state_at
from explorer.analysis.time_index import TimeIndex
from explorer.analysis.time_travel import choice_at, moments
from explorer.model import Ref
from tests.builders import events, traces
from tests.builders.records import agenthood, open_files
from tests.conftest import DEMOS

DAYS = st.sampled_from([f"2026-08-0{day}T00:00:00Z" for day in range(1, 7)])
SPANS = st.fixed_dictionaries({"timestamp": DAYS}, optional={"validFrom": DAYS, "validUntil": DAYS})


def agrees(case, start, end):
    index, state = TimeIndex(case), state_at(case, end)
    assert (index.decisions_by(end), index.edges_at(end)) == (len(state.decisions), len(state.edges))
    rows = index.table(end).astype(object).map(lambda cell: cell if isinstance(cell, str) else None)
    shown = {
        (row["Graph"], row["Node"]): [row.get(name) for name in ("Answer", "Validity")]
        for row in rows.astype(object).where(rows.notna(), None).to_dict("records")
    }
    assert shown == {
        (each.graph, each.id): [choice_at(case.node(Ref(each.graph, each.id)), end), each.validity]
        for each in state.decisions
    }
    narrowed = case.only(index.graphs_changed(start, end))
    assert changes_between(narrowed, start, end) == changes_between(case, start, end)


@given(st.lists(SPANS, min_size=2, max_size=4), st.lists(DAYS, min_size=3, max_size=3))
def test_it_agrees_with_time_travel_on_validity_and_late_links(spans, days):
    files = agenthood({f"d{n}": span for n, span in enumerate(spans)}, [("d0", "d1", "CAUSED")])
    files[".agenthood/decisions/edges.json"]["edges"][0]["timestamp"] = days[0]
    agrees(open_files(files), *sorted(map(datetime.fromisoformat, days[1:])))


def test_it_agrees_at_the_moments_of_every_kind_of_case():
    for case in (events.log_case(events.desk()), traces.opened(traces.invoice()), load(DEMOS / "altered")):
        times = [datetime(2000, 1, 1, tzinfo=UTC), *moments(case)[:: len(moments(case)) // 30 + 1]]
        for start, end in zip(times, times[2:], strict=False):
            agrees(case, start, end)
