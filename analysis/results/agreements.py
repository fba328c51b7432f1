"""How far the people who rated the same transcript agree, for each question."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from analysis.records import Question
from analysis.results.outcomes import Outcomes
from analysis.statistics.agreement import Level, agreement, reliability_of_mean
from analysis.statistics.estimate import Estimate

MOST_ORDINAL_POINTS = 11


@dataclass(frozen=True)
class RaterAgreement:
    level: Level
    alpha: Estimate
    items: int  # That at least two people rated.
    raters: int  # If the source names none, the most who rated one item.
    per_item: float
    interval_alpha: float  # With the answers taken as numbers. It is NaN for named options.

    @property
    def reliability(self) -> float:
        """Of the mean of `per_item` people's answers."""
        return reliability_of_mean(self.interval_alpha, self.per_item)


def agreements(outcomes: Outcomes) -> dict[str, RaterAgreement]:
    """By the name of the question, for those that two people answered about the same thing."""
    found = {}
    for question in outcomes.dataset.study.questions:
        for name, level, frame in _answers(outcomes, question):
            # Someone who rated an item twice would agree with themselves.
            is_repeat = frame.duplicated(["unit", "person"]) & (frame["person"] != "")
            frame = frame[~is_repeat]
            frame = frame[frame["unit"].duplicated(keep=False)]
            if len(frame):
                found[name] = _measure(frame, level)
    return found


def _measure(frame: pd.DataFrame, level: Level) -> RaterAgreement:
    own = agreement(frame, "value", level)
    has_numbers = pd.api.types.is_numeric_dtype(frame["value"])
    as_numbers = agreement(frame, "value", "interval").alpha.value if has_numbers else nan
    is_named = (frame["person"] != "").all()
    raters = frame["person"].nunique() if is_named else frame["unit"].value_counts().max()
    return RaterAgreement(level, own.alpha, own.units, int(raters), own.per_unit, as_numbers)


def _answers(outcomes: Outcomes, question: Question) -> Iterator[tuple[str, Level, pd.DataFrame]]:
    is_about_chat = question.is_about_dialogue or question.about == "step"
    if question.is_vote:
        votes = outcomes.of(question)[0].frame
        # The same two transcripts may have been shown on either side.
        score = np.where(votes["a"] < votes["b"], votes["won"], 1 - votes["won"])
        votes = votes.assign(value=score, unit=_paired(votes["unit"], votes["turn"]))
        yield question.name, "nominal", votes[votes["a"] != votes["b"]]
    elif is_about_chat and question.holds in ("number", "option", "options"):
        if outcomes.clusters["unit"].is_unique:
            return
        frame = _each_answer(outcomes, question)
        if question.holds == "options":
            for option in question.options:
                ticked = [float(option in value) for value in frame["value"]]
                yield f"{question.name}: {option}", "nominal", frame.assign(value=ticked)
        elif question.is_numeric:
            frame = frame.astype({"value": float})
            yield question.name, _level(question, frame["value"]), frame
        elif len(question.options) == 2:
            first = (frame["value"] == question.options[0]).astype(float)
            yield question.name, "nominal", frame.assign(value=first)
        else:
            yield question.name, "nominal", frame


def _each_answer(outcomes: Outcomes, question: Question) -> pd.DataFrame:
    """Under replies or steps, the thing that people agree on is the single reply or step."""
    given = [
        (row, answer.message, answer.step, answer.value)
        for row, view in enumerate(outcomes.views)
        for answer in view.answers_to(question.name)
        if answer.value is not None
    ]
    answers = pd.DataFrame(given, columns=["row", "message", "step", "value"], dtype=object)
    frame = outcomes.clusters.iloc[answers["row"].astype(int)].reset_index(drop=True)
    replies = pd.Series(_paired(frame["unit"], answers["message"]))
    return frame.assign(value=answers["value"], unit=_paired(replies, answers["step"]))


def _paired(units: pd.Series, parts: pd.Series) -> np.ndarray:
    numbers = parts.astype(float).fillna(-1).to_numpy(dtype=int) + 1
    return units.to_numpy() * (numbers.max(initial=0) + 1) + numbers


def _level(question: Question, values: pd.Series) -> Level:
    """A file calls every rating a scale, so its numbers have to tell a scale from a slider."""
    has_points = (values % 1 == 0).all() and values.max() - values.min() < MOST_ORDINAL_POINTS
    return "ordinal" if question.type == "scale" and has_points else "interval"
