"""How were similar cases decided?"""

from dataclasses import replace

import streamlit as st

from explorer.search.corpus import corpus_of
from explorer.search.similar_cases import question_meant
from explorer.ui import shell, visit
from explorer.ui.precedents import exact_filters, filters, hits, warm_up
from explorer.ui.widgets import badge, controls, fields, inspector, markup

case = shell.enter_with_case("How were similar cases decided?").case
shell.require_graphs(case)
case = controls.searchable(case)
selected = visit.selected(case)

query, reference = "", None
with markup.row():
    view = controls.view_switch({"text": "From a description", "node": "From the selected decision"})
    if view == "text":
        query = fields.search(
            "Describe the case", "q", "Describe the case in your own words, and press Enter"
        )
    methods = {"meaning": "Meaning", "keyword": "Keyword"}
    method = fields.choice("Search by", "by", methods, "meaning", in_a_row=True)
if view == "node" and selected and case.node(selected).is_decision:
    reference = case.node(selected)
    markup.show(inspector.headline(case.graphs[selected.graph], reference))
elif view == "node":
    markup.stop("No decision is selected. Pick one on the Explore page, or describe a case.")

with markup.row("bottom"):
    asking = markup.row("bottom", width="content")
    chosen = filters.who_and_when(case, reference)
    k = fields.number("Cases", "k", 5, 1, 50, 120)
passing = exact_filters.choose(case)
chosen = replace(chosen, among=None if passing is None else frozenset(passing))

search = meant = None
with st.container():
    if reference or query:
        search = warm_up.search_of(case, keyword=method == "keyword")
if search and reference and selected:
    query, chosen = search.like(selected), replace(chosen, exclude=selected)
    meant = reference.question if corpus_of(case).recurs(reference.question) else None
elif search:
    meant = question_meant(search, query, chosen)
with asking:
    chosen = filters.question_and_answer(case, chosen, meant)

if search is None:
    markup.line("Search by meaning finds a case in other words too. Its index is built on the first search.")
    exact_filters.matches(case, passing, chosen)
    st.stop()
if meant and not reference and not visit.get("question"):
    markup.line("The question is taken from your words. Pick another if you meant that.", badge("inferred"))
# A selected decision is compared with its like. A description may fit any decision of a case.
whole_runs = chosen.question is not None and not (reference and chosen.question == reference.question)
hits.results(case, search, query, k, replace(chosen, whole_runs=whole_runs), reference)
