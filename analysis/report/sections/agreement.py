"""How far people agreed about the same transcript."""

from math import isnan

import pandas as pd

from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.table import number
from analysis.results.agreements import RaterAgreement
from chatbots.words import in_words, plural

COLUMNS = [
    *("question", "level", "alpha", "alpha_low", "alpha_high", "items", "raters"),
    *("raters_per_item", "alpha_interval", "reliability_of_mean"),
]


def agreement_section(data: ReportData) -> Section | None:
    if not (found := data.agreements):
        return None
    records = []
    for name, each in found.items():
        sizes = (each.items, each.raters, each.per_item)
        of_numbers = (each.interval_alpha, each.reliability)
        records.append((name, each.level, *each.alpha.ends(), *sizes, *of_numbers))
    table = tabulate(
        "agreement",
        "Agreement between raters",
        pd.DataFrame(records, columns=COLUMNS),
        [
            col.name("Question"),
            col.text("Level"),
            col.estimate("Alpha [95% CI]", "alpha"),
            col.count("Items"),
            col.number("Raters each", "raters_per_item", 1),
            col.number("Reliability of the mean", "reliability_of_mean"),
        ],
        "Krippendorff's alpha is 1 if raters always agree, and 0 if they agree no more than by "
        "chance. An item is a transcript, reply or pair that at least two people rated. The last "
        "column is how well an item's mean would correlate with that of as many other raters.",
    )
    leading = [each.name for each in data.leading if each.name in found]
    name = (leading or list(found))[0]
    return Section(
        "raters",
        "Agreement",
        [table],
        [agreement_sentence(name, found[name])],
        methods=["Agreement is Krippendorff's alpha, with an interval from a jackknife."],
    )


def agreement_sentence(name: str, found: RaterAgreement) -> str:
    alpha, label = found.alpha, in_words(name)
    if isnan(alpha.value):
        return f"Everyone gave the same answer to {label}, so agreement cannot be measured."
    ends = "" if isnan(alpha.low) else f" (95% CI {number(alpha.low)} to {number(alpha.high)})"
    sentence = (
        f"On {label}, Krippendorff's {found.level} alpha over {plural(found.items, 'item')} is "
        f"{number(alpha.value)}{ends}."
    )
    if isnan(found.reliability):
        return sentence
    raters = number(found.per_item, 1).removesuffix(".0")
    return (
        f"{sentence} The mean of {raters} raters has a reliability of {number(found.reliability)}."
    )
