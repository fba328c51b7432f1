"""Reading uploaded files. It runs in a report's own process, since a large log takes seconds."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from analysis.dataset import Dataset
from analysis.readers.judge_scores import JudgeScores
from analysis.readers.registry import READERS
from analysis.sources import read_sources, readings_of
from chatbots.errors import UserError
from chatbots.readers.columns import Columns
from chatbots.readers.cures import OptionError
from chatbots.readers.files import decode, tables_of
from evalsite.console.files.upload_form import as_field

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
        return {"error": text, "headings": _headings(files, options)}
    readings, questions = readings_of(dataset), dataset.study.questions
    own = [reading for reading in readings if reading.headings]
    return {
        "readings": [{"title": each.title, "rows": list(each.rows(as_field))} for each in readings],
        "notes": dataset.notes,
        "headings": list(dict.fromkeys(name for each in own for name in each.headings)),
        "taken": {
            role: [name for each in own for name in each.headings_of(role)] for role in ROLES
        },
        "questions": [q.name for q in questions if q.is_rating or q.is_vote or q.options],
        "bots": list(dataset.study.bots),
    }


def _headings(files: Path, options: dict[str, Any]) -> list[str]:
    """Choosing other columns can cure a fault in a cell too, so the form has to offer them."""
    headings: list[str] = []
    for path in (files / name for name in options["sources"]):
        with suppress(UserError):
            headings += tables_of(path, [decode(path, READERS, Columns())], READERS)[0].headings
    return list(dict.fromkeys(headings))
