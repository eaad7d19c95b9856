"""Real LanceDB and the real ranking, with a stand-in for the model so that the geometry is known."""

import shutil
import zlib
from datetime import UTC, datetime

import numpy as np
import pytest

from explorer.model import Ref
from explorer.search.corpus import Filters, corpus_of
from explorer.search.embedder import unit
from explorer.search.precedents import PrecedentSearch
from explorer.search.similar_cases import decided_otherwise
from tests.builders.records import open_files


class Places:
    """Embeds "12 anything" at 12 degrees on a circle, scattered a little by the rest of the text."""

    identity = "places"

    def __init__(self):
        self.embedded = []

    def embed(self, texts, queries=False):
        self.embedded += texts
        return unit(np.array([self.vector(text) for text in texts], np.float32)), np.zeros(len(texts), bool)

    def vector(self, text):
        vector = np.zeros(32)
        if not text[0].isdigit():
            vector[2] = 1
            return vector
        angle = np.radians(float(text.split()[0]))
        vector[:2] = np.cos(angle), np.sin(angle)
        vector[3 if text.endswith("?") else 4] = 0.3
        vector[5:] = np.random.default_rng(zlib.crc32(text.encode())).normal(0, 0.005, 27)
        return vector


@pytest.fixture(autouse=True)
def model(monkeypatch):
    model = Places()
    monkeypatch.setattr("explorer.search.precedents.embedder_for", lambda name: model)
    return model


def decision(question, answer, day=1, agent="bot"):
    return {
        "question": question,
        "decision": answer,
        "timestamp": f"2026-03-{day:02}T00:00:00Z",
        "agent": agent,
    }


def log_of(decisions):
    return open_files({"log.json": [{"node_id": f"n{n}"} | each for n, each in enumerate(decisions)]})


def find(home, decisions, query, k=5, **filters):
    return PrecedentSearch(log_of(decisions), home).find([query], k, Filters(**filters))[0]


def march(day):
    return datetime(2026, 3, day, tzinfo=UTC)


ODD_ONE = decision("100 odd", "refuse")
USUAL = [decision(f"{100 + (-1) ** n * (4 + n / 10)} case", "refund", day=20) for n in range(20)]
FAR = [decision(f"{130 + n / 10} case", "refuse") for n in range(20)]


def test_the_neighbours_move_one_decision_up_and_the_dissent_comes_second(home):
    hits = find(home, [ODD_ONE, *USUAL * 3, *FAR], "100 what?")
    assert [hit.choice for hit in hits] == ["refund", "refuse", "refund", "refund", "refund"]
    assert hits[1].similarity > hits[0].similarity == hits[0].score == hits[1].score >= hits[2].score


@pytest.mark.parametrize("query", ["100 odd", "100 odd one"])
def test_an_exact_or_near_exact_match_stays_first(home, query):
    assert find(home, [ODD_ONE, *USUAL, *FAR], query)[0].id == "n0"


def test_answers_outside_the_filters_have_no_say(home):
    alone = find(home, [ODD_ONE, *FAR], "100 what?")
    filtered = find(home, [ODD_ONE, *FAR, *USUAL], "100 what?", as_of=march(10))
    assert [(hit.id, pytest.approx(hit.score)) for hit in alone] == [(hit.id, hit.score) for hit in filtered]


def test_answers_that_follow_no_pattern_move_nothing(home):
    decisions = [decision(f"{100 + n} case", "abc"[n % 3]) for n in range(60)]
    search = PrecedentSearch(log_of(decisions), home)
    for hits in search.find([f"{100.3 + n} what?" for n in range(60)], 5, Filters()):
        assert [hit.score for hit in hits] == [hit.similarity for hit in hits]


def test_repeats_are_embedded_once_and_each_is_filtered_by_itself(home, model):
    decisions = [decision("10 same", "a", day=1 + n % 28) for n in range(560)]
    hits = find(home, decisions, "10 what?", 30, as_of=march(1))
    assert [hit.id for hit in hits] == [f"n{n}" for n in range(0, 560, 28)]
    assert model.embedded == ["a", "10 same", "10 what?"]


def test_a_query_is_embedded_once_whatever_the_filters(home, model):
    search = PrecedentSearch(log_of(USUAL), home)
    for filters in (Filters(), Filters(agent="bot"), Filters(as_of=march(25))):
        assert search.find(["100 what?"], 5, filters)[0]
    assert model.embedded.count("100 what?") == 1


def test_an_index_of_another_model_or_runtime_never_answers(home, model, monkeypatch):
    decisions = [decision("10 case", "a"), decision("90 case", "a")]
    with monkeypatch.context() as other:
        other.setattr(model, "identity", "another runtime")
        other.setattr(model, "vector", lambda text: np.ones(32))
        find(home, decisions, "89 what?")
    best = find(home, decisions, "89 what?")[0]
    assert (best.id, best.similar) == ("n1", True)


MANY = [
    decision(f"{n * 0.09:.2f} case", "low" if n < 1000 else "high", 1 + n % 28, f"agent{n % 50}")
    for n in range(2000)
]


@pytest.fixture
def approximate(monkeypatch):
    monkeypatch.setattr("explorer.search.index.EXACT_UP_TO", 300)
    monkeypatch.setattr("explorer.search.index._MOST_FETCHED", 600)


