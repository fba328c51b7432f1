"""The measures: their means, their reliability, and their effects if those do not lead."""

from collections.abc import Iterator
from math import isnan

import pandas as pd

from analysis.records import WHEN, When
from analysis.report import columns as col
from analysis.report.charts.effects import effects_chart
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.table import Table, heading, listed, number
from analysis.report.tables.effects import effects_table, means_table
from analysis.results.people import assigned, item_values
from analysis.statistics.reliability import contrary_items, cronbach_alpha
from chatbots.words import plural

Items = dict[tuple[str, When], pd.DataFrame]


def effects_section(data: ReportData) -> Section | None:
    if not data.arms:
        return None
    items = _items(data)
    reliability = _reliability(items)
    are_in_opening = data.leads_with_effects and not data.leading_race
    first = [] if are_in_opening else [effects_table(data), effects_chart(data)]
    blocks = [*first, means_table(data), reliability]
    return Section(
        "measures",
        "Measures",
        [block for block in blocks if block],
        list(_sentences(reliability.frame)) if reliability else [],
        warnings=list(_contrary(items)),
        notes=list(_notes(data)),
        methods=list(_methods(data)),
        unfolded=["effects", "before_and_after"],
    )


def _items(data: ReportData) -> Items:
    """The whole answers to each measure of several items, from everyone who was not excluded."""
    sittings = [each for each in assigned(data.dataset) if not each.excluded_reason]
    found = {
        (measure.name, when): item_values(sittings, measure, when).dropna()
        for measure in data.study.measures
        for when in WHEN
    }
    return {key: values for key, values in found.items() if len(values) and values.shape[1] > 1}


def _reliability(items: Items) -> Table | None:
    records = [
        (measure, when, values.shape[1], len(values), cronbach_alpha(values))
        for (measure, when), values in items.items()
    ]
    alpha = col.number("Cronbach's alpha", "alpha", 3)
    table = tabulate(
        "reliability",
        "Reliability of each measure",
        pd.DataFrame(records, columns=["measure", "when", "items", "n", "alpha"]),
        [col.name("Measure"), col.text("When"), col.count("Items"), col.N, alpha],
        "Alpha is near 1 if the items rise and fall together, and near 0 if they are unrelated. It "
        "counts everyone who answered every item and was not excluded.",
    )
    return table if records else None


def _sentences(reliability: pd.DataFrame) -> Iterator[str]:
    for name, rows in reliability.groupby("measure", sort=False):
        known = [row for row in rows.to_dict("records") if not isnan(row["alpha"])]
        if figures := [f"{number(row['alpha'], 3)} {row['when']}" for row in known]:
            label = str(name).replace("_", " ")
            yield f"The reliability (Cronbach's alpha) of {label} is {listed(figures)}."


def _contrary(items: Items) -> Iterator[str]:
    told = set()
    for (measure, _), values in items.items():
        for item, correlation in contrary_items(values).items():
            if (measure, item) not in told:
                told.add((measure, item))
                name = item.removeprefix("-")
                fault, cure = ("should not be reversed", name)
                if item == name:
                    fault, cure = "should be reversed", f"-{name}"
                yield (
                    f"In the measure {measure}, the item {item} runs against the rest "
                    f"(r = {number(correlation)}). If it {fault}, name it as `{cure}`. As it "
                    "stands, it can hide an effect."
                )


def _notes(data: ReportData) -> Iterator[str]:
    for outcome in data.effects:
        missing = int(outcome.frame["before"].isna().sum())
        if missing and outcome.is_adjusted:
            yield (
                f"For {plural(missing, 'analysed participant')}, {outcome.label} has no value "
                "before, so the adjustment takes the mean of everyone else's."
            )
        elif missing:
            yield (
                f"There are no values of {outcome.label} before, so its effects are not adjusted, "
                "and need more people for the same precision."
            )
    if waiting := [bot for bot in data.study.bots if bot not in data.arms]:
        yield f"There is nobody to analyse in {listed(waiting)}."
    if not data.control and len(data.arms) > 1:
        yield "There is no baseline, so every pair of arms is compared. `--baseline` names one."


def _methods(data: ReportData) -> Iterator[str]:
    for measure in data.study.measures:
        if len(measure.after) > 1:
            items = [f"{item[1:]} (reversed)" if item[0] == "-" else item for item in measure.after]
            yield f"{heading(measure.name)} is the mean of {listed(items, 50)}."
    errors = "CR2" if data.cluster_nouns(*(each.frame for each in data.effects)) else "HC2"
    how = "differences of means"
    if any(outcome.is_adjusted for outcome in data.effects):
        how = "from a regression on the arm, the centred value before and their product (Lin, 2013)"
    yield (
        f"People were analysed in the arm that they were assigned to. Effects are {how}, with "
        f"{errors} errors and Satterthwaite's degrees of freedom (Bell and McCaffrey, 2002)."
    )
