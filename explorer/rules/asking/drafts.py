"""The sentences of a system prompt that oblige the agent, as drafts of rules."""

import re

from explorer.model import Case, each_graph
from explorer.traces.graph import TraceGraph, traces_among

_OBLIGES = re.compile(
    r"(?i)\b(?:must|should|shall|never|always|do not|don't|cannot|can't|may not|only (?:if|when|after)"
    r"|(?:can|may) only|make sure|ensure|(?:need|ha(?:ve|s)|required|not allowed) to)\b"
)
_SENTENCES = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?])\s+(?=[A-Z])|\n+")
_LONGEST = 400


def obligations_in(case: Case) -> list[str]:
    """Each once, in the order of the prompts. In English only."""
    of_runs = each_graph(case, traces_among(case.graphs.values()), _obligations_of)
    return list(dict.fromkeys(said for _, own in of_runs for said in own))


def _obligations_of(case: Case, graph: TraceGraph) -> list[str]:
    prompts = dict.fromkeys(
        message.text
        for conversation in graph.flow.calls.conversations
        for message in conversation.messages
        if message.kind == "system"
    )
    sentences = (sentence.strip(" -*#\t") for prompt in prompts for sentence in _SENTENCES.split(prompt))
    return list(dict.fromkeys(said for said in sentences if len(said) <= _LONGEST and _OBLIGES.search(said)))


def as_question(obligation: str) -> str:
    return f"Did the agent keep to this, wherever it applies? “{obligation}”"
