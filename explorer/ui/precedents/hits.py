"""The filters of a search, and its hits."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

import streamlit as st

from explorer.errors import LimitError, ModelUnavailableError
from explorer.limits import LIMITS
from explorer.model import Case, Node
from explorer.phrases import as_text, clip, count
from explorer.search.corpus import Filters, corpus_of
from explorer.search.precedents import Hit, PrecedentSearch
from explorer.server.settings import current_settings
from explorer.times import describe_time, end_of_day, format_time
from explorer.ui import visit
from explorer.ui.explore import view_of
from explorer.ui.widgets import badge, markup, muted, tag


def filters(case: Case, reference: Node | None) -> Filters:
    """The agent, outcome and date filters. From a decision, the date is by default just before it."""
    corpus = corpus_of(case)
    chosen: dict[str, str | None] = {}
    for column in ("agent", "outcome"):
        values = corpus.commonest(column)
        chosen[column] = st.selectbox(
            column.capitalize(),
            values,
            index=None,
            width=190,
            disabled=not values,
            accept_new_options=len(values) >= LIMITS.rows_shown - 1,
            placeholder="Any" if values else "Not recorded",
            format_func=lambda value: clip(value, 100),
        )
    result = Filters(agent=chosen["agent"], outcome=chosen["outcome"])
    if reference and reference.timestamp and st.toggle("Only what was decided before it", value=True):
        return replace(result, as_of=reference.timestamp - timedelta(microseconds=1))

    def picked() -> None:
        day = st.session_state["as-of"]
        visit.update(at=day and format_time(end_of_day(day)))

    moment = visit.moment()
    st.session_state["as-of"] = moment and moment.date()
    st.date_input(
        "As of",
        value=None,
        min_value=date.min,
        max_value=date.max,
        key="as-of",
        on_change=picked,
        width=190,
        format="YYYY-MM-DD",
        help="Leaves out decisions made after the end of this day.",
    )
    return replace(result, as_of=moment)


def prepare(case: Case, keyword: bool) -> PrecedentSearch:
    """The search, with its index built if need be. Without a model it falls back on keywords, and says so."""
    home = visit.library().workspace.home
    if not keyword:
        slot = st.empty()

        def advance(done: int, total: int) -> None:
            slot.progress(done / total, f"Indexing: {done:,} of {total:,} new texts")

        try:
            if "no-model" in st.session_state:
                raise ModelUnavailableError(st.session_state["no-model"])
            with st.spinner("Preparing the search. The first time, the model has to load."):
                return PrecedentSearch(
                    case, visit.index_home(case), model=current_settings().model, progress=advance
                )
        except (LimitError, ModelUnavailableError) as error:
            if isinstance(error, ModelUnavailableError):
                st.session_state["no-model"] = str(error)
            markup.warning(str(error), tag("b", " These results come from keyword search."))
        finally:
            slot.empty()
    return PrecedentSearch(case, home, keyword=True)


def results(
    case: Case, search: PrecedentSearch, query: str, k: int, chosen: Filters, reference: Node | None
) -> None:
    hits = search.find([query], k, chosen)[0]
    similar = [hit for hit in hits if hit.similar]
    if chosen.as_of:
        markup.line(f"Only decisions made by {describe_time(chosen.as_of)} were searched.")
    for caveat in search.caveats(chosen):
        markup.warning(caveat)
    if not similar:
        markup.info("Nothing is similar. Try other words, or fewer filters.")
    else:
        whose = "the selected decision's" if reference else "the best match's"
        reference = reference or case.node(similar[0].ref)
        otherwise = search.decided_otherwise(query, k, chosen, reference)
        apart = {hit.ref for hit in otherwise or ()}
        left, right = st.columns(2)
        with left:
            markup.section("Similar cases", muted("Best first, by ", search.method, "."))
            _cards(case, [hit for hit in similar if hit.ref not in apart], "similar")
            if overlap := sum(hit.ref in apart for hit in similar):
                markup.line(
                    f"Of the {count(len(similar), 'best match', 'best matches')}, "
                    f"{overlap} went the other way."
                )
        with right:
            answer = clip(reference.choice or "", 60)
            remark = (
                "Answers in this case are free text, so agreement cannot be told from wording."
                if otherwise is None
                else f"{'Similar cases' if otherwise else 'No similar case'} with another answer than "
                f"{whose}, “{answer}”."
            )
            markup.section("≠ Decided the other way", muted(remark))
            _cards(case, otherwise or [], "otherwise")
    if distant := [hit for hit in hits if not hit.similar]:
        with st.expander(f"Nearest, but not similar ({len(distant)})"):
            _cards(case, distant, "distant")


def _cards(case: Case, hits: Sequence[Hit], group: str) -> None:
    for number, hit in enumerate(hits):
        graph, node = case.graphs[hit.graph], case.node(hit.ref)
        values = graph.arguments(node) or graph.state(node)
        read = " · ".join(f"{field}: {as_text(value)}" for field, value in values.items())
        sequel = view_of(case, case.graphs[hit.graph]).sequel(hit.id)
        about = (
            f"{hit.id} in {hit.graph}",
            hit.timestamp and describe_time(hit.timestamp),
            hit.agent,
            hit.outcome if hit.outcome != hit.choice else None,
        )
        score = (
            f"similarity {hit.similarity:.2f} "
            if hit.match == "meaning"
            else f"keyword ({hit.match}) {hit.score:.2f} "
        )
        with st.container(border=True, key=f"hit-{group}-{number}", gap="xsmall"):
            markup.show(
                tag(
                    "p",
                    clip(hit.question or "", 240),
                    " → ",
                    tag("b", clip(hit.choice or "(no answer)", 240)),
                ),
                tag("p", clip(read, 320)) if read else None,
                tag("p", sequel if isinstance(sequel, markup.Html) else clip(sequel, 320))
                if sequel
                else None,
                muted(" · ".join(clip(part, 90) for part in about if part), " "),
                badge(case.node(hit.ref).basis),
            )
            with markup.row():
                markup.show(muted(score), badge("inferred"))
                if st.button("Open in the graph", key=f"open-{group}-{number}"):
                    visit.go("explore", graph=hit.graph, node=hit.id)
