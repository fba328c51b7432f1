"""What each arm did to a measure, against the baseline."""

from collections.abc import Mapping
from functools import cache
from math import isnan, nan
from typing import Any

import pandas as pd

from analysis.records import WHEN
from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.table import Table
from analysis.report.tables.comparisons import run_comparisons
from analysis.results.outcomes import Outcome
from analysis.statistics.means import GroupMeans

COLUMNS = [
    *("measure", "bot", "baseline", "n", "effect", "effect_se", "effect_low", "effect_high", "p"),
    *("p_holm", "effect_sd", "unadjusted", "unadjusted_se", "unadjusted_low", "unadjusted_high"),
    *("baseline_n", "role", "look"),
]


def effect_rows(data: ReportData) -> pd.DataFrame:
    """Each arm against the baseline, or else every pair. The leading measure is first."""
    tests = data.once(run_comparisons)
    tests = tests[(tests["measure"] == "effect") & (tests["kind"] == "pair")]
    if data.control:
        tests = tests[tests["against"] == data.control]
    records = []
    for outcome in data.effects:
        plain = cache(lambda each: GroupMeans(each.frame, "value"))
        for test in tests[tests["question"] == outcome.name].to_dict("records"):
            pair = (test["bot"], test["against"])
            own = data.race.while_running(outcome, pair) if data.race else outcome
            records.append(_effect(own, plain(own), test))
    return pd.DataFrame(records, columns=COLUMNS)


def _effect(outcome: Outcome, plain: GroupMeans, test: Mapping[Any, Any]) -> tuple[Any, ...]:
    weights = {test["bot"]: 1, test["against"]: -1}
    raw, look = plain.contrast(weights), test.get("look", nan)
    if isnan(look):
        error, ends = outcome.model.uncertainty(weights)[0], (raw.low, raw.high)
    else:  # A plain interval would not allow for the stopping rule's looks.
        error, ends = test["standard_error"], (nan, nan)
    return (
        *(outcome.name, test["bot"], test["against"], plain.size({test["bot"]: 1})),
        *(test["difference"], error, test["low"], test["high"], test["p"], test["p_holm"]),
        *(test["effect_size"], raw.value, plain.uncertainty(weights)[0], *ends),
        *(plain.size({test["against"]: 1}), test["role"], look),
    )


def effects_table(data: ReportData) -> Table | None:
    if (frame := data.once(effect_rows)).empty:
        return None
    is_grouped = frame["measure"].nunique() > 1
    is_adjusted = any(outcome.is_adjusted for outcome in data.effects)
    columns = [
        col.name("Measure", kind="group") if is_grouped else None,
        col.text("Arm", "bot"),
        None if data.control else col.text("Against", "baseline"),
        col.N,
        col.estimate("Effect [95% CI]", "effect"),
        col.number("In SDs", "effect_sd"),
        col.estimate("Unadjusted", "unadjusted") if is_adjusted else None,
        col.HOLM_P,
    ]
    subject = "" if is_grouped else f" on {data.effects[0].label}"
    title = f"Effects{subject}" + f", against {data.control}" * bool(data.control)
    return tabulate("effects", title, frame, columns, _note(data, frame, is_adjusted))


def _note(data: ReportData, frame: pd.DataFrame, is_adjusted: bool) -> str:
    unadjusted = [each.label for each in data.effects if not each.is_adjusted]
    sentences = [
        "Effects are in points of the scale"
        + ", adjusted for each person's value before" * is_adjusted
        + f"{' where there is one' * bool(is_adjusted and unadjusted)}.",
        "An SD is that of the values afterwards in the arm that is compared against.",
        f"Intervals {data.allowing_for(*(each.frame for each in data.effects))}.",
    ]
    if frame["role"].nunique() > 1:
        sentences.append(f"Only the tests of {data.effects[0].label} are primary.")
    if frame["look"].count():
        sentences.append(
            "A primary effect is as the stopping rule left it at its last look, and its interval "
            "and p allow for the looks. The other columns include people who finished later."
        )
    return " ".join(sentences)


def means_table(data: ReportData) -> Table:
    records: list[Any] = []
    for outcome in data.effects:
        for bot in data.bots_of(outcome):
            rows, mean = outcome.frame[outcome.frame["bot"] == bot], outcome.model.mean(bot)
            moments = [getattr(rows[c], m)() for c in ("before", "value") for m in ("mean", "std")]
            records.append((outcome.name, bot, len(rows), *moments, mean.value))
    columns = ["measure", "bot", "n", "before", "before_sd", "after", "after_sd", "adjusted"]
    means = [col.with_sd(when.title(), when, f"{when}_sd") for when in WHEN]
    means.append(col.number("Adjusted"))
    return tabulate(
        "before_and_after",
        "Each arm before and after",
        pd.DataFrame(records, columns=columns),
        [col.name("Measure", kind="group"), col.text("Arm", "bot"), col.N, *means],
        "Means of the analysed people, with standard deviations. “Adjusted” is the mean that the "
        "arm would have had afterwards, had it begun at the mean of all arms.",
    )
