"""A gate's result as JUnit XML and as Markdown, for a CI job."""

import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from explorer.evaluation.gate.results import HEADINGS, VERDICTS, Gate
from explorer.inputs import printable
from explorer.phrases import clip, count, place

GATE_VERSION = 1
_TASKS_LISTED = 10
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_junit(result: Gate) -> bytes:
    """A test for each measure, and one for whether the runs can tell."""
    suite = Element("testsuite", name="decision-explorer gate")
    SubElement(SubElement(suite, "properties"), "property", name="format_version", value=str(GATE_VERSION))
    for measure in result.measures:
        test = SubElement(suite, "testcase", classname="gate", name=measure.name)
        said = "; ".join(
            f"{name}: {cell}" for name, cell in zip(HEADINGS, measure.cells, strict=True) if cell
        )
        if measure.regressed:
            tasks = result.worse_tasks if measure.name == "success" else []
            SubElement(test, "failure", message=said).text = "\n".join(
                " | ".join(task.cells) for task in tasks
            )
        elif measure.p is None:
            SubElement(test, "skipped", message=said)
        else:
            SubElement(test, "system-out").text = said
    test = SubElement(suite, "testcase", classname="gate", name="enough_runs")
    if result.verdict == "too_few":
        SubElement(test, "error", message=" ".join(result.reasons))
    SubElement(test, "system-out").text = "\n".join([*result.reasons, *result.warnings])
    for name, tag in (
        ("tests", "testcase"),
        ("failures", "failure"),
        ("errors", "error"),
        ("skipped", "skipped"),
    ):
        suite.set(name, str(len(suite.findall(f".//{tag}"))))
    suites = Element("testsuites", suite.attrib)
    suites.append(suite)
    indent(suites)
    text = _NOT_IN_XML.sub("\ufffd", printable(tostring(suites, "unicode")))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _text(words: str) -> str:
    """No markup, link, mention or table cell can start in it."""
    escaped = re.sub(
        r"[\\`*_\[\]|~$!]", r"\\\g<0>", clip(words, 600).replace("&", "&amp;").replace("<", "&lt;")
    )
    return re.sub(r"(?i)@|#(?=\d)|:(?=//)|(?<=www)\.", "\\g<0>\u2060", escaped)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return ["", *(f"| {' | '.join(map(_text, row))} |" for row in (headings, ["---"] * len(headings), *rows))]


def as_markdown(result: Gate) -> bytes:
    lines = [f"### Gate: {VERDICTS[result.verdict].lower()}", "", " ".join(map(_text, result.reasons))]
    lines += _table(HEADINGS, (measure.cells for measure in result.measures))
    if worse := result.worse_tasks:
        rows = ((*task.cells, place(task.parting.file, task.parting.line)) for task in worse[:_TASKS_LISTED])
        lines += _table(("Task that got worse", "Base", "New", "Where it parts", "Failed run"), rows)
    if len(worse) > _TASKS_LISTED:
        lines += ["", f"And {count(len(worse) - _TASKS_LISTED, 'more task')}."]
    if result.warnings:
        lines += ["", *(f"- {_text(warning)}" for warning in result.warnings)]
    base, new = result.runs
    lines += ["", f"Inferred from {base:,} and {new:,} runs. <!-- format {GATE_VERSION} -->", ""]
    return printable("\n".join(lines)).encode()
