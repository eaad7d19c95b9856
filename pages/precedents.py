"""How were similar cases decided?"""

from dataclasses import replace

import streamlit as st

from explorer.search.corpus import corpus_of
from explorer.ui import shell, visit
from explorer.ui.precedents import exact_filters, hits
from explorer.ui.widgets import controls, inspector, markup

case = shell.enter_with_case("How were similar cases decided?").case
shell.require_graphs(case)
selected = visit.selected(case)

views = {"text": "From a description", "node": "From the selected decision"}
reference = None
if controls.view_switch(views) == "text":
    query = st.text_input(
        "Describe the case",
        placeholder="In your own words, then press Enter",
        icon=":material/search:",
        **visit.bound("q", visit.get("q") or ""),
    )
elif selected and case.node(selected).is_decision:
    reference = case.node(selected)
    markup.show(inspector.headline(case.graphs[selected.graph], reference))
else:
    markup.stop("No decision is selected. Pick one on the Explore page, or describe a case.")

with markup.row("bottom"):
    method = st.segmented_control("Search by", ["Meaning", "Keyword"], default="Meaning", required=True)
    k = st.number_input("Hits", 1, 50, 5, width=130)
    filters = hits.filters(case, reference)
    if (
        reference
        and corpus_of(case).tally("question")[reference.question] > 1
        and st.toggle("Only this question", True)
    ):
        filters = replace(filters, question=reference.question)
passing = exact_filters.choose(case)
if passing is not None:
    filters = replace(filters, among=frozenset(passing))

if reference or query.strip():
    with st.container():
        search = hits.prepare(case, keyword=method == "Keyword")
    if reference and selected:
        query, filters = search.like(selected), replace(filters, exclude=selected)
    hits.results(case, search, query, k, filters, reference)
else:
    markup.line("Search by meaning finds a case in other words too. Its index is built on the first search.")
    exact_filters.matches(case, passing, filters)
