"""Differences between bots that are planted in a rehearsal, to try out a report or a rule."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Any

from channels.db import database_sync_to_async

from chatbots.errors import UserError
from surveys.models import Study
from surveys.sitting.entry import find_by_token
from surveys.study_file.questions import Choice, NumericQuestion, Question, Vote

TIE_WITHIN = 0.2  # Standard deviations.
SDS_IN_A_SCALE = 4  # So that one is about a point on a scale from 1 to 5.
LARGEST_EFFECT = 10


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
    return [
        effects.get(each.arm.name, 0) for each in worker.trials.get(order=worker.order).dialogues()
    ]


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
