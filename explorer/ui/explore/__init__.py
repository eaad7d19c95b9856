"""The parts of the Explore page: a view for each kind of graph, since no kind may import Streamlit."""

from typing import Any

from explorer.event_logs.graph import LogGraph
from explorer.model import Case, Graph
from explorer.traces.graph import TraceGraph
from .event_log import LogView
from .table_row import TableView
from .trace import TraceView
from .view import View

_VIEWS: dict[type[Graph], type[View[Any]]] = {LogGraph: LogView, TraceGraph: TraceView}


def view_of(case: Case, graph: Graph) -> View[Any]:
    return (TableView if graph.columnar else _VIEWS.get(type(graph), View))(case, graph)
