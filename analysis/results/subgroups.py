"""An outcome broken down by task, by source, or by something that is known of the worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import pandas as pd

from analysis.dataset import Dataset
from analysis.records import Question
from analysis.results.outcomes import Outcome
from analysis.rows import as_cell
from analysis.statistics.clusters import ITEM
from analysis.statistics.effects import AdjustedMeans
from analysis.statistics.interaction import interaction_p
from analysis.statistics.means import one_rater_as_independent

ALL_BOTS = "(all bots)"
MOST_NUMBERS = 11  # A numeric answer with more values than this is cut into thirds.
MOST_CELLS = 400  # Subgroups times bots, for a test of interaction.
COLUMNS = ["question", "subgroup", "level", "bot", "n", "value", "low", "high"]


@dataclass(frozen=True)
class Breakdown:
    estimates: pd.DataFrame  # With `COLUMNS`. Rates and shares of votes won are in per cent.
    levels: int
    interaction_p: float


def subgroup_names(dataset: Dataset, declared: Sequence[str]) -> list[str]:
    """The task and the declared subgroups; if none is declared, every choice about the worker."""
    own = (q for q in dataset.study.questions if q.about == "worker" and q.when != "after")
    asked = [question.name for question in own if question.holds == "option"]
    return list(dict.fromkeys(["task", *(declared or asked)]))


def break_down(
    dataset: Dataset, outcome: Outcome, subgroup: str, baseline: str | None = None
) -> Breakdown:
    """A measure is given as each arm's effect against `baseline`, if there is one."""
    question = next((q for q in dataset.study.questions if q.name == subgroup), None)
    frame = outcome.values
    if question and question.about == "worker":
        frame = frame.assign(level=frame["sitting"].map(_worker_answers(dataset, question)))
    elif subgroup in ("task", "source"):
        frame = frame.assign(level=frame[subgroup])
    else:
        kept = {sitting.id: sitting.parameters.get(subgroup) for sitting in dataset.sittings}
        frame = frame.assign(level=frame["sitting"].map(kept))
    # An arm without a chat has no task, so all of it is the baseline of every task.
    shared = frame[frame["bot"].isin(dataset.study.chatless) & (subgroup == "task")]
    frame = frame[frame["level"].notna() & (frame["level"] != "")]
    if subgroup == "task" and "unit" in frame:
        # Here the tasks are what is compared, so they are no longer a sample of tasks.
        frame, shared = (rows.assign(**{ITEM: rows["unit"]}) for rows in (frame, shared))

    by_level = dict(list(frame.groupby("level", sort=False)))
    levels = _in_order(dataset, question, list(by_level))
    records = []
    for level in levels:
        if outcome.measure == "effect" and baseline:
            rows = _effects(pd.concat([by_level[level], shared]), dataset.study.bots, baseline)
        else:
            rows = _estimates(outcome, by_level[level], dataset.study.bots)
        records += [(outcome.name, subgroup, level, *row) for row in rows]
    if outcome.measure == "effect" and shared.empty:  # Each level's effect is at its own mean.
        centres = frame.groupby("level")["before"].transform("mean")
        frame = frame.assign(before=frame["before"] - centres)
    can_test = 1 < len(levels) <= MOST_CELLS / max(frame["bot"].nunique(), 1)
    p = nan
    if can_test:
        p = interaction_p(frame, "value", "level", outcome.means, same_baseline=not shared.empty)
    return Breakdown(pd.DataFrame(records, columns=COLUMNS), len(levels), p)


def _effects(rows: pd.DataFrame, bots: Sequence[str], baseline: str) -> list[tuple]:
    model = AdjustedMeans(one_rater_as_independent(rows), "value")
    effects = {bot: model.contrast({bot: 1, baseline: -1}) for bot in bots if bot != baseline}
    return [
        (bot, size, effect.value, effect.low, effect.high)
        for bot, effect in effects.items()
        if (size := model.size({bot: 1}))
    ]


def _estimates(outcome: Outcome, rows: pd.DataFrame, bots: Sequence[str]) -> list[tuple]:
    rows = one_rater_as_independent(rows)
    each = outcome.means(rows, "value")
    fits = {bot: each for bot in bots if each.size({bot: 1})}
    if outcome.measure != "vote" and len(fits) > 1:  # All the bots together win half of the votes.
        fits = {ALL_BOTS: outcome.means(rows.assign(bot=ALL_BOTS), "value")} | fits
    unit = 100 if outcome.measure in ("rate", "vote") else 1
    lowest, highest = outcome.limits
    records = []
    for bot, fit in fits.items():
        mean = fit.mean(bot)
        ends = (max(mean.low, lowest), min(mean.high, highest))
        records.append((bot, fit.size({bot: 1}), *(unit * x for x in (mean.value, *ends))))
    return records


def _worker_answers(dataset: Dataset, question: Question) -> pd.Series:
    """Each sitting's answer as text. A returning worker keeps the answer that they gave before."""
    own = {
        sitting.id: as_cell(answer.value)
        for sitting in dataset.sittings
        for answer in sitting.answers
        if answer.question == question.name and (answer.when != "after" or question.when == "after")
    }
    of_person = {each.rater: own[each.id] for each in dataset.sittings if each.id in own}
    given = {each.id: own.get(each.id, of_person.get(each.rater)) for each in dataset.sittings}
    answers = pd.Series(given, dtype=object).dropna()
    if not question.is_numeric:
        return answers.astype(str)
    numbers = answers.astype(float)
    if numbers.nunique() <= MOST_NUMBERS:
        return numbers.map("{:g}".format)
    thirds = numbers.groupby(pd.qcut(numbers, 3, labels=False, duplicates="drop"))
    low, high = (thirds.transform(end).map("{:g}".format) for end in ("min", "max"))
    return low + " to " + high


def _in_order(dataset: Dataset, question: Question | None, levels: list) -> list[str]:
    if question and question.is_numeric:
        return sorted(levels, key=lambda level: float(level.split()[0]))
    stated = question.options if question else [task.name for task in dataset.study.tasks]
    place = {name: i for i, name in enumerate(stated)}
    return sorted(levels, key=lambda level: place.get(level, len(place)))
