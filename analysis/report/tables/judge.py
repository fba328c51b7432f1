"""The tables on a judge: its agreement with people, its leans, and the estimates it assists."""

from collections.abc import Iterator, Sequence
from math import nan
from typing import Any

import pandas as pd

from analysis.judge.agreement import Followed
from analysis.judge.review import Review
from analysis.metrics import METRICS
from analysis.report.table import Table, count, heading, number, p_value, with_interval
from analysis.statistics.correlation import METHODS
from analysis.statistics.estimate import Estimate

LABEL = "model-labelled"
LEANS = {"length": "Length, per doubling", "side": "Side A"}


def scale_of(review: Review) -> int:
    """Rates and shares of votes are in per cent."""
    return 1 if review.outcome.measure == "rating" else 100


def _parts(name: str, estimate: Estimate, scale: int = 1) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate.ends(scale), strict=True))


def _shown(row: dict[str, Any], name: str, digits: int = 2) -> str:
    return with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"], digits)


def _correlations(found: Followed) -> dict[str, float]:
    return {"n": found.n} | _parts("pearson", found.pearson) | _parts("spearman", found.spearman)


def _title(review: Review) -> str:
    return heading(review.outcome.label)


def _digits(review: Review) -> int:
    return 2 if scale_of(review) == 1 else 1


def agreement_table(reviews: Sequence[Review]) -> Table:
    records, shown = [], []
    for review in reviews:
        found, paired = review.agreement, review.paired
        kept = 100 * paired.same_in_both / paired.both_orders if paired.both_orders else nan
        row: dict[str, Any] = {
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
        records.append(row)
        shown.append(
            [_title(review), count(row["n"]), *(_shown(row, method) for method in METHODS)]
            + [count(row[name]) for name in ("worth", "greatest_saving_pct")]
        )
    header = ["Question", "n", "Pearson [95% CI]", "Spearman [95% CI]", "Ratings saved"]
    note = (
        f"The judge's answers are {LABEL}, and are set against the mean of the people who rated "
        "each dialogue or pair; n counts those. Ratings saved is how many more human ratings would "
        "narrow the bots' intervals as much as the judge did. The last column is the share that it "
        "would save if it also scored very many dialogues that nobody rates."
    )
    title = "The judge's agreement with people"
    return Table("judge", title, pd.DataFrame(records), [*header, "At most, %"], shown, note)


def rivals_table(reviews: Sequence[Review]) -> Table:
    records, shown = [], []
    for review in reviews:
        for name, label, against, found in _rivals(review):
            row: dict[str, Any] = {"question": review.outcome.name, "rater": name}
            row |= {"against": against, **_correlations(found)}
            records.append(row)
            cells = (_shown(row, method) for method in METHODS)
            shown.append([_title(review), label, against, count(found.n), *cells])
    note = (
        "A mean of several people is steadier than one person, so compare rows that are set "
        f"against the same thing. The judge's answers are {LABEL}. The intervals are not "
        "corrected for the number of correlations."
    )
    if any(review.paired.is_vote and review.agreement.metrics for review in reviews):
        note += " For votes, a metric is A's value less B's."
    return Table(
        "judge_rivals",
        "The judge beside people and the automatic metrics",
        pd.DataFrame(records),
        ["Question", "Rater or metric", "Against", "n", "Pearson [95% CI]", "Spearman [95% CI]"],
        shown,
        note,
        text_columns=(0, 1, 2),
        is_grouped=True,
    )


def _rivals(review: Review) -> Iterator[tuple[str, str, str, Followed]]:
    found = review.agreement
    if found.person and found.in_their_place:
        yield "person", "One person", "the other raters", found.person
        yield "judge", "The judge", "the other raters", found.in_their_place
    yield "judge", "The judge", "all raters", found.judge
    for name, followed in found.metrics.items():
        yield name, METRICS[name].label, "all raters", followed


def leans_table(reviews: Sequence[Review]) -> Table:
    records, shown = [], []
    for review in reviews:
        scale, digits = scale_of(review), _digits(review)
        for lean, p in zip(review.leans, review.lean_p, strict=True):
            row: dict[str, Any] = {"question": review.outcome.name, "lean": lean.to}
            row |= {"bot": lean.bot, "n": lean.n}
            row |= {"judge": scale * lean.judge, "people": scale * lean.people}
            row |= _parts("difference", lean.difference, scale) | {"p_holm": p}
            records.append(row)
            shown.append(
                [_title(review), LEANS.get(lean.to, lean.bot), count(lean.n)]
                + [number(row[who], digits, "+") for who in ("judge", "people")]
                + [_shown(row, "difference", digits), p_value(p)]
            )
    note = (
        "How far each thing moves the judge's answers and people's, in rating points, or in "
        "percentage points for rates and votes. A bot is measured from the average bot, and side A "
        "from an even split. For ratings, length is compared within each bot. Holm's correction "
        f"is over each question's rows. The judge's answers are {LABEL}."
    )
    return Table(
        "judge_leans",
        "What the judge favours more than people do",
        pd.DataFrame(records),
        ["Question", "Lean to", "n", "Judge", "People", "Difference [95% CI]", "Holm p"],
        shown,
        note,
        text_columns=(0, 1),
        is_grouped=True,
    )


def assisted_table(reviews: Sequence[Review]) -> Table:
    records, shown = [], []
    for review in reviews:
        scale, digits = scale_of(review), _digits(review)
        for each in review.assisted:
            row: dict[str, Any] = {"question": review.outcome.name, "bot": each.bot}
            row |= {"n": each.ratings, "unrated": each.unrated}
            row |= _parts("people", each.alone, scale) | _parts("assisted", each.estimate, scale)
            records.append(row | {"weight": each.weight, "worth": each.saved})
            shown.append(
                [_title(review), each.bot, count(each.ratings), count(each.unrated)]
                + [_shown(row, name, digits) for name in ("people", "assisted")]
                + [count(each.saved)]
            )
    header = ["Question", "Bot", "n", "Judge only", "People [95% CI]", "Assisted [95% CI]"]
    note = (
        "Assisted estimates are of what people would answer. They correct the judge by people's "
        "own ratings (PPI++), so they hold however biased it is, provided that people rated a "
        "random sample. Where the judge would not narrow an interval, they are people's alone. "
        "Rates and shares of votes won are in per cent."
    )
    return Table(
        "judge_assisted",
        "Estimates from people and the judge together",
        pd.DataFrame(records),
        [*header, "Ratings saved"],
        shown,
        note,
        text_columns=(0, 1),
        is_grouped=True,
    )
