"""The report as one HTML file, and back. The page follows from the data in it, and a seal covers both."""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

import jinja2
import msgspec

from explorer.analysis.coverage import TOPICS
from explorer.errors import InputError, check_version
from explorer.inputs import printable
from explorer.integrity.signatures import verify_command
from explorer.limits import LIMITS
from explorer.masking.masker import NOT_MASKED, describe_masks
from explorer.phrases import clip, count, place
from explorer.review.entries import FindingAct
from explorer.review.overlay import with_states
from explorer.review.register import STATUSES, by_remark, grouped, with_statuses
from explorer.review.verdicts import outcome_of
from explorer.rules.audit import title_of_kind
from explorer.statements import as_fact, from_fact
from explorer.times import describe_time
from .analyses import sections_of
from .drift_results import Section, drift_result
from .earlier_reports import current_premises
from .first_page import by_severity, further_results, reviewers_of
from .picture import picture_of
from .report import REPORT_VERSION, Premises, Report

T = TypeVar("T")
_DATA = re.compile(r'<script type="application/json" id="report-data">([^<]*)</script>')
_SEAL = re.compile(r'(?<=<meta name="seal" content=")[0-9a-f]*')
_REMEDY = "Use the HTML file that `decision-explorer report` or the Audit page wrote."


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["title_of_kind"] = title_of_kind
    functions = (
        *(by_remark, by_severity, clip, count, describe_masks, describe_time, further_results, outcome_of),
        *(picture_of, place, reviewers_of, title_of_kind, verify_command),
    )
    environment.globals |= {function.__name__: function for function in functions}
    environment.globals |= {
        "TOPICS": TOPICS,
        "ROWS": LIMITS.rows_shown,
        "PRINTED": LIMITS.rows_printed,
        "STATUSES": STATUSES,
    }
    environment.globals |= {
        "NOT_MASKED": NOT_MASKED,
        "EXAMPLES": LIMITS.findings_printed,
        "STYLE": _text("report.css"),
    }
    return environment.from_string(_text("report.html"))


def _text(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def as_data(facts: object) -> str:
    """Python's JSON, which keeps NaN and half an emoji. Without a "<", it cannot end its element."""
    text = json.dumps(msgspec.to_builtins(facts, enc_hook=as_fact), ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace").decode().replace("<", "\\u003c")


def render(report: Report) -> str:
    findings = with_statuses(report.results.audit.findings, report.review, report.settlements)
    page = _template().render(
        report=report,
        results=report.results,
        findings=findings,
        groups=grouped(findings),
        states={entry.hash: state for entry, state in with_states(report.review)},
        analyses=list(
            sections_of(report.review, report.results.pinned, report.results.runs, report.run_options)
        ),
        drift=list(_drift_sections(report)),
        data=as_data(report),
    )
    return sealed(printable(re.sub(r"\r+\n|\r", "\n", page)) + "\n")


def _drift_sections(report: Report) -> Iterator[Section]:
    if report.drift is not None:
        yield drift_result("Replay of the records", report.drift)
    for further in report.drift_results:
        yield drift_result(further.title or "Replay of the model calls", further.result)


def sealed(page: str) -> str:
    """The seal shows an edit, whichever release words the page. Anybody can make it anew."""
    rest = _SEAL.sub("", page.strip(), count=1)
    return _SEAL.sub(hashlib.sha256(rest.encode()).hexdigest(), page, count=1)


def visible_lines(page: str) -> list[str]:
    return _DATA.sub("", _SEAL.sub("", page, count=1), count=1).strip().split("\n")


class ReportFile:
    """A report of any release, as it was handed over."""

    def __init__(self, name: str, page: str) -> None:
        self.name, self.page = name, page
        found = _DATA.search(page)
        if found is None:
            raise InputError(f"{name}: it is not a report, or its end is cut off. {_REMEDY}")
        self._place = place(name, page.count("\n", 0, found.start()) + 1)
        try:
            self.data: dict[str, Any] = self.read(json.loads(found[1]), dict)
        except (ValueError, RecursionError) as error:
            raise self._damaged(error) from None
        check_version(name, self.data.get("schema_version"), REPORT_VERSION)
        self.stores_words = self.data.get("schema_version") != REPORT_VERSION
        self.premises = self.read(current_premises(self.data) if self.stores_words else self.data, Premises)
        for settlement in self.premises.settlements.values():
            about = self.premises.review[settlement.entry :][:1]
            if not (about and settlement.entry >= 0 and isinstance(about[0].act, FindingAct)):
                raise self._damaged(ValueError("a status names no entry about a finding"))

    @property
    def is_intact(self) -> bool:
        """Earlier formats had no seal."""
        return sealed(self.page) == self.page if _SEAL.search(self.page) else self.stores_words

    def read(self, part: object, shape: type[T]) -> T:
        try:
            return msgspec.convert(part, shape, dec_hook=from_fact, str_keys=True)
        except (msgspec.ValidationError, RecursionError) as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> InputError:
        return InputError(f"{self._place}: the report's data is damaged ({error}). {_REMEDY}")
