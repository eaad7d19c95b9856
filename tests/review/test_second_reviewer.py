import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from explorer.model import Ref
from explorer.review.verdicts import agreement_in
from tests.builders.records import jsonl, record, write_files

RULINGS = st.sampled_from(["accept", "flag", "reject"])


@given(st.lists(st.tuples(RULINGS, RULINGS, st.booleans()), min_size=1, max_size=30))
def test_kappa_is_cohens_whoever_judged_first(rows):
    assume(len({ruling for row in rows for ruling in row[:2]}) > 1)
    given = {
        Ref("g", str(n)): {"Ana": ana, "Bo": bo} if is_first else {"Bo": bo, "Ana": ana}
        for n, (ana, bo, is_first) in enumerate(rows)
    }
    due = cohen_kappa_score([row[0] for row in rows], [row[1] for row in rows])
    assert agreement_in(given).kappa == pytest.approx(due)


@pytest.fixture
def log(tmp_path):
    return write_files(tmp_path, {"log.jsonl": jsonl(record("a"), record("b"))}) / "log.jsonl"


def test_a_dispute_is_no_error_until_a_third_settles_it(run, log, tmp_path):
    def judge(node, name, verdict):
        return run("review", log, "--node", node, "--reviewer", name, "--verdict", verdict, "--json").json[
            "agreement"
        ]

    def page():
        run("report", log, "--review", "-o", tmp_path / "r.html")
        return (tmp_path / "r.html").read_text()

    run("sample", log, "-n", 2, "--seed", 1, "--keep", "--reviewer", "Ana")
    assert judge("a", "Ana", "accept") is None and judge("a", "ana ", "accept") is None
    assert judge("a", "Bo", "accept") == {"judged_twice": 1, "agreed": 1, "kappa": None, "disputed": []}
    judge("b", "Ana", "accept")
    assert judge("b", "Bo", "reject")["disputed"] == [{"graph": "log", "node": "b"}]
    assert "0 rejected" in page() and "Disputed, and so not counted: 1." in page()
    assert judge("b", "Cy", "reject") == {"judged_twice": 2, "agreed": 1, "kappa": 0, "disputed": []}
    assert "2 of 2 judged. 1 rejected" in page() and "Settled: rejected" in page()


def test_in_a_blind_sample_nobody_sees_a_verdict_before_giving_their_own(run, log):
    def seen_by(*words):
        return [each["note"] for each in run("review", log, *words, "--json").json["entries"] if each["node"]]

    run("sample", log, "-n", 2, "--seed", 1, "--blind", "--reviewer", "Ana")
    for node in "ab":
        run(
            "review",
            log,
            "--node",
            node,
            "--reviewer",
            "Ana",
            "--verdict",
            "reject",
            "--note",
            f"Wrong {node}",
        )
    assert seen_by() == seen_by("--reviewer", "Bo") == [] and len(seen_by("--reviewer", "Ana")) == 2
    assert "2 review entries" in run("review", log).err
    assert seen_by("--reviewer", "Bo", "--node", "a", "--verdict", "accept") == ["Wrong a", None]
