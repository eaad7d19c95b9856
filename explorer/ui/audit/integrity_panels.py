"""The verdict, the checkpoint, and what the verdict does not cover."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import BinaryIO

import streamlit as st

from explorer.integrity.checkpoint import parse_checkpoint
from explorer.integrity.ownership import check_belongs
from explorer.integrity.signatures import SUFFIX, Key
from explorer.model import Ref, Tombstone
from explorer.times import describe_time
from explorer.ui import shell
from explorer.ui.widgets import Html, badge, links, markup, muted, tag, uploads, value
from explorer.ui.widgets.assessment import Assessment
from explorer.uses import audit as uses
from explorer.uses.outputs import written
from . import hand_over

_TOMBSTONES_LISTED = 50
_FILE = "checkpoint.json"


def verdict(assessment: Assessment) -> None:
    """Green is kept for a checkpoint that matches the files as they are now, with nothing else to report."""
    result, read_at = assessment.verification, assessment.opened.read_at
    name, meaning = result.wording
    named = [each.ref for each in result.findings[:1] if each.ref]
    resting = (Ref(each.graph, each.node) for each in result.affected if not each.altered)
    said = links.within(" ".join([meaning, *result.tally]), [*named, *islice(resting, 10)], "audit")
    if assessment.stale_since:
        state = "were broken" if result.verdict == "broken" else "had no break"
        then = f"As read on {describe_time(assessment.stale_since)}, they {state}."
        markup.warning(tag("b", "The files now on disk are not verified. "), " ".join([then, *result.tally]))
    elif result.verdict == "broken":
        markup.error(tag("b", f"{name}. "), said)
    else:
        doubt = result.verdict == "no_chain" or any(finding.kind != "growth" for finding in result.findings)
        kind = "warning" if doubt else "success" if assessment.held and not result.findings else "info"
        markup.notice(kind, tag("b", f"{name}. "), said)
    if read_at and not assessment.stale_since:
        markup.line(f"The files on disk are still as they were read on {describe_time(read_at)}.")
    if result.verdict == "broken" and assessment.is_older_than_checkpoint:
        markup.line(
            "This version was opened before the checkpoint was taken, and the log has later ones. What it "
            "lacks may have been added since."
        )
    if fault := assessment.checkpoint_fault:
        markup.error(tag("b", "This verdict is without your checkpoint, whose copy is damaged. "), fault)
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
    graphs = {(each.recording, each.recorded_id): each.id for each in assessment.case.graphs.values()}

    def named(stone: Tombstone) -> str:
        ref = Ref(graphs.get((stone.recording, stone.graph), stone.graph), stone.node)
        return links.to(ref, page="audit") if assessment.case.has(ref) else links.name_of(ref)

    rows = (
        (
            named(stone),
            tag("span", value(stone.by), badge(stone.basis)),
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


def _signed_checkpoint(assessment: Assessment, take: Callable[[BinaryIO], object], key: Key) -> None:
    """It is taken once, so that the signature is that of the file."""
    name = f"signed-checkpoint-{assessment.opened.id}-{key.path}"
    with shell.errors_shown():
        if st.button("Take a signed checkpoint", icon=":material/verified:"):
            data = written(take)
            st.session_state[name] = data, key.signature_of(data).encode()
    if taken := st.session_state.get(name):
        with markup.buttons():
            markup.download("Download it", taken[0], _FILE, mime="application/json")
            markup.download(
                "Download its signature", taken[1], _FILE + SUFFIX, mime="application/octet-stream"
            )


def checkpoint(assessment: Assessment) -> None:
    def take(name: str, data: bytes) -> None:
        parsed = parse_checkpoint(name, data)
        check_belongs(assessment.case, parsed, name)
        assessment.keep("checkpoint", parsed.as_bytes())

    case, read_at = assessment.case, assessment.stale_since
    markup.section(
        "Checkpoint",
        muted("Keep one where the writer cannot reach it. Later, it names every record that changed."),
    )
    take_one = partial(uses.checkpoint, case, read_at=read_at)
    if key := hand_over.signing_key("checkpoint-key"):
        _signed_checkpoint(assessment, take_one, key)
    else:
        markup.download("Take a checkpoint", partial(written, take_one), _FILE, mime="application/json")
    if held := assessment.held:
        markup.line(
            f"Verified against the checkpoint of {describe_time(held.taken_at)}, of which the workspace "
            "keeps a copy. Its fingerprint, to compare with your own: ",
            tag("code", held.fingerprint),
        )
        st.button("Stop using it", on_click=assessment.source.drop_setting, args=("checkpoint",))
    else:
        uploads.one_file("checkpoint", "Verify against a checkpoint that you kept", take)
