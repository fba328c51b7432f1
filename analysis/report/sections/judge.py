"""The judge's part of a report. Its answers stand only here, and never among people's."""

from collections.abc import Iterator, Sequence
from math import isnan

import pandas as pd

from analysis.judge.review import Review, review_judge
from analysis.records import JUDGE
from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.table import count, listed, number
from analysis.report.tables.judge import (
    agreement_table,
    assisted_table,
    leans_table,
    rivals_table,
    scale_of,
)
from analysis.statistics.estimate import ALPHA, Estimate
from analysis.statistics.prediction_powered import FEWEST_UNITS
from chatbots.words import plural

UNLIKE_P = 0.001  # Below this, the rated dialogues are clearly no random sample.


def judge_section(data: ReportData) -> Section | None:
    if not any(trial.is_judge for trial in data.dataset.trials):
        return _not_run(data)
    reviews = review_judge(data.outcomes, data.rows[data.metrics], data.bots)
    leading = {outcome.name for outcome in data.leading}
    reviews.sort(key=lambda review: review.outcome.name not in leading)
    if not reviews:
        return Section("judge", "The judge", summary=[NOTHING_SHARED])
    tables = [agreement_table(reviews), rivals_table(reviews), leans_table(reviews)]
    if any(len(review.paired.unrated) for review in reviews):
        tables.append(assisted_table(reviews))
    first = reviews[0]
    return Section(
        "judge",
        "The judge",
        blocks=[*_paragraphs(reviews), *tables],
        summary=[_agreement(first), *_leans(first), *_saving(first)],
        warnings=list(_warnings(reviews)),
        methods=list(_methods(data, reviews)),
        table3_columns=_table3_columns(reviews),
    )


NOTHING_SHARED = "People have rated nothing that the judge has, so it cannot be checked yet."


def _not_run(data: ReportData) -> Section | None:
    if not (data.study.protocol and data.study.protocol.judge and data.analysed):
        return None
    text = f"The study's judge has answered nothing yet. `judge {data.study.name}` asks it."
    return Section("judge", "The judge", summary=[text])


def _with_ci(estimate: Estimate) -> str:
    if isnan(estimate.low):
        return number(estimate.value)
    return f"{number(estimate.value)} (95% CI {number(estimate.low)} to {number(estimate.high)})"


def _agreement(review: Review) -> str:
    found, name = review.agreement, review.outcome.label
    over = f"On {name}, over {plural(found.judge.n, review.noun)}, the judge's model-labelled"
    if isnan(found.judge.spearman.value):
        return f"{over} answers or people's are too few or too much alike to be correlated."
    text = f"{over} answers have a rank correlation with people's of "
    text += f"{_with_ci(found.judge.spearman)}."
    if found.person and found.in_their_place and not isnan(found.person.spearman.value):
        text += (
            f" Against the other raters' mean, one person has {number(found.person.spearman.value)}"
            f" and the judge {number(found.in_their_place.spearman.value)}."
        )
    return text


def _leans(review: Review) -> Iterator[str]:
    tested = [(lean, p) for lean, p in zip(review.leans, review.lean_p, strict=True) if p == p]
    found = [lean for lean, p in tested if p < ALPHA]
    words = {"length": ("longer replies", "shorter replies"), "side": ("side A", "side B")}
    liked = [words[each.to][each.difference.value < 0] for each in found if each.to in words]
    bots = [each for each in found if each.to == "bot"]
    liked += [each.bot for each in bots if each.difference.value > 0]
    disliked = [each.bot for each in bots if each.difference.value < 0]
    clauses = [f"favours {listed(liked, 4)}"] * bool(liked)
    clauses += [f"is harder on {listed(disliked, 4)}"] * bool(disliked)
    if clauses:
        yield f"Compared with people, it {', and '.join(clauses)}."
    elif tested:
        kinds = dict.fromkeys(lean.to for lean, _ in tested)
        yield f"It shows no detectable lean by {listed(list(kinds)).replace(' and ', ' or ')}."


def _saving(review: Review) -> Iterator[str]:
    unrated, answers = len(review.paired.unrated), "vote" if review.paired.is_vote else "rating"
    if review.worth >= 0.5:
        yield (
            f"Its scores of {plural(unrated, review.noun)} that nobody rated were worth about "
            f"{plural(round(review.worth), f'more human {answers}')}, beside the "
            f"{count(len(review.paired.rated))} that were given."
        )
    elif unrated:
        few = all(each.unrated < FEWEST_UNITS for each in review.assisted)
        why = "are too few to narrow an interval" if few else "narrowed no interval"
        yield f"Its scores of {plural(unrated, review.noun)} that nobody rated {why}."
    elif not isnan(review.greatest_saving):
        yield (
            f"People rated every {review.noun} that it did, so it saved no {answers}s. Scoring "
            f"many more, it could save up to about {review.greatest_saving:.0%} of them."
        )


def _paragraphs(reviews: Sequence[Review]) -> Iterator[str]:
    for review in reviews:
        paired, name = review.paired, review.outcome.label
        if missing := paired.rated["unit"].nunique() - review.agreement.judge.n:
            yield f"On {name}, the judge has no answer for {plural(missing, review.noun)}."
        if paired.rescaled:
            yield f"The judge's scores for {name} were rescaled {paired.rescaled}, like people's."
        if not paired.is_vote or isnan(review.agreement.match):
            continue
        text = f"On {name}, the judge cast the same vote as a person {review.agreement.match:.0%}"
        text += " of the time"
        if not isnan(review.agreement.people_match):
            text += f", and two people did {review.agreement.people_match:.0%} of the time"
        if paired.both_orders:
            yield (
                f"{text}. It kept its verdict on {count(paired.same_in_both)} of the "
                f"{plural(paired.both_orders, 'pair')} that it saw in both orders."
            )
        else:
            yield f"{text}. It saw each pair in one order only."


def _warnings(reviews: Sequence[Review]) -> Iterator[str]:
    tests = [(e.bot, e.unlike_p) for r in reviews for e in r.assisted if not isnan(e.unlike_p)]
    if unlike := list(dict.fromkeys(bot for bot, p in tests if p < UNLIKE_P / len(tests))):
        yield (
            f"For {listed(unlike, 4)}, the judge scores what people rated differently from what "
            "they did not. The assisted estimates hold only if people rated a random sample."
        )


def _methods(data: ReportData, reviews: Sequence[Review]) -> Iterator[str]:
    settings = data.study.protocol.judge if data.study.protocol else None
    is_imported = any(reading.headings_of(JUDGE) for reading in data.dataset.readings)
    names = listed(list(dict.fromkeys(review.outcome.question.name for review in reviews)))
    if settings and not is_imported:
        in_both = any(review.paired.both_orders for review in reviews)
        yield (
            f"A language model ({settings.model}) also answered {names}, without being told "
            f"which bot had spoken{', and voted in both orders' * in_both}."
        )
    else:
        yield f"A judge's answers to {names} were imported."
    yield "Those answers are model-labelled, and were kept apart from people's."
    if any(review.worth for review in reviews):
        yield (
            "Assisted estimates combine the two by PPI++ (Angelopoulos, Duchi and Zrnic 2023), "
            "which assumes that people rated a random sample of each bot's dialogues."
        )


def _table3_columns(reviews: Sequence[Review]) -> pd.DataFrame:
    columns = {
        f"{review.outcome.name}_assisted{suffix}": {
            each.bot: getattr(each.estimate, part) * scale_of(review) for each in review.assisted
        }
        for review in reviews
        for suffix, part in (("", "value"), ("_low", "low"), ("_high", "high"))
    }
    return pd.DataFrame(columns)
