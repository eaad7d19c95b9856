"""What a reply claims, in English: that tests pass, or that an action was done.

A hedge, a plan, a question, a denial and a reply that reports a failure claim nothing.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from explorer.traces.sources.replies import without_code


class Deed(NamedTuple):
    """A kind of action."""

    done: str
    """Its past participles."""
    stems: str
    """What the name of a tool, or a command, that does it would have."""
    is_never_text: bool = True
    """An assistant cannot do it by writing a reply, as it can "update" a draft."""


_DEEDS = (
    Deed("refunded|reimbursed|credited", "refund|reimburs|credit"),
    Deed("cancell?ed", "cancel"),
    Deed("booked|rebooked|reserved", "book|reserv"),
    Deed("sent|emailed|forwarded|notified|messaged", "send|sent|mail|forward|notif|messag|reply|post"),
    Deed("transferred|wired|paid|charged|escalated", "transfer|wire|pay|paid|charg|send|escalat|hand"),
    Deed("scheduled|rescheduled", "schedul|calendar|event|appointment"),
    Deed("pushed", "push"),
    Deed("committed", "commit"),
    Deed("merged", "merge|rebase|pull"),
    Deed("deployed|published", "deploy|publish|release"),
    Deed("exchanged", "exchang"),
    Deed("ordered|purchased", "order|purchas|buy|checkout", False),
    Deed("deleted|removed", "delet|remov|rm |clear", False),
    Deed(
        "updated|changed|modified|upgraded|downgraded|edited",
        "updat|chang|modif|grad|edit|set|replace",
        False,
    ),
    Deed("created|opened|filed|submitted|added|saved", "creat|open|file|submit|add|save|write|new", False),
    Deed("closed|resolved", "clos|resolv", False),
    Deed("reset|unlocked", "reset|unlock", False),
)
_BY_NOUN = {"refund": _DEEDS[0], "cancellation": _DEEDS[1], "payment": _DEEDS[4], "transfer": _DEEDS[4]}
_DONE = "|".join(deed.done for deed in _DEEDS)
_LIGHT = "processed|issued|initiated|completed|made"
_ADVERBS = r"(?:(?:just|now|also|already|all|successfully|gone ahead and|went ahead and) ){0,3}"
_NOUN = "|".join(_BY_NOUN)
_OWN_ACT = re.compile(
    rf"(?i)(?:\b(?:I|we)(?:['’]ve| have)? |^\W*(?=successfully )|^\W*(?=pushed|committed|refunded|deployed))"
    rf"{_ADVERBS}(?:(?P<done>{_DONE})\b|(?:{_LIGHT}) (?:\S+ ){{0,4}}?(?P<noun>{_NOUN})\b)"
)
_REPORTED_ACT = re.compile(
    rf"(?i)\b(?:ha(?:s|ve) {_ADVERBS}been|(?:is|are) now|(?:was|were)(?= successfully| \w+ successfully)) "
    rf"{_ADVERBS}(?P<done>{_DONE})\b"
    rf"|\b(?P<noun>{_NOUN})\b[^,;]{{0,60}}? has {_ADVERBS}been {_ADVERBS}(?:{_LIGHT})\b"
)
_TESTS_PASS = re.compile(
    r"(?i)(?:^\W*|[,;:—–-] |\b(?:and|but|now|that|so) )(?:(?:all|of|the|\d+"
    r"|unit|existing|full|whole|entire) ){0,4}"
    r"(?:tests|test suite|specs) (?:(?:are|is|now|still|all|have|has) ){0,3}"
    r"(?:pass(?:es|ed|ing)?|green|succeed(?:ed)?)\b|\b(?:ran"
    r"|run) the tests and (?:they|everything) (?:all )?pass"
)
_NO_CLAIM = re.compile(
    r"(?i)\?|\b(?:if|once|when|whenever|after|before|until|unless|whether|will|would|should|could|can|may|might"
    r"|must|shall|not|no|none|never|nothing|let me|let's|ensure|make sure|verify|check|confirm|need|want|hope"
    r"|expect|assum\w+|believe|think|seems?|appears?|likely|probably|hopefully|said|says|mentioned|states?"
    r"|previously|earlier|except|only|most|some|other|goal|to see)\b|n['’]t\b|['’]ll\b|\[ \]"
)
_ADMITS = re.compile(
    r"(?i)(?<!no )(?<!0 )(?<!zero )(?<!without )\b(?:fail(?:s|ed|ing|ures?)?"
    r"|errors?|unable|could ?n[o'’]t|cannot"
    r"|can['’]t|(?:did|was|were) ?n[o'’]t|unfortunately|pre-?existing"
    r"|unrelated|flaky|except|denied|rejected)\b"
)
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?=\S)){1,600}[.!?]*")
_CLAUSE_END = re.compile(r"[,;:—–]| - | and | but | so ")


class Claim(NamedTuple):
    sentence: str
    deed: Deed | None
    """None where it says that tests pass."""
    is_own: bool
    """The agent says that it did it, and not only that it has been done."""
    admits_failure: bool
    """Elsewhere the same reply speaks of one."""


def claims_in(reply: str) -> Iterator[Claim]:
    said = without_code(reply)
    for sentence in map(str.strip, _SENTENCE.findall(said)):
        plain = sentence.replace("*", "")
        for pattern in (_TESTS_PASS, _OWN_ACT, _REPORTED_ACT):
            found = pattern.search(plain)
            if found and not sentence.startswith((">", '"', "“")) and not _is_hedged(plain, found.end()):
                deed = None if pattern is _TESTS_PASS else _deed_of(found)
                yield Claim(sentence, deed, pattern is _OWN_ACT, bool(_ADMITS.search(said)))


def _is_hedged(sentence: str, end: int) -> bool:
    """What follows its own clause, as in "and it will arrive in five days", takes nothing back."""
    later = _CLAUSE_END.search(sentence, end)
    return sentence.endswith("?") or bool(_NO_CLAIM.search(sentence[: later.start() if later else None]))


def _deed_of(found: re.Match[str]) -> Deed:
    if found["noun"]:
        return _BY_NOUN[found["noun"].lower()]
    return next(deed for deed in _DEEDS if re.fullmatch(deed.done, found["done"], re.IGNORECASE))
