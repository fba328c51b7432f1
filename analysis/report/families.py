"""Every test between bots, and the family whose error rate each one shares."""

from collections.abc import Mapping, Sequence
from math import inf, nan
from typing import Any

import numpy as np
import pandas as pd

from analysis.report.data import ReportData
from analysis.results.best import Concurrent
from analysis.results.outcomes import Outcome
from analysis.results.primary import planned_contrasts
from analysis.results.votes import preference_rows
from analysis.statistics.comparisons import Contrast, Fit, compare, correct_together
from analysis.statistics.estimate import Model
from analysis.statistics.multiplicity import holm

ESTIMATES = ["difference", "low", "high"]


def all_tests(data: ReportData) -> pd.DataFrame:
    """The columns of `compare`, with rates in percentage points.

    `role` is "primary" for a declared comparison, and "exploratory" for all the rest. With no
    declaration it is empty for ratings, votes and preferences, which then share the error rate.
    """
    named = [Contrast(each.name, each.first, each.second) for each in data.study.contrasts]
    outcomes = {outcome.name: outcome for outcome in data.compared}
    tests = compare(
        {name: _model(data, outcome) for name, outcome in outcomes.items()},
        bots := [bot for bot in data.study.bots if bot in data.bots or bot in data.arms],
        named if bots else [],
        preference_rows(data.dataset),
        data.control,
    )
    tests = tests[_is_asked(data, tests, outcomes)].reset_index(drop=True)
    rows = tests.to_dict("records")
    about = [None if row["kind"] == "preference" else outcomes[row["question"]] for row in rows]
    tests["measure"] = pd.Series([each.measure if each else "share" for each in about], dtype=str)
    tests["label"] = [each.label if each else "preference" for each in about]
    tests["is_linked"] = [
        each is None or row["kind"] == "planned" or each.are_linked(row["bot"], row["against"])
        for row, each in zip(rows, about, strict=True)
    ]
    tests["role"] = _roles(data, tests)
    for role, family in tests.groupby("role"):
        corrected = holm(family["p"]) if role == "primary" else correct_together(family)
        tests.loc[family.index, "p_holm"] = corrected
    if data.stopping:
        _apply_decisions(data, tests)
    # No difference can be wider than its scale, whichever model or look it came from.
    widest = pd.Series([np.ptp(each.limits) if each else inf for each in about], dtype=float)
    # One that adds up past it across sources shrinks with its interval, which so keeps a width.
    excess = (tests["difference"].abs() / widest).clip(lower=1).fillna(1)
    tests[ESTIMATES] = tests[ESTIMATES].div(excess, axis=0).clip(-widest, widest, axis=0)
    tests.loc[tests["measure"] == "rate", ESTIMATES] *= 100
    for outcome in data.effects:  # Glass's delta, since a treatment can change the spread too.
        spread = outcome.frame.groupby("bot")["value"].std().replace(0, nan)
        own = tests["question"] == outcome.name
        tests.loc[own, "effect_size"] = tests["difference"] / tests["against"].map(spread)
    return tests


def _is_asked(data: ReportData, tests: pd.DataFrame, outcomes: Mapping[str, Outcome]) -> pd.Series:
    """An arm without a chat has no ratings, and a question may be asked in only some arms."""
    compared = {name: set(data.bots_of(outcome)) for name, outcome in outcomes.items()}
    named = {each.name: (*each.first, *each.second) for each in data.study.contrasts}

    def is_asked(test: Mapping[Any, Any]) -> bool:
        if test["kind"] == "planned":
            question = outcomes[test["question"]].question
            return all(data.asks(question, bot) for bot in named[test["contrast"]])
        pair = {test["bot"], test["against"]}
        return test["kind"] == "preference" or pair <= compared[test["question"]]

    return pd.Series(map(is_asked, tests.to_dict("records")), dtype=bool)


def _model(data: ReportData, outcome: Outcome) -> Fit | Model:
    if data.race and data.race.has_unequal_runs:
        return Concurrent(data.race, outcome)
    is_plain_rating = outcome.measure == "rating" and outcome.frame["source"].nunique() < 2
    return data.fits[outcome.name] if is_plain_rating else outcome.model


def _roles(data: ReportData, tests: pd.DataFrame) -> pd.Series:
    if data.leading_race:
        return pd.Series("exploratory", tests.index, dtype=str)
    if not data.plan.is_declared:
        return tests["measure"].map(lambda measure: "exploratory" * (measure == "rate")).astype(str)
    planned = {
        ("planned" if each.name else "pair", *_sides(each.bots, each.against))
        for each in planned_contrasts(data.study, data.plan)
    }
    leading = {outcome.name for outcome in data.leading}
    keys = zip(tests["question"], tests["kind"], tests["bot"], tests["against"], strict=True)
    is_primary = [key[0] in leading and key[1:] in planned for key in keys]
    return pd.Series(["primary" if each else "exploratory" for each in is_primary], dtype=str)


def _sides(first: Sequence[str], second: Sequence[str]) -> tuple[str, str]:
    return ", ".join(first), ", ".join(second)


def _apply_decisions(data: ReportData, tests: pd.DataFrame) -> None:
    """A stored look takes the place of today's test, which would not allow for the looks."""
    assert data.stopping
    is_primary = tests["role"] == "primary"
    tests["outcome"], tests["look"], tests["looks"] = "", nan, data.stopping.looks
    tests["standard_error"] = nan
    unit = data.leading[0].unit if data.leading else 1
    tests["smallest_difference"] = unit * data.stopping.smallest_difference
    unadjusted = ["low", "high", "p", "p_holm", "p_holm_question", "effect_size"]
    unadjusted += [name for name in tests if name.startswith("adjusted_")]
    tests.loc[is_primary, unadjusted] = nan
    tests.loc[is_primary, ["outcome", "look"]] = "open", 0
    for decision in data.decisions:
        first, second = _sides(decision.first, decision.second)
        rows = is_primary & (tests["bot"] == first) & (tests["against"] == second)
        if decision.question:
            rows &= tests["question"] == decision.question
        figures = (decision.difference, decision.low, decision.high, decision.p, decision.p)
        tests.loc[rows, [*ESTIMATES, "p", "p_holm"]] = [nan if x is None else x for x in figures]
        tests.loc[rows, "standard_error"] = decision.standard_error or nan
        tests.loc[rows, ["outcome", "look", "n"]] = decision.outcome, decision.look, decision.n
