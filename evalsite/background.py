"""The work that a process does between requests, started and stopped with it."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from datetime import timedelta
from typing import Any

from channels.db import database_sync_to_async
from django.conf import settings

from chatbots.bots.registry import build_bot
from evalsite import peers
from evalsite.console.files.upload_store import delete_old_uploads
from evalsite.console.running.rehearsing import end_dead_rehearsals
from evalsite.stopping import tend_stopping_rules
from surveys.chat import runner
from surveys.chat.alerts import send_due_alerts
from surveys.chat.attempts import COMPUTED_HERE
from surveys.chat.probes import tend_breakers
from surveys.lib.cores import pool_on_every_core
from surveys.lib.outages import log_fault, log_task_fault
from surveys.models import Chore, Study
from surveys.recruiting.sync import sync_all, sync_changed
from surveys.sitting.time_limits import sweep_overdue

SYNC_EVERY = timedelta(minutes=1)
Work = Callable[[], Awaitable[object]]
_chore_threads = pool_on_every_core(7, "chores")


def in_thread(work: Callable[[], object]) -> Work:
    """Away from the chats' own database thread, which nothing slow may hold."""
    return database_sync_to_async(work, thread_sensitive=False, executor=_chore_threads)


def sync_marketplaces() -> None:
    if Chore.claim("marketplaces", SYNC_EVERY):
        sync_all()
    else:
        sync_changed()


def warm_up_bots(warm: set[int]) -> None:
    """Load the models of each open study, once, before anyone waits for them."""
    for study in Study.objects.filter(status=Study.Status.OPEN).exclude(pk__in=warm):
        warm.add(study.pk)
        for partner in study.protocol.bots.values():
            if partner.kind in COMPUTED_HERE:
                build_bot(study.runnable(partner.model_dump()))


async def attempt(work: Work) -> None:
    try:
        await work()
    except Exception as fault:
        log_fault("Background work failed", fault)


async def repeat(work: Work, seconds: float) -> None:
    while True:
        await attempt(work)
        await asyncio.sleep(seconds)


@contextlib.asynccontextmanager
async def running(*loops: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    asyncio.get_running_loop().set_exception_handler(log_task_fault)
    tasks = [asyncio.create_task(loop) for loop in loops]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


@contextlib.asynccontextmanager
async def answering() -> AsyncIterator[None]:
    """Compute replies for the length of the block, and then hand back those not finished."""
    warm_up = in_thread(functools.partial(warm_up_bots, set()))
    async with running(repeat(runner.tend_jobs, 2), repeat(tend_breakers, 1), repeat(warm_up, 10)):
        yield
    await attempt(runner.hand_back_jobs)


async def lifespan(scope: dict[str, Any], receive: Callable, send: Callable) -> None:
    await receive()
    async with (
        running(repeat(in_thread(sweep_overdue), 1), repeat(in_thread(sync_marketplaces), 5)),
        running(repeat(in_thread(send_due_alerts), 2), repeat(in_thread(delete_old_uploads), 3600)),
        running(
            repeat(in_thread(tend_stopping_rules), 3), repeat(in_thread(end_dead_rehearsals), 5)
        ),
        running(repeat(in_thread(peers.check_in), 5)) if settings.REDIS_URL else answering(),
    ):
        await send({"type": "lifespan.startup.complete"})
        await receive()
    await send({"type": "lifespan.shutdown.complete"})
