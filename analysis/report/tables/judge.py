"""The tables on a judge: its agreement with people, its leans, and the estimates it assists."""

from collections.abc import Iterator, Sequence
from math import nan
from typing import Any

import pandas as pd

from analysis.judge.agreement import Followed
from analysis.judge.review import Review
from analysis.metrics import METRICS
from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.table import Table, heading, number
from analysis.report.tables.correlations import COEFFICIENTS
from analysis.statistics.estimate import Estimate

LABEL = "model-labelled"
RATERS = {"person": "One person", "judge": "The judge"}
LEANS = {"length": "Length, per doubling", "side": "Side A"}
QUESTION = col.Column("Question", lambda row: heading(row["review"].outcome.label), "group")
SAVED = col.count("Ratings saved", "worth")


def scale_of(review: Review) -> int:
    """Rates and shares of votes are in per cent."""
    return 1 if review.outcome.measure == "rating" else 100


def _parts(name: str, estimate: Estimate, scale: int = 1) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate.ends(scale), strict=True))


def _correlations(found: Followed) -> dict[str, float]:
    return {"n": found.n} | _parts("pearson", found.pearson) | _parts("spearman", found.spearman)


def _digits(row: col.Row) -> int:
    return 2 if scale_of(row["review"]) == 1 else 1


def _table(name: str, title: str, rows: list[Any], columns: list[col.Column], note: str) -> Table:
    """A row's `review` decides how it is shown, and stays out of the files."""
    frame = pd.DataFrame(rows).drop(columns="review", errors="ignore")
    return tabulate(name, title, frame, columns, note, rows)


def agreement_table(reviews: Sequence[Review]) -> Table:
    rows = []
    for review in reviews:
        found, paired = review.agreement, review.paired
        kept = 100 * paired.same_in_both / paired.both_orders if paired.both_orders else nan
        row = {
            "review": review,
            "question": review.outcome.name,
            **_correlations(found.judge),
            "worth": review.worth,
            "human_ratings": len(paired.rated),
            "unrated": len(paired.unrated),
            "greatest_saving_pct": 100 * review.greatest_saving,
            "same_vote_pct": 100 * found.match,
            "people_same_vote_pct": 100 * found.people_match,
            "same_in_both_orders_pct": kept,
            "label": LABEL,
        }
        rows.append(row)
    most = col.count("At most, %", "greatest_saving_pct")
    columns = [QUESTION._replace(kind="text"), *COEFFICIENTS, SAVED, most]
    note = (
        f"The judge's answers are {LABEL}, and are set against the mean of the people who rated "
        "each dialogue or pair; n counts those. Ratings saved is how many more human ratings would "
        "narrow the bots' intervals as much as the judge did. The last column is the share that it "
        "would save if it also scored very many dialogues that nobody rates."
    )
    return _table("judge", "The judge's agreement with people", rows, columns, note)


def rivals_table(reviews: Sequence[Review]) -> Table:
    rows = []
    for review in reviews:
        for name, against, found in _rivals(review):
            row = {"review": review, "question": review.outcome.name, "rater": name}
            rows.append(row | {"against": against, **_correlations(found)})
    labels = {name: metric.label for name, metric in METRICS.items()} | RATERS
    rater = col.Column("Rater or metric", lambda row: labels[row["rater"]], "text")
    columns = [QUESTION, rater, col.text("Against"), *COEFFICIENTS]
    note = (
        "A mean of several people is steadier than one person, so compare rows that are set "
        f"against the same thing. The judge's answers are {LABEL}. The intervals are not "
        "corrected for the number of correlations."
    )
    if any(review.paired.is_vote and review.agreement.metrics for review in reviews):
        note += " For votes, a metric is A's value less B's."
    title = "The judge beside people and the automatic metrics"
    return _table("judge_rivals", title, rows, columns, note)


def _rivals(review: Review) -> Iterator[tuple[str, str, Followed]]:
    found = review.agreement
    if found.person and found.in_their_place:
        yield "person", "the other raters", found.person
        yield "judge", "the other raters", found.in_their_place
    yield "judge", "all raters", found.judge
    for name, followed in found.metrics.items():
        yield name, "all raters", followed


def leans_table(reviews: Sequence[Review]) -> Table:
    rows = []
    for review in reviews:
        scale = scale_of(review)
        for lean, p in zip(review.leans, review.lean_p, strict=True):
            row = {"review": review, "question": review.outcome.name, "lean": lean.to}
            row |= {"bot": lean.bot, "n": lean.n}
            row |= {"judge": scale * lean.judge, "people": scale * lean.people}
            rows.append(row | _parts("difference", lean.difference, scale) | {"p_holm": p})

    def shift(who: str) -> col.Column:
        return col.Column(heading(who), lambda row: number(row[who], _digits(row), "+"))

    towards = col.Column("Lean to", lambda row: row["bot"] or LEANS[row["lean"]], "text")
    difference = col.estimate("Difference [95% CI]", "difference", _digits)
    columns = [QUESTION, towards, col.N, shift("judge"), shift("people"), difference, col.HOLM_P]
    note = (
        "How far each thing moves the judge's answers and people's, in rating points, or in "
        "percentage points for rates and votes. A bot is measured from the average bot, and side A "
        "from an even split. For ratings, length is compared within each bot. Holm's correction "
        f"is over each question's rows. The judge's answers are {LABEL}."
    )
    return _table("judge_leans", "What the judge favours more than people do", rows, columns, note)


def assisted_table(reviews: Sequence[Review]) -> Table:
    rows = []
    for review in reviews:
        scale = scale_of(review)
        for each in review.assisted:
            row = {"review": review, "question": review.outcome.name, "bot": each.bot}
            row |= {"n": each.ratings, "unrated": each.unrated}
            row |= _parts("people", each.alone, scale) | _parts("assisted", each.estimate, scale)
            rows.append(row | {"weight": each.weight, "worth": each.saved})
    sizes = (col.N, col.count("Judge only", "unrated"))
    people = col.estimate("People [95% CI]", "people", _digits)
    assisted = col.estimate("Assisted [95% CI]", "assisted", _digits)
    columns = [QUESTION, col.BOT, *sizes, people, assisted, SAVED]
    note = (
        "Assisted estimates are of what people would answer. They correct the judge by people's "
        "own ratings (PPI++), so they hold however biased it is, provided that people rated a "
        "random sample. Where the judge would not narrow an interval, they are people's alone. "
        "Rates and shares of votes won are in per cent."
    )
    title = "Estimates from people and the judge together"
    return _table("judge_assisted", title, rows, columns, note)
