"""The first screen of a report: the answer, a ranking and one figure."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import isnan

import pandas as pd

from analysis.report import columns as col
from analysis.report.charts.canvas import Chart
from analysis.report.charts.effects import effects_chart
from analysis.report.charts.ranking import ranking_figure
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.table import Table, count, heading, rank_span
from analysis.report.tables.best import RANK, VALUES, race_ranking
from analysis.report.tables.comparisons import primary_table, run_comparisons
from analysis.report.tables.effects import effects_table
from analysis.report.tables.ratings import scale_ranges
from analysis.report.text.answer import answer, how_sure
from analysis.report.text.best import best_answer, savings
from analysis.report.text.cost import cost_of, cost_sentence
from analysis.results.outcomes import Outcome

MOST_IN_FIGURE = 30


@dataclass(frozen=True)
class Opening:
    headline: str
    sentences: list[str]  # By how much, and how surely.
    context: list[str]  # Whether the question was declared, and what the study cost.
    totals: list[tuple[str, str]]  # A figure, and what it counts.
    ranking: Table | None = None
    chart: Chart | None = None
    primary: Table | None = None
    effects: Table | None = None  # It takes the ranking's place if a measure leads.


def opening(data: ReportData) -> Opening:
    tests = data.once(run_comparisons)
    outcome = _most_telling(data, tests)
    context = [*how_sure(data, outcome, tests), *filter(None, [cost_sentence(data)])]
    totals = list(_totals(data))
    if (race := data.leading_race) and outcome and len(data.ranking(outcome)):
        table = race_ranking(data, race, outcome)
        headline, sentences = best_answer(race, outcome, table.frame)
        sentences += savings(data, race, outcome)
        chart = _chart(data, outcome, table.frame)
        return Opening(headline, sentences, context, totals, table, chart)
    words = (*answer(data, outcome, tests), context, totals)
    if outcome is None:
        return Opening(*words)
    if outcome.measure == "effect":
        return Opening(*words, None, effects_chart(data), primary_table(tests), effects_table(data))
    table = _ranking(data, outcome)
    return Opening(*words, table, _chart(data, outcome, table.frame), primary_table(tests))


def _most_telling(data: ReportData, tests: pd.DataFrame) -> Outcome | None:
    """The leading outcome. Of a checklist's options, it is the one with the surest difference."""
    smallest = tests[tests["role"] == "primary"].groupby("question")["p_holm"].min().fillna(2)
    answered = [outcome for outcome in data.leading if len(outcome.values)]
    return min(answered, key=lambda outcome: smallest.get(outcome.name, 2), default=None)


def _totals(data: ReportData) -> Iterator[tuple[str, str]]:
    votes = data.outcomes.votes
    dialogues = data.dialogues
    amounts = {"bot": len(data.bots)}
    if data.effects:
        amounts = {"arm": len(data.arms), "participant": len(data.people)}
    if dialogues or (votes.empty and data.has_chats):
        amounts[data.dialogue_noun] = dialogues
    if dialogues < len(data.rows) and data.ratings:
        amounts["rating"] = len(data.rows)
    if len(votes):
        amounts["vote"] = int(votes["question"].value_counts().max())
    for noun, amount in (amounts | ({} if data.effects else {"rater": data.raters})).items():
        if not isnan(amount):
            yield count(amount), noun + "s" * (amount != 1)
    if cost := cost_of(data):
        yield cost.shown, "cost" if data.origin == "live" else "notional cost"


def _ranking(data: ReportData, outcome: Outcome) -> Table:
    frame = data.ranking(outcome)
    has_groups, marks = frame["group"].max() > 1, {data.plan.baseline: " (baseline)"}
    columns = [
        RANK,
        col.Column("Bot", lambda row: row["bot"] + marks.get(row["bot"], ""), "text"),
        col.estimate(f"{VALUES[outcome.measure]} [95% CI]", "value", outcome.digits),
        col.Column("Plausible ranks", rank_span) if len(frame) > 2 else None,
        col.N,
        col.count("Group") if has_groups else None,
    ]
    note = [scale_ranges(data, [outcome.question]) if outcome.measure == "rating" else ""]
    if outcome.measure == "vote":
        note.append("Strengths are Bradley-Terry log-odds, with a mean of zero.")
    elif outcome.frame["source"].nunique() > 1:
        note.append("Each figure is adjusted for the source.")
    looks = "widened for the stopping rule's looks, but not" if data.stopping else "not widened"
    note.append(
        f"Intervals {data.allowing_for(outcome.frame)}, and are {looks} for the number of bots."
    )
    if has_groups:
        note.append("Bots are ranked within their group, because nothing links the groups.")
    return tabulate(
        "ranking", f"Ranking on {outcome.label}", frame, columns, " ".join(note).strip()
    )


def _chart(data: ReportData, outcome: Outcome, frame: pd.DataFrame) -> Chart | None:
    if not frame["value"].count():
        return None
    drawn = frame[(frame.index < MOST_IN_FIGURE) | (frame["bot"] == data.plan.baseline)]
    which = "Each bot" if len(drawn) == len(frame) else f"The first {MOST_IN_FIGURE} bots"
    axis = {
        "rating": f"Mean {outcome.label}",
        "rate": f"{heading(outcome.label)}, %",
        "vote": "Strength, log-odds",
        "effect": f"Adjusted mean {outcome.label}",
    }[outcome.measure]
    return Chart(
        "ranking",
        f"{which} on {outcome.label}, with 95% intervals.",
        partial(ranking_figure, drawn, axis, data.plan.baseline),
        data.stamp,
    )
