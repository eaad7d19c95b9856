"""The report as one HTML file, and back. The page follows from the data in it, and from nothing else."""

import json
import re
from collections import Counter
from functools import cache
from importlib.resources import files

import jinja2
import msgspec

from explorer.analysis.coverage import QUESTIONS
from explorer.errors import InputError, check_version
from explorer.inputs import printable
from explorer.limits import LIMITS
from explorer.phrases import clip, count, listing, place
from explorer.review.overlay import gravest, with_states
from explorer.rules.audit import title_of_kind
from explorer.statements import as_fact, from_fact
from explorer.times import describe_time
from .earlier_reports import with_current_entries
from .report import REPORT_VERSION, Report

_DATA = re.compile(r'<script type="application/json" id="report-data">([^<]*)</script>')
_REMEDY = "Use the HTML file that `decision-explorer report` or the Audit page wrote."


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["title_of_kind"] = title_of_kind
    environment.globals |= {
        "QUESTIONS": QUESTIONS,
        "ROWS": LIMITS.rows_shown,
        "Counter": Counter,
        **{
            each.__name__: each
            for each in (clip, count, describe_time, gravest, listing, place, title_of_kind)
        },
    }
    return environment.from_string(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))


def render(report: Report) -> str:
    # Without a "<", no text from a file can end the element that holds the data.
    data = printable(
        json.dumps(msgspec.to_builtins(report, enc_hook=as_fact), ensure_ascii=False, separators=(",", ":"))
    )
    states = {entry.hash: state for entry, state in with_states(report.review)}
    subjects = {entry.hash: entry.subject for entry in report.review}
    page = _template().render(
        report=report,
        results=report.results,
        states=states,
        subjects=subjects,
        data=data.replace("<", "\\u003c"),
    )
    return printable(re.sub(r"\r+\n|\r", "\n", page)) + "\n"


def visible_lines(page: str) -> list[str]:
    return _DATA.sub("", page, count=1).strip().split("\n")


def parse_report(name: str, page: str) -> Report:
    found = _DATA.search(page)
    if found is None:
        raise InputError(f"{name}: it is not a report, or its end is cut off. {_REMEDY}")
    try:
        content = msgspec.json.decode(found[1], type=dict)
        check_version(name, content.get("schema_version"), REPORT_VERSION)
        return msgspec.convert(with_current_entries(content), Report, dec_hook=from_fact)
    except (msgspec.DecodeError, RecursionError) as error:
        line = page.count("\n", 0, found.start()) + 1
        raise InputError(f"{place(name, line)}: the report's data is damaged ({error}). {_REMEDY}") from None
