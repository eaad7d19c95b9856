"""How the decisions and steps of a trace are marked on the canvas. A tool choice is the plain case."""

from explorer.ui.canvas.marks import GREEN, GREY, ORANGE, PURPLE, RED, Mark

DECISIONS = {
    "failure": Mark("✖", "failure", RED, "a step that failed", True),
    "retry": Mark("↻", "retry", ORANGE, "tried again"),
    "delegation": Mark("⇢", "delegation", PURPLE, "passed to another agent"),
    "branch": Mark("◇", "branch", GREY, "one way of several"),
    "explicit": Mark("✎", "stated", GREEN, "recorded by the agent itself"),
}
FAILED_STEP = DECISIONS["failure"]
OTHER_ERROR = Mark("!", "error", ORANGE, "in transport, inside a tool or passed on: no failed decision")
DECIDING_STEP = Mark("●", "decision", PURPLE, "a decision was found here")
