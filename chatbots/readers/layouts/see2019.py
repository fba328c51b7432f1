"""The evaluation logs of See, Roller, Kiela and Weston 2019."""

from typing import Any, Literal

from chatbots.conversation import Turn
from chatbots.readers.layouts.logged import Facts, LogRecord, Score, logged_dialogue
from chatbots.readers.table import Row


class _Turn(LogRecord):
    speaker: Literal["model", "human_evaluator"]
    text: str


class _Chat(LogRecord):
    model_name: str
    dialog: list[_Turn]
    evaluation_results: dict[str, Score] | None = None
    assignment_id_hashed: str | None = None
    evaluator_id_hashed: str | None = None
    human_persona: Facts = ()
    model_persona: Facts = ()
    total_time: float | None = None


def recognises(record: dict[str, Any]) -> bool:
    return "model_name" in record and ("evaluation_results" in record or "human_persona" in record)


def read_record(record: Any, default_id: str) -> Row | str:
    chat = _Chat.model_validate(record)
    if not chat.dialog:
        return "no messages"
    return logged_dialogue(
        id=chat.assignment_id_hashed or default_id,
        bot=chat.model_name,
        rater=chat.evaluator_id_hashed,
        personas=(chat.human_persona, chat.model_persona),
        turns=[Turn("bot" if t.speaker == "model" else "human", t.text) for t in chat.dialog],
        answers=chat.evaluation_results or {},
        seconds=chat.total_time,
    )
