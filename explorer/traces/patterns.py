"""What agents habitually choose: decisions of traces, grouped by type and choice.

Confidence depends only on how many distinct agents share the choice. It scores corroboration, and is no
probability. Decisions that name no agent could all be anyone's, so they never add an agent.
"""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.limits import LIMITS
from explorer.model import Case, Graph, Node, light_graphs
from .graph import traces_among
from .steps import agent_key

Habits = Counter[tuple[str | None, str]]


class Evidence(Struct, frozen=True, gc=False):
    graph: str
    id: str


class Pattern(Struct, frozen=True):
    type: str
    choice: str
    agents: int
    confidence: float
    evidence: list[Evidence]
    agent_names: list[str]


class Patterns(Struct, frozen=True):
    patterns: list[Pattern]
    """Best first."""
    remaining: int


def confidence(agents: int) -> float:
    return (40 + 10 * agents if agents <= 3 else min(55 + 5 * agents, 95)) / 100


def synthesize_decisions(case: Case, limit: int = LIMITS.patterns) -> Patterns:
    """The best `limit` patterns in the case's traces, and how many more there are."""
    if limit < 1:
        raise ArgumentError(f"The limit must be at least 1, not {limit}.")
    groups: dict[tuple[str, str], tuple[list[Evidence], set[str]]] = {}
    for graph, node, agent in _by_agent(case):
        evidence, agents = groups.setdefault((node.type or "", node.choice or ""), ([], set()))
        evidence.append(Evidence(graph.id, node.id))
        if agent:
            agents.add(agent)
    patterns = [
        Pattern(kind, choice, len(agents) or 1, confidence(len(agents) or 1), evidence, sorted(agents))
        for (kind, choice), (evidence, agents) in groups.items()
    ]
    patterns.sort(key=lambda pattern: (-pattern.agents, -len(pattern.evidence), pattern.type, pattern.choice))
    return Patterns(patterns[:limit], len(patterns[limit:]))


def habits(case: Case) -> dict[str, Habits]:
    """For each type of decision, how often each agent made each choice."""
    counts: dict[str, Habits] = {}
    for _, node, agent in _by_agent(case):
        counts.setdefault(node.type or "", Counter())[agent, node.choice or ""] += 1
    return counts


def _by_agent(case: Case) -> Iterator[tuple[Graph, Node, str | None]]:
    """Each decision of a trace, with its agent's name as it was first spelled."""
    spelled: dict[str, str] = {}
    for graph in light_graphs(case, traces_among(case.graphs.values())):
        for node in graph.decisions:
            yield graph, node, node.agent and spelled.setdefault(agent_key(node.agent), node.agent)
