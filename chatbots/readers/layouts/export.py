"""The finished chats of an evalsite export, as transcripts. A report reads all of it instead."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from chatbots.conversation import Step, Turn
from chatbots.files.json_records import Located, as_object, faults_at
from chatbots.readers.layouts import logged
from chatbots.readers.table import Row, Table, table_of


class _Seat(logged.LogRecord):
    kind: str
    persona: logged.Facts = ()
    author: str = ""
    rater: str = ""
    outcome: str | None = None


class _Message(logged.LogRecord):
    seat: Literal[0, 1]
    text: str
    steps: tuple[Step, ...] = ()


class _Dialogue(logged.LogRecord):
    id: str
    bot: str
    seats: tuple[_Seat, _Seat]
    messages: list[_Message] = []
    origin: str = "live"
    task: str = ""
    item: str = ""
    name: str = ""
    excluded_reason: str = ""
    is_fallback: bool = False
    expected: str = ""
    source_ids: dict[str, str] = {}
    log_outcome: dict[str, bool] = {}


class _Study(logged.LogRecord):
    protocol: dict[str, Any] | None = None
    tasks: list[dict[str, Any]] = []


def recognises(record: dict[str, Any]) -> bool:
    return "record" in record and "version" in record


def read(path: Path, records: Sequence[Located]) -> Table:
    rows, study, unused = [], _Study(), 0
    for place, record in records:
        with faults_at(place):
            if as_object(record).get("record") == "study":
                study = _Study.model_validate(record)
            elif record.get("record") != "dialogue":
                continue
            elif row := _row(_Dialogue.model_validate(record), study):
                row.place, row.path = place, path
                rows.append(row)
            else:
                unused += 1
    table = table_of(path, rows)
    table.skipped.update(["unfinished, excluded or a check"] * unused)
    logged.prepare(table)
    return table


def _row(chat: _Dialogue, study: _Study) -> Row | None:
    is_check = chat.name in ((study.protocol or {}).get("known_answers") or ())
    has_left = any(seat.outcome not in (None, "rated") for seat in chat.seats)
    if is_check or has_left or chat.excluded_reason or chat.is_fallback:
        return None
    side = int(chat.seats[0].kind != "human")
    person, bot = chat.seats[side], chat.seats[1 - side]
    row = logged.logged_dialogue(
        **chat.model_dump(include={"id", "bot", "origin"}),
        item=chat.item or chat.task,
        rater=person.author or person.rater,
        other_author=bot.author or bot.rater,
        personas=(person.persona, bot.persona),
        turns=[Turn("human" if m.seat == side else "bot", m.text, m.steps) for m in chat.messages],
        answers={},
    )
    task = next((each for each in study.tasks if each.get("name") == chat.task), {})
    texts = {"task_text": task.get("text"), "expected": chat.expected or task.get("expected")}
    row.fields = {**chat.source_ids, **chat.log_outcome, **row.fields, **texts}
    return row
