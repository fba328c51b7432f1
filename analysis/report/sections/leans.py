"""Whether votes favoured one side of the page, or the longer reply, whichever bot it was."""

from collections.abc import Mapping, Sequence
from math import isnan

import pandas as pd
from scipy import special

from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.table import Table, count, p_clause
from analysis.results.outcomes import Outcome
from analysis.results.votes import length_advantage
from analysis.statistics.bradley_terry import BradleyTerry
from analysis.statistics.estimate import ALPHA
from analysis.statistics.multiplicity import holm

TWICE_AS_LONG = 1 / 3  # The length advantage of a side that has twice the other's words.
COLUMNS = ["question", "lean", "n", "won_pct", "equal_bots_pct", "low", "high", "effect", "p"]
LABELS = {"side": "Side A", "length": "The longer reply"}
SUBJECTS = {"side": "the one on side A", "length": "one that writes twice as much"}


def with_length(outcome: Outcome) -> BradleyTerry:
    """The strengths that remain once the replies' lengths are held fixed."""
    return BradleyTerry(outcome.frame.assign(length=length_advantage(outcome.frame)), "length")


def lean_rows(outcomes: Sequence[Outcome], by_length: Mapping[str, BradleyTerry]) -> pd.DataFrame:
    records = []
    for outcome in outcomes:
        votes, advantage = outcome.frame, length_advantage(outcome.frame)
        longer_won = votes["won"].where(advantage > 0, 1 - votes["won"])[advantage.abs() > 0]
        for lean, won, model, size in (
            ("side", votes["won"], BradleyTerry(votes.assign(side=1.0), "side"), 1),
            ("length", longer_won, by_length[outcome.name], TWICE_AS_LONG),
        ):
            if len(won):
                effect = model.effect
                shares = special.expit(effect.ends(size))
                raw = (len(won), 100 * won.mean())
                records.append((outcome.name, lean, *raw, *100 * shares, effect.value, effect.p))
    frame = pd.DataFrame(records, columns=COLUMNS)
    return frame.assign(p_holm=holm(frame["p"]))


def leans_table(leans: pd.DataFrame) -> Table:
    columns = [
        col.QUESTION,
        col.Column("Lean to", lambda row: LABELS[row["lean"]], "text"),
        col.count("Votes", "n"),
        col.number("Won, %", "won_pct", 1),
        col.estimate("Between equal bots [95% CI]", "equal_bots_pct", 1),
        col.HOLM_P,
    ]
    note = (
        "“Won” counts the votes as they fell, and a tie as half. “Between equal bots” holds the "
        "strengths fixed, and for length it is the share of a side with twice the other's words. "
        "No lean would be 50%. Holm's correction is over this table."
    )
    return tabulate("leans", "Leans to a side and to length", leans, columns, note)


def lean_sentences(leans: pd.DataFrame) -> list[str]:
    """On the first question, and on the others wherever a lean shows."""
    sentences = []
    for row in leans.to_dict("records"):
        lean, is_found = row["lean"], row["p_holm"] < ALPHA
        if not is_found and row["question"] != leans["question"].iloc[0]:
            continue
        votes = "The votes"
        if leans["question"].nunique() > 1:
            votes = f"The votes on {row['question'].replace('_', ' ')}"
        if isnan(row["p"]):
            sentences.append(f"{votes} cannot tell a lean to {lean} from the bots' strengths.")
            continue
        towards = {"side": ("side A", "side B"), "length": ("longer replies", "shorter replies")}
        claim = f"lean to {towards[lean][row['effect'] < 0]}"
        sentences.append(
            f"{votes} {claim if is_found else f'show no detectable lean to {lean}'}: of two equal "
            f"bots, {SUBJECTS[lean]} would win {count(row['equal_bots_pct'])}% (95% CI "
            f"{count(row['low'])} to {count(row['high'])}%, Holm {p_clause(row['p_holm'])})."
        )
    return sentences
