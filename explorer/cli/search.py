"""The search command."""

from argparse import Namespace

from explorer.errors import ArgumentError
from explorer.inputs import decode, printable
from explorer.inputs.files import read_file
from explorer.inputs.text import decoding_note
from explorer.locations import default_home
from explorer.search.corpus import Filters
from explorer.search.precedents import Hit, PrecedentSearch, check_request
from explorer.times import parse_time
from .arguments import Commands, command, open_case
from .output import print_json, print_table, progress, say, warn

_QUERIES_AT_ONCE = 256


def add_commands(commands: Commands) -> None:
    parser = command(commands, "search", _search)
    parser.add_argument("--query", metavar="TEXT", help="the case to look for")
    parser.add_argument("--queries", metavar="FILE", help="a file with one query a line")
    parser.add_number("-k", 5, "hits for each query")
    parser.add_argument(
        "--as-of", metavar="DATE", help="only decisions made by then; a bare date is 00:00 UTC"
    )
    parser.add_argument("--agent", help="only decisions by this agent")
    parser.add_argument("--outcome", help="only decisions with this outcome")
    parser.add_argument("--keyword", action="store_true", help="match words, not meaning; needs no model")
    parser.add_argument("--model", help="the embedding model: a name or a folder")


def _queries(arguments: Namespace) -> list[str]:
    if (arguments.query is None) == (arguments.queries is None):
        raise ArgumentError("Give either --query TEXT or --queries FILE.")
    if arguments.query is not None:
        return [printable(arguments.query)]
    data = read_file(arguments.queries)
    if note := decoding_note(arguments.queries, data):
        warn(note)
    return [line.strip() for line in decode(data).split("\n") if line.strip()]


def _search(arguments: Namespace) -> None:
    """Find the decisions most like a description."""
    queries = _queries(arguments)
    check_request(queries, arguments.k)
    as_of = None if arguments.as_of is None else parse_time(arguments.as_of)
    filters = Filters(agent=arguments.agent, outcome=arguments.outcome, as_of=as_of)
    case = open_case(arguments)
    with progress("Indexing", "texts") as advance:
        search = PrecedentSearch(
            case, default_home(), keyword=arguments.keyword, model=arguments.model, progress=advance
        )
    results: list[list[Hit]] = []
    with progress("Searching", "queries") as advance:
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            results += search.find(queries[start : start + _QUERIES_AT_ONCE], arguments.k, filters)
            advance(len(results), len(queries))
    warn(*search.caveats(filters))

    if arguments.json:
        found = [{"query": query, "hits": hits} for query, hits in zip(queries, results, strict=True)]
        return print_json({"results": found, "method": search.method})
    for query, hits in zip(queries, results, strict=True):
        say(f"{query} (by {search.method})")
        if not any(hit.similar for hit in hits):
            say("Nothing is similar." + (" These are only the nearest:" if hits else ""))
        if hits:
            rows = [(f"{h.score:.3f}", h.graph, h.id, h.timestamp, h.question, h.choice) for h in hits]
            print_table(("score (inferred)", "graph", "node", "time", "question", "answer"), rows)
        say()
