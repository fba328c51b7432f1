"""The ranking of a study that searched for the best bot."""

from math import inf

import pandas as pd

from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.table import ABSENT, Table, count, number
from analysis.results.best import Concurrent, Race
from analysis.results.outcomes import Outcome

VALUES = {"rating": "Mean", "rate": "Rate, %", "vote": "Strength", "effect": "Adjusted mean"}
RANK = col.count("Rank")._replace(kind="text")
STATUSES = {"open": "Running", "best": "Winner", "undecided": "Could be best"}


def race_ranking(data: ReportData, race: Race, outcome: Outcome) -> Table:
    """The bots that are left come first, and then the others by how long they lasted."""
    sign = -1 if race.rule.lower_is_better else 1
    frame = data.ranking(outcome).drop(columns=["rank_low", "rank_high"])
    left_at = {bot: each.look for bot, each in race.dropped.items()}
    frame["dropped_at_look"] = frame["bot"].map(left_at).astype(float)

    def in_order(column: str) -> pd.DataFrame:
        keys = pd.DataFrame(
            {"look": frame["dropped_at_look"].fillna(inf), "by": sign * frame[column]}
        )
        return frame.loc[keys.sort_values(["look", "by"], ascending=False).index]

    leader, model = in_order("value")["bot"].iloc[0], Concurrent(race, outcome)
    frame["from_leader"] = [
        0 if bot == leader else outcome.unit * model.contrast({bot: 1, leader: -1}).value
        for bot in frame["bot"]
    ]
    frame = in_order("from_leader").reset_index(drop=True)
    frame["rank"] = frame.index + 1
    decided = {bot: each.outcome for bot, each in race.decisions.items()}
    frame["status"] = [decided.get(bot, "open") for bot in frame["bot"]]

    def gap(row: col.Row) -> str:
        return ABSENT if row["bot"] == leader else number(row["from_leader"], outcome.digits, "+")

    columns = [
        RANK,
        col.BOT,
        col.estimate(f"{VALUES[outcome.measure]} [95% CI]", "value", outcome.digits),
        col.Column("Gap", gap),
        col.N,
        col.Column("Status", _status, "text"),
    ]
    note = (
        f"Bots are in the order of how long they lasted. The gap is to {leader}, on the data from "
        "the time when both ran, so it is fair even if the crowd changed. The figure before it "
        f"covers each bot's own run. Intervals {data.allowing_for(outcome.frame)}, and are widened "
        "to hold for all bots at once, whichever is chosen."
    )
    return tabulate("ranking", f"Ranking on {outcome.label}", frame, columns, note)


def _status(row: col.Row) -> str:
    return STATUSES.get(row["status"]) or f"Out at look {count(row['dropped_at_look'])}"
