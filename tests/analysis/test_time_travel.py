import pytest

from explorer import changes_between, state_at
from explorer.errors import ArgumentError
from tests.builders.records import agenthood, case_of, open_files, record, snapshot

LOG = case_of(
    record("a", timestamp="2026-03-03T00:00:00Z"),
    record("b", evidence=["a"], timestamp="2026-03-03T09:00:00Z"),
    record("undated", timestamp=None),
)


@pytest.mark.parametrize(
    ("at", "made", "edges"),
    [("2026-03-02T23:59:59Z", "", 0), ("2026-03-03", "a", 0), ("2026-03-03T10:00+01:00", "ab", 1)],
)
def test_the_bound_is_inclusive_and_a_bare_date_is_midnight(at, made, edges):
    state = state_at(LOG, at)
    assert ([d.id for d in state.decisions], len(state.edges), state.undated) == (list(made), edges, 1)


def test_an_invalid_date_is_an_error():
    with pytest.raises(ArgumentError, match="not a date"):
        state_at(LOG, "soon")


def test_snapshot_names_compare_as_numbers():
    case = open_files({"society-graph-999.json": snapshot("old"), "society-graph-1000.json": snapshot("new")})
    known = state_at(case, "1970-01-01T00:01:01Z").snapshot
    assert (known.file, known.nodes, known.age_seconds) == ("society-graph-1000.json", ["new"], 60)


@pytest.mark.parametrize(
    "name", ["kb-2026-03-03T09-30-00Z.json", "kb_2026-03-03 0930.json", "kb-1772530200000 (1).json"]
)
def test_a_time_in_the_file_name(name):
    assert open_files({name: snapshot("x")}).snapshots[0].taken_at.isoformat() == "2026-03-03T09:30:00+00:00"


def test_a_snapshot_without_a_time_is_asked_about_not_guessed():
    files = {"kb.json": snapshot("x")}
    assert state_at(open_files(files), "2100-01-01").snapshot is None
    assert "when it was taken" in open_files(files).problems[0].message
    assert state_at(
        open_files(files, snapshot_times={"kb.json": "2026-01-01"}), "2100-01-01"
    ).snapshot.nodes == ["x"]


def test_an_older_snapshot_never_answers_for_an_unreadable_one():
    case = open_files({"society-graph-1000.json": snapshot("old"), "society-graph-5000.json": '{"nodes": ['})
    assert state_at(case, 2).snapshot.nodes == ["old"]
    state = state_at(case, 6)
    assert (state.snapshot, state.unreadable_snapshot) == (None, "society-graph-5000.json")


def test_validity_and_late_links():
    files = agenthood(
        {"a": {"validFrom": "2026-08-03", "validUntil": "2026-08-10"}, "b": {}}, [("a", "b", "CAUSED")]
    )
    files[".agenthood/decisions/edges.json"]["edges"][0]["timestamp"] = "2026-08-05"
    states = [state_at(open_files(files), f"2026-08-{day}T12:00") for day in ("02", "06", "11")]
    assert [(s.decisions[0].validity, len(s.edges)) for s in states] == [
        ("not_yet_valid", 0),
        ("in_force", 1),
        ("expired", 1),
    ]


def test_what_changed_between_two_dates():
    before = snapshot("limit=100", "old", edges=[("old", "limit")], taken_at="2026-07-01")
    after = snapshot("limit=250", "new", taken_at="2026-08-02")
    case = open_files(
        agenthood({"a": {"validUntil": "2026-08-02"}, "b": {}}) | {"one.json": before, "two.json": after}
    )
    changes = changes_between(case, "2026-08-01T12:00", "2026-08-03")
    assert [(c.change, c.kind, c.id) for c in changes] == [
        ("changed", "snapshot node", "limit"),
        ("removed", "snapshot node", "old"),
        ("added", "snapshot node", "new"),
        ("removed", "snapshot edge", "old → limit"),
        ("changed", "decision", "a"),
        ("added", "decision", "b"),
    ]
    assert changes[0].detail == "label: 100 → 250"
