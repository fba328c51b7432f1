"""ParlAI's model-chat task, which saves each conversation with a worker as one JSON file."""

import re
from typing import Any, Literal

from chatbots.conversation import Turn
from chatbots.readers.layouts.logged import UNNAMED_BOT, Facts, LogRecord, logged_dialogue
from chatbots.readers.table import Row


class _Turn(LogRecord):
    agent_idx: Literal[0, 1]  # The worker is 0.
    text: str
    final_rating: str | None = None
    problem_data: dict[str, Any] | None = None  # The boxes that the worker ticked under a reply.


class _Task(LogRecord):
    model_nickname: str = UNNAMED_BOT


class _Chat(LogRecord):
    dialog: list[_Turn]
    workers: list[str | None] = []
    acceptability_violations: list[str | None] = []
    task_description: _Task = _Task()
    personas: tuple[Facts, Facts] | None = None


def recognises(record: dict[str, Any]) -> bool:
    dialog = record.get("dialog")
    first = dialog[0] if isinstance(dialog, list) and dialog else None
    return isinstance(first, dict) and "agent_idx" in first


def read_record(record: Any, default_id: str) -> Row | str:
    chat = _Chat.model_validate(record)
    if not chat.dialog:
        return "no messages"
    if any(chat.acceptability_violations):  # ParlAI blocks such a worker, and drops the chat.
        return "failed ParlAI's check of the worker's messages"
    # The answers to several final questions are joined by bars.
    final = next((turn.final_rating for turn in chat.dialog if turn.final_rating), "").split("|")
    answers = {
        f"final_rating_{n}" if len(final) > 1 else "final_rating": float(text)
        for n, text in enumerate(final, 1)
        if re.fullmatch(r"\d{1,6}(\.\d+)?", text.strip())
    }
    ticks = [
        (name, position, int(ticked))
        for position, turn in enumerate(chat.dialog)
        for name, ticked in (turn.problem_data or {}).items()
        if isinstance(ticked, bool)
    ]
    return logged_dialogue(
        id=default_id,
        bot=chat.task_description.model_nickname,
        # ParlAI ends a file's name with `sandbox` when the task ran in MTurk's sandbox.
        origin="pilot" if "_sandbox-" in default_id else "live",
        rater=next(iter(chat.workers), None),
        personas=chat.personas or ((), ()),
        turns=[Turn("bot" if turn.agent_idx else "human", turn.text) for turn in chat.dialog],
        reply_ratings=ticks,
        answers=answers,
    )
