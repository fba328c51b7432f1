"""The server's background work, run by hand so that a test can skip through an outage."""

import asyncio

from chatbots.bots.base import BotError
from surveys.chat import probes, runner
from surveys.chat.breaker import handle_failure
from surveys.sitting.entry import enter_preview
from tests.support.sitting import Worker


def run_background_round():
    """Compute the replies that are owed and make the probes that are due, and wait for them."""

    async def one_round():
        await runner.tend_jobs()
        await probes.tend_breakers()
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(others)

    asyncio.run(one_round())


def trip(study, error="The server said no."):
    """Make a worker's reply fail in a way that trips the breaker of the study's first bot."""
    worker = Worker(enter_preview(study, study.arms.first())).start()
    worker.say("hello there")
    fault = BotError(error)
    fault.is_outage = True
    handle_failure(worker.seat.dialogue.jobs.get().pk, fault)
    return worker
