"""Two recordings, aligned on one drawing."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

import pandas as pd
import streamlit as st

from explorer.analysis.comparison import Comparison, Pair, compare, merged
from explorer.drift.calls.planned_calls import with_model_calls
from explorer.evaluation.partings import Parting, parting_of
from explorer.evaluation.runs import success_of
from explorer.limits import LIMITS
from explorer.model import Case, Ref, per_case, title_of_run
from explorer.phrases import count, listing
from explorer.server.open_case import OpenCase
from explorer.traces.graph import traces_among
from explorer.ui import canvas, secrecy, visit
from explorer.ui.canvas import marks
from explorer.ui.widgets import badge, charts, controls, desk, fields, inspector, links, markup, tag, uploads
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import table

_WITHIN, _GRAPHS = "within", "graphs"
"""The values of `other` in the URL for two recordings of the open case, and for two of its graphs."""

_recording = per_case(Case.recording)


class _Trials(NamedTuple):
    titles: tuple[str, str] = "A", "B"
    parting: Parting | None = None


def show(opened: OpenCase) -> None:
    with markup.row(key="settings"):
        sides = choose_sides(opened)
    if sides:
        _show_comparison(opened.case, *sides, _trials(opened, *sides))


def choose_sides(opened: OpenCase, *, of_graphs: bool = True) -> tuple[Case, Case] | None:
    """Let the reviewer pick recording B, and A too if the case holds several. Call it in a row."""
    options = {_WITHIN: "Another recording in this case"} if len(opened.case.recordings) > 1 else {}
    options |= {_GRAPHS: "Another graph in this case"} if of_graphs and len(opened.case.graphs) > 1 else {}
    options |= {case_id: text for case_id, text in uploads.stored_cases().items() if case_id != opened.id}
    trials = _GRAPHS in options and visit.current_graph(opened.case).run
    usual = _WITHIN if _WITHIN in options else _GRAPHS if trials else None
    if visit.get("other") == _GRAPHS and not of_graphs:
        visit.update(other=None)
    other = visit.get("other") or usual
    # Without a second recording, choosing one is all that there is to do here.
    with st.popover("Choose the second recording") if other in options else st.container(border=True):
        uploads.uploader(
            "second",
            "Upload the second recording, as files or a zip",
            lambda case: visit.update(other=case.id, pair=None),
            opened.case.columns,
        )
        other = fields.choice("Or pick it", "other", options, usual, ["pair"], disabled=not options)
    if other is None:
        return None
    if other == _GRAPHS:
        return _two_graphs(opened)
    if other == _WITHIN:
        names = opened.case.recordings
        a = fields.choice("Recording A", "a", {name: name for name in names}, names[0], ["pair"])
        b = fields.choice("Recording B", "b", {name: name for name in names}, names[1], ["pair"])
        return _recording(opened.case, a), _recording(opened.case, b)
    second = visit.library().open(other)
    secrecy.cover(visit.get("case") or "", second.case)
    markup.show(tag("b", "A: "), opened.title, " · ", tag("b", "B: "), second.title)
    return opened.case, second.case


def _two_graphs(opened: OpenCase) -> tuple[Case, Case]:
    case = opened.case
    linked = [name for key in "ab" if (name := visit.get(key) or "") in case.graphs]
    names = [*islice(case.graphs, LIMITS.rows_shown), visit.current_graph(case).id, *linked]
    labels = {name: " · ".join(filter(None, (name, title_of_run(case.graphs[name])))) for name in names}

    def side(key: str, usual: str) -> Case:
        chosen = name if (name := visit.get(key) or "") in case.graphs else usual
        if name in ("", chosen) and all(graph.run for graph in case.graphs.values()):
            controls.run_button(
                key,
                opened,
                case.graphs[chosen],
                lambda graph: visit.update(**{key: graph, "pair": None}),
                f"{key.upper()}: ",
            )
        else:
            chosen = fields.choice(f"Graph {key.upper()}", key, labels, usual, ["pair"])
        return controls.alone(case, case.graphs[chosen])

    return side("a", names[0]), side("b", names[1])


@per_case
def _aligned(a: Case, b: Case) -> tuple[Comparison, Case, dict[Ref, int]]:
    comparison = compare(a, b)
    numbers = {Ref(pair.graph, pair.node): number for number, pair in enumerate(comparison.pairs)}
    return comparison, merged(a, b, comparison), numbers


def _state(pair: Pair) -> str:
    if pair.arguments_differ:
        return "arguments"
    return pair.status if pair.status != "changed" else "origin" if pair.origin else "effect"


def _verdict(case: Case, comparison: Comparison, states: Counter[str], trials: _Trials) -> None:
    for caveat in comparison.caveats:
        markup.warning(caveat)
    if trials.parting:
        markup.info(
            tag("b", " against ".join(trials.titles), ". "), trials.parting.statement, badge("inferred")
        )
        return
    if statement := comparison.statement_on_arguments:
        markup.warning(statement)
    if first := comparison.first_divergence:
        changed = states["origin"] + states["effect"]
        origins = "an origin" if states["origin"] == 1 else "origins"
        unpaired = f"{states['only_a']:,} only in A, {states['only_b']:,} only in B. "
        markup.info(
            tag("b", f"{count(changed, 'decision')} changed, {states['origin']:,} of them {origins}. "),
            unpaired if states["only_a"] or states["only_b"] else None,
            "First divergence: ",
            links.to(first.in_a, page="drift")
            if first.in_a and case.has(first.in_a)
            else links.name_of(Ref(first.graph, first.node)),
            ". ",
            "Nothing was re-executed, so the other changes are only possible effects. "
            if states["effect"]
            else None,
            badge("inferred"),
        )
    elif not statement:
        say = markup.info if comparison.caveats else markup.success
        say(f"All {count(len(comparison.pairs), 'decision')} are the same in both recordings.")


def _trials(opened: OpenCase, a: Case, b: Case) -> _Trials:
    """Of two single runs: how each ended, and where a failed one parts from one that passed."""
    runs = traces_among([*a.graphs.values(), *b.graphs.values()])
    if not len(a.graphs) == len(b.graphs) == len(runs) - 1 == 1:
        return _Trials()
    one, other = (success_of(run, visit.get("success")) for run in runs)
    endings = {True: " (passed)", False: " (failed)", None: ""}
    titles = f"A{endings[one]}", f"B{endings[other]}"
    if {one, other} != {True, False}:
        return _Trials(titles)
    failed, passed = runs if other else runs[::-1]
    return _Trials(titles, parting_of(failed, passed, Assessment(opened).actions))


def _show_comparison(case: Case, a: Case, b: Case, trials: _Trials) -> None:
    comparison, both, numbers = _aligned(a, b)
    pairs = comparison.pairs
    if not pairs:
        markup.info("Neither recording holds a decision.")
        return
    states = Counter(map(_state, pairs))
    different = {number: pair for number, pair in enumerate(pairs) if _state(pair) != "same"}
    if (number := fields.row_picked("pair", len(pairs))) is None:
        at = trials.parting and (trials.parting.in_failed or trials.parting.in_passed)
        parted = (n for n, each in enumerate(pairs) if at and at in (each.in_a, each.in_b))
        number = next(parted, next(iter(different), 0))
    pair = pairs[number]

    def pick(number: int | None) -> None:
        if number is not None:
            visit.update(pair=str(number))
            if (in_a := pairs[number].in_a) and case.has(in_a):
                visit.select(in_a)

    def pick_graph(graph: str) -> None:
        within = [number for number, pair in enumerate(pairs) if pair.graph == graph]
        pick(min(within, key=lambda number: _state(pairs[number]) == "same", default=None))

    with st.container():
        _verdict(case, comparison, states, trials)
    in_a = {each.in_a: n for n, each in enumerate(pairs)}
    places = desk.lay_out(case, (5, 4), lambda ref: pick(in_a[ref]) if ref in in_a else visit.select(ref))
    with places.bar:
        differing = Counter(pair.graph for pair in different.values())
        remarks = {graph: count(number, "difference") for graph, number in differing.items()}
        graphs = controls.graph_picker(both, both.graphs[pair.graph], pick_graph, remarks)
    with places.left:
        canvas.draw(
            both,
            "comparison",
            graphs,
            Ref(pair.graph, pair.node),
            lambda ref: pick(numbers.get(ref) if ref else None),
            marks={ref: marks.COMPARISON[_state(pairs[n])] for ref, n in numbers.items()}.get,
            captions={Ref(p.graph, p.node): f"{p.a} → {p.b}" for p in pairs if p.status == "changed"},
        )
    with places.panel:
        inspector.two_records(a, pair.in_a, b, pair.in_b, trials.titles)
        ref = next((each for each in (pair.in_a, pair.in_b) if each and case.has(each)), None)
        if ref and with_model_calls(case, [case.graphs[ref.graph]]):
            with markup.buttons():
                for view, label in (("replay", "Replay this decision"), ("ablate", "What did it depend on?")):
                    there = {"view": view, "graph": ref.graph, "node": ref.node, "pair": None}
                    st.button(label, on_click=visit.update, kwargs=there)
    if comparison.first_divergence or comparison.with_other_arguments:
        rows = [
            (p.graph, p.node, p.a, p.b, listing(p.arguments_differ) or marks.COMPARISON[_state(p)].word)
            for p in different.values()
        ]
        with places.left:
            frame = pd.DataFrame(rows, list(different), ["Graph", "Node", "A", "B", "Difference"])
            table("differences", frame, pick, number)
        with places.panel:
            charts.mark_counts("comparison-counts", states, marks.COMPARISON)
