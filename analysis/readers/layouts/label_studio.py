"""Label Studio's exports: JSON, which nests each task's annotations, and JSON-MIN and CSV."""

import json
from contextlib import suppress
from typing import Any

from pydantic import AliasChoices, Field

from chatbots.files.json_records import BadRecord
from chatbots.readers.layouts.logged import LogRecord
from chatbots.readers.messages.finding import take_transcript
from chatbots.readers.table import Row, Table

ROLES = {"annotator": "rater", "id": "item"}
BOOKKEEPING = {*ROLES, "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
VALUE_KEYS = ("rating", "number", "choices", "selected", "text")


class _Result(LogRecord):
    from_name: str = ""
    value: dict[str, Any] = {}


class _Annotation(LogRecord):
    result: list[_Result] = []
    completed_by: str | dict[str, Any] | None = None
    was_cancelled: bool = False


class _Task(LogRecord):
    id: str | None = None
    data: dict[str, Any]
    annotations: list[_Annotation] = Field(
        [], validation_alias=AliasChoices("annotations", "completions")
    )


def recognises(record: dict[str, Any]) -> bool:
    is_task = isinstance(record.get("data"), dict) and {"annotations", "completions"} & set(record)
    return bool(is_task) or {"annotation_id", "annotator"} <= set(record)


def recognises_sheet(header: set[str]) -> bool:
    return {"annotationid", "annotator", "leadtime"} <= header


def rows_of(record: dict[str, Any]) -> list[Row] | str:
    if "annotation_id" in record:  # JSON-MIN has a flat record for each annotation.
        fields = {key: _value(each) for key, each in record.items()}
        return [Row(fields, _chats(fields))]
    task = _Task.model_validate(record)
    data = dict(task.data)
    chats, rows = _chats(data), []
    for annotation in task.annotations:
        who = annotation.completed_by
        fields = {result.from_name: _value(result.value) for result in annotation.result}
        fields |= {"id": task.id, "annotator": who.get("id") if isinstance(who, dict) else who}
        if not annotation.was_cancelled:
            rows.append(Row({"data": data, **fields}, chats))
    return rows or "not rated"


def _chats(fields: dict[str, Any]) -> tuple:
    """A task may show any speakers at all, and its ratings count without the transcript."""
    with suppress(BadRecord):
        if chat := take_transcript(fields):
            return (chat,)
    return ()


def _value(value: Any) -> Any:
    """The answer inside a control's result, such as `[{"rating": 4}]`."""
    inner = value[0] if isinstance(value, list) and len(value) == 1 else value
    if isinstance(inner, dict) and not inner.keys() & {"author", "role"}:
        return next((inner[key] for key in VALUE_KEYS if key in inner), value)
    return value


def prepare(table: Table) -> None:
    is_nested = any("data" in row.fields for row in table.rows)
    for column in table.columns:
        if column.heading.lower() in BOOKKEEPING:
            column.aside, column.is_bookkeeping = "Label Studio's bookkeeping", True
            column.role = ROLES.get(column.heading.lower(), "")
        elif column.heading.startswith("data."):
            column.label = column.heading.removeprefix("data.")
            column.aside = "shown to the rater, not answered"
        # The other formats put what the rater was shown beside the answers, unmarked.
        column.is_answer = is_nested and not column.aside
        unpacked = {text: _unpacked(text) for text in column.values if text[0] in "[{"}
        column.cells = [unpacked.get(text, text) for text in column.cells]


def _unpacked(text: str) -> str:
    with suppress(ValueError, RecursionError):
        value = _value(json.loads(text))
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        if not isinstance(value, list | dict):
            return str(value)
    return text
