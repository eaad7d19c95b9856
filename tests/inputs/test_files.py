"""Files as people save them: encodings, layouts, archives, and damage."""

import gzip
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import load, summarise
from explorer.errors import InputError, LimitError
from explorer.inputs import files
from tests.builders.records import DIAMOND, hashed, json_values, jsonl, open_files, record, write_files
from tests.builders.samples import zipped

TEXT = jsonl(*DIAMOND)
ROWS = hashed(*DIAMOND)


def records(case):
    return [node.record for _, node in case.decisions()]


SAME_CONTENT = {"one line": TEXT.replace("\n", ""), "wrapped": json.dumps({"records": ROWS})}


@pytest.mark.parametrize("content", SAME_CONTENT.values(), ids=SAME_CONTENT)
def test_the_way_a_file_is_saved_does_not_matter(content):
    case = open_files({"LOG.TXT": content})
    assert records(case) == records(open_files({"log.jsonl": TEXT}))
    assert summarise(case).warnings == []


def test_windows_1252_is_read_and_said():
    case = open_files({"log.jsonl": TEXT.encode("cp1252")})
    assert records(case)[0].inputs == {"text": "Café parcel arrived crushed"}
    assert [(p.line, "Windows-1252" in p.message) for p in case.problems] == [(1, True)]


def test_a_unicode_line_separator_is_not_a_line_end():
    case = open_files({"log.jsonl": jsonl(record("a", question="one\u2028two"), record("b"))})
    assert [(n.question, n.line) for _, n in case.decisions()] == [("one\u2028two", 1), ("Question b?", 2)]


@pytest.mark.parametrize(
    "bad",
    [
        '{"node_id": "x", "quest',
        '{"node_id": ',
        "{",
        "[INFO] started",
        "2026-03-02 started",
        "null",
        "[1, 2]",
        '"text"',
        "{}",
        "}",
        '{"a":' * 5000,
        '{"a": ' + "9" * 5000 + "}",
        "[" * 300 + "]" * 299,
    ],
    ids=lambda bad: bad[:20],
)
@pytest.mark.parametrize("at", [0, 3, 6])
def test_a_bad_line_loses_no_good_one(bad, at):
    lines = TEXT.splitlines()
    lines.insert(at, bad)
    case = open_files({"log.jsonl": "\n".join(lines)})
    assert case.decision_count == 6
    assert [(problem.file, problem.line) for problem in case.problems] == [("log.jsonl", at + 1)]


def test_a_bad_element_of_an_indented_array_loses_only_itself():
    text = json.dumps(ROWS, indent=2).replace('"node_id": "reply",', '"node_id": reply,')
    text = text.replace('"node_id": "tone",', '"node_id": "tone"')
    case = open_files({"log.json": text})
    assert [node.id for _, node in case.decisions()] == ["intake", "risk", "cover", "verdict"]
    assert len(case.problems) == 2
    assert text.splitlines()[case.problems[1].line - 1].strip() == '"node_id": reply,'


def test_an_array_that_is_cut_off_between_elements_is_reported():
    case = open_files({"log.json": json.dumps(ROWS, indent=2)[:-2]})
    assert case.decision_count == 6
    assert "cut off" in case.problems[0].message


def test_a_cut_off_gzip_gives_its_readable_start():
    data = gzip.compress(jsonl(*(record(f"n{i}") for i in range(2000))).encode())
    case = open_files({"log.jsonl.gz": data[: len(data) // 2]})
    assert 500 < case.decision_count < 2000
    assert "cut off" in case.problems[0].message


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "empty"),
        ("[]", "empty"),
        (b"\x89PNG\0\0", "binary"),
        ('{"name": 1}', "keys: name"),
        ("Dear Sir", "'Dear Sir'"),
        (b"\x28\xb5\x2f\xfd\0", "zstd is damaged"),
        (b"log".ljust(257, b"\0") + b"ustar\x0000\n" + TEXT.encode(), "tar is damaged"),
        (b"PK\3\4junk", "zip is damaged"),
    ],
)
def test_an_unknown_file_is_refused_with_what_was_seen(content, said):
    with pytest.raises(InputError, match=f"(?s)upload.dat.*{said}.*Supported: .*decision records"):
        open_files({"upload.dat": content})


def test_a_stray_file_is_listed_and_the_rest_opens(tmp_path):
    case = load(write_files(tmp_path, {"log.jsonl": TEXT, "notes.txt": "Call Tuesday"}), strict=True)
    assert case.decision_count == 6
    assert [problem.file for problem in case.problems] == [f"{tmp_path.name}/notes.txt"]


def test_a_file_named_twice_is_read_once(tmp_path):
    write_files(tmp_path, {"log.jsonl": TEXT})
    assert load(tmp_path, tmp_path / "log.jsonl").decision_count == 6


def test_zip_members_cannot_name_a_place_outside():
    case = open_files({"a.zip": zipped({"../../etc/log.jsonl": TEXT})})
    assert [file.name for file in case.files] == ["a.zip/etc/log.jsonl"]


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"big": data})])
def test_expansion_past_the_limit_is_refused(pack, monkeypatch):
    monkeypatch.setattr(files, "LIMITS", replace(files.LIMITS, file_bytes=2**20))
    with pytest.raises(LimitError, match="larger than 1 MB"):
        open_files({"bomb": pack(b" " * 2**22)})


@given(
    st.lists(json_values.map(lambda value: json.dumps(value)) | st.text(max_size=20), min_size=6, max_size=6)
)
def test_whatever_stands_between_records_they_all_open(junk):
    text = "".join(f"{noise}\n{line}\n" for noise, line in zip(junk, TEXT.splitlines(), strict=True))
    assert records(open_files({"log.jsonl": text})) == records(open_files({"log.jsonl": TEXT}))
