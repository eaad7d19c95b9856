"""Writes the demo cases through the recorder: `python data/make_demos.py [FOLDER]`.

Every order, customer message and applicant is invented. The output is the same on every run.
"""

import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from explorer import Recorder
from explorer.demos.study import record_study
from explorer.providers import demo_rules
from explorer.providers.functions import FAKES, draw

MODEL = {"provider": demo_rules.model, "provider_name": "explorer.demo-model", "deterministic": False}
RULES = {"provider": demo_rules.rules, "provider_name": "explorer.demo-rules", "deterministic": True}
LOAN_SEED = 4106
"""Chosen so that moving it by one flips one sampled decision of the loan and not the other."""

REQUESTS = [
    ("The teapot arrived with a cracked spout.", 34),
    ("I was charged twice for the same frying pan!", 59),
    ("The apron is the wrong size, can I send it back?", 22),
    ("Still waiting for my knife set, ten days now.", 129),
    ("Two of the six wine glasses were smashed in the box.", 48),
    ("I found the stand mixer cheaper elsewhere.", 329),
    ("The kettle leaks from the base when it boils!", 45),
    ("My discount code was not applied to the order.", 15),
    ("The cake tins came after the birthday they were for!", 27),
    ("There is a deep scratch across the new casserole dish.", 145),
    ("We were given a toaster as a gift, so I don't need this one.", 64),
    ("The blender jug broke the first time I used it.", 119),
    ("The invoice shows express delivery, but I chose standard.", 12),
    ("My parcel never turned up and tracking has not moved.", 86),
    ("The tablecloth is not the colour shown in the picture.", 39),
    ("The food processor has a dent in the lid and will not lock.", 210),
    ("Delivery of the barbecue has been delayed three times!", 240),
]
ESPRESSO = ("The espresso machine arrived with a cracked water tank!", 189)

# From each date on: the approval limit, the return window, and whether the carrier is disrupted.
RULE_CHANGES = [
    (datetime(2026, 1, 2, 8, tzinfo=UTC), 100, 14, False),
    (datetime(2026, 2, 2, 8, tzinfo=UTC), 100, 30, False),
    (datetime(2026, 2, 24, 8, tzinfo=UTC), 250, 30, True),
    (datetime(2026, 3, 10, 8, tzinfo=UTC), 250, 30, False),
    (datetime(2026, 3, 23, 8, tzinfo=UTC), 120, 30, False),
]


def write_snapshots(recorder: Recorder) -> None:
    for when, limit, window, disrupted in RULE_CHANGES:
        things: list[tuple[str, str, str, dict[str, Any]]] = [
            ("agent:refund-desk", "agent", "Refund desk", {}),
            ("rule:approval-limit", "rule", f"Approve alone up to €{limit}", {"approval_limit_eur": limit}),
            ("rule:return-window", "rule", f"Returns within {window} days", {"return_window_days": window}),
            ("rule:late-delivery", "rule", "Late delivery is covered during a carrier incident", {}),
        ]
        edges = [(rule, "agent:refund-desk", "binds") for rule, *_ in things[1:]]
        if disrupted:
            things.append(
                ("incident:depot-strike", "incident", "Depot strike: claims backlog", {"since": "2026-02-23"})
            )
            edges += [("incident:depot-strike", "rule:late-delivery", "triggers")]
            edges += [("incident:depot-strike", "rule:approval-limit", "raised")]
        if when.month == 3 and not disrupted:
            things.append(("alert:espresso-claims", "alert", "False damage claims on espresso machines", {}))
        if limit == 120:
            edges += [("alert:espresso-claims", "rule:approval-limit", "lowered")]
        recorder.take_snapshot(
            [
                {"id": name, "type": kind, "label": label, "metadata": more}
                for name, kind, label, more in things
            ],
            [
                {"source": source, "target": target, "relation": relation}
                for source, target, relation in edges
            ],
            taken_at=when,
        )


class Run:
    """One graph in the making. Each decision follows the last by a few seconds, and has the next seed."""

    def __init__(
        self, recorder: Recorder, graph: str, start: datetime, seed: int, facts: dict[str, Any]
    ) -> None:
        self.recorder, self.graph, self.clock, self.seed, self.facts = recorder, graph, start, seed, facts

    def decide(self, node: str, question: str, answers: str, evidence: str, reads: str, **keys: Any) -> None:
        self.clock += timedelta(seconds=4)
        self.seed += 1
        self.recorder.decide(
            graph_id=self.graph,
            node_id=node,
            question=question,
            answer_set=answers.split("|"),
            evidence=evidence.split(),
            consumed_fields=reads.split(),
            inputs={name: self.facts[name] for name in reads.split() if name in self.facts} or None,
            seed=None if keys["deterministic"] else self.seed,
            timestamp=self.clock,
            **keys,
        )


