"""Past each limit the refusal is clear, and comes before the memory is used."""

import gzip
import re
import subprocess
import sys
import zipfile
from dataclasses import fields, replace

import pytest

from docs import limits_tables
from explorer import load
from explorer.errors import InputError, LimitError
from explorer.inputs import archives, csv_rows, files, json_rows, json_stream, reader
from explorer.limits import LIMITS, MB
from explorer.records.readers import record_index
from tests.builders.records import open_files, write_files
from tests.builders.samples import TEXTS, zipped
from tests.conftest import ROOT

# The cap is what the program uses once it has started, and 200 MB.
CAPPED = """
import resource, sys
from explorer.cli import main
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 200 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
sys.exit(main(["summary", sys.argv[1]]))
"""


def sparse(path, *megabytes):
    path.mkdir()
    for number, size in enumerate(megabytes):
        with (path / f"{number}.jsonl").open("wb") as file:
            file.truncate(size * MB)


def stating(path, *megabytes):
    with zipfile.ZipFile(path, "w") as archive:
        for number, size in enumerate(megabytes):
            archive.writestr(f"{number}.jsonl", "")
            archive.infolist()[-1].file_size = size * MB


PAST = {
    "file": (lambda path: sparse(path, 1025), "larger than 1,024 MB"),
    "case": (lambda path: sparse(path, 900, 900, 900), "more than 2 GB would have to be in memory"),
    "zip": (lambda path: stating(path, 900, 900, 900), "more than 2 GB would have to be in memory"),
    "gzip": (
        lambda path: path.write_bytes(gzip.compress(b" " * MB) * 5000),
        "expands to more than 500 times",
    ),
    "zip member": (lambda path: stating(path, 900), "expands to more than 500 times"),
    "archive depth": (
        lambda path: path.write_bytes(zipped({"a": zipped({"b": zipped({"c": gzip.compress(b"{}")})})})),
        "nested more than 3 deep",
    ),
    "nesting": (lambda path: path.write_text('{"a":' * 1_000_000), "nested more than 200 levels"),
    "bad lines": (lambda path: path.write_text(TEXTS["records"] + "x\n" * 5_000_000), "250,000 lines"),
    "memory for the bytes": (lambda path: sparse(path, 500), "not enough memory to open it"),
    "memory for the values": (
        lambda path: path.write_text('{"nodes": [' + "{}," * 10_000_000 + "{}]}"),
        "not enough memory to open it",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize(("write", "said"), PAST.values(), ids=PAST)
def test_the_refusal_comes_under_a_cap_on_memory(write, said, tmp_path):
    write(tmp_path / "upload")
    command = [sys.executable, "-c", CAPPED, tmp_path / "upload"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert re.search(f"upload.*{said}", done.stderr)
    assert "Traceback" not in done.stderr and len(done.stderr) < 1500


@pytest.fixture
def lower(monkeypatch):
    def lower(**limits):
        for module in (archives, files, json_rows, json_stream, reader, record_index, csv_rows):
            monkeypatch.setattr(module, "LIMITS", replace(LIMITS, **limits))

    return lower


def test_too_many_files(lower, tmp_path):
    lower(files=3)
    members = dict.fromkeys("abcd", TEXTS["records"])
    with pytest.raises(LimitError, match="more than 3 files"):
        load(write_files(tmp_path, members))
    with pytest.raises(LimitError, match="more than 3 files"):
        open_files({"a.zip": zipped(members)})


@pytest.mark.parametrize("name", TEXTS)
def test_a_line_past_the_limit_loses_only_itself(name, lower):
    lower(line_length=MB)
    first, *rest = TEXTS[name].splitlines()
    long = f'{{"name": "{"x" * MB}"}}' if name != "csv" else "x" * (MB + 1)
    case = open_files({"log": "\n".join([first, long, *rest, ""])})
    assert case.decision_count == open_files({"log": TEXTS[name]}).decision_count
    assert [(p.line, "longer than 1 MB" in p.message) for p in case.problems] == [(2, True)]


@pytest.mark.parametrize("name", TEXTS)
def test_many_bad_lines_make_a_short_list(name):
    text = TEXTS[name] + '{"cut": \n' * 400
    case = open_files({"log": text})
    assert case.decision_count == open_files({"log": TEXTS[name]}).decision_count
    # A table also says once that the rows are short.
    others = 1 if name == "csv" else 0
    assert len(case.problems) == LIMITS.problems_listed + 1 + others
    assert "Upgrade" not in case.problems[-1].message
    assert f"299 more, up to line {len(text.splitlines())}" in case.problems[-1].message
    with pytest.raises(InputError, match=f"{400 + others} problems"):
        open_files({"log": text}, strict=True)


def test_a_rare_problem_is_not_lost_among_common_ones():
    case = open_files({"log": "x\n" * 500 + TEXTS["records"].replace("2026-03-02T09:00:00Z", "soon", 1)})
    assert "'soon' is not a date" in case.problems[-1].message


def test_the_manual_lists_every_limit():
    assert limits_tables.PAGE.read_text(encoding="utf-8") == limits_tables.page(), "Run make docs."
    listed = re.findall(r"^\| `(\w+)` \| ([\d,]+)( MB)?", (ROOT / "docs/limits.md").read_text(), re.MULTILINE)
    assert {name: int(number.replace(",", "")) * (MB if unit else 1) for name, number, unit in listed} == {
        field.name: field.default for field in fields(LIMITS)
    }
