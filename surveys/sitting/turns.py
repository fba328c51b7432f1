"""Storing a message and passing the turn, for people and bots alike."""

import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.crypto import salted_hmac

from chatbots.bots.base import Conversation, Step, Turn
from surveys.lib.seeds import derive_seed, seeded
from surveys.models import (
    Dialogue,
    Heartbeat,
    Message,
    Participation,
    ReplyJob,
    Seat,
    Study,
    StudyTask,
    rows,
)
from surveys.models.participation import time_limit
from surveys.sitting.worker_values import with_values, worker_values


def load_seats(dialogue_id: int, *, lock: bool = False) -> list[Seat]:
    """Both seats, by side, sharing one copy of their dialogue."""
    [dialogue] = rows.select(Dialogue, "id", dialogue_id, lock=lock)
    [dialogue.study] = rows.select(Study, "id", dialogue.study_id)
    seats = sorted(rows.select(Seat, "dialogue_id", dialogue_id), key=lambda seat: seat.side)
    for seat in seats:
        seat.dialogue = dialogue
        if seat.participation_id:
            [seat.participation] = rows.select(Participation, "id", seat.participation_id)
    return seats


def load_columns(dialogue_ids: Sequence[int], *, lock: bool = False) -> list[list[Seat]]:
    """The seats of a trial's dialogues, A's first. They share one copy of the worker."""
    columns = [load_seats(each, lock=lock) for each in dialogue_ids]
    for seats in columns[1:]:
        for seat, first in zip(seats, columns[0], strict=True):
            seat.participation = first.participation
    return columns


def dialogues_beside(seats: list[Seat]) -> tuple[int, ...]:
    """The ids of all the dialogues of these seats' trial, A's first."""
    dialogue = seats[0].dialogue
    if not dialogue.study.protocol.trial_kind.is_pair:
        return (dialogue.pk,)
    own = next(seat for seat in seats if seat.participation_id)
    theirs = rows.select(Seat, "participation_id", own.participation_id or 0)
    return tuple(sorted(seat.dialogue_id for seat in theirs if seat.order == own.order))


def load_messages(dialogue_id: int) -> list[Message]:
    return sorted(rows.select(Message, "dialogue_id", dialogue_id), key=lambda each: each.position)


def load_task(dialogue: Dialogue) -> StudyTask | None:
    return rows.select(StudyTask, "id", dialogue.task_id)[0] if dialogue.task_id else None


def add_message(
    seats: list[Seat], message: Message, due_at: datetime | None = None
) -> ReplyJob | None:
    """Store the next message of a locked dialogue. Returns the reply that is now owed, if any."""
    dialogue, position = seats[0].dialogue, message.position
    message.dialogue_id = dialogue.pk
    rows.insert(message)
    if position + 1 >= 2 * dialogue.study.protocol.chat.max_turns:
        end_chat(seats)
        return None
    _set_time_limit(seats[position % 2], None)
    return open_turn(seats, position + 1, due_at)


def open_turn(seats: list[Seat], position: int, due_at: datetime | None = None) -> ReplyJob | None:
    """`due_at` is for the second of two replies that are shown together."""
    speaker, listener = seats[position % 2], seats[1 - position % 2]
    dialogue = speaker.dialogue
    rules = dialogue.study.protocol.chat
    if speaker.participation:
        _set_time_limit(speaker, rules.message_seconds)
        return None
    # Drawn before any reply exists, so that timing says nothing about the bot.
    delay = seeded(dialogue.seed, "delay", position).uniform(*rules.typing_delay)
    if listener.participation and listener.participation.skips_delays:
        delay = 0
    now, hold = timezone.now(), time_for_wizard(speaker)
    job = ReplyJob(
        dialogue_id=dialogue.pk,
        position=position,
        created_at=now,
        due_at=due_at or now + timedelta(seconds=delay),
        leased_until=now + hold,
        held_for_wizard=bool(hold),
    )
    return rows.insert(job)


def has_live_wizard(study_id: int) -> bool:
    return Heartbeat.objects.alive(Heartbeat.Kind.DESK).filter(subject=study_id).exists()


def time_for_wizard(seat: Seat) -> timedelta:
    """How long to keep this seat's next reply from the runner, who would send the best match."""
    if seat.kind != Seat.Kind.WIZARD or not has_live_wizard(seat.dialogue.study_id):
        return timedelta(0)
    return timedelta(seconds=seat.bot_settings["wait_seconds"])


def conversation_for(position: int, seats: list[Seat], messages: list[Message]) -> Conversation:
    """All that the bot or wizard who owes the message at `position` may know."""
    bot, worker = seats[position % 2], seats[1 - position % 2]
    dialogue = bot.dialogue
    task = load_task(dialogue) or StudyTask()
    sessions = [each.details["session"] for each in messages if "session" in each.details]
    conversation = Conversation(
        transcript=tuple(
            Turn(
                "bot" if message.side == bot.side else "human",
                message.text,
                tuple(Step(**step) for step in message.steps),
            )
            for message in messages
        ),
        persona=tuple(bot.persona),
        fact_pool=tuple(worker.fact_pool),
        seed=derive_seed(dialogue.seed, "reply", position),
        context=task.context,
        task=task.text,
        chat_id=_chat_id(dialogue),
        session=sessions[-1] if sessions else None,
    )
    assert worker.participation is not None
    return with_values(conversation, worker_values(dialogue.study.protocol, worker.participation))


def _chat_id(dialogue: Dialogue) -> str:
    """It holds the time, because a restored backup gives out a dialogue's number again."""
    which = f"{dialogue.pk} {dialogue.started_at.timestamp()}"
    digest = salted_hmac("chat", which, dialogue.study.pseudonym_key, algorithm="sha256").digest()
    return str(uuid.UUID(bytes=digest[:16], version=4))


def end_chat(seats: list[Seat]) -> None:
    dialogue = seats[0].dialogue
    dialogue.move(Dialogue.Status.ENDED, ended_at=timezone.now())
    for seat in seats:
        _set_time_limit(seat, dialogue.study.protocol.chat.page_seconds)


def _set_time_limit(seat: Seat, seconds: float | None) -> None:
    if seat.participation:
        rows.update(seat.participation, **time_limit(seconds))
