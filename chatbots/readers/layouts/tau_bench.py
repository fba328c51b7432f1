"""The results of τ-bench: a chat under `traj`, with the task and the calls that would solve it."""

from typing import Any

from pydantic import AliasPath, Field

from chatbots.readers.layouts.logged import LogRecord
from chatbots.readers.messages.events import as_text
from chatbots.readers.messages.finding import read_turns
from chatbots.readers.table import Row, Table


class _Action(LogRecord):
    name: str
    arguments: dict[str, Any] = Field({}, validation_alias=AliasPath("kwargs"))


class _Task(LogRecord):
    instruction: str = ""  # What the simulated customer was told.
    actions: list[_Action] = []
    outputs: list[str] = []


class _Info(LogRecord):
    task: _Task | None = None  # A run that crashed has an error in its place.


class _Run(LogRecord):
    task_id: str
    trial: str = "0"
    info: _Info = _Info()
    traj: list[Any]


def recognises(record: dict[str, Any]) -> bool:
    return {"traj", "task_id", "reward"} <= record.keys()


def rows_of(record: dict[str, Any]) -> list[Row] | str:
    run = _Run.model_validate(record)
    if not (chat := read_turns(run.traj)):
        return "no messages"
    fields = {key: value for key, value in record.items() if key not in ("traj", "info")}
    fields["(task and trial)"] = f"{run.task_id}-{run.trial}"
    if task := run.info.task:
        fields |= {"task_text": task.instruction, "expected": _expected(task)}
    return [Row(fields, (chat,))]


def _expected(task: _Task) -> str:
    calls = [f"- `{each.name}` with `{as_text(each.arguments)}`" for each in task.actions]
    told = [f"- The customer is told: {text}" for text in task.outputs]
    return "\n".join(calls + told) or "No call changes the database."


def prepare(table: Table) -> None:
    for column in table.columns:
        column.role = {"(task and trial)": "id", "task_id": "item"}.get(column.heading, "")
