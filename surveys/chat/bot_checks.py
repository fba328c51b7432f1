"""Asks each of a study's bots for one reply, before any worker has to."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from chatbots.bots.base import BotError
from chatbots.bots.registry import ping, why_cut_off
from chatbots.bots.spec import BaseSpec, BotSpec
from chatbots.conversation import Conversation, Turn
from chatbots.dealing import deal
from chatbots.errors import UserError
from chatbots.personas import builtin_personas
from surveys.models import Study, Usage
from surveys.models.model_costs import NO_ROOM, ModelCosts
from surveys.sitting.personas import persona_pool
from surveys.sitting.worker_values import with_values
from surveys.study_file.language import in_language_of, translated
from surveys.study_file.protocol import Protocol
from surveys.study_file.tasks import Task

EXAMPLE = "An example"  # In place of what a worker would have written.


@dataclass(frozen=True)
class BotCheck:
    bot: str
    reply: str = ""
    fault: str = ""
    seconds: float = 0  # Loading included, the first time.
    cut_off: str = ""  # Why the reply is not whole, and the cure.
    details: dict[str, Any] = field(default_factory=dict)  # Of the reply, or of the error.


def check_bots(
    protocol: Protocol,
    runnable: Callable[[dict[str, Any]], BotSpec],
    personas: Sequence[Sequence[str]] | None = None,
    tasks: Sequence[Task] = (),
    affords: Callable[[str], bool] = lambda bot: True,
) -> Iterator[BotCheck]:
    """All but `protocol` come from the Study or the StudyFile to which the protocol belongs."""
    if personas is None:
        personas = builtin_personas() if protocol.has_personas else []
    chat = deal(personas, seed=0).conversation if personas else Conversation()
    if tasks:
        with in_language_of(protocol):
            opening = Turn("human", translated(tasks[0].text))
        chat = replace(chat, transcript=(opening,), context=tasks[0].context, task=opening.text)
    chat = with_values(chat, dict.fromkeys(protocol.worker_values, EXAMPLE))
    for name, partner in protocol.bots.items():
        if not isinstance(partner, BaseSpec):
            continue
        if not affords(name):
            yield BotCheck(name, fault=NO_ROOM)
            continue
        started = time.perf_counter()
        try:
            reply = ping(runnable(partner.model_dump()), chat)
        except BotError as error:
            yield BotCheck(name, fault=str(error), details=error.details)
        except UserError as error:
            yield BotCheck(name, fault=str(error))
        else:
            seconds = time.perf_counter() - started
            yield BotCheck(name, reply.turn.said, "", seconds, why_cut_off(reply), reply.details)


def check_study_bots(study: Study) -> Iterator[BotCheck]:
    tasks = [Task(*row) for row in study.tasks.values_list("name", "text", "context")[:1]]
    for check in check_bots(
        study.protocol,
        study.runnable,
        persona_pool(study),
        tasks,
        lambda bot: ModelCosts(study).affords_call(bot),
    ):
        Usage.record(study.pk, check.bot, Usage.Purpose.CHECK, check.details)
        yield check
