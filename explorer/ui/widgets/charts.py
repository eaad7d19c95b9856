"""Plotly charts. Plotly reads markup in labels, so text from a file is escaped first."""

from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape

import plotly.graph_objects as go
import streamlit as st

from explorer.analysis.answer_history import AnswerHistory
from explorer.analysis.intervals import Interval
from explorer.analysis.shifts import Shift
from explorer.phrases import clip
from explorer.ui import secrecy
from explorer.ui.canvas import marks
from explorer.ui.canvas.marks import Mark

_COLOURS = (marks.BLUE, marks.ORANGE, marks.GREEN, marks.RED, marks.PURPLE, "#1597a8", "#b5538c", marks.GREY)
_PATTERNS = ("", "/", ".", "x", "\\", "-", "+", "|")
_ACROSS = {"orientation": "h", "textposition": "outside", "cliponaxis": False}
"""Horizontal bars, with any text beyond their ends."""


def label(text: str, length: int = 40) -> str:
    # A hover template would also read %{...}.
    return escape(clip(secrecy.shown(text), length), quote=False).replace("%{", "%&#123;")


def show(key: str, drawn: object, layout: Mapping[str, object], height: int) -> None:
    figure = go.Figure(drawn, {**layout, "height": height, "margin": {"l": 0, "r": 10, "t": 10, "b": 0}})
    st.plotly_chart(figure, key=key, config={"displayModeBar": False})


def _hatched(place: int, colours: Sequence[str] = _COLOURS) -> dict[str, object]:
    """The fill of a series of bars, which tells it apart without its colour too."""
    pattern = {"shape": _PATTERNS[place], "fillmode": "overlay", "fgopacity": 0.35}
    return {"color": colours[place], "pattern": pattern}


def bar(place: int, colours: Sequence[str] = _COLOURS, **options: object) -> go.Bar:
    """The series at this place among several, each with a bar in every row."""
    return go.Bar(marker=_hatched(place, colours), **_ACROSS, **options)


def mark_counts(key: str, counts: Mapping[str, int], legend: Mapping[str, Mark]) -> None:
    """One bar for each state that occurs, with the sign and colour that it has on the canvas."""
    present = [(legend[name], counts[name]) for name in legend if counts.get(name)]
    bars = go.Bar(
        **_ACROSS,
        y=[f"{mark.sign} {mark.word}" for mark, _ in present],
        x=[number for _, number in present],
        text=[f"{number:,}" for _, number in present],
        hovertext=[mark.meaning for mark, _ in present],
        hoverinfo="text",
        marker_color=[mark.colour for mark, _ in present],
    )
    most = max((number for _, number in present), default=1)
    layout = {"yaxis": {"autorange": "reversed"}, "xaxis": {"visible": False, "range": [0, most * 1.18]}}
    show(key, bars, layout, 20 + 30 * len(present))


def answers_over_time(
    key: str, history: AnswerHistory, shares: bool, counted: str = "Answers", height: int = 380
) -> None:
    """Stacked bars by period. The rarest answers share one bar, which says how many it holds."""
    totals: Counter[str] = Counter()
    for (_, answer), number in history.counts.items():
        totals[answer] += number
    ranked = [answer for answer, _ in totals.most_common()]
    room = len(_COLOURS) if len(ranked) <= len(_COLOURS) else len(_COLOURS) - 1
    slots = {answer: min(index, room) for index, answer in enumerate(ranked)}
    names = [*map(label, ranked[:room]), f"{len(ranked) - room:,} others"]
    series: dict[int, Counter[object]] = {slot: Counter() for slot in slots.values()}
    for (start, answer), number in history.counts.items():
        series[slots[answer]][start] += number
    bars = [
        go.Bar(name=names[slot], x=list(counts), y=list(counts.values()), marker=_hatched(slot))
        for slot, counts in series.items()
    ]
    layout = {
        "barmode": "stack",
        "barnorm": "percent" if shares else "",
        "showlegend": True,
        "xaxis": {"title": f"Start of the {history.period} (UTC)", "type": "date"},
        "yaxis": {"title": "% of answers" if shares else counted},
    }
    show(key, bars, layout, height)


def _error_bars(values: Sequence[tuple[float | None, Interval | None]]) -> dict[str, object]:
    reach = [
        (value - interval[0], interval[1] - value) if interval and value is not None else (0, 0)
        for value, interval in values
    ]
    return {
        "arrayminus": [low for low, _ in reach],
        "array": [high for _, high in reach],
        "color": marks.GREY,
        "thickness": 1.5,
    }


