"""Where drift could start and how far it could reach. It needs no provider."""

from collections import Counter

import pandas as pd
import streamlit as st

from explorer.drift.exposure import Exposure, assess_exposure
from explorer.model import Case, Ref, per_case
from explorer.phrases import clip
from explorer.ui import canvas, visit
from explorer.ui.canvas import marks
from explorer.ui.widgets import badge, charts, controls, desk, inspector, links, markup, tag
from explorer.ui.widgets.tables import node_table


@per_case
def _exposures(case: Case) -> dict[Ref, Exposure]:
    return {Ref(exposure.graph, exposure.node): exposure for exposure in assess_exposure(case)}


def show(case: Case) -> None:
    exposures = _exposures(case)
    counts = Counter[str](exposure.exposure for exposure in exposures.values())
    selected = visit.selected(case)
    markup.show(
        f"With other seeds, drift could start at {counts['source']:,} of {len(exposures):,} decisions, and "
        f"reach the answers of {counts['exposed']:,} more. This says what could change, not what would. ",
        badge("inferred"),
    )
    with st.container():
        if not case.census.askable:
            markup.warning(
                "These files do not say how their decisions were made, so drift cannot be ruled out "
                "anywhere. Comparing two recordings shows what really differs."
            )
    places = desk.lay_out(case)
    with places.bar:
        graphs = controls.graph_picker(case)
    marked = {ref: marks.EXPOSURE[exposure.exposure] for ref, exposure in exposures.items()}
    with places.panel:
        if selected and selected in exposures:
            graph, mark = case.graphs[selected.graph], marked[selected]
            markup.show(inspector.headline(graph, case.node(selected)))
            markup.info(tag("b", f"{mark.sign} {mark.word}. "), exposures[selected].reason)
            reached = {selected.node}
            for node in graph.decisions[graph.position[selected.node] + 1 :]:
                if not reached.isdisjoint(node.consumed or ()):
                    reached.add(node.id)
            if later := sorted(reached - {selected.node}, key=graph.position.__getitem__):
                named = [links.to(Ref(graph.id, each), clip(each, 60), "drift") for each in later]
                markup.line("A different answer here could change: ", links.listed(named, 20), ".")
        else:
            markup.line("Click a node to see why it has its mark, and how far a change there could reach.")
        markup.section("All decisions of the case", basis="inferred")
        charts.mark_counts("exposure-counts", counts, marks.EXPOSURE)
    with places.left:
        canvas.draw(case, "exposure", graphs, selected, visit.select, marks=marked.get)
        rows = [(e.graph, e.node, e.exposure, e.reason) for e in exposures.values()]
        node_table("exposures", pd.DataFrame(rows, columns=["Graph", "Node", "Exposure", "Reason"]), selected)
