"""Figures of an experiment: each arm's effect, and the flow of participants."""

import textwrap
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from analysis.report.charts.canvas import (
    FOOTER,
    Chart,
    fitted,
    inches,
    label_rows,
    panels,
    plot_intervals,
    shorten,
)
from analysis.report.charts.ranking import COMPACT_PLOT
from analysis.report.data import ReportData
from analysis.report.tables.effects import effect_rows

MOST_EFFECTS = 30
LINE, PADDING, ARROW, BOX, GAP = 0.15, 0.07, 0.26, 1.6, 0.15  # Inches.
EDGE = "#8A969A"

Box = Sequence[str]  # Its lines. The first is its heading.


def effects_chart(data: ReportData) -> Chart | None:
    """Of the leading measure."""
    frame = data.once(effect_rows)
    if (
        frame.empty
        or not (own := frame[frame["measure"] == data.effects[0].name])["effect"].count()
    ):
        return None
    outcome, drawn = data.effects[0], own.head(MOST_EFFECTS)
    labels = drawn["bot"] if data.control else drawn["bot"] + " − " + drawn["baseline"]
    which = "Each effect" if len(drawn) == len(own) else f"The first {MOST_EFFECTS} effects"
    against = f", against {data.control}" * bool(data.control)
    return Chart(
        "effects",
        f"{which} on {outcome.label}{against}, with 95% intervals.",
        partial(_effects, drawn, list(map(shorten, labels)), outcome.label, outcome.is_adjusted),
        data.stamp,
    )


def _effects(frame: pd.DataFrame, labels: Sequence[str], name: str, is_adjusted: bool) -> Figure:
    left = 0.25 + max(map(inches, labels))
    margins, height = (left, 0.35 if is_adjusted else 0.1, 0.45), 0.34 * len(labels) + 0.3
    figure, (panel,) = panels(1, 1, height, margins, gap=0, width=max(left + COMPACT_PLOT, 3.8))
    series = {"Adjusted": frame[["effect", "effect_low", "effect_high"]]}
    if is_adjusted:
        series["Unadjusted"] = frame[["unadjusted", "unadjusted_low", "unadjusted_high"]]
    plot_intervals(panel, series, size=5)
    panel.axvline(0, color=EDGE, linewidth=0.8, linestyle="--")
    panel.margins(x=0.06)
    label_rows(panel, labels, f"Effect on {name}, points")
    return figure


def flow_figure(trunk: Sequence[Box], aside: Box, arms: Sequence[Sequence[Box]]) -> Figure:
    """CONSORT's diagram: boxes down the middle, one `aside` of the first arrow, then the arms."""
    width = max(len(arms), 3 if aside else 2.2) * (BOX + GAP) + GAP
    figure = Figure()
    panel = figure.add_axes((0, 0, 1, 1), frame_on=False, xticks=[], yticks=[])
    middle, top = width / 2, 0.1
    for i, box in enumerate(trunk):
        bottom = _boxes(panel, [middle], top, [box])
        top = bottom + ARROW / 2
        if aside and not i:
            centre = middle + BOX / 2 + 2 * GAP + 0.3
            below = _boxes(panel, [centre], top, [aside])
            _arrow(panel, (middle, (top + below) / 2), (centre - BOX / 2, (top + below) / 2))
            top = below
        if i < len(trunk) - 1:
            top += ARROW / 2
            _arrow(panel, (middle, bottom), (middle, top))
    centres = middle + (BOX + GAP) * (np.arange(len(arms)) - (len(arms) - 1) / 2)
    panel.plot([middle, middle], [bottom, top], centres[[0, -1]], [top, top], color=EDGE, lw=0.8)
    for stage in zip(*arms, strict=True):
        for centre in centres:
            _arrow(panel, (centre, top), (centre, top + ARROW))
        top = _boxes(panel, list(centres), top + ARROW, stage)
    figure.set_size_inches(width, top + FOOTER + 0.1)
    panel.set(xlim=(0, width), ylim=(top + FOOTER + 0.1, 0))
    return figure


def _boxes(panel: Axes, centres: Sequence[float], top: float, boxes: Sequence[Box]) -> float:
    """Draws a row of boxes of one height, and gives its bottom."""
    headings = [fitted(box[0], BOX - 0.3, 8).splitlines() for box in boxes]
    bodies = [[part for line in box[1:] for part in textwrap.wrap(line, 27)] for box in boxes]
    lines = max(len(first) + len(rest) for first, rest in zip(headings, bodies, strict=True))
    height = lines * LINE + 2 * PADDING
    for centre, first, rest in zip(centres, headings, bodies, strict=True):
        panel.add_patch(
            Rectangle((centre - BOX / 2, top), BOX, height, fc="#F4F6F5", ec=EDGE, lw=0.6)
        )
        for i, line in enumerate([*first, *rest]):
            size, weight = (8, "bold") if i < len(first) else (7.5, "normal")
            y = top + PADDING + (i + 0.5) * LINE
            panel.text(centre, y, line, ha="center", va="center", size=size, weight=weight)
    return top + height


def _arrow(panel: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    style = {"arrowstyle": "-|>", "color": EDGE, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
    panel.annotate("", end, start, arrowprops=style)
