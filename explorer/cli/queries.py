"""The exact queries: subgraph, edges and precedents."""

import json
from argparse import Namespace
from collections.abc import Mapping, Sequence

import msgspec

from explorer.event_logs.precedents import Criteria, find_precedents, matching
from explorer.event_logs.projection import EdgeRecord
from explorer.event_logs.queries import get_context_subgraph, invalid, list_node_edges, type_and_id
from explorer.phrases import count
from .arguments import Command, Commands, command, open_case
from .output import print_json, print_table, say, warn


def add_commands(commands: Commands) -> None:
    parser = command(commands, "subgraph", _subgraph)
    _add_node(parser)
    parser.add_number("--max-depth", 1, "0 to 10")
    parser.add_number("--max-nodes", 100, "the most nodes")
    parser.add_number("--max-edges", 500, "the most edges")
    parser.add_argument("--edge-type", action="append", metavar="TYPE", help="follow only these; repeatable")
    parser.add_argument("--node-type", action="append", metavar="TYPE", help="keep only these; repeatable")

    parser = command(commands, "edges", _edges)
    _add_node(parser)
    parser.add_argument("--direction", default="both", help="outgoing, incoming or both (the default)")
    parser.add_number("--limit", 100, "edges a page")
    parser.add_argument("--cursor", metavar="JSON", help="the next_cursor of the page before")

    parser = command(commands, "precedents", _precedents)
    parser.add_argument("--policy-id", metavar="ID", help="evaluated, or the subject of an exception")
    parser.add_argument("--policy-version", metavar="VERSION", help="needs --policy-id")
    parser.add_argument("--entity-type", metavar="TYPE", help="of the primary entity")
    parser.add_argument("--entity-id", metavar="ID", help="needs --entity-type")
    parser.add_argument("--outcome", help="such as success, failure or abandoned")
    parser.add_number("--limit", 100, "1 to 10,000")
    parser.add_graph()


def _add_node(parser: Command) -> None:
    parser.add_argument("--node", required=True, metavar="TYPE:ID", help="such as trace:t-02, or a plain id")
    parser.add_graph()


def _subgraph(arguments: Namespace) -> None:
    """List the nodes and edges around a node, breadth-first."""
    case = open_case(arguments)
    found = get_context_subgraph(
        case,
        *type_and_id(case, arguments.node, arguments.graph, warn),
        max_depth=arguments.max_depth,
        max_nodes=arguments.max_nodes,
        max_edges=arguments.max_edges,
        edge_types=arguments.edge_type,
        node_types=arguments.node_type,
        graph=arguments.graph,
    )
    if arguments.json:
        return print_json(found)
    say(f"{count(len(found.nodes), 'node')} and {count(len(found.edges), 'edge')} (recorded)")
    if found.truncated:
        say("Truncated: raise --max-nodes or --max-edges to see the rest.")
    if found.nodes:
        say()
        print_table(
            ("node", "type", "created"), ((n.node_id, n.node_type, n.created_at) for n in found.nodes)
        )
    return _print_edges(found.edges, found.not_approvals)


def _edges(arguments: Namespace) -> None:
    """List one page of a node's edges, in log order."""
    try:
        cursor = None if arguments.cursor is None else json.loads(arguments.cursor)
    except (ValueError, RecursionError):
        raise invalid("--cursor is not JSON. Pass a page's next_cursor as it is, in quotes") from None
    case = open_case(arguments)
    node = type_and_id(case, arguments.node, arguments.graph, warn)
    found = list_node_edges(case, *node, arguments.direction, arguments.limit, cursor, graph=arguments.graph)
    if arguments.json:
        return print_json(found)
    say(f"{count(len(found.edges), 'edge')} (recorded)")
    _print_edges(found.edges, found.not_approvals)
    if found.next_cursor:
        say("", "More follow. Give this as --cursor:", json.dumps(msgspec.to_builtins(found.next_cursor)))


def _print_edges(edges: Sequence[EdgeRecord], not_approvals: Mapping[str, str]) -> None:
    def meaning(edge: EdgeRecord) -> str:
        decision = not_approvals.get(edge.edge_id)
        return edge.edge_type if decision is None else f"exception {decision} by"

    if edges:
        say()
        rows = ((e.log_seq, e.from_node_id, meaning(e), e.to_node_id, e.created_at) for e in edges)
        print_table(("log_seq", "from", "edge", "to", "created"), rows)


def _precedents(arguments: Namespace) -> None:
    """List finished decisions by policy, entity and outcome, the last to finish first."""
    case = open_case(arguments)
    asked = {name: getattr(arguments, name) for name in Criteria.__struct_fields__}
    hits = find_precedents(case, **asked, limit=arguments.limit, graph=arguments.graph)
    total = sum(1 for _ in matching(case, Criteria(**asked), arguments.graph))
    if total > len(hits):
        warn(f"{total:,} decisions match, and --limit keeps the first {len(hits):,}.")
    if arguments.json:
        return print_json({"precedents": hits})
    say(f"{count(len(hits), 'finished decision')} (recorded)")
    if hits:
        say()
        keys = [key for key in hits[0].__struct_fields__ if getattr(hits[0], key) is not None]
        print_table(keys, ([getattr(hit, key) for key in keys] for hit in hits))
