"""The report's figures."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import ceil

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.records import Question
from analysis.report.charts.canvas import (
    BLUE,
    GREY,
    INK,
    WIDTH,
    Chart,
    fitted,
    inches,
    panels,
    plot_intervals,
    shorten,
)
from analysis.report.data import ReportData
from analysis.report.table import count, heading, listed
from analysis.report.tables.metrics import MOST_TIERS, tiers
from chatbots.words import in_words

RATINGS_PER_FIGURE = 4


def rating_charts(data: ReportData, tables: Mapping[str, pd.DataFrame]) -> list[Chart]:
    found, stamp = [], data.stamp
    rated = [q for q in data.ratings if data.rows[q.name].notna().any()]
    for start in range(0, len(rated), RATINGS_PER_FIGURE):
        questions = rated[start : start + RATINGS_PER_FIGURE]
        suffix = f"_{start // RATINGS_PER_FIGURE + 1}" if start else ""
        names = listed([in_words(question.name) for question in questions])
        means = partial(_means, data, tables["intervals"], questions)
        spread = partial(_distributions, data, questions)
        found += [
            Chart(f"means{suffix}", f"Mean {names} of each bot, with 95% intervals.", means, stamp),
            Chart(
                f"distributions{suffix}",
                f"Each bot's share of each rating of {names}.",
                spread,
                stamp,
            ),
        ]
    return found


def discovery_charts(data: ReportData, tables: Mapping[str, pd.DataFrame]) -> list[Chart]:
    found, stamp = [], data.stamp
    if data.rating and len(tables.get("table4", ())):
        caption = (
            f"DiscoveryScore by {data.rating.name.replace('_', ' ')}. Boxes hold the middle "
            "half of the dialogues and whiskers 90%; points are means with 95% intervals."
        )
        draw = partial(_discovery_by_rating, data, tables["table4"], data.rating)
        found.append(Chart("discovery_by_rating", caption, draw, stamp))
    if "discovery_by_turn" in tables and tables["discovery_by_turn"]["turn"].max() > 0:
        caption = (
            "Mean DiscoveryScore after each of the rater's turns, over the dialogues that lasted "
            "that long, with its 95% interval. Grey lines are the other bots."
        )
        draw = partial(_discovery_by_turn, tables["discovery_by_turn"])
        found.append(Chart("discovery_by_turn", caption, draw, stamp))
    return found


def _bot_panels(
    bots: Sequence[str], questions: Sequence[Question], bottom: float
) -> tuple[Figure, list[Axes]]:
    """A panel per rating, with a row per bot."""
    labels = [shorten(bot) for bot in bots]
    left = min(0.25 + max(map(inches, labels)), WIDTH - 2.5)
    height = len(bots) * (0.3 if len(bots) <= 12 else 0.19) + 0.1
    figure, axes = panels(1, len(questions), height, (left, 0.45, bottom), gap=0)
    for panel, question in zip(axes, questions, strict=True):
        # Bold type is about a seventh wider than the plain type that is measured.
        title = fitted(heading(question.name), _width(panel), 8.5 * 1.15)
        panel.set_title(title, weight="bold", y=1)
        panel.set(ylim=(len(bots) - 0.4, -0.6), yticks=[])
        panel.spines["left"].set_visible(False)
    axes[0].set_yticks(range(len(bots)), labels, color=INK)
    axes[0].tick_params(axis="y", length=0)
    return figure, axes


def _width(panel: Axes) -> float:
    """In inches, with half of the gap to the next panel."""
    return 1.08 * panel.get_position().width * WIDTH


def _means(data: ReportData, intervals: pd.DataFrame, questions: Sequence[Question]) -> Figure:
    figure, axes = _bot_panels(data.bots, questions, bottom=0.5)
    places = np.arange(len(data.bots))
    series = {"Mean": ["mean", "low", "high"]}
    if any(data.fits[q.name].adjusted.status in ("fitted", "no noise") for q in questions):
        series["Adjusted for rater leniency"] = ["adjusted", "adjusted_low", "adjusted_high"]
    for panel, question in zip(axes, questions, strict=True):
        rows = intervals[intervals["question"] == question.name]
        size = 4 if len(places) <= 12 else 3
        plot_intervals(panel, {label: rows[each] for label, each in series.items()}, size)
        panel.xaxis.set_major_locator(MaxNLocator(7 if len(axes) <= 2 else 4, steps=[1, 2, 5, 10]))
        panel.grid(axis="x")
        for place in places[1::2]:
            panel.axhspan(place - 0.5, place + 0.5, color="#F4F6F5", linewidth=0, zorder=0)
    _fit_to_scales(axes, [_scale(data.rows[q.name], q) for q in questions])
    handles, labels = axes[0].get_legend_handles_labels()
    anchor = (0.99, 0.24 / figure.get_figheight())
    figure.legend(handles, labels, loc="lower right", bbox_to_anchor=anchor, ncols=2)
    return figure


def _scale(values: pd.Series, question: Question) -> tuple[float, float]:
    low = values.min() if question.min is None else question.min
    return low, values.max() if question.max is None else question.max


def _fit_to_scales(axes: Sequence[Axes], scales: Sequence[tuple[float, float]]) -> None:
    """Ratings on one scale share their limits. An interval from two raters may run off the end."""
    limits = [panel.get_xlim() for panel in axes]
    for panel, (low, high) in zip(axes, scales, strict=True):
        alike = np.array([limits[i] for i, scale in enumerate(scales) if scale == (low, high)])
        margin = 0.06 * (high - low) or 1
        panel.set_xlim(max(alike.min(), low - margin), min(alike.max(), high + margin))


def _distributions(data: ReportData, questions: Sequence[Question]) -> Figure:
    found = [_whole_scale(data.rows[question.name], question) for question in questions]
    figure, axes = _bot_panels(data.bots, questions, bottom=0.62)
    for panel, (tier, labels) in zip(axes, found, strict=True):
        shares = pd.crosstab(data.rows["bot"], tier, normalize="index")
        shares = 100 * shares.reindex(index=data.bots, columns=list(labels)).fillna(0)
        ends = shares.cumsum(axis=1)
        colours = mpl.colormaps["cividis_r"](np.linspace(0.04, 1, len(labels)))
        for point, colour in zip(labels, colours, strict=True):
            bars = [
                [(end - share, y - 0.38), (end, y - 0.38), (end, y + 0.38), (end - share, y + 0.38)]
                for y, (share, end) in enumerate(zip(shares[point], ends[point], strict=True))
            ]
            panel.add_collection(PolyCollection(bars, color=colour, edgecolor="w", linewidth=0.4))
        panel.set_xlim(0, 100)
        panel.set_xticks([0, 50, 100], ["0", "50", "100%"])
        panel.get_xticklabels()[-1].set_horizontalalignment("right")
        _colour_key(panel, list(labels.values()), colours)
    return figure


def _whole_scale(values: pd.Series, question: Question) -> tuple[pd.Series, dict[float, str]]:
    """With the points that nobody chose, so that a colour always means the same point."""
    tier, labels = tiers(values, question)
    low, high = _scale(values, question)
    if tier is values and high - low < MOST_TIERS and all(point % 1 == 0 for point in labels):
        labels = {float(point): str(point) for point in range(int(low), int(high) + 1)}
    return tier, labels


def _colour_key(panel: Axes, labels: Sequence[str], colours: np.ndarray) -> None:
    """A strip under the panel. Bands, and long scales, are labelled at their ends only."""
    inch = panel.figure.dpi / panel.bbox.height
    key = panel.inset_axes((0.1, -0.42 * inch, 0.8, 0.08 * inch))
    key.bar(range(len(labels)), 1, width=1, color=colours, edgecolor="w", linewidth=0.4)
    key.set(xlim=(-0.5, len(labels) - 0.5), ylim=(0, 1), yticks=[], frame_on=False)
    if sum(len(label) + 1 for label in labels) <= 14:
        key.set_xticks(range(len(labels)), labels)
    else:
        ends = [labels[0].partition(" to ")[0], labels[-1].rpartition(" to ")[2]]
        key.set_xticks([-0.3, len(labels) - 0.7], ends)
    key.tick_params(length=0, pad=2, labelsize=7)


def _discovery_by_rating(data: ReportData, table4: pd.DataFrame, rating: Question) -> Figure:
    figure, (panel,) = panels(1, 1, 2.3, (0.6, 0.15, 0.55), gap=0)
    scored = data.rows.dropna(subset=[rating.name, "discovery_score"])
    tier, _ = tiers(scored[rating.name], rating)
    places = np.arange(len(table4))
    groups = [scored.loc[tier == value, "discovery_score"] for value in table4["rating"]]
    outline = {"color": "#8A969A", "linewidth": 0.8}
    panel.boxplot(
        groups,
        positions=places,
        widths=0.4,
        whis=(5, 95),
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": "#EEF1F2", "edgecolor": "#8A969A", "linewidth": 0.8},
        medianprops=outline,
        whiskerprops=outline,
        capprops={"linewidth": 0},
    )
    means = table4["discovery_mean"]
    panel.plot(places, means, "o-", color=BLUE, markersize=4.5, linewidth=1, zorder=4)
    panel.set_ylim(0, max(panel.get_ylim()[1], 0.1))
    panel.vlines(places, table4["discovery_low"], table4["discovery_high"], BLUE, lw=1.8, zorder=4)
    sizes = zip(table4["label"], table4["n"], strict=True)
    panel.set_xticks(places, [f"{label}\nn = {count(n)}" for label, n in sizes])
    panel.set(xlabel=shorten(heading(rating.name)), ylabel="DiscoveryScore, nats")
    panel.grid(axis="y")
    return figure


def _discovery_by_turn(curves: pd.DataFrame) -> Figure:
    by_bot = dict(list(curves.groupby("bot", sort=False)))
    columns = min(len(by_bot), 3) if len(by_bot) <= 9 else 5 if len(by_bot) > 16 else 4
    rows = ceil(len(by_bot) / columns)
    height = 1.9 if rows == 1 else 1.25 if rows <= 3 else 0.9
    figure, axes = panels(rows, columns, height, (0.6, 0.35, 0.42), gap=0.42)
    lines = [curve[["turn", "discovery_mean"]].to_numpy() for curve in by_bot.values()]
    top = max(1.3 * curves["discovery_mean"].max(), 0.1)
    for index, (bot, curve) in enumerate(by_bot.items()):
        panel, turn, mean = axes[index], curve["turn"], curve["discovery_mean"]
        panel.add_collection(LineCollection(lines, color=GREY, linewidth=0.6))
        band = (curve[end].fillna(mean) for end in ("low", "high"))
        panel.fill_between(turn, *band, color=BLUE, alpha=0.18, linewidth=0, zorder=3)
        panel.plot(turn, mean, color=BLUE, linewidth=1.4, zorder=4)
        size = 6.2 if columns > 3 else 7.5
        panel.set_title(fitted(bot, _width(panel), size), size=size, y=1, pad=3)
        panel.set(xlim=(0, curves["turn"].max()), ylim=(0, top))
        panel.xaxis.set_major_locator(MaxNLocator(6 if columns <= 3 else 3, integer=True))
        panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panel.tick_params(length=2, labelleft=index % columns == 0)
        panel.tick_params(labelbottom=index + columns >= len(by_bot))
    for panel in axes[len(by_bot) :]:
        panel.remove()
    figure.supylabel("DiscoveryScore, nats", size=8, x=0.01)
    figure.supxlabel("The rater's turn", size=8, y=0.33 / figure.get_figheight())
    return figure
