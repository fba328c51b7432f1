"""For notebooks.

from analysis.api import build_report, load, score
data = load("evaluation_logs.jsonl.gz")
dialogues = score(data)
report = build_report(data, rating="enjoy")
report.tables["table3"]
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from analysis.dataset import Dataset
from analysis.metrics.scoring import Scorer
from analysis.readers.judge_scores import JudgeScores
from analysis.readers.measures import Definitions, Measures
from analysis.report.build import Report, build_report
from analysis.rows import scored_rows
from analysis.sources import read_sources
from chatbots.discovery import fitted_temperature
from chatbots.errors import UserError
from chatbots.readers.columns import Columns, Names

__all__ = ["Dataset", "Report", "build_report", "load", "score"]


def load(
    source: str | Path,
    *more: str | Path,
    human_model: str | None = None,
    temperature: float | str | None = None,
    seed: int | None = None,
    k: int | str | None = None,
    bot_column: Names = None,
    winner_column: str | None = None,
    winner_codes: Names = None,
    rater_column: str | None = None,
    item_column: str | None = None,
    ratings: Names = None,
    wide: Names = None,
    scale: Sequence[Names] | None = None,
    texts: str | Path | None = None,
    judge_column: Mapping[str, Names] | Names = None,
    judge_file: str | Path | None = None,
    measure: Definitions = None,
    before: Definitions = None,
) -> Dataset:
    """Read a study by its name, an export, a log, a spreadsheet, or a folder of logs.

    Several sources give one dataset, in which each dialogue and trial names its `source`.
    The first four keywords change how it is scored. `temperature` is a number, or "fitted" for
    the one stored with the weights. `seed` draws the distractors for a log; a study keeps its own.
    `k` is how many facts the listener is told are true: a number, or "persona" for the real one.
    The others say what a file's columns are, as the flags of `report` do, and the dataset's
    `readings` say what was taken.
    """
    given = Columns.given(
        bot_column, winner_column, rater_column, item_column, ratings, wide, scale, winner_codes
    )
    judge = JudgeScores.given(judge_column, judge_file)
    dataset = read_sources([source, *more], given, judge, texts, Measures.given(measure, before))
    return with_scoring(dataset, human_model, temperature, seed, k)


def with_scoring(
    dataset: Dataset,
    human_model: str | None,
    temperature: float | str | None,
    seed: int | None,
    k: int | str | None = None,
) -> Dataset:
    if human_model:
        dataset = _rescored(dataset, human_model=human_model, weights_hash="")
    if k is not None:
        dataset = _rescored(dataset, k=_as_k(k))
    if seed is not None:
        if dataset.study.protocol:
            raise UserError("A study stores its fact pools, so a seed changes nothing. Omit it.")
        dataset = _rescored(dataset, seed=seed)
    if temperature == "fitted":
        temperature = fitted_temperature(Scorer(dataset).weights)
    if temperature is not None:
        dataset = _rescored(dataset, temperature=_as_temperature(temperature))
    return dataset


def _rescored(dataset: Dataset, **changes: object) -> Dataset:
    scoring = dataset.study.scoring.model_copy(update=changes)
    return replace(dataset, study=dataset.study.model_copy(update={"scoring": scoring}))


def _as_k(given: int | str) -> int | str:
    text = str(given).strip().lower()
    if text.isdecimal() and int(text) > 0:
        return int(text)
    if text != "persona":
        raise UserError(f'k is {given}. Give a number of facts, such as 3, or "persona".')
    return text


def _as_temperature(given: float | str) -> float:
    with suppress(ValueError):
        if 0.01 <= float(given) <= 1000:
            return float(given)
    raise UserError(f'The temperature is {given}. Give a number from 0.01 to 1000, or "fitted".')


def score(dataset: Dataset, origin: str | None = None) -> pd.DataFrame:
    """One row per rated dialogue of one origin, with its ratings and automatic metrics."""
    scored = scored_rows(dataset.only(dataset.choose_origin(origin)))
    return scored.frame.assign(signature=scored.signature)
