"""What a report calls the raters and the questions of a file."""

import re
from dataclasses import replace

from analysis.dataset import Dataset
from analysis.records import JUDGE

OUR_PSEUDONYM = re.compile(r"(.*/)?r[0-9a-f]{12}")  # Perhaps after the name of its source.


def with_pseudonyms(dataset: Dataset) -> Dataset:
    """A file may name people by their platform ids, so they are numbered in its order."""
    if not any(reading.table for reading in dataset.readings):
        return dataset
    raters = dict.fromkeys([t.rater for t in dataset.trials] + [s.rater for s in dataset.sittings])
    named = [
        name for name in raters if name not in ("", JUDGE) and not OUR_PSEUDONYM.fullmatch(name)
    ]
    new = {name: {"rater": f"rater-{n:0{len(str(len(named)))}}"} for n, name in enumerate(named, 1)}
    return replace(
        dataset,
        trials=[t.model_copy(update=new[t.rater]) if t.rater in new else t for t in dataset.trials],
        sittings=[s.model_copy(update=new.get(s.rater)) for s in dataset.sittings],
    )


def question_called(dataset: Dataset, name: str | None) -> str | None:
    """A survey's question goes by its wording, but the user may still call it Q3."""
    for table in (reading.table for reading in dataset.readings if reading.table and name):
        for column in table.columns:
            if column.text and column.heading.casefold() == str(name).casefold():
                return next(
                    (q.name for q in dataset.study.questions if q.text == column.text), name
                )
    return name
