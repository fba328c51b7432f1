"""Dialogues as the console shows them: who said what, the answers, and the belief."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.db.models import Prefetch, QuerySet

from analysis.dataset import sliced
from chatbots.bots.base import Turn
from chatbots.bots.placeholders import quoted
from chatbots.self_assessment.detector import load_detector
from evalsite.console.masking import Mask
from surveys.lib.seen import Facts
from surveys.lib.shown_reply import EVERYTHING, ReplyView, chars_for_each
from surveys.models import Answer, Dialogue, Message, Participation, Seat, Showing, Trial
from surveys.models.trial import exclusion_of_dialogue
from surveys.sitting.worker_values import filled, worker_values

if TYPE_CHECKING:
    from analysis.metrics.belief import Belief

SHADES = 6


@dataclass(frozen=True)
class Line:
    message: Message
    speaker: str
    is_worker: bool
    on_right: bool
    turn: int  # Of this speaker, from 1.
    answers: list[Answer]  # About the message, and about its steps.
    view: ReplyView
    mask: Mask | None

    @property
    def shown(self) -> dict[str, Any]:
        message = self.message
        is_filtered = bool(message.details.get("filtered"))
        text, steps = message.text, message.steps
        if self.mask:
            text, steps = self.mask(text), self.mask.records(steps)
        shown = self.view.show(text, steps, is_filtered=is_filtered)
        for step in shown.get("steps", ()):
            step["answers"] = self._badges(step["index"])
        return shown

    @property
    def badges(self) -> list[str]:
        return self._badges(None)

    def _badges(self, step: int | None) -> list[str]:
        text = self.message.text
        return [
            f"{each.question.replace('_', ' ')}: {answer_text(each.value, text, self.mask)}"
            for each in self.answers
            if each.step == step
        ]


@dataclass(frozen=True)
class Side:
    seat: Seat
    name: str
    answers: list[Answer]  # About the partner.


@dataclass(frozen=True)
class Rating:
    """What one trial's worker said about the dialogue."""

    trial: Trial
    name: str  # Of the worker.
    answers: list[Answer]  # About the dialogue, and about the whole trial.
    letter: str = ""  # Side by side, the dialogue was "A" or "B".
    beside: Dialogue | None = None

    @property
    def sitting_answers(self) -> QuerySet[Answer]:
        return self.trial.participation.answers.about_sitting()


@dataclass(frozen=True)
class Transcript:
    dialogue: Dialogue  # Annotated with `exclusion`, which saves a query for each.
    sides: list[Side]
    lines: list[Line]
    ratings: list[Rating] = field(default_factory=list)

    @property
    def is_pair(self) -> bool:
        return all(side.seat.kind == Seat.Kind.HUMAN for side in self.sides)

    @cached_property
    def values(self) -> dict[str, str]:
        """What the task's placeholders stood for. A stored transcript's task has none."""
        worker = self.sides[0].seat.participation
        return worker_values(self.dialogue.study.protocol, worker) if worker else {}

    @property
    def context(self) -> str:
        return self._filled("context", {name: quoted(each) for name, each in self.values.items()})

    @property
    def expected(self) -> str:
        return self._filled("expected", self.values)

    def _filled(self, part: str, values: dict[str, str]) -> str:
        return filled(getattr(self.dialogue.task, part, ""), values)


def answer_text(value: object, reply: str = "", mask: Mask | None = None) -> str:
    """A checklist's value lists what was ticked, and a span's lists the marks in `reply`."""
    if not isinstance(value, list):
        return str(value) or "None"
    quote = mask or sliced
    parts = (
        f"“{quote(reply, each['start'], each['end'])}” {each['label']}".strip()
        if isinstance(each, dict)
        else str(each)
        for each in value
    )
    return "; ".join(parts) or "None"


