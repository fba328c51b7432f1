"""Asking a bot once for a reply, off the event loop and outside the chats' database thread."""

import asyncio
import json
import logging
from dataclasses import replace
from functools import partial
from typing import Any

from django.db import DatabaseError, transaction

from chatbots.bots.base import Bot, BotError, OnText, Reply, WaitingBot, total_tokens
from chatbots.bots.kinds import KINDS
from chatbots.bots.registry import build_bot, built_bot
from chatbots.bots.spec import RemoteSpec
from chatbots.bots.streaming import ask
from chatbots.errors import UserError
from surveys.chat.bot_threads import limit_of, run_for_bot
from surveys.chat.replies import Task
from surveys.chat.thread import in_chat_thread
from surveys.lib.message_text import as_written, one_line
from surveys.lib.outages import log_fault
from surveys.models import Dialogue, Usage, rows
from surveys.wizard.answering import Wizard

logger = logging.getLogger(__name__)

COMPUTED_HERE = tuple(name for name, kind in KINDS.items() if kind.computes_locally)
ATTEMPT_SECONDS = 120
LONGEST_REPLY = 20_000


def attempt_seconds(task: Task) -> float:
    """A server's own time-out may be longer than ours, and then it is the one that counts."""
    own = task.bot.timeout_seconds if isinstance(task.bot, RemoteSpec) else 0
    return max(ATTEMPT_SECONDS, own + ATTEMPT_SECONDS / 4)


async def attempt(
    task: Task, on_text: OnText | None = None, purpose: str = Usage.Purpose.REPLY
) -> Reply:
    """Whatever goes wrong is raised as a BotError that is fit to be stored."""
    seconds, reply = attempt_seconds(task), Reply("")
    try:
        async with asyncio.timeout(seconds):
            reply = await _ask(task, on_text)
        reply = _checked(reply)
    except TimeoutError:
        error = BotError(f"No reply came within {seconds:g} seconds.", permanent=True)
        error.details = {"cut_off_calls": 1}
    except BotError as fault:
        error = fault
    except UserError as fault:
        error = BotError(str(fault), permanent=True)
        error.was_turned_away = True
    except Exception as fault:
        logger.exception("The bot of dialogue %s crashed.", task.dialogue_id)
        error = BotError(f"{type(fault).__name__}: {fault}")
    else:
        await count_tokens(task, purpose, reply.details)
        return reply
    error.details = total_tokens(error.details, reply.details)
    await count_tokens(task, purpose, error.details)
    error.args = (one_line(str(error))[:700],)
    raise error


async def count_tokens(task: Task, purpose: str, details: dict[str, Any]) -> None:
    """At once, since they are paid for even if the reply is never stored."""
    try:
        if tokens := total_tokens(details):
            await in_chat_thread(_store_usage, task.dialogue_id, purpose, tokens)
    except DatabaseError as fault:
        log_fault("The tokens of a reply were not counted", fault)


@transaction.atomic
def _store_usage(dialogue_id: int, purpose: str, tokens: dict[str, int]) -> None:
    [dialogue] = rows.select(Dialogue, "id", dialogue_id)
    chat = {"dialogue": dialogue, "origin": dialogue.origin}
    Usage.record(dialogue.study_id, dialogue.arm.name, purpose, tokens, **chat)


async def _ask(task: Task, on_text: OnText | None) -> Reply:
    in_thread = partial(run_for_bot, task.arm_id, computed_here=task.bot.kind in COMPUTED_HERE)
    bot: Bot
    if isinstance(task.bot, Wizard):
        bot = task.bot
    else:
        built = built_bot(task.bot)
        bot = await in_thread(partial(build_bot, task.bot)) if built is None else built
    tidied = (lambda text: on_text(as_written(text[:LONGEST_REPLY]))) if on_text else None
    if not isinstance(bot, WaitingBot):
        return await ask(bot, task.conversation, tidied, in_thread)
    async with limit_of(task.arm_id):
        return await ask(bot, task.conversation, tidied)


def _checked(reply: Reply) -> Reply:
    is_cut = len(reply.text.rstrip()) > LONGEST_REPLY
    reply = replace(reply, text=as_written(reply.text[:LONGEST_REPLY]))
    if reply.is_empty:
        raise BotError("The reply was empty.")
    # A reply that cannot be stored fails here, where it counts as the bot's fault.
    json.dumps(reply.details, allow_nan=False)
    return reply.with_details({"truncated": True}) if is_cut else reply
