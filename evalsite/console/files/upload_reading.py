"""Reading uploaded files. It runs in a report's own process, since a large log takes seconds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from analysis.dataset import Dataset
from analysis.readers.judge_scores import JudgeScores
from analysis.readers.mapping.unpacking import unpack_objects
from analysis.readers.registry import READERS
from analysis.sources import read_sources, readings_of
from chatbots.errors import UserError
from chatbots.readers.columns import Columns
from chatbots.readers.cures import OptionError
from chatbots.readers.files import decode, tables_of
from chatbots.readers.roles import holds_numbers
from chatbots.readers.table import Column, Table
from chatbots.tables import column_key
from chatbots.words import some_of
from evalsite.console.files.upload_form import MOST_CHOICES, as_field

ROLES = ("bot", "winner", "rater", "item", "rating")


def read_upload(files: Path, options: dict[str, Any]) -> Dataset:
    judge_file, texts = (options.get(key) and files / options[key] for key in ("judge", "texts"))
    judge = JudgeScores.given(options.get("judge_column"), judge_file)
    sources = [files / name for name in options["sources"]]
    return read_sources(sources, Columns.given(**options["columns"]), judge, texts)


def check_upload(files: Path, options: dict[str, Any]) -> dict[str, Any]:
    """What `report --check` prints, and the choices for the form that corrects it."""
    try:
        dataset = read_upload(files, options)
    except UserError as error:
        text = error.worded(as_field) if isinstance(error, OptionError) else str(error)
        return {"error": text, **_choices(_tables(files, options))}
    readings, questions = readings_of(dataset), dataset.study.questions
    own = [reading for reading in readings if reading.headings]
    return {
        "readings": [{"title": each.title, "rows": list(each.rows(as_field))} for each in readings],
        "notes": dataset.notes,
        **_choices(
            [each.table for each in own if each.table], [h for e in own for h in e.headings]
        ),
        "taken": {
            role: [name for each in own for name in each.headings_of(role)] for role in ROLES
        },
        "questions": [q.name for q in questions if q.is_rating or q.is_vote or q.options],
        "bots": list(dataset.study.bots),
    }


def _tables(files: Path, options: dict[str, Any]) -> list[Table]:
    """Choosing other columns can cure a fault in a cell too, so the form has to offer them."""
    tables = []
    for path in (files / name for name in options["sources"]):
        with suppress(UserError):
            tables += tables_of(path, [decode(path, READERS, Columns())], READERS)
            unpack_objects(tables[-1])
    return tables


def _choices(tables: list[Table], headings: Sequence[str] = ()) -> dict[str, Any]:
    """The columns to choose from, with each one's wording and numbers."""
    columns = [column for table in tables for column in table.columns]
    scores = [c.heading for c in columns if c.is_answer and ", " not in c.heading]
    names = [*headings, *scores] if headings else [column.heading for column in columns]
    about = {c.heading: text for c in columns[:MOST_CHOICES] if (text := _about(c))}
    return {"headings": list(dict.fromkeys(names)), "about": about}


def _about(column: Column) -> str:
    numbers = [float(text) for text in column.values if re.fullmatch(r"-?\d{1,6}(\.\d+)?", text)]
    span = f"{min(numbers):g} to {max(numbers):g}" if numbers and holds_numbers(column) else ""
    wording = (
        some_of([column.text]) if column_key(column.text) != column_key(column.heading) else ""
    )
    return "; ".join(filter(None, (wording, span)))
