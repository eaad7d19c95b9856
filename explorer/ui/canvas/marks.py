"""How each state of a node is told apart: by a sign and a word, and only then by colour."""

from collections.abc import Callable
from dataclasses import dataclass

from explorer.model import Ref


@dataclass(frozen=True)
class Mark:
    sign: str
    word: str
    colour: str
    meaning: str
    strong: bool = False
    """Where something starts. It is drawn filled, so that it stands out in grey too."""


Marks = Callable[[Ref], Mark | None]
"""Asked for the nodes that are drawn, so that nothing is worked out for the whole case."""
RED, ORANGE, BLUE, GREEN, PURPLE, GREY = "#c9352b", "#c77400", "#3d7fd6", "#1a8a61", "#8b55d0", "#7d8590"

_ARGUMENTS = Mark("≠", "other arguments", ORANGE, "the same choice, with other values")
_HELD = Mark("=", "input held fixed", GREY, "same answer, but what it reads was not re-executed")
REPLAY = {
    "seed_flip": Mark("◆", "seed flip", RED, "drift starts: the new seed alone changes the answer", True),
    "not_reproduced": Mark(
        "✖", "not reproduced", PURPLE, "drift starts: the recorded seed and state fail too", True
    ),
    "resample_flip": Mark("◆", "resample flip", RED, "another choice, and no seed to control for", True),
    "arguments_changed": _ARGUMENTS,
    "after_drift": Mark("▼", "after drift", BLUE, "the same, but it used a drifted call's result"),
    "forced": Mark("✎", "forced", BLUE, "you set this answer", True),
    "input_flip": Mark("▼", "input flip", ORANGE, "an effect: it read a changed answer"),
    "hash_only": Mark("≈", "hash only", BLUE, "same answer; something earlier changed"),
    "no_change": Mark("✓", "no change", GREEN, "the same answer, and for a record the same hash"),
    "held": _HELD,
    "error": Mark("!", "error", PURPLE, "the provider failed"),
    "not_replayable": Mark("?", "not replayable", GREY, "no provider to ask"),
}
EXPOSURE = {
    "source": Mark("◆", "source", RED, "drift could start here", True),
    "exposed": Mark("▼", "exposed", ORANGE, "reads something that could change"),
    "touched": Mark("≈", "touched", BLUE, "only its hash could change"),
    "stable": Mark("✓", "stable", GREEN, "cannot change with the seed"),
}
SWEEP = {
    "blamed": Mark("◆", "to blame", RED, "its seed alone can change the outcome", True),
    "flips": Mark("▼", "flips", ORANGE, "its answer changed in some replays"),
    "steady": Mark("✓", "steady", GREEN, "its answer never changed"),
    "arguments": _ARGUMENTS,
    "held": _HELD,
    "incomplete": Mark("!", "incomplete", PURPLE, "no change seen, but failed calls left replays out"),
    "left_early": Mark("…", "no change so far", GREY, "it was left early, as another is more fragile"),
    "not_swept": Mark("?", "not re-executed", GREY, "its call, or one that it depends on, did not run"),
}
ABLATION = {
    "cause": Mark("◆", "a cause", RED, "without its result, the choice changes", True),
    "arguments": Mark("≠", "shapes the arguments", ORANGE, "without its result, only the values change"),
    "cleared": Mark(
        "○", "not shown to matter", GREY, "without its result, no more flips than in the control"
    ),
    "outranked": Mark("…", "not the top cause", GREY, "it was left once another part surely flipped more"),
    "not_tested": Mark("!", "not tested", PURPLE, "its calls failed, or were stopped"),
}
COMPARISON = {
    "origin": Mark("◆", "origin", RED, "changed, with nothing different before it", True),
    "effect": Mark("▼", "possible effect", ORANGE, "changed, after something it rests on did"),
    "only_a": Mark("−", "only in A", PURPLE, "missing from the second recording"),
    "only_b": Mark("+", "only in B", BLUE, "missing from the first recording"),
    "arguments": _ARGUMENTS,
    "same": Mark("✓", "same", GREEN, "same answer"),
}
VALIDITY = {
    "in_force": Mark("✓", "in force", GREEN, "within its validity window"),
    "expired": Mark("✖", "expired", RED, "past its validUntil"),
    "not_yet_valid": Mark("…", "not yet valid", ORANGE, "before its validFrom"),
}
RULE_BROKEN = Mark("!", "breaks a rule", ORANGE, "one of your own rules", True)
