"""Automatic metrics against the ratings."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from analysis.metrics import METRICS
from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.findings import Row, correlation_sentence
from analysis.report.table import Table, count
from analysis.statistics.correlation import (
    METHODS,
    Method,
    correlation,
    independent_correlation,
    partial_correlation,
)
from analysis.statistics.estimate import ALPHA, Estimate
from analysis.statistics.multiplicity import holm
from chatbots.words import plural

Estimator = Callable[[pd.DataFrame, str, str, Method], Estimate]

FEWEST_BOTS = 3
COEFFICIENTS = [col.N, *(col.estimate(f"{each.title()} [95% CI]", each) for each in METHODS)]
COLUMNS = [
    *("metric", "question", "n"),
    *(f"{method}{part}" for method in METHODS for part in ("", "_low", "_high")),
    "spearman_p",
]
# The tables whose correlations a finding may mention, and how it says what they are over.
CONDITIONS = {
    "correlations": "over dialogues",
    "correlations_partial": "with bot and turns held fixed",
    "correlations_by_bot": "over the bots' means",
}


def correlation_tables(data: ReportData) -> list[Table]:
    sample, metrics = data.sample, data.metrics
    questions = [question.name for question in data.main_first]
    uncorrected = "The 95% intervals are not corrected for the number of correlations."
    tables = [
        _table(
            "correlations",
            "Correlations over dialogues",
            _correlate(sample, metrics, questions, correlation),
            f"{uncorrected} They {data.allowing_for(sample)}.",
        )
    ]
    if metrics and questions and len(data.bots) >= FEWEST_BOTS:
        means = sample.groupby("bot")[metrics + questions].mean()
        tables.append(
            _table(
                "correlations_by_bot",
                "Correlations over the bots' means",
                _correlate(means, metrics, questions, independent_correlation),
                "Each bot is one point. Averaging removes noise, so these usually exceed the "
                f"correlations over dialogues. {uncorrected}",
            )
        )
    if questions and "discovery_score" in metrics:
        held_fixed = partial(partial_correlation, group="bot", covariate="turns")
        tables.append(
            _table(
                "correlations_partial",
                "DiscoveryScore with the bot and the number of turns held fixed",
                _correlate(sample, ["discovery_score"], questions, held_fixed),
                "What remains once each bot's mean and a linear trend in the rater's turns are "
                f"removed from both the score and the rating. {uncorrected}",
                is_grouped=False,
            )
        )
    return tables


def _correlate(
    points: pd.DataFrame, metrics: Sequence[str], questions: Sequence[str], estimator: Estimator
) -> pd.DataFrame:
    records = []
    for question in questions:
        for metric in metrics:
            found = [estimator(points, metric, question, method) for method in METHODS]
            size = int((points[metric].notna() & points[question].notna()).sum())
            figures = [x for r in found for x in r.ends()]
            records.append([metric, question, size, *figures, found[-1].p])
    return pd.DataFrame(records, columns=COLUMNS)


def _table(name: str, title: str, frame: pd.DataFrame, note: str, is_grouped: bool = True) -> Table:
    rating = col.name("Rating", "question", "group" if is_grouped else "text")
    metric = col.Column("Metric", lambda row: METRICS[row["metric"]].label, "text")
    return tabulate(name, title, frame, [rating, metric, *COEFFICIENTS], note)


def correlation_findings(data: ReportData, tables: Sequence[Table]) -> list[str]:
    """DiscoveryScore against the main rating whatever it shows, and then whatever else is found.

    The correlations that could be mentioned are corrected together, so that random ratings give
    a finding in at most 5% of reports. Those with the main rating get half of that rate.
    """
    if not data.rating or (tests := _candidates(tables, data.rating.name)).empty:
        return []
    is_main = tests["question"] == data.rating.name
    weights = 1 / is_main.map(is_main.value_counts())
    tests = tests.assign(spearman_p_holm=holm(tests["spearman_p"], weights))
    is_found = tests["spearman_p_holm"] < ALPHA
    is_expected = tests["metric"].map(lambda name: METRICS[name].is_always_told)
    is_expected &= tests["condition"] == CONDITIONS["correlations"]
    is_told = is_main & (is_found | is_expected)
    sentences = [_sentence(data, row) for row in tests[is_told].to_dict("records")]
    if len(others := tests[is_found & ~is_main]):
        largest = others.loc[[others["spearman"].abs().idxmax()]].to_dict("records")[0]
        share = f"{count(len(others))} of {plural((~is_main).sum(), 'correlation')}"
        sentences.append(
            f"With the other ratings, {share} can be detected. "
            f"The largest of them: {_sentence(data, largest)}"
        )
    if not is_found.any() and not is_told.all():
        sentences.append(f"No correlation is detectable among the {count(len(tests))} tested.")
    return sentences


def _candidates(tables: Sequence[Table], rating: str) -> pd.DataFrame:
    """Every correlation over dialogues, and DiscoveryScore's other two with the main rating."""
    frames = {table.name: table.frame for table in tables}
    parts = []
    for name, condition in CONDITIONS.items():
        if (frame := frames.get(name)) is not None:
            is_own = (frame["metric"] == "discovery_score") & (frame["question"] == rating)
            parts.append(frame[is_own | (name == "correlations")].assign(condition=condition))
    return pd.concat(parts, ignore_index=True).dropna(subset="spearman_p")


def _sentence(data: ReportData, row: Row) -> str:
    metric = METRICS[row["metric"]]
    subject = metric.subject or metric.label.partition(",")[0]
    caveat = data.scored.caveats.get(row["metric"], "")
    return f"{correlation_sentence(subject, row, row['condition'])} {caveat}".strip()
