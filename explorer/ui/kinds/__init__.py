"""A view for each kind of graph. They stand here because a kind's own package may not import Streamlit."""

from typing import Any

from explorer.event_logs.graph import LogGraph
from explorer.model import Case, Graph
from explorer.traces.graph import TraceGraph
from explorer.ui.kinds.event_log import LogView
from explorer.ui.kinds.trace import TraceView
from explorer.ui.kinds.view import View

_VIEWS: dict[type[Graph], type[View[Any]]] = {LogGraph: LogView, TraceGraph: TraceView}


def view_of(case: Case, graph: Graph) -> View[Any]:
    return _VIEWS.get(type(graph), View)(case, graph)
