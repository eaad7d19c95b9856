"""The providers behind the demo cases: invented rules and weighted dice, not language models.

They are registered like any other provider, so that replaying a demo really calls them.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from .functions import Provider, draw, pick

_CUES = {
    "damaged": ("broke", "crack", "dent", "smash", "torn", "leak", "scratch"),
    "late": ("late", "never", "waiting", "delay", "after the"),
    "billing error": ("twice", "charged", "invoice", "discount"),
    "changed mind": ("don't need", "prefer", "wrong size", "colour", "cheaper"),
}
_LETTERS = {"approved": "confirmation", "denied": "refusal", "escalated": "holding reply"}


def _weights(answers: Sequence[str], state: Mapping[str, Any]) -> Sequence[float]:
    match answers[0]:
        case "damaged":
            return [
                1 + 60 * any(cue in state["message"].lower() for cue in _CUES[answer]) for answer in answers
            ]
        case "apologetic":
            return (3, 1) if "!" in state["message"] else (1, 2)
        case "low":
            repeats = state["refunds_this_year"] + (state["reason"] == "changed mind")
            return (12, 2, 0.3) if repeats < 2 else (2, 5, 2) if repeats < 4 else (0.3, 2, 8)
        case "steady":
            return (5, 4) if "freelance" in state["employment"].lower() else (9, 1)
        case "good":
            return (5, 4, 1) if state["missed_payments"] else (9, 1, 0.2)
    return [1] * len(answers)


def model(question: str, answer_set: Sequence[str], state: dict[str, Any], seed: int | None) -> str:
    """Draws an answer with the seed, from odds that depend on the state."""
    return pick(answer_set, _weights(answer_set, state), draw(question, seed))


def rules(question: str, answer_set: Sequence[str], state: dict[str, Any], seed: int | None) -> str:
    """Applies a fixed rule to the state, and ignores the seed."""
    match answer_set[0]:
        case "covered":
            return "covered" if _covered(state) else "not covered"
        case "approved":
            return _refund(state)
        case "confirmation":
            has_voucher = state["refund"] == "approved" and state["tone"] == "apologetic"
            return "confirmation with voucher" if has_voucher else _LETTERS[state["refund"]]
        case "verified":
            return "verified" if state["document_check"] == "passed" else "unverified"
        case "affordable":
            share = 0.35 if state["income"] == "steady" else 0.2
            limit = share * state["monthly_income_eur"]
            return "affordable" if state["instalment_eur"] <= limit else "stretched"
        case "band A":
            return {"good": "band A", "fair": "band B", "poor": "band C"}[state["history"]]
        case "offer":
            if state["band"] == "band C":
                return "decline"
            return "offer" if state["affordability"] == "affordable" else "refer to underwriter"
        case "English":
            return "English" if state["country"] == "IE" else "French"
    raise ValueError(f"the demo rules do not know the question {question!r}")


def _refund(state: Mapping[str, Any]) -> str:
    if state["cover"] == "not covered":
        return "denied"
    small = state["amount_eur"] <= state["approval_limit_eur"]
    return "approved" if small and state["risk"] == "low" else "escalated"


def _covered(state: Mapping[str, Any]) -> bool:
    if state["reason"] == "late":
        return bool(state["carrier_incident"])
    return bool(
        state["reason"] == "billing error" or state["days_since_delivery"] <= state["return_window_days"]
    )


DEMO_PROVIDERS: dict[str, Provider] = {"explorer.demo-model": model, "explorer.demo-rules": rules}
