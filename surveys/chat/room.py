"""The chat as one worker sees it, and what they can do in it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from surveys.chat.frames import Rate
from surveys.chat.replies import Task, claim_new, task_for
from surveys.chat.reply_questions import (
    asked_about,
    asked_after_each_turn,
    clean,
    describe,
)
from surveys.chat.rules import MessageRefused, check_message
from surveys.lib.message_text import as_written
from surveys.models import Answer, Dialogue, Message, ReplyJob, Study, rows
from surveys.models.participation import CHATTING
from surveys.sitting.display import Display
from surveys.sitting.pages.sequence import move_on
from surveys.sitting.turns import add_message, end_chat, load_columns, load_messages
from surveys.study_file.questions import ButtonQuestion


@dataclass(frozen=True)
class SeatId:
    """Which seat a socket speaks for. Side by side, it is the one in A's dialogue."""

    dialogue_id: int
    side: int
    beside: int | None = None  # The id of B's dialogue.

    @property
    def dialogue_ids(self) -> tuple[int, ...]:
        return (self.dialogue_id,) if self.beside is None else (self.dialogue_id, self.beside)


class Asked(NamedTuple):
    """Where a question stands in the chat."""

    position: int
    question: str
    column: int | None = None  # As in the frame that answers it.


class Room:
    """One reading of a trial's dialogue, or of its two side by side, from the worker's side."""

    owed: ReplyJob | None = None  # The reply that `say` just asked for. Side by side, A's.

    def __init__(self, seat_id: SeatId, *, lock: bool = False) -> None:
        self.columns = load_columns(seat_id.dialogue_ids, lock=lock)
        self.seats = self.columns[0]
        self.seat = self.seats[seat_id.side]
        self.dialogue = self.seat.dialogue
        self.protocol = self.dialogue.study.protocol
        stored = [load_messages(each) for each in seat_id.dialogue_ids]
        # A reply is shown only once the one beside it is there, so neither is seen to be slower.
        self.transcripts = [messages[: min(map(len, stored))] for messages in stored]
        self.messages = self.transcripts[0]
        self.tasks: list[Task] = []  # Of the replies whose leases the caller of `say` holds.
        assert self.seat.participation is not None
        self.worker = self.seat.participation

    @property
    def is_side_by_side(self) -> bool:
        return len(self.columns) > 1

    @property
    def is_present(self) -> bool:
        return self.worker.is_on(CHATTING) and self.worker.order == self.seat.order

    @property
    def is_running(self) -> bool:
        return any(seats[0].dialogue.status == Dialogue.Status.CHATTING for seats in self.columns)

    @property
    def is_my_turn(self) -> bool:
        return self.is_running and len(self.messages) % 2 == self.seat.side

    @property
    def may_finish(self) -> bool:
        if not self.is_running:
            return True
        return self.is_my_turn and len(self.messages) >= 2 * self.protocol.chat.min_turns

    def questions(self) -> dict[Asked, ButtonQuestion]:
        """What the worker is asked about single replies, and about turns."""
        votes, asked = asked_after_each_turn(self.protocol), {}
        for position in range(1 - self.seat.side, len(self.messages), 2):
            for at, messages in enumerate(self.transcripts):
                column = at if self.is_side_by_side else None
                for question in asked_about(self.protocol, messages[position]):
                    if not question.bots or question.is_for(self.dialogue.arm.name):
                        asked[Asked(position, question.name, column)] = question
            asked |= {Asked(position, vote.name): vote for vote in votes}
        return asked

    def subject_of(self, asked: Asked) -> dict[str, Any]:
        """The fields that say what an answer to this question is about."""
        if self.is_side_by_side and asked.column is None:
            trial = self.worker.trials.get(order=self.seat.order)
            return {"trial": trial, "turn": asked.position // 2 + 1}
        at = asked.column or 0
        seat, message = self.columns[at][self.seat.side], self.transcripts[at][asked.position]
        return {"seat": seat, "message": message}

    def _answers(self) -> dict[Asked, Answer]:
        positions = {
            message.pk: (message.position, at if self.is_side_by_side else None)
            for at, messages in enumerate(self.transcripts)
            for message in messages
        }
        given, answers = Q(message__in=list(positions)), {}
        if self.is_side_by_side:
            given |= Q(trial__order=self.seat.order, turn__isnull=False)
        for answer in Answer.objects.filter(given, participation=self.worker):
            if answer.turn:
                position, column = 2 * answer.turn - 1 - self.seat.side, None
            else:
                position, column = positions[answer.message_id or 0]
            answers[Asked(position, answer.question, column)] = answer
        return answers

    def require_reply_answers(self) -> None:
        required = {at for at, question in self.questions().items() if question.required}
        if not required or required <= self._answers().keys():
            return
        if self.is_side_by_side:
            raise MessageRefused(_("Please answer the questions under the two replies first."))
        raise MessageRefused(_("Please answer the question under your partner's message first."))

    def state(self) -> dict[str, Any]:
        """All that the browser learns. Nothing in it may depend on who the partner is."""
        if not self.is_present:
            return {"type": "moved"}
        messages = [self._describe(position) for position in range(len(self.messages))]
        questions = self.questions()
        answers = self._answers() if questions else {}
        for at, question in questions.items():
            shown = messages[at.position]
            under = shown if at.column is None else shown["replies"][at.column]
            under["questions"].append(describe(question, answers.get(at)))
        return {
            "type": "state",
            "messages": messages,
            "my_turn": self.is_my_turn,
            "may_finish": self.may_finish,
            "ended": not self.is_running,
            "seconds_left": self.worker.seconds_left,
            "final": self.worker.is_deadline_final,
            "delay_seconds": self.worker.delay_seconds,
        }

    def _describe(self, position: int) -> dict[str, Any]:
        mine = position % 2 == self.seat.side
        display = Display(self.protocol)
        shown = [
            {**display.in_chat(messages[position], mine=mine), "questions": []}
            for messages in self.transcripts
        ]
        if mine or not self.is_side_by_side:
            return shown[0]
        return {"mine": False, "replies": shown, "questions": []}


@transaction.atomic
def say(
    seat_id: SeatId,
    position: int,
    text: str,
    typing: dict[str, float] | None,
    *,
    claim: bool = False,
) -> Room:
    """Store a worker's message once, however often it is sent. Returns the room as it is then."""
    room = Room(seat_id, lock=True)
    text = as_written(text)
    if position < len(room.messages):
        stored = room.messages[position]
        if stored.side == seat_id.side and stored.text == text:
            return room
    if not room.is_my_turn or position != len(room.messages):
        raise MessageRefused(_("The chat has moved on, so this message was not sent."))
    check_message(text, room.protocol.chat, room.seat.persona)
    room.require_reply_answers()
    details = {"typing": typing} if typing else {}
    for seats, messages in zip(room.columns, room.transcripts, strict=True):
        messages.append(Message(position=position, text=text, details=details))
        job = add_message(seats, messages[-1], due_at=room.owed.due_at if room.owed else None)
        room.owed = room.owed or job
        if claim and job and claim_new(job):
            room.tasks.append(task_for(job, seats, messages))
    return room


@transaction.atomic
def store_answer(seat_id: SeatId, frame: Rate) -> None:
    """The first answer stands."""
    room = Room(seat_id, lock=True)
    asked = Asked(frame.position, frame.question, frame.column)
    question = room.questions().get(asked)
    fields = clean(question, frame) if question else None
    if not room.is_present or fields is None:
        raise MessageRefused(_("That question is not open."))
    Answer.objects.get_or_create(
        participation=room.worker,
        question=asked.question,
        page=CHATTING,
        defaults=fields,
        **room.subject_of(asked),
    )


@transaction.atomic
def finish_chat(seat_id: SeatId) -> None:
    [dialogue] = rows.select(Dialogue, "id", seat_id.dialogue_id)
    [study] = rows.select(Study, "id", dialogue.study_id, lock=True)  # The worker changes page.
    room = Room(seat_id, lock=True)
    if not room.is_present:
        return
    if not room.may_finish:
        too_soon = _("Please chat for at least %(turns)s turns.")
        raise MessageRefused(too_soon % {"turns": room.protocol.chat.min_turns})
    room.require_reply_answers()
    if room.is_running:
        for seats in room.columns:
            end_chat(seats)
    room.worker.study = study
    move_on(room.worker)
