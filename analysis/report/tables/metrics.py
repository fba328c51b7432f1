"""Table 4 of Zemlyanskiy and Sha 2018, and the automatic metrics of each bot."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from analysis.metrics import METRICS
from analysis.records import Question
from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.table import Table, heading, number
from analysis.report.tables.ratings import scale_ranges
from analysis.statistics.clusters import ITEM
from analysis.statistics.estimate import Estimate
from analysis.statistics.means import GroupMeans

MOST_TIERS = 11
BINS = 5
TURN_REACHED_BY = 0.25  # The curves stop at the last turn that this share of dialogues reached.
MOST_TURNS = 100
TABLE4_METRICS = ["fact_precision", "question_pct", "mean_length", "repetition_pct"]
TABLE4_COLUMNS = [
    *("rating", "n", "discovery_mean", "discovery_sd", "discovery_low", "discovery_high"),
    *(*TABLE4_METRICS, "label", "question"),
]


def metric_tables(data: ReportData) -> list[Table]:
    tables = []
    if data.rating and not why_no_table4(data):
        tables.append(_table4(data, data.rating))
    if data.metrics:
        tables.append(_metrics_by_bot(data))
    if "discovery_score" in data.metrics:
        tables.append(_discovery_by_turn(data))
    return tables


def why_no_table4(data: ReportData) -> str:
    if not data.has_transcripts:
        return (
            "There is no Table 4, and there are no correlations: the source holds ratings but no "
            "transcripts, and DiscoveryScore and the other metrics are computed from transcripts."
        )
    protocol = data.study.protocol
    if (protocol and not protocol.has_personas) or (
        data.bots and "discovery_score" not in data.metrics
    ):
        return (
            "There is no Table 4: DiscoveryScore measures what a dialogue reveals of the rater's "
            "persona among other facts, and these raters had no personas, or too few facts."
        )
    if not data.rating:
        return "There is no Table 4: it groups dialogues by a rating, and the source has none."
    return ""


def tiers(values: pd.Series, question: Question) -> tuple[pd.Series, dict[Any, str]]:
    """Each rating's tier, and each tier's label: the points of a scale, or five equal bands."""
    points = sorted(set(values.dropna()))
    is_scale = question.type == "scale" and question.about == "partner"
    if (
        not points
        or (len(points) == 1 and question.min is None)
        or (is_scale and len(points) <= MOST_TIERS)
    ):
        return values, {point: f"{point:g}" for point in points}
    low = points[0] if question.min is None else question.min
    high = points[-1] if question.max is None else question.max
    edges = np.linspace(low, high, BINS + 1)
    centres = ((edges[:-1] + edges[1:]) / 2).round(10)
    bands = pd.Series(centres[np.searchsorted(edges[1:-1], values, side="right")], values.index)
    labels = [f"{edges[i]:.4g} to {edges[i + 1]:.4g}" for i in range(BINS)]
    return bands.where(values.notna()), dict(zip(centres.tolist(), labels, strict=True))


def _table4(data: ReportData, rating: Question) -> Table:
    scored = data.sample.dropna(subset=[rating.name, "discovery_score"])
    tier, labels = tiers(scored[rating.name], rating)
    means = GroupMeans(scored.assign(bot=tier), "discovery_score")  # Tiers stand in for bots.
    records = []
    for value, rows in scored.groupby(tier):
        mean, low, high = _within_range(means.mean(value), data.once(_highest_score))
        discovery = (mean, rows["discovery_score"].std(), low, high)
        others = rows[TABLE4_METRICS].mean()
        records.append((value, len(rows), *discovery, *others, labels[value], rating.name))
    frame = pd.DataFrame(records, columns=TABLE4_COLUMNS)
    columns = [
        col.text(heading(rating.name), "label"),
        col.with_sd("Average DiscoveryScore", "discovery_mean", "discovery_sd", 3),
        col.number("% of questions", "question_pct", 1),
        col.number("Average length", "mean_length"),
        col.number("Fact precision", "fact_precision"),
        col.N,
    ]
    top = f", from 0 to {number(data.once(_highest_score))}" if records else ""
    k = data.study.scoring.k
    likeliest = f"{k} likeliest facts"
    if k == "persona":
        likeliest = "likeliest facts, as many as the rater's persona had,"
    return tabulate(
        "table4",
        f"Table 4. DiscoveryScore by {rating.name.replace('_', ' ')}",
        frame,
        columns,
        f"{scale_ranges(data, [rating])} DiscoveryScore is in nats{top}, with the standard "
        "deviation in parentheses. Questions and length (in words) are of the bot's messages. "
        f"Fact precision is the share of the {likeliest} that were true.".strip(),
    )


def _metrics_by_bot(data: ReportData) -> Table:
    means = {metric: GroupMeans(data.sample, metric) for metric in data.metrics}
    tops = {metric: METRICS[metric].highest for metric in means}
    tops["discovery_score"] = data.once(_highest_score)
    sizes = data.rows["bot"].value_counts()
    records = []
    for bot in data.bots:
        found = (part for m in means for part in _within_range(means[m].mean(bot), tops[m]))
        records.append([bot, sizes.get(bot, 0), *found])
    columns = [f"{metric}{part}" for metric in means for part in ("", "_low", "_high")]
    definitions = [METRICS[metric].definition for metric in means]
    return tabulate(
        "metrics",
        "Automatic metrics of each bot",
        pd.DataFrame(records, columns=["bot", "n", *columns]),
        [col.BOT, *(col.estimate(METRICS[m].label, m, METRICS[m].digits) for m in means)],
        " ".join(["Means over dialogues, with 95% intervals.", *filter(None, definitions)]),
    )


def _highest_score(data: ReportData) -> float:
    return max((score.highest for score in data.scored.scores.each if score), default=inf)


def _within_range(mean: Estimate, highest: float) -> tuple[float, float, float]:
    """The mean and its interval, cut to the values that the metric can take."""
    low, high = np.clip([mean.low, mean.high], 0, highest).tolist()
    return mean.value, low, high


def with_caveats(table: Table, data: ReportData) -> Table:
    """Wherever a metric's values stand, its caveat stands beside them."""
    for name in data.scored.metrics:
        frame, caveat = table.frame, data.scored.caveats.get(name)
        if caveat and (name in frame or name in set(frame.get("metric", ()))):
            frame = frame.assign(**{METRICS[name].caveat_column: caveat})
            table = replace(table, note=f"{table.note} {caveat}", frame=frame)
    return table


def _discovery_by_turn(data: ReportData) -> Table:
    by_turn = (
        score.by_turn[: MOST_TURNS + 1] if score else [] for score in data.scored.scores.each
    )
    curves = pd.DataFrame([dict(enumerate(scores)) for scores in by_turn])
    reached = curves.count() >= TURN_REACHED_BY * curves[0].count()
    records = []
    for turn in reached.index[reached]:
        sample = data.sample[["bot", "rater", ITEM]].assign(score=curves[turn])
        means, sizes = GroupMeans(sample, "score"), sample.groupby("bot")["score"].count()
        records += [
            (bot, turn, sizes[bot], *_within_range(means.mean(bot), data.once(_highest_score)))
            for bot in data.bots
            if sizes.get(bot)
        ]
    records.sort(key=lambda record: data.bots.index(record[0]))
    score = col.estimate("DiscoveryScore [95% CI]", "discovery_mean")
    return tabulate(
        "discovery_by_turn",
        "DiscoveryScore after each of the rater's turns",
        pd.DataFrame(records, columns=["bot", "turn", "n", "discovery_mean", "low", "high"]),
        [col.BOT, col.count("Turn"), col.N, score],
        "Each turn averages the dialogues that lasted that long.",
    )
