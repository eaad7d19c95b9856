import gc

import pytest

from explorer import ExplorerError
from tests.builders.records import jsonl, open_files, record

LARGE = jsonl(record("a", rationale="x" * 3_000_000))


@pytest.fixture
def usual():
    gc.collect()
    return gc.get_threshold()


def test_the_collector_waits_while_a_large_case_lives_and_no_longer(usual):
    case = open_files({"log.jsonl": LARGE})
    assert gc.isenabled() and gc.get_threshold()[0] == 1_000_000
    del case
    gc.collect()
    assert gc.get_threshold() == usual


def test_a_small_case_and_a_refused_one_leave_it_as_it_was(usual):
    case = open_files({"log.jsonl": jsonl(record("a"))})
    with pytest.raises(ExplorerError):
        open_files({"log.jsonl": "not a log"})
    assert case.decision_count == 1 and gc.get_threshold() == usual
