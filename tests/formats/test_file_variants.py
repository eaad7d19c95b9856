"""Every way of saving a file, through every reader: the same result, or a message that names the cause."""

import gzip
import json
import re
from datetime import datetime, timedelta, timezone
from itertools import permutations

import pytest

from explorer import ExplorerError, summarise, verify_chain
from tests.builders.records import open_files
from tests.builders.samples import TEXTS, VALUES, as_lines, zipped

_DATA = {"inputs", "payload", "attributes", "input", "output", "outputs"}
_DATA |= {"arguments", "args", "attachments", "scores", "bundles", "result"}
_ID = r"([1-9]|[ncd]\d|[kt]1c?\d?|same|(?:0x)?0{14}a\d|old\.\d)"
_TIME = re.compile(r"2026-03-\d\dT[\d:.]+(?:Z|\+00:00)?")


def result(case):
    """All that a reviewer sees, but for the names of files."""
    keys = (
        "id type question choice alternatives agent timestamp valid_from error outcome tags consumed inputs"
    )
    graphs = [*case.graphs.values(), *(each.graph for each in case.snapshots)]
    return (
        case.formats,
        [[getattr(node, key) for key in keys.split()] for g in graphs for node in g.nodes.values()],
        [(edge.source, edge.target, edge.type) for graph in graphs for edge in graph.edges],
        [each.taken_at for each in case.snapshots],
        [finding.kind for finding in case.findings],
        verify_chain(case).verdict,
    )


def changed(value, key_as):
    """With each key of the format respelled. What a user put in stays."""
    if isinstance(value, list):
        return [changed(each, key_as) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key if key.startswith("000") else key_as(key): each if key in _DATA else changed(each, key_as)
        for key, each in value.items()
    }


def keys(spell):
    def write(reader):
        if reader == "csv":
            header, rest = TEXTS[reader].split("\n", 1)
            return ",".join(map(spell, header.split(","))) + "\n" + rest
        return as_lines(changed(VALUES[reader], spell))

    return write


def snake(key):
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()


def camel(key):
    return re.sub(r"_(.)", lambda match: match[1].upper(), key)


def times(spell):
    def rewrite(match):
        return spell(datetime.fromisoformat(match[0].removesuffix("Z").removesuffix("+00:00") + "+00:00"))

    return lambda reader: _TIME.sub(rewrite, TEXTS[reader])


def text(change):
    return lambda reader: change(TEXTS[reader])


def layout(write):
    return lambda reader: write(VALUES[reader]) if reader in VALUES else TEXTS[reader]


_EAST = timezone(timedelta(hours=5, minutes=30))
SAVED = {
    "byte-order mark": text(lambda text: text.encode("utf-8-sig")),
    "UTF-16": text(lambda text: text.encode("utf-16")),
    "UTF-16 without a mark": text(lambda text: text.encode("utf-16-be")),
    "UTF-32": text(lambda text: text.encode("utf-32")),
    "Windows-1252": text(lambda text: text.encode("cp1252")),
    "CRLF": text(lambda text: text.replace("\n", "\r\n")),
    "CR": text(lambda text: text.replace("\n", "\r")),
    "blank lines": text(lambda text: "\n" + text.replace("\n", "\n \n\n")),
    "no final newline": text(str.rstrip),
    "array": layout(json.dumps),
    "indented array": layout(lambda values: json.dumps(values, indent="\t")),
    "indented objects": layout(lambda values: "\n".join(json.dumps(each, indent=2) for each in values)),
    "sorted keys": layout(lambda values: "\n".join(json.dumps(each, sort_keys=True) for each in values)),
    "gzip": text(lambda text: gzip.compress(text.encode())),
    "macOS zip": text(
        lambda text: zipped(
            {"a/": "", "a/log.json": text, "__MACOSX/a/._log.json": b"\0\5\26\7", "a/.DS_Store": b"\0"}
        )
    ),
    "Windows zip": text(
        lambda text: zipped(
            {"New folder\\log.json": text, "New folder\\Thumbs.db": b"\0", "New folder\\note.txt": "Call me"}
        )
    ),
}
REWRITTEN = {
    "upper-case keys": keys(str.upper),
    "camelCase keys": keys(camel),
    "PascalCase keys": keys(lambda key: key[0].upper() + camel(key)[1:]),
    "snake_case keys": keys(snake),
    "keys in words": keys(lambda key: snake(key).replace("_", " ").title()),
    "offset": times(lambda moment: moment.astimezone(_EAST).isoformat()),
    "no offset": times(lambda moment: f"{moment:%Y-%m-%d %H:%M:%S.%f}"),
    "date in words": times(lambda moment: f"{moment:%d %B %Y %I:%M:%S.%f %p} GMT"),
    "date with slashes": times(lambda moment: f"{moment:%Y/%m/%d %H:%M:%S.%f}"),
    "epoch milliseconds": times(lambda moment: str(round(moment.timestamp() * 1000))),
}
VARIANTS = SAVED | REWRITTEN


