"""Each result as one plain sentence."""

from collections.abc import Mapping
from math import isnan, nan
from typing import Any

import pandas as pd
from scipy import special

from analysis.report.table import count, listed, number, p_clause
from analysis.statistics.estimate import ALPHA
from chatbots.words import in_words, plural

NO_DIFFERENCE = "no detectable difference"
TOO_FEW = "too few answers, or too little spread in them,"
NO_SHARED_BOT = "their sources have no bot in common"
STOPPED = {"open": "not decided yet", "ruled_out": "too small to matter"}
MOST_PAIR_SENTENCES = 12  # Beyond this, each rating's pairs share a sentence.

Row = Mapping[Any, Any]


def verdict(test: Row) -> str:
    if not test.get("is_linked", True):
        return "not comparable"
    if outcome := STOPPED.get(test.get("outcome", "")):
        return outcome
    if isnan(test["p"]):
        return "not testable"
    if test["p_holm"] >= ALPHA:
        return NO_DIFFERENCE
    return "higher" if test["difference"] > 0 else "lower"


def sentence(test: Row) -> str:
    if test["kind"] == "preference":
        return _preference_sentence(test)
    question = test.get("label") or in_words(test["question"])
    first, second = test["bot"], test["against"]
    if test["kind"] == "planned":
        first, second = (listed(side.split(", "), most=3) for side in (first, second))
    if not test.get("is_linked", True):
        link = "no chain of votes links them" if test["measure"] == "vote" else NO_SHARED_BOT
        return f"{first} and {second} cannot be compared on {question}: {link}."
    if test.get("outcome") in STOPPED:
        return _stopping_sentence(test, f"{question} between {first} and {second}")
    if test["kind"] == "planned":
        return f"{test['contrast']}: {_planned_clause(test, question, first, second)}."
    if isnan(test["p"]):
        return f"There are {TOO_FEW} to compare {first} with {second} on {question}."
    if verdict(test) == NO_DIFFERENCE:
        return (
            f"There is {NO_DIFFERENCE} in {question} between {first} and {second}"
            f"{_correction_caveat(test)} ({_figures(test, first)})."
        )
    sign = 1 if test["difference"] > 0 else -1
    winner, loser = (first, second)[::sign]
    size = _amount(test, abs(test["difference"]))
    claim = {
        "rating": f"{winner} was rated {size} higher than {loser} on {question}",
        "rate": f"The rate of {question} was {size} points higher for {winner} than for {loser}",
        "effect": f"Mean {question} was {size} points higher with {winner} than with {loser}",
        "vote": f"{winner} would win {size}% of its votes against {loser} on {question}",
    }[test["measure"]]
    return f"{claim} ({_evidence(test, sign)}){_leniency_caveat(test)}."


def _planned_clause(test: Row, question: str, first: str, second: str) -> str:
    if isnan(test["p"]):
        return f"there are {TOO_FEW} to test {question}"
    figures = _figures(test, first)
    if verdict(test) == NO_DIFFERENCE:
        return f"{NO_DIFFERENCE} in {question}{_correction_caveat(test)} ({figures})"
    return (
        f"{question} was {verdict(test)} for {first} than for {second} "
        f"({figures}){_leniency_caveat(test)}"
    )


def _stopping_sentence(test: Row, subject: str) -> str:
    if isnan(test["p"]):
        return f"The stopping rule has not yet tested the difference in {subject}."
    figures = _figures(test, test["bot"])
    if test["outcome"] == "open":
        return f"The difference in {subject} is not decided yet ({figures})."
    unit = {"rating": "", "vote": " log-odds"}.get(test["measure"], " points")
    size = f"{test['smallest_difference']:g}{unit}"
    sentence = (
        f"The stopping rule ruled out a difference of {size} or more in {subject} ({figures})"
    )
    # Ruling out spends 1 - power on one side, which is less strict than the interval.
    if max(abs(test["low"]), abs(test["high"])) >= test["smallest_difference"]:
        return f"{sentence}, but only at its planned power: the interval still allows one."
    return f"{sentence}."


def _amount(test: Row, difference: float, sign: str = "") -> str:
    """A difference of strengths is written as the per cent of votes that it would win."""
    if test["measure"] == "vote":
        return count(100 * special.expit(difference))
    return number(difference, 1 if test["measure"] == "rate" else 2, sign)


def _figures(test: Row, first: str) -> str:
    size = _amount(test, test["difference"], "+")
    told = {"rating": size, "vote": f"{first} would win {size}%"}
    return f"{told.get(test['measure'], f'{size} points')}, {_evidence(test, 1)}"


def _correction_caveat(test: Row) -> str:
    """Explains an interval that leaves out zero."""
    return " once the number of tests is allowed for" if test["p"] < ALPHA else ""


def _leniency_caveat(test: Row) -> str:
    nearest = test["adjusted_low"] if test["difference"] > 0 else -test["adjusted_high"]
    return ", though not detectably once rater leniency is allowed for" if nearest < 0 else ""


