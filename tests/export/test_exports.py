import csv
import io
import json

import jsonschema
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from prov.model import ProvActivity, ProvDerivation, ProvDocument, ProvEntity, ProvInvalidation

from explorer import ExplorerError, explain, load, state_at, summarise
from explorer.event_logs.events import Event, LogNode
from explorer.event_logs.lines import StoredEvent
from explorer.export.tables import table_as_csv
from explorer.formats.exported_case import StoredTombstone
from explorer.integrity.checkpoint import take_checkpoint
from explorer.integrity.verification import examine
from explorer.model import Edge, Tombstone
from explorer.model.lines import EdgeLine, NodeLine
from explorer.records.graph import RecordNode
from explorer.records.readers.table_cells import GUARDED, without_inner_guards
from explorer.records.record import KEYS
from explorer.traces.graph import TraceNode
from explorer.traces.lines import StoredDeclaration, StoredLink, StoredStep
from explorer.traces.steps import Declaration, Step, StepLink
from schemas.generate import generate
from tests.builders.chains import chained_folder, entry_file, found, verified
from tests.builders.exports import as_jsonl, case_as_prov, decisions_as_csv
from tests.builders.records import DIAMOND, case_of, edge_lists, json_values, open_files, record, records_of
from tests.integrity.test_checkpoints import EVERYTHING


def contents(case):
    """Everything in its graphs but the names of files, which an export puts under its own."""
    keys = [key for key in (*NodeLine.__struct_fields__, "basis") if key != "file"]
    return [
        (
            graph.id,
            [repr([getattr(node, key, None) for key in keys]) for node in graph.nodes.values()],
            tuple(graph.edges),
        )
        for graph in case.graphs.values()
    ]


def reopened(case):
    return open_files({"case.jsonl": as_jsonl(case)})


def rows_of(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


STORED_AS = {
    **{
        "listed": "alternatives",
        "basis": "origin",
        "decision_id": "trace_id",
        "place": "trace_seq",
        "fate": "standing",
    },
}


@pytest.mark.parametrize(
    ("stored", "working"),
    [
        (NodeLine, [RecordNode, TraceNode, LogNode]),
        (EdgeLine, [Edge]),
        (StoredStep, [Step]),
        (StoredLink, [StepLink]),
        (StoredDeclaration, [Declaration]),
        (StoredEvent, [Event]),
        (StoredTombstone, [Tombstone]),
    ],
)
def test_an_export_has_a_place_for_every_field_of_the_model(stored, working):
    """A field that is added to a working type would otherwise be lost from exports in silence."""
    fields = {STORED_AS.get(name, name) for each in working for name in each.__struct_fields__}
    fields -= {"offered"} if stored is NodeLine else set()  # It is stored as `alternatives` too.
    assert set(stored.__struct_fields__) == fields


def test_a_case_of_every_format_opens_again_the_same():
    case = open_files(EVERYTHING)
    again = reopened(case)
    assert contents(again) == contents(case) == contents(reopened(again))
    assert explain(again, "trace:t1") == explain(case, "trace:t1")
    assert state_at(again, "2027-01-01").snapshot.nodes == ["x", "y"]
    assert [w.message for w in summarise(again).warnings] == [w.message for w in summarise(case).warnings]
    validator = jsonschema.Draft202012Validator(generate()["exported-case.schema.json"])
    for line in as_jsonl(case).splitlines():
        validator.validate(json.loads(line))


@given(edge_lists(), json_values, st.text())
def test_any_graph_of_records_opens_again_the_same(graph, value, text):
    case = case_of(
        *(row | {"inputs": {"x": value}, "rationale": text, "own": value} for row in records_of(*graph))
    )
    assert contents(reopened(case)) == contents(case)


def test_an_export_shows_an_edit():
    text = as_jsonl(open_files(chained_folder())).decode()
    assert verified({"case.jsonl": text}).verdict == "self_consistent"
    for damaged in (text.replace("Decision b", "Other"), text[: text.rindex('{"is"')], text + text):
        assert ("export_changed", "case.jsonl") in found(verified({"case.jsonl": damaged}))
    with pytest.raises(ExplorerError, match="Upgrade"):
        open_files({"case.jsonl": text.replace('"schema_version": 1', '"schema_version": 3')})


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.text("=+-@' \t\r\na"))
def test_a_cell_is_never_a_formula_and_gives_its_text_back(text):
    (row,) = rows_of(b"".join(table_as_csv(["text"], [[text]])))
    assert (without_inner_guards(row["text"]) if GUARDED in row else row["text"]).removeprefix("'") == text
    assert not row["text"].lstrip().startswith(tuple("=+-@"))


def test_the_csv_has_the_keys_of_a_record_as_columns():
    case = case_of(*DIAMOND, record("odd", None, provider_seed=-1, question="=1+1", **{"@own": [1]}))
    rows = rows_of(decisions_as_csv(case))
    assert set(rows[0]) == {*KEYS, "origin", "'@own"}
    assert (json.loads(rows[4]["evidence"]), json.loads(rows[0]["inputs"])) == (
        ["risk", "cover"],
        DIAMOND[0]["inputs"],
    )
    assert [rows[-1][key] for key in ("question", "decision", "provider_seed", "deterministic")] == [
        "'=1+1",
        "",
        "-1",
        "true",
    ]


def test_the_prov_library_reads_the_graph_whatever_the_ids():
    folder = chained_folder("ab", [("a", "b", "CAUSED"), ("a:b /ü.", "b", "INFLUENCED")])
    folder[entry_file("a")] |= {"invalidated": True, "invalidatedAt": "2026-09-01"}
    document = ProvDocument.deserialize(content=case_as_prov(open_files(folder)).decode(), format="json")
    kinds = ProvEntity, ProvActivity, ProvDerivation, ProvInvalidation
    assert [len(list(document.get_records(kind))) for kind in kinds] == [3, 2, 2, 1]
    effect, cause, *_ = next(iter(document.get_records(ProvDerivation))).args
    assert (effect.localpart, cause.localpart) == ("node/agenthood/b", "node/agenthood/a")


def test_every_sample_exports_and_checkpoints(corpus):
    samples = [
        *corpus.glob("records/*.jsonl"),
        *corpus.glob("event-log/*/"),
        corpus / "agenthood" / "society",
    ]
    samples += [*corpus.glob("traces/*/*.json*"), corpus / "execution-graph", corpus / "semantica"]
    for sample in samples:
        case = load(sample)
        assert contents(reopened(case)) == contents(case), sample
        assert len(rows_of(decisions_as_csv(case))) == case.decision_count
        document = ProvDocument.deserialize(content=case_as_prov(case).decode(), format="json")
        assert len(list(document.get_records(ProvEntity))) == summarise(case).nodes
        assert examine(case, take_checkpoint(case))[0].verdict == "matches_checkpoint"


@given(st.text(";|\t\r\n,'\" =+-@a", max_size=10))
@example("Refund;=1+1;now?")
def test_no_separator_uncovers_a_formula_and_the_text_comes_back(text):
    case = case_of(record("a", question=f"Q{text}", inputs={"note": text}, **{f"k{text}k": "v"}))
    data = decisions_as_csv(case)
    for delimiter in ",;|\t":
        rows = csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), delimiter=delimiter)
        assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    ((_, node),) = open_files({"export.csv": data}).decisions()
    assert (node.question, node.inputs, node.record.extra) == (f"Q{text}", {"note": text}, {f"k{text}k": "v"})