def said(files):
    """The case, if any, and everything that the user is told."""
    try:
        case = open_files(files)
    except ExplorerError as error:
        return None, str(error)
    return case, "\n".join(warning.message for warning in summarise(case).warnings)


@pytest.mark.parametrize("reader", TEXTS)
def test_a_sample_opens_without_a_word_under_any_name(reader):
    case, told = said({"LOG.XML": TEXTS[reader]})
    assert (case.formats, told) == ([reader], "")
    assert case.decision_count or case.snapshots


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("reader", TEXTS)
def test_the_result_is_the_same(reader, variant):
    content = VARIANTS[variant](reader)
    case, told = said({"log.json": content})
    if reader == "exported-case" and variant in REWRITTEN and content != TEXTS[reader]:
        # It is sealed by a hash over what it says, so these really are changes.
        assert "changed" in told
        return
    assert case, told
    assert result(case) == result(open_files({"log.json": TEXTS[reader]}))
    if variant == "Windows-1252":
        assert ("Windows-1252" in told) == (not TEXTS[reader].isascii())
    elif variant in SAVED:
        assert [problem for problem in case.problems if "note.txt" not in problem.file] == []


@pytest.mark.parametrize("reader", [name for name in VALUES if name not in ("exported-case", "swe-agent")])
def test_numbers_stand_for_ids(reader):
    numbers = {}

    def write(spelling):
        def number(match):
            return spelling.format(numbers.setdefault(match[1], 1000 + len(numbers)))

        text = re.sub(f'"{_ID}"(?!:)', number, TEXTS[reader])
        return {
            "log.json": re.sub(
                f'"{_ID}"(?=:)', lambda match: f'"{numbers.setdefault(match[1], 1000 + len(numbers))}"', text
            )
        }

    case, told = said(write("{}"))
    assert numbers
    if reader == "event-log":
        assert "`event_id` (text)" in told
    else:
        # An SDK holds a span's id as a number, and prints it in hex.
        assert result(case) == result(
            open_files(write('"0x{:016x}"' if reader in ("sdk-spans", "mlflow") else '"{}"'))
        )


@pytest.mark.parametrize("reader", TEXTS)
def test_a_cut_off_last_line_is_named_and_loses_no_other(reader):
    whole = TEXTS[reader]
    case, _ = said({"log.json": whole + whole.splitlines()[-1][:30]})
    assert result(case) == result(open_files({"log.json": whole}))
    assert [(p.line, "cut off" in p.message) for p in case.problems] == [(whole.count("\n") + 1, True)]


@pytest.mark.parametrize("reader", [name for name, text in TEXTS.items() if _TIME.search(text)])
def test_a_date_that_the_file_does_not_settle_is_reported(reader):
    case, told = said({"log.json": _TIME.sub("03/04/2026 09:00", TEXTS[reader])})
    assert ("changed" if reader == "exported-case" else "could be day/month or month/day") in told
    assert not any(node.timestamp for _, node in case.decisions()) if case else reader == "exported-case"


@pytest.mark.parametrize(("settling", "month"), [("25/12/2026", 4), ("12/25/2026", 3)])
@pytest.mark.parametrize(
    "reader",
    ["records", "agenthood", "event-log", "semantica", "openai-agents", "sdk-spans", "langsmith", "csv"],
)
def test_the_last_date_of_a_file_settles_the_others(reader, settling, month):
    before, _, after = (
        _TIME.sub("03/04/2026", TEXTS[reader]).replace("2026-04-01", "").rpartition("03/04/2026")
    )
    case, told = said({"log.json": before + settling + after})
    assert {node.timestamp.month for _, node in case.decisions()} - {12} == {month}
    assert f"because this file also has '{settling}'" in told
    assert "could be" not in told


@pytest.mark.parametrize(("first", "second"), list(permutations(TEXTS, 2)))
def test_no_line_of_another_format_is_dropped_in_silence(first, second):
    case, _ = said({"log.json": TEXTS[first] + TEXTS[second]})
    (read,) = case.formats
    boundary, end = TEXTS[first].count("\n"), (TEXTS[first] + TEXTS[second]).count("\n")
    foreign = range(boundary + 1, end + 1) if read == first else range(1, boundary + 1)
    named = {warning.line for warning in summarise(case).warnings}
    # Console spans share their stream with other output, which is counted in one warning.
    assert named >= set(foreign[:1] if read == "sdk-spans" else foreign)
    assert case.decision_count == open_files({"log.json": TEXTS[read]}).decision_count


def test_seconds_where_a_format_has_milliseconds_are_pointed_out():
    _, told = said({"log.json": re.sub(r'(Time": \d{10})\d{3}', r"\1", TEXTS["agentflow"])})
    assert "`startTime` falls in 1970" in told