def read_transcripts(
    dialogues: QuerySet[Dialogue],
    workers: QuerySet[Participation] | None = None,
    mask: Mask | None = None,
) -> list[Transcript]:
    """In the same number of queries, however many there are. Only `workers`' ratings are shown."""
    showings, answers = Showing.objects.order_by("trial"), Answer.objects.all()
    if workers is not None:
        showings = showings.filter(trial__participation__in=workers)
        answers = answers.filter(participation__in=workers)
    showings = showings.select_related("trial__participation").prefetch_related(
        "trial__answers", "trial__participation__flags", "trial__showings__seat__dialogue__arm"
    )
    related = (Prefetch("seats__answers", answers), Prefetch("seats__showings", showings))
    dialogues = dialogues.select_related("arm", "task").annotate(exclusion=exclusion_of_dialogue())
    dialogues = dialogues.prefetch_related("study", "messages", *related)
    return [_transcript(dialogue, mask) for dialogue in dialogues]


def _transcript(dialogue: Dialogue, mask: Mask | None) -> Transcript:
    seats = sorted(dialogue.seats.all(), key=lambda seat: seat.side)
    workers = [seat.side for seat in seats if seat.kind == Seat.Kind.HUMAN]
    answers = [answer for seat in seats for answer in seat.answers.all()]
    sides = [
        Side(
            seat,
            "User"
            if dialogue.is_stored and seat.side in workers
            else _speaker(seat, is_pair=len(workers) == 2),
            [each for each in seat.answers.all() if each.message_id is None],
        )
        for seat in seats
    ]
    step_chars = chars_for_each(message.steps for message in dialogue.messages.all())
    view = ReplyView(
        dialogue.study.protocol.chat.markdown, EVERYTHING, step_chars, dialogue.is_stored
    )
    lines = [
        Line(
            message,
            sides[message.side].name,
            is_worker=message.side in workers,
            on_right=message.side == workers[0],
            turn=message.position // 2 + 1,
            answers=[each for each in answers if each.message_id == message.pk],
            view=replace(view, markdown=False) if workers == [message.side] else view,
            mask=mask,
        )
        for message in dialogue.messages.all()
    ]
    ratings = [_rating(showing, side) for side in sides for showing in side.seat.showings.all()]
    if mask:
        dialogue.item = mask(dialogue.item)  # The page cuts it short.
    sides.sort(key=lambda side: side.seat.side not in workers)
    return Transcript(dialogue, sides, lines, ratings)


def _rating(showing: Showing, side: Side) -> Rating:
    trial = showing.trial
    own = [each for each in side.answers if each.participation_id == trial.participation_id]
    beside = next((s.seat.dialogue for s in trial.showings.all() if s.pk != showing.pk), None)
    name = side.name if side.seat.participation_id else "Rater"
    letter = "AB"[showing.position] if beside else ""
    return Rating(trial, name, [*own, *trial.answers.all()], letter, beside)


def _speaker(seat: Seat, *, is_pair: bool) -> str:
    if is_pair:
        return f"Worker {seat.side + 1}"
    return "Worker" if seat.kind == Seat.Kind.HUMAN else seat.kind.capitalize()


def exclusion_facts(trial: Trial) -> Facts:
    return {"the reason to exclude it": trial.excluded_reason}


def suspicions(transcripts: list[Transcript]) -> list[dict[int, float]]:
    """For each transcript, the probability of a problem with each suspect reply, by position."""
    detector = load_detector()
    turns = [
        [Turn("human" if line.is_worker else "bot", line.message.text) for line in each.lines]
        for each in transcripts
    ]
    return [
        {at: p for at, p in enumerate(scores) if p is not None and detector.is_suspect(p)}
        for scores in detector.score_transcripts(turns)
    ]


def belief_grid(belief: "Belief") -> dict[str, Any]:
    """A row for each fact, likeliest first, and a shaded cell for each turn."""
    histories = zip(*belief.probabilities, strict=True)
    by_fact = zip(belief.evidence.facts, belief.evidence.is_true, histories, strict=True)
    rows = [
        {"fact": fact, "is_true": is_true, "cells": [(100 * p, _shade(p)) for p in history]}
        for fact, is_true, history in sorted(by_fact, key=lambda row: -row[2][-1])
    ]
    return {"belief": belief, "rows": rows}


def _shade(probability: float) -> int:
    return min(int(probability * SHADES + 0.25), SHADES - 1)
