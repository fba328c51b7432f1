"""Figures of bots in order: each one's level, and each one's win rate against the others."""

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.report.charts.canvas import (
    GREY,
    INK,
    WIDTH,
    inches,
    label_rows,
    panels,
    plot_intervals,
    shorten,
)

COMPACT_PLOT = 2.9  # Inches beside the names, which keeps the type readable on a phone.
LONGEST_LINE = 26
MOST_LABELLED = 12  # A matrix with more bots has no room for a number in each square.


def ranking_figure(ranking: pd.DataFrame, axis: str, baseline: str | None = None) -> Figure:
    """`ranking` has `bot`, `value`, `low`, `high` and `group`, and may have `adjusted` too."""
    labels = [shorten(bot) for bot in ranking["bot"]]
    labels = list(map(_folded, labels)) if len(labels) <= 12 else labels
    left = 0.25 + max(inches(line) for label in labels for line in label.split("\n"))
    has_adjusted = "adjusted" in ranking and bool(ranking["adjusted"].count())
    row = 0.28 if len(labels) <= 12 else 0.2 if has_adjusted else 0.16
    width = max(left + COMPACT_PLOT, 3.8)
    margins = (left, 0.35 if has_adjusted else 0.1, 0.45)
    figure, (panel,) = panels(1, 1, len(labels) * row + 0.1, margins, gap=0, width=width)

    series = {"As voted": ranking[["value", "low", "high"]]}
    if has_adjusted:
        series["At equal length"] = ranking[["adjusted", "adjusted_low", "adjusted_high"]]
    plot_intervals(panel, series, size=5 if len(labels) <= 12 else 3.5)
    for place in np.flatnonzero(np.diff(ranking["group"])):
        panel.axhline(place + 0.5, color=INK, linewidth=0.8)
    if ranking["group"].max() == 1:
        for value in ranking.loc[ranking["bot"] == baseline, "value"]:
            panel.axvline(value, color="#8A969A", linewidth=0.8, linestyle="--")

    _limit_to_most(panel, ranking)
    label_rows(panel, labels, axis)
    return figure


def _folded(name: str) -> str:
    """A long name on one line would shrink all the type on a phone. It breaks between words."""
    breaks = [at + 1 for at, char in enumerate(name[:-1]) if char in " _-/"]
    if len(name) <= LONGEST_LINE or not breaks:
        return name
    at = min(breaks, key=lambda at: abs(2 * at - len(name)))
    return f"{name[:at].rstrip()}\n{name[at:]}"


def _limit_to_most(panel: Axes, ranking: pd.DataFrame) -> None:
    """One bot with hardly any data must not squeeze the rest, so its interval runs off the edge."""
    if (reach := 1.5 * (ranking["high"] - ranking["low"]).median()) > 0:
        low, high = panel.get_xlim()
        values = ranking[[name for name in ("value", "adjusted") if name in ranking]]
        panel.set_xlim(max(low, values.min().min() - reach), min(high, values.max().max() + reach))


def win_rate_figure(matrix: pd.DataFrame) -> Figure:
    """Rows and columns are the same bots in the same order, so the columns only have numbers."""
    size = len(matrix)
    labels = [f"{shorten(bot, 32)}  {i}" for i, bot in enumerate(matrix.index, 1)]
    points = min(8, 330 / size)
    left = 0.2 + max(map(inches, labels)) * points / 8
    side = min(WIDTH - left - 0.9, max(0.5 * size, 1.6))
    width = max(left + side + 0.9, 3.8)
    figure, (panel,) = panels(1, 1, side, (left, 0.3, 0.1), gap=0, width=width)
    figure.subplots_adjust(right=(left + side) / width)

    colours = mpl.colormaps["PuOr"].with_extremes(bad=GREY)
    shares = matrix.to_numpy(dtype=float)
    edges = np.arange(size + 1) - 0.5
    mesh = panel.pcolormesh(edges, edges, shares, cmap=colours, vmin=0, vmax=100)
    mesh.set_rasterized(size > MOST_LABELLED)  # Thousands of squares would fill the page's file.
    for (row, column), share in np.ndenumerate(shares if size <= MOST_LABELLED else []):
        if not np.isnan(share):
            colour = "w" if abs(share - 50) > 30 else INK
            panel.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour)
    ticks = range(0, size, 1 if size <= 20 else 5)
    panel.set_xticks(ticks, [str(tick + 1) for tick in ticks])
    panel.set_yticks(range(size), labels, color=INK)
    panel.set(ylim=(size - 0.5, -0.5), frame_on=False)
    panel.tick_params(length=0, labeltop=True, labelbottom=False)
    panel.tick_params(axis="y", labelsize=points)
    key = panel.inset_axes((1 + 0.12 / side, 0, 0.12 / side, min(1, 2 / side)))
    figure.colorbar(mesh, cax=key, label="Won, %").outline.set_visible(False)
    return figure
