"""Differences between bots that are planted in a rehearsal, to try out a report or a rule."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Any

from channels.db import database_sync_to_async

from chatbots.errors import UserError
from surveys.lib.seeds import seeded
from surveys.models import Study
from surveys.models.trial import ARM_NAME
from surveys.sitting.entry import find_by_token
from surveys.study_file.protocol import Protocol
from surveys.study_file.questions import Choice, NumericQuestion, Question, Vote

TIE_WITHIN = 0.2  # Standard deviations.
SDS_IN_A_SCALE = 4  # So that one is about a point on a scale from 1 to 5.
LARGEST_EFFECT = 10
# Answers about the worker follow a hidden attitude. These give a measure of three items a
# reliability near 0.95, and a correlation near 0.8 between before and after.
STABILITY, ITEM_NOISE, SDS_IN_AN_ITEM = 0.85, 0.35, 5


def parse_effects(study: Study, planted: Sequence[str]) -> dict[str, float]:
    """Reads `BOT=EFFECT`, where the effect is in standard deviations of an answer."""
    effects = {}
    for each in planted:
        bot, _, number = (part.strip() for part in each.rpartition("="))
        try:
            effects[bot] = float(number)
        except ValueError:
            effects[bot] = math.nan
        if bot not in study.protocol.bots or not abs(effects[bot]) <= LARGEST_EFFECT:
            raise UserError(
                f"Write --plant as BOT=0.5, with a number from -{LARGEST_EFFECT} to "
                f"{LARGEST_EFFECT} and one of {', '.join(study.protocol.bots)}."
            )
    return effects


@database_sync_to_async
def effects_on_page(effects: Mapping[str, float], worker_path: str) -> list[float]:
    """Of the trial's one or two bots. The pages are blind, so only the database can tell."""
    worker = find_by_token(worker_path.rstrip("/").rpartition("/")[2])
    assert worker is not None
    trial = worker.trials.filter(order=worker.order).order_by("showings__position")
    return [effects.get(arm, 0) for arm in trial.values_list(ARM_NAME, flat=True)]


def attitude_answers(
    protocol: Protocol, seed: int, effect: float | None, first: Mapping[str, Any] | None = None
) -> dict[str, str]:
    """One worker's answers to the items of each outcome. `effect` is None before the chat.

    In a later wave, their `first` answers show the attitude that they started from.
    """
    answers: dict[str, str] = {}
    questions = {q.name: q for q in protocol.questions if isinstance(q, NumericQuestion)}
    for outcome, items in protocol.outcomes.items():
        attitude, rng = seeded(seed, outcome).gauss(0, 1), seeded(seed, outcome, effect is None)
        scale, given = (
            questions[items[0].removeprefix("-")],
            (first or {}).get(items[0].lstrip("-")),
        )
        if given is not None:
            attitude = SDS_IN_AN_ITEM * ((given - scale.min) / (scale.max - scale.min) - 0.5)
            attitude *= -1 if items[0].startswith("-") else 1
        if effect is not None:
            attitude = rng.gauss(STABILITY * attitude + effect, math.sqrt(1 - STABILITY**2))
        for item in items:
            question = questions[item.removeprefix("-")]
            felt = rng.gauss(-attitude if item.startswith("-") else attitude, ITEM_NOISE)
            point = question.min + (0.5 + felt / SDS_IN_AN_ITEM) * (question.max - question.min)
            passing = question.passing
            answers.setdefault(question.name, str(min(max(round(point), passing[0]), passing[-1])))
    return answers


def planted_answer(
    question: Question, effects: Sequence[float], column: int, rng: random.Random
) -> Any:
    """The value to store, or None for a question on which nothing can be planted."""
    if not effects:
        return None
    if isinstance(question, Vote):
        lead = rng.gauss(effects[0] - effects[1], 1)
        return "tie" if question.tie and abs(lead) < TIE_WITHIN else "ab"[lead < 0]
    if question.about not in ("partner", "reply"):
        return None
    liking = rng.gauss(effects[column], 1)
    if isinstance(question, NumericQuestion):
        share = min(max(0.5 + liking / SDS_IN_A_SCALE, 0), 1)
        return round(question.min + share * (question.max - question.min))
    if isinstance(question, Choice):
        return question.options[0] if liking > 0 else rng.choice(question.options[1:])
    return None
