"""The verdict, the checkpoint, and what the verdict does not cover."""

from collections.abc import Iterable

import streamlit as st

from explorer.errors import ExplorerError
from explorer.integrity.checkpoint import parse_checkpoint, take_checkpoint
from explorer.integrity.verification import VERDICTS
from explorer.phrases import clip, count, listing
from explorer.server import visitor
from explorer.times import describe_time
from explorer.ui import visit
from explorer.ui.widgets import Html, markup, muted, tag, value
from explorer.ui.widgets.assessment import Assessment, HeldCheckpoint

_TOMBSTONES_LISTED = 50


def verdict(assessment: Assessment) -> None:
    """Green is kept for a checkpoint that matches with nothing else to report."""
    result = assessment.verification
    name, meaning = VERDICTS[result.verdict]
    breaks = sum(finding.breaks for finding in result.findings)
    grown = sum(finding.kind == "growth" for finding in result.findings)
    others = len(result.findings) - breaks - grown
    parts = [tag("b", f"{name}. "), meaning]
    if result.broken_at is not None:
        parts.append(f" {count(breaks, 'break')}, the first at {clip(result.broken_at, 120)}.")
    if result.affected:
        resting = [f"{clip(a.node, 60)} in {clip(a.graph, 60)}" for a in result.affected if not a.altered]
        parts.append(f" {count(len(result.affected) - len(resting), 'record')} altered. ")
        parts.append(
            f"Decisions resting on that: {listing(resting)}."
            if resting
            else "No other decision rests on that."
        )
    if grown:
        parts.append(f" Added since, and not covered by it: {count(grown, 'part')}.")
    if others:
        parts.append(f" {count(others, 'other finding' if breaks or grown else 'finding')} to look at.")
    if breaks:
        markup.error(*parts)
    elif others or result.verdict == "no_chain":
        markup.warning(*parts)
    else:
        markup.notice("success" if assessment.held and not grown else "info", *parts)
    if assessment.review.breaks:
        markup.error(tag("b", "The review ledger does not hold. "), " ".join(assessment.review.breaks[:5]))


def sentences(lines: Iterable[str]) -> Html:
    return tag("ul", *(tag("li", line) for line in lines))


def limits(assessment: Assessment) -> None:
    result = assessment.verification
    markup.section(
        "What this does not cover",
        sentences(result.not_covered),
        markup.title("What was checked"),
        sentences(result.checked or ["Nothing: the files hold no hashes."]),
    )


def tombstones(assessment: Assessment) -> None:
    if not (stones := assessment.reviewed.tombstones):
        return
    rows = (
        (
            clip(stone.node, 80),
            value(stone.by),
            value(stone.at and describe_time(stone.at)),
            value(stone.reason),
        )
        for stone in stones[:_TOMBSTONES_LISTED]
    )
    markup.section("Tombstones", markup.grid(("Decision", "Who", "When", "Why"), rows))
    if len(stones) > _TOMBSTONES_LISTED:
        markup.line(
            f"{len(stones) - _TOMBSTONES_LISTED:,} more are among the findings and the review entries."
        )


def checkpoint(assessment: Assessment) -> None:
    widget = f"checkpoint-{st.session_state.get('checkpoint-round', 0)}"

    def received() -> None:
        if upload := st.session_state[widget]:
            try:
                parsed = parse_checkpoint(upload.name, upload.getvalue())
                held = HeldCheckpoint(parsed.fingerprint, upload.name, parsed)
                st.session_state["checkpoint"] = visit.get("case"), held
            except ExplorerError as error:
                st.session_state["checkpoint-error"] = str(error)
            visitor.release(upload.file_id)
            st.session_state["checkpoint-round"] = st.session_state.get("checkpoint-round", 0) + 1

    case = assessment.case
    markup.section(
        "Checkpoint",
        muted("Keep one where the writer cannot reach it. Later, it names every record that changed."),
    )
    markup.download(
        "Take a checkpoint",
        lambda: take_checkpoint(case).as_bytes(),
        "checkpoint.json",
        mime="application/json",
    )
    if held := assessment.held:
        taken = describe_time(held.checkpoint.taken_at)
        markup.line(f"Verified against {clip(held.name, 80)}, taken {taken}. A reload forgets it.")
        st.button("Stop using it", on_click=lambda: st.session_state.pop("checkpoint", None))
    else:
        st.file_uploader("Verify against a checkpoint that you kept", key=widget, on_change=received)
    if error := st.session_state.pop("checkpoint-error", None):
        markup.error(error)
