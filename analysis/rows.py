"""The table that every statistic starts from: one row per rater's view of a dialogue."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from statistics import fmean
from typing import Any

import pandas as pd

from analysis.dataset import Dataset, View
from analysis.items import item_of
from analysis.metrics import METRICS, Batch
from analysis.metrics.scoring import Scores, score_batch
from analysis.records import Question, Study
from chatbots.discovery import exchanges
from chatbots.errors import UserError
from chatbots.tables import as_name

DEFAULT_RATING = "engagingness"


@dataclass(frozen=True)
class ScoredRows:
    frame: pd.DataFrame
    scores: Scores
    signature: str
    metrics: Sequence[str]  # The names of the metrics that have a column.
    caveats: dict[str, str]  # By the name of the metric.


def rating_rows(study: Study, views: Sequence[View]) -> pd.DataFrame:
    """Who rated what, and a column per question. Needs no model."""
    columns: dict[str, Any] = {
        "dialogue": pd.Series([view.dialogue.id for view in views], dtype=str),
        "bot": pd.Series([view.dialogue.bot for view in views], dtype=str),
        "rater": pd.Series([view.trial.rater for view in views], dtype=str),
        "origin": pd.Series([view.trial.origin for view in views], dtype=str),
    }
    for question in study.questions:
        for name, values in question_columns(question, views).items():
            is_number = question.is_rating or question.type == "persona_guess"
            is_number |= name != question.name
            columns[name] = pd.Series(values, dtype=float if is_number else object)
    return pd.DataFrame(columns)


def question_columns(question: Question, views: Sequence[View]) -> dict[str, list[Any]]:
    """The question's answer for each view, and for a checklist also a share for each option."""
    if not question.is_about_dialogue:
        return {}
    columns: dict[str, list[Any]] = {}
    if question.is_rating or question.about == "partner":
        columns[question.name] = [answer_of(view, question) for view in views]
    for option in question.options if question.holds == "options" else ():
        columns[f"{question.name}: {option}"] = [option_share(v, question, option) for v in views]
    return columns


def answer_of(view: View, question: Question) -> float | str | None:
    """1 or 0 for a persona guess, and the mean for a rating of each reply."""
    answers = view.answers_to(question.name)
    if question.type == "persona_guess":
        return next((int(a.correct) for a in answers if a.correct is not None), None)
    values = [as_cell(answer.value) for answer in answers if answer.value is not None]
    if question.about == "reply" and question.is_numeric and values:
        return fmean(map(float, values))
    return values[0] if values else None


def option_share(view: View, question: Question, option: str) -> float | None:
    """1 if the option was chosen and 0 if not; under replies, the share of those answered."""
    values = [a.value for a in view.answers_to(question.name) if a.value is not None]
    chosen = [option in value if isinstance(value, tuple) else value == option for value in values]
    return fmean(chosen) if chosen else None


def as_cell(value: Any) -> Any:
    """An answer as one cell of a table."""
    if isinstance(value, tuple) and not any(isinstance(each, dict) for each in value):
        return " | ".join(map(str, value))
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | tuple) else value


def item_columns(study: Study, views: Sequence[View]) -> dict[str, list[str]]:
    """The item, and the task and source where there are any. A question keeps its own name."""
    found = {"item": [item_of(view) for view in views], "task": [view.task for view in views]}
    found["source"] = [view.trial.source for view in views]
    taken = {question.name for question in study.questions}
    return {
        f"{name}_id" if name in taken else name: values
        for name, values in found.items()
        if name == "item" or any(values)
    }


def scored_rows(dataset: Dataset) -> ScoredRows:
    views = [view for view in dataset.analysed() if not view.is_blank]
    batch, frame = Batch(dataset, views), rating_rows(dataset.study, views)
    metrics, signatures, caveats = [], [], {}
    for name, metric in METRICS.items():
        if name in frame:
            caveats[name] = f"The study has a question called {name}, which keeps that column."
            continue
        if (values := metric.compute(batch)) is not None:
            frame[name] = pd.Series(values, dtype=float)
            metrics.append(name)
            signatures.append(metric.signature(batch))
        if caveat := metric.caveat(batch):
            caveats[name] = caveat
    turns = [len(exchanges(view.transcript)) if view.dialogue.messages else nan for view in views]
    frame["turns"] = pd.Series(turns, dtype=float)
    frame["flagged"] = pd.Series([int(bool(view.trial.flags)) for view in views], dtype=int)
    for name, labels in item_columns(dataset.study, views).items():
        frame[name] = pd.Series(labels, dtype=str)
    signature = "|".join(filter(None, signatures))
    return ScoredRows(frame, batch.once(score_batch), signature, metrics, caveats)


def choose_rating(study: Study, wanted: str | None) -> Question | None:
    """The named rating; by default engagingness, else the first."""
    ratings = sorted((q for q in study.questions if q.is_rating), key=lambda q: q.about)
    key = as_name(wanted or DEFAULT_RATING)
    for question in ratings:
        if question.name.casefold() == key:
            return question
    if wanted:
        names = ", ".join(question.name for question in ratings)
        cure = f"Choose one of {names}." if names else "It has no ratings at all."
        raise UserError(f"{study.name} has no rating called {wanted!r}. {cure}")
    return ratings[0] if ratings else None
