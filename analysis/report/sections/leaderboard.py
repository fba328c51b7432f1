"""Votes between two bots: strengths, win rates, and what raters leaned towards."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import isnan

import numpy as np
import pandas as pd
from scipy import special

from analysis.report import columns as col
from analysis.report.charts.canvas import Chart
from analysis.report.charts.ranking import ranking_figure, win_rate_figure
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.sections.leans import lean_rows, lean_sentences, leans_table, with_length
from analysis.report.table import (
    Table,
    count,
    heading,
    listed,
    rank_span,
)
from analysis.results.outcomes import Outcome
from analysis.results.ranking import ranks
from analysis.statistics.bradley_terry import BradleyTerry

ADJUSTED = ["adjusted", "adjusted_low", "adjusted_high"]
NAMED_COLUMNS = 8  # A matrix with more bots than this numbers its columns.


def leaderboard_section(data: ReportData) -> Section | None:
    asked = [data.outcomes.of(q)[0] for q in data.study.questions if q.is_vote]
    if not (outcomes := [each for each in asked if len(each.values)]):
        return None
    by_length = {each.name: with_length(each) for each in outcomes}
    boards = {each.name: _board(data, each, by_length[each.name]) for each in outcomes}
    meetings = pd.concat(_meetings(each, list(boards[each.name]["bot"])) for each in outcomes)
    leans = lean_rows(outcomes, by_length)
    blocks: list[Table | Chart] = [
        _leaderboard(pd.concat(boards.values(), ignore_index=True)),
        *_charts(data, outcomes, boards, meetings),
        _matrix(meetings),
        _head_to_head(meetings),
        leans_table(leans),
    ]
    return Section(
        "votes",
        "Votes",
        blocks,
        lean_sentences(leans),
        notes=[note for each in outcomes for note in _notes(each, boards[each.name])],
        methods=list(_methods(any(model.is_fitted for model in by_length.values()))),
    )


def _board(data: ReportData, outcome: Outcome, by_length: BradleyTerry) -> pd.DataFrame:
    board = data.ranking(outcome)
    means = [by_length.mean(bot) for bot in board["bot"]]
    board = board.join(pd.DataFrame([mean.ends() for mean in means], columns=ADJUSTED))
    won = outcome.values.groupby("bot")["value"].mean()
    return board.assign(
        adjusted_rank=ranks(board["adjusted"].to_numpy(), board["group"].to_numpy()),
        won_pct=100 * board["bot"].map(won),
    )


def _leaderboard(boards: pd.DataFrame) -> Table:
    has_length = bool(boards["adjusted"].count())
    columns = [
        col.QUESTION,
        col.BOT,
        col.count("Rank"),
        col.Column("Plausible ranks", rank_span),
        col.estimate("Strength [95% CI]", "strength"),
        col.number("Won, %", "won_pct", 1),
        col.estimate("At equal length", "adjusted") if has_length else None,
        col.count("Votes", "n"),
        col.count("Group") if boards["group"].max() > 1 else None,
    ]
    names = {"value": "strength", "low": "strength_low", "high": "strength_high"}
    note = (
        "Bradley-Terry strengths in log-odds, with a mean of zero; a tie is half a win for each. "
        f"A bot that is 1 stronger wins {100 * special.expit(1):.0f}% of the votes. Each range "
        "holds that bot's true rank with 95% confidence."
    )
    if has_length:
        note += " “At equal length” is the strength once the lean to longer replies is removed."
    return tabulate("leaderboard", "Leaderboard", boards.rename(columns=names), columns, note)


def _meetings(outcome: Outcome, bots: Sequence[str]) -> pd.DataFrame:
    """A row for each bot and each one that it met, in the order of the ranking."""
    scores = outcome.values["value"]
    tally = outcome.values[["bot", "against"]].assign(
        n=1, wins=scores == 1, ties=scores == 0.5, losses=scores == 0
    )
    frame = tally.groupby(["bot", "against"], as_index=False).sum()
    place = {bot: index for index, bot in enumerate(bots)}
    frame = frame.sort_values(["bot", "against"], key=lambda names: names.map(place))
    frame.insert(0, "question", outcome.name)
    return frame.assign(won_pct=100 * (frame["wins"] + frame["ties"] / 2) / frame["n"])


def _pivoted(meetings: pd.DataFrame) -> pd.DataFrame:
    bots = list(meetings["bot"].unique())
    rows = pd.MultiIndex.from_frame(meetings[["question", "bot"]].drop_duplicates())
    matrix = meetings.pivot_table("won_pct", ["question", "bot"], "against")
    return matrix.reindex(index=rows, columns=bots)


def _matrix(meetings: pd.DataFrame) -> Table:
    matrix = _pivoted(meetings)
    bots = list(matrix.columns)
    is_numbered = len(bots) > NAMED_COLUMNS
    labels = {bot: f"{i}. {bot}" if is_numbered else bot for i, bot in enumerate(bots, 1)}
    shown = [
        [heading(question), labels[bot], *map(count, shares)]
        for (question, bot), shares in zip(matrix.index, matrix.to_numpy(), strict=True)
    ]
    columns = [str(i) if is_numbered else bot for i, bot in enumerate(bots, 1)]
    return Table(
        "win_rates",
        "Win rates of each bot against each other",
        matrix.add_prefix("against ").rename_axis(columns=None).reset_index(),
        ["Question", "Bot", *columns],
        shown,
        "The per cent of their votes that the row's bot won against the column's, with a tie as "
        "half a win. A dash marks two bots that never met.",
        (0, 1),
        is_grouped=True,
    )


def _head_to_head(meetings: pd.DataFrame) -> Table:
    counts = map(col.count, ("Wins", "Ties", "Losses"))
    won = col.number("Won, %", "won_pct", 1)
    columns = [col.QUESTION, col.BOT, col.text("Against"), *counts, won]
    frame, note = meetings.reset_index(drop=True), "“Both are bad” counts as a tie."
    return tabulate("head_to_head", "Wins, ties and losses", frame, columns, note)


def _charts(
    data: ReportData,
    outcomes: Sequence[Outcome],
    boards: dict[str, pd.DataFrame],
    meetings: pd.DataFrame,
) -> Iterator[Chart]:
    for index, outcome in enumerate(outcomes, 1):
        suffix, board = f"_{index}" if index > 1 else "", boards[outcome.name]
        yield Chart(
            f"leaderboard{suffix}",
            f"Each bot's strength on {outcome.label}, with 95% intervals.",
            partial(ranking_figure, board, "Strength, log-odds"),
            data.stamp,
        )
        matrix = _pivoted(meetings[meetings["question"] == outcome.name]).droplevel(0)
        yield Chart(
            f"win_rates{suffix}",
            f"Win rates on {outcome.label}, of each row's bot against each column's. "
            "Grey squares mark bots that never met.",
            partial(win_rate_figure, matrix),
            data.stamp,
        )


def _notes(outcome: Outcome, board: pd.DataFrame) -> Iterator[str]:
    model = outcome.model
    assert isinstance(model, BradleyTerry)
    if not model.is_fitted:
        yield f"The votes on {outcome.label} are too one-sided to give strengths."
    elif model.one_sided:
        extremes = [
            f"{listed(bots)} never {verb}"
            for share, verb in ((0, "won or tied"), (100, "lost or tied"))
            if (bots := list(board.loc[np.isclose(board["won_pct"], share), "bot"]))
        ]
        what = ", and ".join(extremes) or "some bots won every vote against the others"
        yield (
            f"On {outcome.label}, {what}. No finite strength fits that, so each pair concerned "
            "was given one tie. The true gaps may be much larger than those shown."
        )
    if bare := [row["bot"] for row in board.to_dict("records") if isnan(row["low"])]:
        yield (
            f"The strength of {listed(bare)} on {outcome.label} has no interval: one needs "
            "two raters and two items, and votes that are not all ties."
        )


def _methods(has_length: bool) -> Iterator[str]:
    yield (
        "Votes were fitted by a Bradley-Terry model, with a tie as half a win for each bot and "
        "sandwich errors."
    )
    if has_length:
        yield (
            "Strengths at equal length come from the same model with a term for the difference "
            "in words between the two sides, divided by their sum."
        )