@pytest.mark.parametrize(
    ("filters", "passes"),
    [
        ({}, lambda n: True),
        ({"as_of": march(14)}, lambda n: n % 28 < 14),
        ({"agent": "agent7"}, lambda n: n % 50 == 7),
        ({"other_than_choice": "low"}, lambda n: n >= 1000),
        ({"exclude": Ref("log", "n222")}, lambda n: n != 222),
        ({"among": frozenset(Ref("log", f"n{n}") for n in range(700, 712))}, lambda n: 700 <= n < 712),
    ],
)
def test_the_approximate_index_gives_k_hits_that_pass_the_filters(home, approximate, filters, passes):
    found = [int(hit.id[1:]) for hit in find(home, MANY, "19.98 what?", 10, **filters)]
    nearest = sorted(filter(passes, range(2000)), key=lambda n: abs(n - 222))
    assert list(home.glob("cache/index/*/*/*.lance/_indices/*"))
    assert len(set(found)) == 10
    assert set(found) <= set(nearest[:60])


def test_the_approximate_index_never_misses_the_very_text(home, approximate, model, monkeypatch):
    search = PrecedentSearch(log_of(MANY), home)
    elsewhere = model.vector("170 what?")
    monkeypatch.setattr(model, "vector", lambda text: elsewhere)
    hit = search.find([MANY[5]["question"]], 1, Filters())[0][0]
    assert (hit.id, hit.score) == ("n5", 1)


def test_an_index_deleted_while_open_is_rebuilt(home, approximate):
    search = PrecedentSearch(log_of(MANY), home)
    shutil.rmtree(home / "cache" / "index")
    assert search.find([MANY[5]["question"]], 1, Filters())[0][0].id == "n5"


def test_an_interrupted_build_resumes(home, model, monkeypatch):
    monkeypatch.setattr("explorer.search.vector_table._BATCH_TEXTS", 500)

    def interrupt(done, total):
        if done >= 1000:
            raise KeyboardInterrupt

    case, steps = log_of(MANY), []
    with pytest.raises(KeyboardInterrupt):
        PrecedentSearch(case, home, progress=interrupt)
    search = PrecedentSearch(case, home, progress=lambda *step: steps.append(step))
    assert steps == [(0, 1000), (500, 1000), (1000, 1000)]
    assert len(model.embedded) == len(set(model.embedded)) == 2002
    assert search.find([MANY[1999]["question"]], 1, Filters())[0][0].id == "n1999"


def test_a_damaged_file_of_vectors_is_embedded_again(home):
    find(home, USUAL, "100 what?")
    path = max(home.glob("cache/index/*/*/*.lance/data/*"), key=lambda path: path.stat().st_size)
    path.write_bytes(path.read_bytes()[:300])
    assert find(home, [ODD_ONE, *USUAL], USUAL[3]["question"])[0].id == "n4"


@pytest.mark.parametrize("keyword", [False, True])
def test_a_repeated_search_does_not_read_every_decision_again(home, keyword):
    class Unreadable(list):
        def __iter__(self):
            raise AssertionError("every decision was read again")

    def rerun():
        search, filters = PrecedentSearch(case, home, keyword=keyword), Filters(agent="bot", as_of=march(25))
        hits = search.find(["101 case"], 5, filters)[0]
        otherwise = decided_otherwise(search, "101 case", 5, filters, case.node(hits[0].ref))
        return hits, otherwise, search.caveats(filters), corpus_of(case).commonest("agent")

    case = log_of([*USUAL, *FAR])
    first = rerun()
    corpus_of(case).entries = Unreadable(corpus_of(case).entries)
    assert rerun() == first


def on_disk(home):
    """How many vectors the workspace's files have room for, at 32 numbers of 4 bytes."""
    return sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) / (32 * 4)


def test_each_vector_is_on_disk_once_however_many_cases_hold_it(home, model):
    find(home, MANY[:1500], "1 what?")
    find(home, MANY, "1 what?")
    find(home, MANY[500:], "1 what?")
    assert len(model.embedded) == 2002 + 3
    assert 2002 < on_disk(home) < 1.4 * 2002


def test_another_cases_rows_are_never_hits_and_its_index_spoils_no_open_search(home, approximate):
    evens = PrecedentSearch(log_of(MANY[::2]), home)
    find(home, MANY[1::2], "1 what?")
    hits = evens.find([MANY[501]["question"]], 10, Filters())[0]
    assert len(hits) == 10
    assert {hit.question for hit in hits} <= {each["question"] for each in MANY[440:560:2]}


@pytest.mark.usefixtures("approximate")
@pytest.mark.parametrize("size", [250, 1500], ids=["compared one by one", "indexed"])
def test_zeros_in_any_file_of_the_index_are_noticed_and_lose_no_hit(home, size):
    decisions = [decision(f"{n / 10} case", "refund") for n in range(size)]
    queries = [f"{n / 10} what?" for n in range(0, size, 50)]

    def hits(search):
        return [[hit.id for hit in found] for found in search.find(queries, 3, Filters())]

    def files():
        return sorted(
            path for path in home.glob("cache/index/*/*/**/*") if path.is_file() and "hint" not in path.name
        )

    expected = hits(still_open := PrecedentSearch(log_of(decisions), home))
    assert still_open.caveats(Filters()) == []
    for number in range(len(files())):
        path = files()[number]
        data = path.read_bytes()
        path.write_bytes(
            data[: len(data) // 4] + bytes(len(data) // 2) + data[len(data) // 4 + len(data) // 2 :]
        )
        search = (
            still_open if size > 300 and path.suffix == ".idx" else PrecedentSearch(log_of(decisions), home)
        )
        assert hits(search) == expected, path
        assert "was damaged" in search.caveats(Filters())[0], path
