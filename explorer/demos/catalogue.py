"""The demo cases. The scripts in `data/` write their files."""

from dataclasses import dataclass, field
from pathlib import Path

from explorer.locations import APP_ROOT


@dataclass(frozen=True)
class Demo:
    folder: str
    title: str
    description: str
    question: str
    """What a newcomer can try to answer with it."""
    page: str
    link: dict[str, str] = field(default_factory=dict)
    """Where on that page to start."""

    @property
    def case_id(self) -> str:
        return f"demo-{self.folder}"

    @property
    def path(self) -> Path:
        return APP_ROOT / "data" / "demos" / self.folder


DEMOS = (
    Demo(
        "refunds",
        "Refund desk",
        "Four months of a web shop's refund requests, with snapshots of its rules as they changed.",
        "Why was this refund approved on 3 March, and what was known then?",
        "explore",
        {"graph": "order-1061", "node": "refund"},
    ),
    Demo(
        "loan",
        "Loan application",
        "One application, decided on Monday and again on Tuesday with other seeds.",
        "Would it be decided the same again? Where does the drift start?",
        "drift",
        {"graph": "monday/application-7731", "view": "replay"},
    ),
    Demo(
        "model-switch",
        "Model switch",
        "Support messages triaged by a real language model on Monday, and by a larger one on Tuesday.",
        "We changed model on Tuesday. What drifted?",
        "drift",
        {"view": "shifts"},
    ),
    Demo(
        "altered",
        "Altered log",
        "A week of refunds in which one record was edited afterwards.",
        "Has this log been altered, and which decisions does that affect?",
        "audit",
    ),
    Demo(
        "study",
        "Replay study",
        "Fifty chains of five decisions by the built-in fakes, two of each five sampled.",
        "How much changes when every seed moves by one?",
        "drift",
        {"view": "replay", "all": "1"},
    ),
    Demo(
        "rail",
        "Agent traces",
        "Six OpenTelemetry traces of a railway's support agents, with failures, retries and a sub-agent.",
        "What led to this failure, and what did the agent do next?",
        "explore",
    ),
)
