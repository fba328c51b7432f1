"""The records that one table gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from analysis.records import Dialogue, Message, Question, Seat, Trial
from chatbots.readers.account import Reading
from chatbots.readers.table import Chat

PERSON, BOT = Seat(kind="human"), Seat(kind="bot")


@dataclass(eq=False)
class Found:
    dialogues: Sequence[Dialogue]
    trials: Sequence[Trial]
    questions: Sequence[Question]
    reading: Reading
    notes: Sequence[str]


def dialogue_of(chat: Chat, seats: tuple[Seat, Seat] = (PERSON, BOT), **fields: Any) -> Dialogue:
    messages = (
        Message(seat=1 if t.speaker == "bot" else 0, text=t.text, steps=t.steps) for t in chat
    )
    return Dialogue(seats=seats, messages=tuple(messages), **fields)
