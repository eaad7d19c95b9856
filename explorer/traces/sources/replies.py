"""The identifiers and amounts in a model's replies, and where each stood before."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.traces.arguments import readable
from explorer.traces.calls.model_call import Conversation, ModelCall
from .matches import date_of
from .shown import Shown, Sighting

_NOUNS = (
    "confirmation|reference|order|ticket|booking|reservation|tracking|case|transaction|invoice|refund|claim"
    "|account|receipt|payment|authori[sz]ation|request|customer|policy|commit|flight|voucher|certificate"
)
_NAMED_AS_ONE = re.compile(
    rf"(?i)(?:\b(?:{_NOUNS}|ref\.?)\W{{1,3}}(?:code|number|no\.?|id|reference|hash)|\bid|\bpnr"
    rf"|\b(?:{_NOUNS}) ?#|\b(?:reference|confirmation))\W{{0,6}}(?:(?:is|was|will be)\W{{1,6}})?$"
)
_SPEAKS_OF_ONE = re.compile(rf"(?i)\b(?:{_NOUNS}|committed|code|id|ref)s?\b[^.!?\n]{{0,40}}$")
_VALUE = re.compile(
    r"(?<![\w./@%=\\-])(?:(?P<email>[\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64}){1,5})"
    r"|(?<=[$€£])(?P<amount>\d[\d,]{2,14}(?:\.\d\d)?|\d\d?\.\d\d)"
    r"|(?=[\w-]{0,80}\d|[A-Z]{5,10}\b)(?P<code>[A-Za-z0-9]{1,64}(?:[-_][A-Za-z0-9]{1,64}){0,6}))"
    r"(?![\w/@(]|[.,:-]\w)"
)
_CODE = re.compile(
    r"(?=.*\d)(?=.*[A-Z])[A-Z0-9]{6,}|[A-Z]{2,8}(?:-[A-Z0-9]+)*-(?=\w*\d\w*\d\w*\d)[A-Z0-9]+(?:-[A-Z0-9]+)*"
    r"|[a-z]+(?:_[a-z]+)*_\d{4,}|(?=.*\d)(?=.*[a-f])(?:[0-9a-f]{7,40}|[0-9a-f]{8}(?:-[0-9a-f]+){4})"
    r"|[a-z]{2,5}_(?=.*\d)(?=.*[A-Z])[A-Za-z0-9]{10,}"
)
_COMMON = re.compile(
    r"(?i)(?:sha|aes|iso|iec|rfc|cve|cwe|pep|utf|base|ieee|ecma|es|http|x86|arm|amd|win|covid|gpt|u?int|float"
    r"|ed|rsa|hs|rs|cp|fy|q[1-4]|fips|soc)-?\d.*|\d+(?:[a-z]{1,3}|x\d+)|.*(?:xxx|abc123|a1b2c3|12345|abcdef).*"
    r"|.*@(?:example|test|email|domain|company)\..*"
)
"""Standards, measures and what people write for an example."""
_AS_EXAMPLE = re.compile(
    r"(?i)(?:e\.g\.|example|for instance|such as|(?<!d )(?<!you )\blike\b|\bformat\b"
    r"|\bsay\b|\bsuppose|colou?r|probably|perhaps"
    r"|maybe|might be|guess)(?:(?![.!?] (?-i:[A-Z][a-z ']))[^\n]){0,80}$"
)
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)


class SaidValue(NamedTuple):
    place: int
    """Of the reply in its conversation."""
    start: int
    text: str
    sources: Sequence[Sighting]
    """Earliest first."""
    is_made_up: bool
    """It is given as an identifier, the context is whole, and nothing in that holds it."""


def without_code(said: str) -> str:
    """With blanks for fenced code, so that places in it are places in the text."""
    return _FENCED.sub(lambda code: " " * len(code[0]), said) if "```" in said else said


def _shape(code: str) -> str:
    return re.sub(r"\d", "9", re.sub("[A-Z]", "9", re.sub("[a-f]", "9", code)))


class _Candidate(NamedTuple):
    call: ModelCall
    place: int
    start: int
    text: str
    is_identifier: bool
    is_given_as_one: bool
    """The words before it say what it identifies."""


def _candidates(call: ModelCall) -> Iterator[_Candidate]:
    for place in call.reply:
        message = call.conversation.messages[place]
        said = without_code(readable(message.text)) if message.kind == "assistant" else ""
        for found in _VALUE.finditer(said):
            value, before = found[0], said[max(found.start() - 120, 0) : found.start()]
            is_named = len(value) >= 4 and bool(_NAMED_AS_ONE.search(before)) and not date_of(value)
            is_code = found["email"] or (found["code"] and (is_named or _CODE.fullmatch(value)))
            if is_code or found["amount"]:
                is_plain = (
                    not is_code or _AS_EXAMPLE.search(before) or (_COMMON.fullmatch(value) and not is_named)
                )
                is_given = is_named or bool(found["email"] or _SPEAKS_OF_ONE.search(before))
                yield _Candidate(call, place, found.start(), value, not is_plain, is_given)


def values_said(conversation: Conversation, calls: Sequence[ModelCall]) -> list[SaidValue]:
    candidates = [candidate for call in calls for candidate in _candidates(call)]
    if not candidates:
        return []
    shown = Shown(conversation.messages, (_looked_for(candidate.text) for candidate in candidates))
    sourced = [(candidate, _sightings(shown, candidate)) for candidate in candidates]
    shapes = {_shape(candidate.text) for candidate, sources in sourced if sources}
    found = []
    for candidate, sources in sourced:
        is_telling = candidate.is_given_as_one or _shape(candidate.text) in shapes
        is_doubted = candidate.is_identifier and is_telling and not (sources or candidate.call.gap)
        is_made_up = is_doubted and not _stands_before(candidate)
        found.append(SaidValue(candidate.place, candidate.start, candidate.text, sources, is_made_up))
    return found


def _looked_for(value: str) -> str:
    return value.replace(",", "")


def _sightings(shown: Shown, candidate: _Candidate) -> list[Sighting]:
    value = _looked_for(candidate.text)
    found = shown.copied(value)
    if not found or found[0].place >= candidate.place:
        found = shown.respelled(value, candidate.is_identifier)
    return found[: bisect_left(found, (candidate.place,))]


def _stands_before(candidate: _Candidate) -> bool:
    """As any part of an earlier message. The agent may also repeat what it gave to a tool."""
    value = candidate.text.lower()
    earlier = candidate.call.conversation.messages[: candidate.place]
    return any(value in message.text.lower() for message in earlier if message.kind != "reasoning")
