"""Asks a worker whether an answer helped, but only where the detector cannot tell."""

import asyncio
import logging

from channels.db import database_sync_to_async
from django.db import transaction
from django.utils.translation import gettext as _

from chatbots.bots.base import Turn
from chatbots.errors import UserError
from surveys.lib.announcements import announce
from surveys.lib.cores import pool_on_every_core
from surveys.models import Message
from surveys.sitting.turns import load_seats
from surveys.study_file.questions import Choice

logger = logging.getLogger(__name__)

ASKED = "help_prompt"  # The key, in a message's details, that says that the worker was asked.


class _HelpQuestion(Choice):
    """It is shown in the study's language, but its answers are stored in English."""

    def buttons(self) -> dict[str, object]:
        return {"text": _("Did that answer help?"), "choices": [("Yes", _("Yes")), ("No", _("No"))]}


QUESTION = _HelpQuestion.model_construct(
    name="answer_helped",
    text="Did that answer help?",
    options=("Yes", "No"),
    about="reply",
    required=False,  # It may appear after the worker has moved on.
)

_thread = pool_on_every_core(1, "detector")
_running: set[asyncio.Task[None]] = set()


def consider_soon(dialogue_id: int, follow_up: int) -> None:
    """Judge the answer before the message at position `follow_up`. The chat does not wait."""
    task = asyncio.create_task(consider(dialogue_id, follow_up))
    _running.add(task)
    task.add_done_callback(_running.discard)


async def consider(dialogue_id: int, follow_up: int) -> None:
    answer = follow_up - 1
    try:
        transcript = await database_sync_to_async(_transcript)(dialogue_id, follow_up)
        loop = asyncio.get_running_loop()
        verdict = await loop.run_in_executor(_thread, _unsure_verdict, transcript)
        if verdict and await database_sync_to_async(_ask)(dialogue_id, answer, verdict):
            await announce(dialogue_id)
    except UserError as error:
        logger.warning("Nobody is asked whether an answer helped: %s", error)
    except Exception:
        logger.exception("An answer in dialogue %s could not be judged.", dialogue_id)


def _transcript(dialogue_id: int, follow_up: int) -> list[Turn]:
    """A human partner counts as the bot, or the question would give the arm away."""
    messages = Message.objects.filter(dialogue=dialogue_id, position__lte=follow_up)
    return [Turn("human" if m.side == follow_up % 2 else "bot", m.text) for m in messages]


def _unsure_verdict(transcript: list[Turn]) -> dict[str, object] | None:
    from chatbots.self_assessment.detector import load_detector
    from chatbots.self_assessment.exchanges import find_exchanges

    detector = load_detector()
    for probability in detector.score(find_exchanges(transcript)[-1:]):
        if detector.is_unsure(probability):
            return {"probability": probability, "detector": detector.signature}
    return None


@transaction.atomic
def _ask(dialogue_id: int, position: int, verdict: dict[str, object]) -> bool:
    dialogue = load_seats(dialogue_id, lock=True)[0].dialogue
    protocol = dialogue.study.protocol
    answers = [message for message in dialogue.messages.all() if message.side == position % 2]
    # A finished chat has at least min_turns answers, so the cap holds however soon it ends.
    allowed = protocol.self_assessment.most_prompts(max(len(answers), protocol.chat.min_turns))
    message = answers[position // 2]
    if ASKED in message.details or sum(ASKED in each.details for each in answers) >= allowed:
        return False
    message.details[ASKED] = verdict
    message.save(update_fields=["details"])
    return True