def _evidence(test: Row, sign: int) -> str:
    low, high = sorted((sign * test["low"], sign * test["high"]))
    ends = f"{_amount(test, low)} to {_amount(test, high)}{'%' * (test['measure'] == 'vote')}"
    return f"95% CI {ends}, {_test_result(test)}"


def _test_result(test: Row) -> str:
    text = f"Holm {p_clause(test['p_holm'])}"
    if test.get("outcome"):
        return f"{text}, at look {test['look']:.0f} of {test['looks']}"
    return f"{text}, exploratory" if test.get("role") == "exploratory" else text


def _preference_sentence(test: Row) -> str:
    first, second = test["bot"], test["against"]
    share, low, high = (100 * (test[key] + 0.5) for key in ("difference", "low", "high"))
    if share < 50:
        first, second, share, low, high = second, first, 100 - share, 100 - high, 100 - low
    figures = f"{count(share)}% of {plural(test['n'], 'choice')}"
    evidence = f"95% CI {count(low)} to {count(high)}%, {_test_result(test)}"
    if verdict(test) == NO_DIFFERENCE:
        return (
            f"There is {NO_DIFFERENCE} in preference between {first} and {second} "
            f"({first} won {figures}, {evidence})."
        )
    return f"Raters preferred {first} to {second} in {figures} ({evidence})."


def comparison_findings(tests: pd.DataFrame) -> dict[str, list[str]]:
    """The sentences for the top of the report, under their headings."""
    findings = {}
    for kind, title in (
        ("planned", "Planned contrasts"),
        ("pair", "Pairs of bots"),
        ("preference", "Preference"),
    ):
        chosen = tests[tests["kind"] == kind]
        if chosen.empty:
            continue
        is_exploratory = bool((chosen["role"] == "exploratory").all())
        if chosen["p"].isna().all():
            findings[title] = [
                f"There are {TOO_FEW} for any {'exploratory ' * is_exploratory}test."
            ]
        elif kind == "planned":
            findings[title] = _planned_findings(chosen)
        elif len(chosen) <= MOST_PAIR_SENTENCES:
            findings[title] = list(chosen["finding"])
        else:
            findings[title] = [_digest(rows) for _, rows in chosen.groupby("question", sort=False)]
    return findings


def _planned_findings(tests: pd.DataFrame) -> list[str]:
    """Each contrast on the main rating. Other ratings with nothing to tell share a sentence."""
    sentences: list[str] = []
    quiet = []
    for question, rows in tests.groupby("question", sort=False):
        if sentences and len(rows) > 1 and (rows["p_holm"] >= ALPHA).all():
            quiet.append(in_words(str(question)))
        else:
            sentences += list(rows["finding"])
    if quiet:
        sentences.append(f"On {listed(quiet)}, every planned contrast shows {NO_DIFFERENCE}.")
    return sentences


def _digest(tests: pd.DataFrame) -> str:
    question = in_words(tests.get("label", tests["question"]).iloc[0])
    if len(tests) == 1:
        return tests["finding"].iloc[0]
    tested, found = int(tests["p"].count()), tests[tests["p_holm"] < ALPHA]
    pair = "exploratory pair" if (tests["role"] == "exploratory").all() else "pair"
    if not tested:
        return f"No {pair} of bots can be tested on {question}."
    if found.empty:
        return f"There is {NO_DIFFERENCE} in {question} among {plural(tested, pair)} of bots."
    largest = found.loc[found["difference"].abs().idxmax(), "finding"]
    verb = "differs" if len(found) == 1 else "differ"
    share = f"{count(len(found))} of {plural(tested, pair)}"
    return f"On {question}, {share} {verb} detectably. The largest of them: {largest}"


def correlation_sentence(subject: str, row: Row, condition: str) -> str:
    """About Spearman's correlation, since ratings are ranks."""
    value, low, high = row["spearman"], row["spearman_low"], row["spearman_high"]
    p = row.get("spearman_p_holm", nan)
    # A word for its strength stands only if it is true of the whole interval.
    strength = f"{_strength(low)} " if _strength(low) == _strength(high) else ""
    kind = f"a {strength}{'positive' if value > 0 else 'negative'}"
    if low <= 0 <= high or p >= ALPHA:
        kind = "no detectable"
        condition += "" if low <= 0 <= high else ", once the number of tests is allowed for"
    return (
        f"{subject} has {kind} correlation with {in_words(row['question'])} {condition} "
        f"(Spearman {number(value)}, 95% CI {number(low)} to {number(high)}, "
        f"n = {count(row['n'])}{'' if isnan(p) else f', Holm {p_clause(p)}'})."
    )


def _strength(correlation: float) -> str:
    return "weak" if abs(correlation) < 0.3 else "moderate" if abs(correlation) < 0.5 else "strong"
