"""A demo's workspaces: their quotas, their turns at the processor, and their removal."""

import gc
import gzip
import tempfile
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from explorer.errors import AccessError, LimitError, WorkspaceError
from explorer.ingestion.decisions import ingest
from explorer.inputs import InputFile
from explorer.limits import MB, Quotas
from explorer.search.corpus import corpus_of
from explorer.server.guests import GuestLibrary, Guests
from explorer.ui.canvas.drawings import drawing_of
from explorer.workspace import uploads
from explorer.workspace.sources import INGESTED
from tests.conftest import DEMOS
from tests.server.room import log_of


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def library_of(guests, browser="a", now=0):
    guest = guests.admit(browser, now)
    return GuestLibrary(guest.workspace, guest=guest)


def log(mark="x", runs=1):
    return [InputFile("log.jsonl", log_of(mark, runs))]


@pytest.mark.parametrize(
    ("quotas", "files", "said"),
    [
        (Quotas(), [InputFile("a.gz", gzip.compress(b" " * 6 * MB))], "larger than 5 MB.*demo's limit"),
        (Quotas(files=1), log() + log("y"), "more than 1 files"),
        (Quotas(nodes=5), log(runs=3), "has 6 nodes, and this demo opens 5"),
        (Quotas(workspace_bytes=100), log(), "workspace is full"),
    ],
)
def test_an_upload_past_a_quota_is_refused_and_not_kept(quotas, files, said):
    library = library_of(Guests(quotas))
    with pytest.raises(LimitError, match=said):
        library.add(files)
    assert not library.workspace.home.exists()


def test_uploads_are_counted_for_each_guest_and_the_same_file_only_once():
    guests = Guests(Quotas(cases=1))
    assert library_of(guests).add(log()).id == library_of(guests).add(log()).id
    with pytest.raises(LimitError, match="holds 1 upload"):
        library_of(guests).add(log("y"))
    library_of(guests, "b").add(log("y"))


def test_the_uploads_that_are_gathered_by_ingesting_are_counted():
    library = library_of(Guests(Quotas(uploads_ingested=1)))
    traces = library.open("demo-rail")
    library.guest.check_ingesting()
    ingest(library.workspace, traces.case)
    with pytest.raises(LimitError, match="traces of 1 upload"):
        library.guest.check_ingesting()


def test_a_guest_stays_while_connected_and_for_a_while_after():
    guests = Guests(Quotas(absent_seconds=10, idle_seconds=100))
    homes = {name: library_of(guests, name).workspace.home for name in "ab"}
    for name in homes:
        library_of(guests, name).add(log())
    for now, left in ((10, "ab"), (11, "a"), (100, "a"), (101, "")):
        guests.sweep({"a"}, now)
        assert "".join(name for name, home in homes.items() if home.exists()) == left


def test_a_full_demo_has_room_again_when_somebody_leaves():
    guests = Guests(Quotas(visitors=1))
    guests.admit("a", 0)
    with pytest.raises(AccessError, match="demo is full"):
        guests.admit("b", 0)
    guests.sweep(set(), 1)
    guests.admit("b", 1)


def test_a_departed_guests_cases_leave_memory():
    guests = Guests(Quotas())
    library = library_of(guests)
    traces = library.add([InputFile("traces.json", (DEMOS / "rail" / "traces.json").read_bytes())])
    ingest(library.workspace, traces.case)
    cases = [traces.case, library.open(INGESTED).case, library.add(log()).case]
    with pytest.raises(WorkspaceError, match="Nothing has been ingested"):
        library_of(guests, "b").open(INGESTED)
    graph = cases[-1].graphs["run0"]
    drawing_of(cases[-1], (graph,), 10), corpus_of(cases[-1])
    held = list(map(weakref.ref, [*cases, graph]))
    del traces, cases, graph
    guests.dismiss("a")
    gc.collect()
    assert [each() for each in held] == [None] * 4


def test_what_a_killed_server_left_is_removed_and_a_running_ones_is_not(temporary):
    running = Guests(Quotas())
    library = library_of(running)
    library.add(log())
    abandoned = temporary / "decision-explorer-demo-killed"
    abandoned.mkdir()
    (abandoned / "in-use").touch()
    Guests(Quotas()).close()
    assert not abandoned.exists() and uploads.listed(library.workspace)
    running.close()
    assert list(temporary.iterdir()) == []


def test_work_waits_for_its_own_guest_and_for_a_free_processor():
    guests, stopped = Guests(Quotas(working_at_once=2, work_seconds=3600)), threading.Event()
    stopped.set()

    def gets_a_turn(browser):
        try:
            with guests.admit(browser, 0).turn(stopped):
                return True
        except LimitError:
            return False

    with guests.admit("a", 0).turn(threading.Event()):
        assert not gets_a_turn("a") and gets_a_turn("b")
        with guests.admit("b", 0).turn(threading.Event()):
            assert not gets_a_turn("c")
        assert gets_a_turn("c")


@pytest.mark.parametrize("leaves", [False, True])
def test_work_is_stopped_when_its_time_is_up_or_its_guest_leaves(leaves):
    guests, stop = Guests(Quotas(work_seconds=3600 if leaves else 0.01)), threading.Event()
    with guests.admit("a", 0).turn(stop) as overdue, ThreadPoolExecutor() as pool:
        if leaves:
            pool.submit(guests.dismiss, "a")
        assert stop.wait(60) and overdue.is_set() != leaves


def test_a_stay_outlasts_an_empty_workspace_and_ends_with_a_full_one_or_another_person():
    guests = Guests(Quotas())
    guests.admit("a", 0)
    guests.hand_to("a", "Ada")
    first = guests.stay("a")
    guests.sweep(set(), 1)
    library = library_of(guests)
    library.add(log())
    guests.hand_to("a", "Ada")
    assert guests.stay("a") is first and library.workspace.home.exists()
    guests.hand_to("a", "Bo")
    assert guests.stay("a").id != first.id and not library.workspace.home.exists()
    library_of(guests).add(log())
    guests.sweep(set(), guests.quotas.absent_seconds + 1)
    assert guests.stay("a").name == ""
