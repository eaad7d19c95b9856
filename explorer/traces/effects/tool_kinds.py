"""Whether a call only looks something up, or acts."""

from collections.abc import Mapping

from explorer.traces.sources.value_kinds import words_of
from .calls import Call

_LOOKS = frozenset(
    "get list search find read lookup look check fetch view show query retrieve describe inspect browse "  # noqa: SIM905
    "calculate calculator compute think count grep glob ls validate verify preview estimate summarize ask "
    "todo todos plan wait status info details weather visit navigate scrape".split()
)
_ACTS = frozenset(
    "create update modify change set edit write delete remove add insert put post patch send email reply "  # noqa: SIM905
    "forward notify publish share invite upload submit book reserve cancel refund pay charge transfer wire "
    "order purchase buy sell exchange return issue grant revoke approve reject assign close reopen resolve "
    "escalate schedule reschedule deploy merge push commit execute run reset enable disable suspend resume "
    "lock unlock block move rename archive apply append save register subscribe unsubscribe make".split()
)


def by_name(tool: str) -> bool | None:
    """By the first verb in it, after its server's name. None where it has none that says."""
    for name in words_of(tool.rpartition("__")[2]):
        if name in _LOOKS or name in _ACTS:
            is_noun = name in ("order", "email", "issue", "book", "refund") and _ends_as_look_up(tool)
            return name in _ACTS and not is_noun
    return None


def _ends_as_look_up(tool: str) -> bool:
    """As `order_status` and `issue_search` do."""
    return words_of(tool)[-1] in _LOOKS


def is_action(call: Call, read_only: Mapping[str, bool], corrected: Mapping[str, bool]) -> bool | None:
    """A reviewer's word counts first, then the tool's own annotation, its effects, and its name."""
    name = call.step.name
    if name in corrected:
        return corrected[name]
    if name in read_only:
        return not read_only[name]
    if call.command:
        return not call.only_looks
    if any(kind in ("write", "delete") for kind, _ in call.touched):
        return True
    if call.touched:
        return str(call.given.get("method", "get")).lower() not in ("get", "head") or bool(by_name(name))
    return by_name(name)
