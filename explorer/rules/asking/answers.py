"""What a judge answered to one rule, as a workspace and a report keep it. It holds no words of the log."""

from typing import Literal

from msgspec import Struct

from explorer.masking.masker import hidden
from explorer.model import Graph
from explorer.phrases import clip
from explorer.statements import Statement
from .prompt import Span
from .subjects import subject_of


class Judge(Struct, frozen=True):
    name: str
    """As it is registered."""
    model: str
    prompt_version: int


class Answer(Struct, frozen=True, omit_defaults=True):
    graph: str
    node: str | None
    said: Literal["yes", "no"] | None = None
    span: Span | None = None
    fault: Statement | None = None
    """Why it is neither."""

    def quote_in(self, graph: Graph) -> str:
        subject = subject_of(graph, self.node)
        number, start, end = self.span or (0, 0, 0)
        passages = subject.passages[number : number + 1] if subject else []
        return clip(hidden(passages[0].text[start:end]), 400) if passages else ""


class Answers(Struct, frozen=True):
    rule: str
    ask: str
    judge: Judge
    answers: tuple[Answer, ...]
    remarks: tuple[Statement, ...] = ()
    """Of the judge's provider, such as that it masked credentials."""