def write_refunds(folder: Path) -> None:
    recorder = Recorder(folder / "refunds.jsonl")
    write_snapshots(recorder)
    for day in range(1, 118, 2):
        when = datetime(2026, 1, 1, 9, tzinfo=UTC) + timedelta(days=day, minutes=int(draw("time", day) * 480))
        _, limit, window, disrupted = max(change for change in RULE_CHANGES if change[0] <= when)
        featured = (when.month, when.day) == (3, 3)
        message, amount = ESPRESSO if featured else REQUESTS[day * 4 % len(REQUESTS)]
        if day in (31, 93):
            message, amount = "The water tank of my espresso maker is cracked.", 189
        facts = {
            "message": message,
            "amount_eur": amount,
            "days_since_delivery": 3 if amount == 189 else 1 + int(draw("days", day) ** 2 * 40),
            "refunds_this_year": 1 if amount == 189 else int(draw("refunds", day) ** 3 * 5),
            "approval_limit_eur": limit,
            "return_window_days": window,
            "carrier_incident": disrupted,
        }
        decide_refund(Run(recorder, f"order-{1000 + day}", when, day * 100 + 10, facts))


def decide_refund(run: Run) -> None:
    triage, desk = {**MODEL, "agent": "triage"}, {**RULES, "agent": "refund-desk"}
    run.decide(
        "reason",
        "Why does the customer want money back?",
        "damaged|late|billing error|changed mind",
        "",
        "message",
        **triage,
    )
    run.decide(
        "risk",
        "How high is the fraud risk?",
        "low|medium|high",
        "reason",
        "reason refunds_this_year",
        calibration="fraud-2026-q1",
        **triage,
    )
    run.decide(
        "cover",
        "Does the returns policy cover it?",
        "covered|not covered",
        "reason",
        "reason days_since_delivery return_window_days carrier_incident",
        **desk,
    )
    run.decide(
        "refund",
        "Is the refund approved?",
        "approved|denied|escalated",
        "risk cover",
        "message amount_eur approval_limit_eur risk cover",
        rationale="Deny what the policy does not cover. "
        "Approve a low-risk claim within the limit. Escalate the rest.",
        links=[{"type": "INFLUENCED", "source": "risk"}, {"type": "CAUSED", "source": "cover"}],
        outcome="completed",
        **desk,
    )
    run.decide("tone", "Which tone should the reply take?", "apologetic|neutral", "", "message", **triage)
    run.decide(
        "reply",
        "Which letter is sent?",
        "confirmation|confirmation with voucher|refusal|holding reply",
        "refund tone",
        "refund tone",
        **desk,
    )


def write_loan(folder: Path) -> None:
    facts = {
        "document_check": "passed",
        "employment": "Freelance designer for three years, two regular clients",
        "missed_payments": 1,
        "monthly_income_eur": 3400,
        "instalment_eur": 910,
        "country": "IE",
    }
    for name, day, seed in (("monday", 9, LOAN_SEED), ("tuesday", 10, LOAN_SEED + 1)):
        start = datetime(2026, 2, day, 10, 15, tzinfo=UTC)
        run = Run(Recorder(folder / f"{name}.jsonl"), "application-7731", start, seed, facts)
        run.decide(
            "identity",
            "Is the applicant's identity verified?",
            "verified|unverified",
            "",
            "document_check",
            **RULES,
        )
        run.decide(
            "income", "How dependable is the income?", "steady|irregular", "identity", "employment", **MODEL
        )
        run.decide(
            "history",
            "How good is the credit history?",
            "good|fair|poor",
            "identity",
            "missed_payments",
            **MODEL,
        )
        run.decide(
            "affordability",
            "Can the instalment be afforded?",
            "affordable|stretched",
            "income",
            "income monthly_income_eur instalment_eur",
            **RULES,
        )
        run.decide("band", "Which risk band applies?", "band A|band B|band C", "history", "history", **RULES)
        run.decide(
            "verdict",
            "Is the loan offered?",
            "offer|refer to underwriter|decline",
            "affordability band",
            "affordability band",
            rationale="Decline band C. Offer if the instalment is affordable, and refer otherwise.",
            **RULES,
        )
        run.decide(
            "language",
            "In which language is the letter written?",
            "English|French",
            "identity",
            "country",
            **RULES,
        )


def write_study(folder: Path) -> None:
    steady, sampled = FAKES.items()
    record_study(folder / "study.jsonl", steady, sampled)


def write_altered(folder: Path) -> None:
    """A week of refunds, in which somebody afterwards hid that one customer had claimed twice before."""
    log = folder / "refunds.jsonl"
    recorder = Recorder(log)
    for day, (message, amount) in enumerate(REQUESTS[:5]):
        facts = {
            "message": message,
            "amount_eur": amount,
            "days_since_delivery": 4,
            "refunds_this_year": 2 if day == 0 else 0,
            "approval_limit_eur": 100,
            "return_window_days": 30,
            "carrier_incident": False,
        }
        start = datetime(2026, 5, 4 + day, 10, tzinfo=UTC)
        decide_refund(Run(recorder, f"order-{1200 + day}", start, 20_000 + 100 * day, facts))
    log.write_bytes(log.read_bytes().replace(b'"refunds_this_year": 2', b'"refunds_this_year": 0'))


def main(target: Path) -> None:
    for name, write in (
        ("refunds", write_refunds),
        ("loan", write_loan),
        ("study", write_study),
        ("altered", write_altered),
    ):
        shutil.rmtree(target / name, ignore_errors=True)
        write(target / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "demos")
