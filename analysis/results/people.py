"""One row for each person who was given an arm, with their values before and after it."""

from collections.abc import Sequence

import pandas as pd

from analysis.dataset import Dataset
from analysis.items import FEWEST_ITEMS, item_of, numbered
from analysis.records import WHEN, Measure, Sitting, When
from analysis.statistics.clusters import ITEM
from analysis.statistics.means import one_rater_as_independent


def people(dataset: Dataset, measure: Measure) -> pd.DataFrame:
    """Everyone from assignment on, with `bot`, `before`, `value` and the columns of `cluster_rows`.

    `standing` is analysed, excluded, left or in_progress, and only the analysed have a `value`.
    Someone who answered the measure is analysed even if they left on a later page.
    """
    sittings = assigned(dataset)
    views = {view.trial.sitting: view for view in dataset.views()}
    own = [views.get(sitting.id) for sitting in sittings]
    items = [
        each.item or (view.item if view else "") for view, each in zip(own, sittings, strict=True)
    ]
    if len(set(items) - {""}) < FEWEST_ITEMS:
        shared = [view.dialogue.id if view else "" for view in own]  # By two people who met.
    else:
        shared = [
            item or (item_of(view) if view else "") for view, item in zip(own, items, strict=True)
        ]

    before, after = (measure_values(sittings, measure, when) for when in WHEN)
    standing = pd.Series(map(_standing, sittings, after.notna()), dtype=object)
    labels = {
        "sitting": [sitting.id for sitting in sittings],
        "person": [sitting.rater for sitting in sittings],
        "bot": [sitting.bot for sitting in sittings],
        "task": [view.task if view else "" for view in own],
        "item": items,
        "source": "",
    }
    frame = pd.DataFrame(labels, dtype=object).assign(
        standing=standing,
        before=before,
        value=after.where(standing == "analysed"),
        rater=numbered([sitting.rater or i for i, sitting in enumerate(sittings)]),
        unit=range(len(sittings)),
        **{ITEM: numbered([label or i for i, label in enumerate(shared)])},
    )
    return one_rater_as_independent(frame)


def assigned(dataset: Dataset) -> list[Sitting]:
    """The sittings that are the rows of `people`."""
    return [sitting for sitting in dataset.sittings if sitting.bot]


def measure_values(sittings: Sequence[Sitting], measure: Measure, when: When) -> pd.Series:
    """NaN for a sitting that lacks any of the items."""
    return item_values(sittings, measure, when).mean(axis=1, skipna=False)


def item_values(sittings: Sequence[Sitting], measure: Measure, when: When) -> pd.DataFrame:
    """A row for each sitting and a column for each item, with the reversed ones turned round."""
    given = [{a.question: a.value for a in each.answers if a.when == when} for each in sittings]
    columns = {}
    for item in measure.before if when == "before" else measure.after:
        name = item.removeprefix("-")
        values = pd.Series([answers.get(name) for answers in given], dtype=float)
        columns[item] = values if item == name else measure.min + measure.max - values
    return pd.DataFrame(columns, index=range(len(sittings)), dtype=float)


def _standing(sitting: Sitting, has_answered: bool) -> str:
    if sitting.status == "withdrawn" or sitting.excluded_reason == "withdrawn":
        return "left"
    if has_answered:
        return "excluded" if sitting.excluded_reason else "analysed"
    return "in_progress" if sitting.status == "under_way" else "left"
