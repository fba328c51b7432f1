"""Sees each owed reply through: takes its job, asks the bot, waits, stores it and says so."""

import asyncio
import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from channels.db import database_sync_to_async
from channels.exceptions import ChannelFull
from channels.layers import get_channel_layer
from django.conf import settings
from django.db import DatabaseError

from chatbots.bots.base import BotError, total_tokens
from chatbots.bots.remote import pause_after
from surveys.chat import breaker, replies
from surveys.chat.attempts import attempt, count_tokens
from surveys.chat.pacing import Draft, pace
from surveys.chat.thread import in_chat_thread
from surveys.lib.announcements import announce
from surveys.lib.outages import OUTAGES, log_fault
from surveys.models import Usage
from surveys.sitting.leaving import give_up_on_reply

CHANNEL = "replies"  # Where bot workers listen.
RETRY_SECONDS = 1  # For the database.
DRAIN_SECONDS = 10
INTERRUPTED = "The site stopped while the agent was at work, so the turn was not sent again."

_running: dict[int, asyncio.Task[None]] = {}
_leased: set[int] = set()


def use_one_core_per_reply() -> None:
    """Call before torch is loaded."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


async def submit(job_id: int) -> None:
    """Have a job done, here or by a bot worker. Submitting one twice is harmless."""
    if not settings.REDIS_URL:
        start(job_id)
        return
    with contextlib.suppress(ChannelFull):  # Bot workers look in the database too.
        await get_channel_layer().send(CHANNEL, {"type": "reply.owed", "job": job_id})


def start(job_id: int, claimed: replies.Task | None = None, *beside: replies.Task) -> None:
    """`claimed` is the job's task if the caller holds its lease, and `beside` the other side's."""
    if job_id not in _running:
        _running[job_id] = asyncio.create_task(_run(job_id, [claimed, *beside] if claimed else []))
        _running[job_id].add_done_callback(lambda _: _running.pop(job_id))


async def tend_jobs() -> None:
    """Keep the leases of the jobs in hand, and pick up any that a dead process dropped."""
    if _leased:
        await in_chat_thread(replies.renew, list(_leased))
    for job_id in await in_chat_thread(replies.unclaimed_jobs):
        start(job_id)


async def drain() -> None:
    """Give the jobs that are now in hand some time to finish."""
    if _running:
        await asyncio.wait(list(_running.values()), timeout=DRAIN_SECONDS)


async def hand_back_jobs() -> None:
    """Stop, and let the next runner take over without waiting for the leases to end."""
    unfinished = list(_leased)
    for task in _running.values():
        task.cancel()
    await asyncio.gather(*_running.values(), return_exceptions=True)
    if unfinished:
        await in_chat_thread(replies.renew, unfinished, timedelta(0))


async def _run(job_id: int, claimed: Sequence[replies.Task]) -> None:
    tasks = claimed
    try:
        tasks = claimed or await in_chat_thread(replies.claim_turn, job_id)
        _leased.update(task.job_id for task in tasks)
        await _answer(tasks)
    except Exception as fault:
        log_fault("A reply job stopped, and is taken again when its lease ends", fault)
    finally:
        _leased.difference_update(task.job_id for task in tasks)


async def _answer(tasks: Sequence[replies.Task]) -> None:
    """Make the replies to one message: one, or two that are shown side by side."""
    while tasks:
        drafts = [Draft(task) for task in tasks]
        # A reply is stored only when it is due, so every stored message may be shown.
        work = [asyncio.create_task(each) for each in (*map(_write, drafts), pace(drafts))]
        try:
            await asyncio.gather(*work)
        finally:
            for each in work:
                each.cancel()
        tasks = [draft.task for draft in drafts if not await _settle(draft)]
        await announce(drafts[0].task.dialogue_id)


async def _write(draft: Draft) -> None:
    """Ask the bot until it has replied, or until its job has failed or been put off."""
    if draft.task.kept:
        draft.finish(draft.task.kept)
    elif draft.task.was_started:
        await count_tokens(draft.task, Usage.Purpose.REPLY, {"cut_off_calls": 1})
        if draft.task.has_effects:
            await database_sync_to_async(give_up_on_reply)(draft.task.job_id, INTERRUPTED)
            draft.finish(None)
        elif not await database_sync_to_async(breaker.keep_if_affordable)(draft.task.job_id):
            draft.finish(None)
    while draft.ready_at is None:
        try:
            reply = await attempt(draft.task, draft.write if draft.task.chat.stream else None)
        except BotError as fault:
            if not await _may_retry(draft, fault):
                draft.finish(None)
        else:
            draft.finish(
                reply := reply.with_details(total_tokens(reply.details, draft.task.wasted))
            )
            if draft.task.has_effects or total_tokens(reply.details):
                with contextlib.suppress(DatabaseError):  # It is needed only after a crash.
                    await in_chat_thread(replies.keep, draft.task.job_id, reply)


async def _settle(draft: Draft) -> bool:
    """Store the draft's reply, if it has one. False if the bot should be asked again."""
    while draft.reply and draft.ready_at:
        try:
            delivery = draft.task, draft.reply, draft.ready_at, draft.lateness
            await in_chat_thread(replies.deliver, *delivery)
            break
        except OUTAGES as fault:  # The reply may have cost money, so it is kept.
            log_fault("A reply waits for the database", fault)
            await asyncio.sleep(RETRY_SECONDS)
        except Exception as fault:
            # It uses up an attempt; otherwise the same reply would be bought again at every lease.
            log_fault("A reply could not be stored", fault)
            error = BotError(f"Its reply could not be stored: {type(fault).__name__}.")
            error.details = total_tokens(draft.reply.details)
            draft.task = replace(draft.task, wasted={})  # The reply's own count includes those.
            return not await _may_retry(draft, error)
    return True


async def _may_retry(draft: Draft, fault: BotError) -> bool:
    """Whether the bot may be asked again. If so, this returns when it is time to."""
    task = draft.task
    draft.write("")
    draft.task = task.after(fault)
    # The lease is not renewed meanwhile, since a tripped breaker sets a longer one.
    _leased.discard(task.job_id)
    if not await database_sync_to_async(breaker.handle_failure)(task.job_id, fault):
        return False
    _leased.add(task.job_id)
    await asyncio.sleep(pause_after(fault, task.conversation.attempt or 0))
    return await in_chat_thread(replies.start_again, task.job_id)
