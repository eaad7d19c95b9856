"""Records the "Model switch" demo with two real models: `python data/record_model_switch.py`.

Fifty invented customer messages are triaged by one model on Monday, and again by another on Tuesday.
The decisions are the models' own, and often poor. The times are invented.
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from explorer import Recorder
from explorer.demos.study import messages
from explorer.providers.registry import registered_providers

DATA = Path(__file__).parent
DAYS = (("mon", 9, "smollm2-135m"), ("tue", 10, "smollm2-360m"))
STEPS: tuple[tuple[str, str, str, list[str]], ...] = (
    ("topic", "What is the message about?", "Damage Billing Delivery Returns Account", []),
    ("urgency", "How urgent is it?", "Low Medium High", []),
    ("action", "What should happen next?", "Refund Replace Explain", ["topic", "urgency"]),
)


def main() -> None:
    providers = registered_providers(config=str(DATA / "real-models.toml"))
    log = DATA / "demos" / "model-switch" / "triage.jsonl"
    log.unlink(missing_ok=True)
    recorder = Recorder(log)
    for weekday, day, name in DAYS:
        for number, message in enumerate(messages()):
            for step, (node, question, answers, evidence) in enumerate(STEPS):
                record = recorder.decide(
                    graph_id=f"{weekday}-{number:02}",
                    node_id=node,
                    question=question,
                    answer_set=answers.split(),
                    provider=providers[name],
                    provider_name=name,
                    seed=None if evidence else day * 100_000 + number * 1_000 + step,
                    deterministic=bool(evidence),
                    evidence=evidence,
                    consumed_fields=["message", *evidence],
                    inputs={"message": message},
                    timestamp=datetime(2026, 3, day, 9, tzinfo=UTC)
                    + timedelta(minutes=9 * number, seconds=step),
                )
                if record.error:
                    raise SystemExit(record.error)


if __name__ == "__main__":
    main()
