"""Where bots reply. Each bot has a limit of its own, so none can starve another."""

import asyncio
import os
import sys
from collections.abc import Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from django.conf import settings

from surveys.lib.cores import pool_on_every_core

Result = TypeVar("Result")
CORES = os.cpu_count() or 1

# More threads than cores would only slow every network down, so those bots take turns.
_computing = pool_on_every_core(CORES, "bot-computing")
# Other bots mostly wait. A thread is started only when none is idle.
_waiting = pool_on_every_core(sys.maxsize, "bot-waiting")
# By event loop and arm. An entry lasts only while some reply holds it or waits for it.
_limits: WeakValueDictionary[tuple[object, int], asyncio.Semaphore] = WeakValueDictionary()


def limit_of(arm_id: int, *, computed_here: bool = False) -> asyncio.Semaphore:
    """Hold it for as long as one of the bot's replies is being made."""
    most = CORES if computed_here else settings.EVALSITE_REPLIES_PER_BOT
    return _limits.setdefault((asyncio.get_running_loop(), arm_id), asyncio.Semaphore(most))


async def run_for_bot(arm_id: int, work: Callable[[], Result], *, computed_here: bool) -> Result:
    """Run work that blocks in a thread, within the bot's limit."""
    loop, limit = asyncio.get_running_loop(), limit_of(arm_id, computed_here=computed_here)
    await limit.acquire()
    started = (_computing if computed_here else _waiting).submit(work)

    def release(_: object) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(limit.release)

    # A thread cannot be stopped, so it counts against its bot even after the caller has given up.
    started.add_done_callback(release)
    return await asyncio.wrap_future(started)
