"""Plotly charts. Plotly reads markup in labels, so text from a file is escaped first."""

from collections import Counter
from collections.abc import Mapping
from html import escape

import plotly.graph_objects as go
import streamlit as st

from explorer.analysis.answer_history import AnswerHistory
from explorer.phrases import clip
from explorer.ui import marks
from explorer.ui.marks import Mark

_COLOURS = (marks.BLUE, marks.ORANGE, marks.GREEN, marks.RED, marks.PURPLE, "#1597a8", "#b5538c", marks.GREY)
_PATTERNS = ("", "/", ".", "x", "\\", "-", "+", "|")


def label(text: str, length: int = 40) -> str:
    # A hover template would also read %{...}.
    return escape(clip(text, length), quote=False).replace("%{", "%&#123;")


def show(figure: go.Figure, key: str, height: int) -> None:
    figure.update_layout(height=height, margin={"l": 0, "r": 10, "t": 10, "b": 0})
    st.plotly_chart(figure, key=key, config={"displayModeBar": False})


def mark_counts(key: str, counts: Mapping[str, int], legend: Mapping[str, Mark]) -> None:
    """One bar for each state that occurs, with the sign and colour that it has on the canvas."""
    present = [(legend[name], counts[name]) for name in legend if counts.get(name)]
    bars = go.Bar(
        y=[f"{mark.sign} {mark.word}" for mark, _ in present],
        x=[number for _, number in present],
        text=[f"{number:,}" for _, number in present],
        hovertext=[mark.meaning for mark, _ in present],
        hoverinfo="text",
        textposition="outside",
        cliponaxis=False,
        marker_color=[mark.colour for mark, _ in present],
        orientation="h",
    )
    most = max((number for _, number in present), default=1)
    layout = {"yaxis": {"autorange": "reversed"}, "xaxis": {"visible": False, "range": [0, most * 1.18]}}
    show(go.Figure(bars, layout), key, 20 + 30 * len(present))


def answers_over_time(key: str, history: AnswerHistory, shares: bool) -> None:
    """Stacked bars by period. The rarest answers share one bar, which says how many it holds."""
    totals: Counter[str] = Counter()
    for (_, answer), number in history.counts.items():
        totals[answer] += number
    ranked = [answer for answer, _ in totals.most_common()]
    room = len(_COLOURS) if len(ranked) <= len(_COLOURS) else len(_COLOURS) - 1
    slots = {answer: min(index, room) for index, answer in enumerate(ranked)}
    names = [*map(label, ranked[:room]), f"{len(ranked) - room:,} other answers"]
    series: dict[int, Counter[object]] = {slot: Counter() for slot in slots.values()}
    for (start, answer), number in history.counts.items():
        series[slots[answer]][start] += number
    bars = [
        go.Bar(
            name=names[slot],
            x=list(counts),
            y=list(counts.values()),
            marker={
                "color": _COLOURS[slot],
                "pattern": {"shape": _PATTERNS[slot], "fillmode": "overlay", "fgopacity": 0.35},
            },
        )
        for slot, counts in series.items()
    ]
    layout = {
        "barmode": "stack",
        "barnorm": "percent" if shares else "",
        "showlegend": True,
        "xaxis": {"title": f"Start of the {history.period} (UTC)", "type": "date"},
        "yaxis": {"title": "% of answers" if shares else "Answers"},
    }
    show(go.Figure(bars, layout), key, 380)