def named_rows(names: Sequence[str], length: int = 40) -> dict[str, object]:
    """Rows are numbered and only labelled with their names, which may coincide once shortened."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [label(name, length) for name in names],
        "autorange": "reversed",
        "zeroline": False,
        "showgrid": False,
    }


_LEGEND_ABOVE = {"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal"}


def rates(
    key: str, names: Sequence[str], series: Mapping[str, Sequence[tuple[float | None, Interval | None]]]
) -> None:
    """Shares with their intervals, one group of bars for each name."""
    bars = [
        bar(
            place,
            (marks.BLUE, marks.PURPLE),
            name=label(name),
            x=[value for value, _ in values],
            error_x=_error_bars(values),
            hovertemplate="%{x:.0%}",
        )
        for place, (name, values) in enumerate(series.items())
    ]
    layout = {
        "yaxis": named_rows(names),
        "xaxis": {"tickformat": ".0%", "range": [0, 1]},
        "legend": _LEGEND_ABOVE,
        "showlegend": True,
    }
    show(key, bars, layout, 70 + 36 * len(names))


def flips_by_seed(key: str, nodes: Mapping[str, tuple[str | None, Sequence[str | None]]]) -> None:
    """A heat map of node by seed offset, from each node's recorded answer and its replayed ones."""
    rows = nodes.values()
    heat = go.Heatmap(
        z=[
            [None if answer is None else int(answer != recorded) for answer in answers]
            for recorded, answers in rows
        ],
        text=[[label(answer or "") for answer in answers] for _, answers in rows],
        x0=1,
        zmin=0,
        zmax=1,
        xgap=1 if max(len(answers) for _, answers in rows) <= 200 else 0,
        ygap=2,
        colorscale=[(0, "rgba(125,133,144,0.18)"), (1, marks.RED)],
        showscale=False,
        hovertemplate="seed +%{x}: %{text}<extra></extra>",
    )
    title = "Seed offset. Filled: the answer differs from the record. Blank: the call failed."
    show(key, heat, {"yaxis": named_rows(list(nodes)), "xaxis": {"title": title}}, 70 + 24 * len(nodes))


def answer_shares(key: str, sides: Mapping[str, Counter[str]]) -> None:
    """The share of each answer, for one side or for two beside each other."""
    ranked = [answer for answer, _ in sum(sides.values(), Counter()).most_common()]
    rows = [(answer, [answer]) for answer in ranked[:12]]
    if rest := ranked[12:]:
        rows.append((f"{len(rest):,} other answers", rest))
    bars = []
    for place, (side, counts) in enumerate(sides.items()):
        name = f"{side} ({counts.total():,})"
        shares = [sum(counts[answer] for answer in answers) / counts.total() for _, answers in rows]
        bars.append(bar(place, name=name, x=shares, texttemplate="%{x:.0%}", hoverinfo="skip"))
    layout = {
        "yaxis": named_rows([name for name, _ in rows]),
        "xaxis": {"visible": False, "range": [0, 1.1]},
        "legend": _LEGEND_ABOVE,
    }
    show(key, bars, layout, 20 * len(sides) + (8 + 20 * len(sides)) * len(rows))


def shift_intervals(key: str, shifts: Sequence[Shift]) -> None:
    points = go.Scatter(
        y=list(range(len(shifts))),
        x=[shift.change for shift in shifts],
        error_x=_error_bars([(shift.change, shift.interval) for shift in shifts]),
        mode="markers+text",
        text=[f"{label(s.answer, 24)} ({'real' if s.real else 'noise'})" for s in shifts],
        textposition="top center",
        hovertemplate="%{x:+.0%}<extra></extra>",
        marker={
            "size": 12,
            "color": [marks.RED if shift.real else marks.GREY for shift in shifts],
            "symbol": ["diamond" if shift.real else "circle-open" for shift in shifts],
        },
    )
    rows = named_rows([shift.question for shift in shifts])
    no_change = {"type": "line", "x0": 0, "x1": 0, "y0": 0, "y1": 1, "yref": "y domain"}
    layout = {
        "yaxis": rows | {"autorange": False, "range": [len(shifts) - 0.5, -0.8]},
        "xaxis": {"tickformat": "+.0%", "title": "Change in its share"},
        "shapes": [no_change | {"xref": "x", "line": {"color": marks.GREY, "dash": "dot"}}],
    }
    show(key, points, layout, 90 + 48 * len(shifts))
