"""Seeded damage to a sample of every reader.

Damaged alone, it gives our own error or a Case that every answer survives. What stands intact beside the
damage must still be read. EXPLORER_FUZZ_ROUNDS runs more of it.
"""

import copy
import gzip
import json
import os
import statistics
from contextlib import closing, suppress
from random import Random

import pytest

from explorer import ExplorerError, compare, explain, state_at, summarise, verify_chain
from explorer.cli.output import print_json
from explorer.event_logs.graph import logs_in
from explorer.export.exports import EXPORTS
from explorer.integrity.checkpoint import take_checkpoint
from explorer.integrity.verification import examine
from explorer.rules.audit import audit_case
from explorer.traces.graph import traces_among
from tests.builders import events
from tests.builders.chains import chained_folder, decision_file
from tests.builders.records import open_files
from tests.builders.samples import TEXTS, VALUES, zipped

ROUNDS = int(os.environ.get("EXPLORER_FUZZ_ROUNDS", "25"))
ODD_VALUES = [
    *(None, True, False, 0, -1, 1.5, 2**63, 10**400, 1e308, float("nan"), float("inf")),
    *("", " ", "root", "0", "a\nb", "\0", "\ud83d", "📉", "²", "x" * 3000, "=1+1", "{", "[1]", "{'a': {1}}"),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59Z", "03/04/2026", "31/02/2026", "25/03/2026"),
    *([], [[]], [None], [{}], ["a", 1], {}, {"": {}}, {"id": []}),
]
ODD_BYTES = [b"", b"\0", b"\xff\xfe", *(bytes([each]) for each in b"\"\\{}[],:;\n\r'-9e"), b"\\ud800", b"NaN"]


def held(case):
    """The id of every node, step and event that was read. Damage may change what is inferred from a step."""
    graphs = [*case.graphs.values(), *(each.graph for each in case.snapshots if each.graph)]
    traces = traces_among(graphs)
    return {
        *(
            node.id
            for graph in graphs
            if graph not in traces
            for node in graph.nodes.values()
            if not node.outside
        ),
        *(step for graph in traces for step in graph.trace.steps),
        *(event.id for log in logs_in(case) for event in log.events),
    }


def survives(files, intact=None):
    """With `intact`, a refusal is a failure, and so is the loss of anything that those files hold."""
    try:
        case = open_files(files)
    except ExplorerError as error:
        assert not intact, error
        assert any(name.split("/")[0] in str(error) for name in files)
        return None
    if intact:
        assert set() < held(open_files(intact)) <= held(case)
    answers = [summarise(case), compare(case, case), verify_chain(case), audit_case(case)]
    answers.append(examine(case, take_checkpoint(case))[0])
    answers += [explain(case, node, graph.id) for graph in case.graphs.values() for node in graph.nodes]
    # An unreadable snapshot is an error by design.
    with suppress(ExplorerError):
        answers.append(state_at(case, "2026-09-01"))
    print_json({"answers": answers})
    written = {name: b"".join(export.write(case)) for name, export in EXPORTS.items()}
    if case.decision_count:
        for name in ("jsonl", "csv"):
            assert open_files({"export": written[name]}).decision_count == case.decision_count, name
    return case


def places(value):
    for key in (
        list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from places(value[key])


def restructured(value, random):
    value = copy.deepcopy(value)
    for _ in range(random.randint(1, 4)):
        if not (found := list(places(value))):
            break
        (holder, key), (donor, other) = random.choice(found), random.choice(found)
        twins = [each[name] for each, name in found if name == key]
        match random.randrange(6):
            case 0:
                del holder[key]
            case 1:
                holder[key] = copy.deepcopy(donor[other])
            case 2:
                holder[key] = copy.deepcopy(random.choice(twins))
            case _:
                holder[key] = copy.deepcopy(random.choice(ODD_VALUES))
    return value


def damaged(data, random):
    for _ in range(random.randint(1, 3)):
        at, source = random.randrange(len(data) + 1), random.randrange(len(data) + 1)
        patch = random.choice([random.choice(ODD_BYTES), random.randbytes(2), data[source : source + 80]])
        data = data[:at] + patch + data[at + random.choice([0, 1, len(patch), 30]) :]
    return data


def fuzz(check):
    for seed in range(ROUNDS):
        try:
            check(Random(seed))
        except Exception as error:
            error.add_note(f"With the seed {seed}.")
            raise


def alone_and_after_its_original(reader, data):
    survives({"log": data})
    survives({"log": TEXTS[reader].encode() + data}, intact={"log": TEXTS[reader]})


@pytest.mark.parametrize("reader", VALUES)
def test_any_value_in_any_place(reader):
    def check(random):
        lines = map(json.dumps, restructured(VALUES[reader], random))
        alone_and_after_its_original(reader, "\n".join(lines).encode())

    fuzz(check)


@pytest.mark.parametrize("reader", TEXTS)
def test_any_bytes_in_any_place(reader):
    fuzz(lambda random: alone_and_after_its_original(reader, damaged(TEXTS[reader].encode(), random)))


def test_any_value_in_any_cell():
    def check(random):
        rows = [[f'"{cell}"' for cell in ("id", "choice", "question")]] + [[n, "a", "Why?"] for n in "123"]
        columns = [*TEXTS["csv"].split("\n")[0].split(","), "tags", "alternatives", "confidence", "time"]
        for column in random.sample(columns, 4):
            cells = [
                each if isinstance(each, str) else json.dumps(each) for each in random.sample(ODD_VALUES, 3)
            ]
            for row, cell in zip(rows, [column, *cells], strict=True):
                row.append('"' + cell.replace('"', '""') + '"')
        last = [
            "4",
            "b",
            "And?",
            *({"node_id": "4", "decision": "b"}.get(name.strip('"'), "") for name in rows[0][3:]),
        ]
        text = "\n".join(map(";".join, [*rows, last]))
        survives({"log": text.encode(errors="replace")}, intact={"log": "id;choice;question\n4;b;And?"})

    fuzz(check)


def test_a_chained_folder():
    folder = chained_folder("abc", [("a", "b", "CAUSED")])
    intact = {decision_file("c"): folder[decision_file("c")]}
    fuzz(
        lambda random: survives(
            restructured(folder, random) | intact | {".agenthood/note": "Call me"}, intact
        )
    )


@pytest.mark.parametrize(
    "pack", [lambda data: gzip.compress(data, mtime=0), lambda data: zipped({"a": data})]
)
def test_a_damaged_archive(pack):
    packed = pack(TEXTS["agenthood"].encode())

    def check(random):
        data, intact = damaged(packed, random), {"other": TEXTS["records"]}
        survives({"log": data})
        case = survives({"log": data} | intact, intact)
        assert held(case) >= {"1", "2"} or any(problem.file.startswith("log") for problem in case.problems)

    fuzz(check)


def test_a_damaged_database(tmp_path):
    with closing(events.event_store(tmp_path / "log")) as store:
        events.insert(store, VALUES["event-log"])
    data = (tmp_path / "log").read_bytes()

    def check(random):
        changed = bytearray(data)
        for at in random.sample([at for at, byte in enumerate(data) if byte], 4):
            changed[at] = random.randrange(256)
        case = survives({"log": bytes(changed)})
        counts.append(sum(len(log.events) for log in logs_in(case)) if case else 0)

    counts = []
    fuzz(check)
    # Four bytes seldom fall on what holds a table together, so most copies still give every event.
    assert statistics.median(counts) == len(VALUES["event-log"])
