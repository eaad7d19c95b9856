"""Running a replay, and showing what drifted."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import streamlit as st

from explorer.drift.display import replay_table
from explorer.drift.replay import estimate_replay
from explorer.drift.replay_records import replay_as_records
from explorer.drift.results import DRIFT, NOT_RUN, REPLY, Outcome, Replay
from explorer.limits import LIMITS
from explorer.model import values_read
from explorer.phrases import clip, count, listing
from explorer.server.open_case import OpenCase
from explorer.times import describe_time
from explorer.traces.arguments import leaves
from explorer.ui import visit
from explorer.ui.canvas import marks
from explorer.ui.widgets import badge, charts, markup, tag, value
from explorer.uses.drift import replay
from explorer.workspace.results import ResultKind
from . import kept_results
from .bench import Bench
from .run_setup import Setup, scope_field, with_caveats

_ARGUMENTS_SHOWN = 30
_OF_RECORDS = "This is the graph as recorded. Nothing has been asked again yet."
_OF_CALLS = (
    "Each model call is sent again with the context that was recorded. No tool is run, so a "
    "replay says that a step could have gone another way, and not what would have followed."
)


def show(opened: OpenCase) -> None:
    bench = Bench(opened)
    with bench.fields:
        scope = scope_field(
            bench, "replay", "run" if bench.case.decision_count > LIMITS.nodes_drawn else "all"
        )
        offset = st.number_input(
            "Seed offset",
            value=1,
            step=1,
            width=230,
            key="set-seed-offset",
            persist_state="session",
            help="Added to the seed of every sampled decision.",
        )
    setup = Setup(bench, scope)
    with bench.fields:
        waits = not setup.is_ready
        moved = st.button("Replay with moved seeds", type="primary", icon=":material/casino:", disabled=waits)
        stored = st.button("Replay with the stored seeds", icon=":material/replay:", disabled=waits)
    if moved or stored:
        st.session_state["set-stored-seeds"] = stored
    if st.session_state.get("set-stored-seeds"):
        offset = 0
    run_and_show("replay", bench, setup, moved or stored, offset, {})


def run_and_show(
    kind: ResultKind, bench: Bench, setup: Setup, pressed: bool, offset: int, force: dict[str, str]
) -> None:
    """The figures, the graph marked by category, and one decision's record beside its replay."""
    with bench.said:
        estimate = estimate_replay(setup.plan, offset)
        result: Replay | None = setup.result(kind, replay, estimate, pressed, seed_offset=offset, force=force)
        rows = {row.ref: row for row in result or ()}
        changed = [row for row in rows.values() if row.changed]
        if result:
            with with_caveats(result):
                _figures(result, len(changed))
    with bench.left:
        bench.draw(
            f"{kind}-canvas",
            {ref: marks.REPLAY[_state(row)] for ref, row in rows.items()},
            {row.ref: _caption(row) for row in changed},
            {row.graph: "drifted" for row in changed},
        )
    if not result:
        with bench.answer:
            has_kept = kept_results.latest(bench.opened, kind)
            bench.headline()
            if bench.trace or not has_kept:
                markup.info(_OF_CALLS if bench.trace else _OF_RECORDS)
        return
    with bench.answer:
        first = next((row for row in changed if row.graph == bench.graph.id), None)
        subject = bench.subject
        if shown := rows.get(subject) if subject else first:
            _side_by_side(bench, shown)
        else:
            markup.line("Click a replayed decision to see its record beside its replay.")
        markup.section("All replayed decisions", basis=result.basis)
        charts.mark_counts(f"{kind}-counts", Counter(map(_state, result.nodes)), marks.REPLAY)
    with bench.left:
        drifted_first = sorted(result.nodes, key=lambda row: row.category not in DRIFT)
        bench.table(f"{kind}-table", replay_table(drifted_first, without="Seed"))
        if not bench.trace:
            as_records = partial(replay_as_records, bench.case, result, setup.options["providers"])
            markup.download("Download this replay as records", as_records, "replay.jsonl")


def _state(row: Outcome) -> str:
    if row.decision_agreed and row.held_fixed:
        return "held"
    return "after_drift" if row.decision_agreed and row.after_drift else row.category


def _caption(row: Outcome) -> str:
    """A tool call's card already bears the recorded tool's name."""
    return f"→ {row.replayed or REPLY}" if row.is_model_call else f"{row.recorded} → {row.replayed}"


def _figures(result: Replay, changed: int) -> None:
    total = len(result.nodes) + result.remaining
    figures: list[tuple[object, str]] = [(f"{result.asked - result.kept:,} of {total:,}", "re-executed")]
    if result.kept:
        figures.append((f"{result.kept:,}", "kept from an earlier run"))
    if (agreement := result.decision_agreement) is not None:
        figures.append((f"{agreement:.1%}", "agreement among those" if result.not_run else "agreement"))
        if result.has_hashes:
            figures.append((f"{result.hash_changed:.1%}", "of hashes changed"))
        figures.append((f"{changed:,}", "answer changed" if changed == 1 else "answers changed"))
    seeds = (f"{result.seed_offset:+}", "seed offset") if result.seed_offset else ("stored", "seeds")
    if result.remaining:
        figures.append(
            (f"{result.provider_calls:,}", "call made" if result.provider_calls == 1 else "calls made")
        )
    markup.figures(*figures, seeds, (badge(result.basis), ""))


def _side_by_side(bench: Bench, row: Outcome) -> None:
    def ablate_it() -> None:
        bench.select(row.ref)
        visit.update(view="ablate")

    mark = marks.REPLAY[_state(row)]
    bench.headline(row.ref)
    markup.notice(
        "warning" if row.category in DRIFT else "info", tag("b", f"{mark.sign} {mark.word}. "), row.note
    )
    if row.category in NOT_RUN:
        return
    compared = _of_call(row) if row.is_model_call else _of_record(bench, row)
    markup.show(markup.beside(badge("recorded"), tag("span", "replay: ", badge(row.basis)), compared))
    if not row.is_model_call:
        return
    facts = {
        "It said": row.replayed_text and value(row.replayed_text),
        "Seed sent": row.seed is not None and str(row.seed),
        "Kept from": row.kept_at and describe_time(row.kept_at),
        "Not in the trace": listing(row.not_recorded, 12),
    }
    markup.show(markup.facts((name, fact) for name, fact in facts.items() if fact))
    if row.changed:
        with markup.buttons():
            st.button("How often?", on_click=lambda: visit.update(view="sweep"))
            st.button("What did it depend on?", on_click=ablate_it)


def _of_record(bench: Bench, row: Outcome) -> Iterator[tuple[str, object, object]]:
    node = bench.case.node(row.ref)
    yield "Answer", row.recorded, row.replayed
    yield "Seed", node.call.seed, row.seed
    yield "State hash", node.call.state_hash, row.state_hash
    before = values_read(bench.case.graphs[row.graph], node)
    for field, now in row.state.items():
        yield f"Read: {clip(field, 60)}", before.get(field), now


def _of_call(row: Outcome) -> Iterator[tuple[str, object, object]]:
    yield "Tool", row.recorded_name, row.replayed or REPLY
    was = dict(leaves(row.recorded_arguments or {}))
    now = dict(leaves(row.replayed_arguments or {}))
    paths = sorted(was | now, key=lambda path: was.get(path) == now.get(path))
    for path in paths[:_ARGUMENTS_SHOWN]:
        yield path, was.get(path), now.get(path)
    if rest := paths[_ARGUMENTS_SHOWN:]:
        yield count(len(rest), "more argument"), "not listed", "not listed"
