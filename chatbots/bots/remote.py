"""What the bots behind a server share: waiting without a thread, and trying again."""

import asyncio
import itertools
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from chatbots.bots.base import BotError, Conversation, OnText, Reply, total_tokens
from chatbots.bots.spec import BaseSpec, RemoteSpec
from chatbots.bots.transport import Server

FIRST_PAUSE_SECONDS = 1.0
LONGEST_OWN_PAUSE_SECONDS = 30.0

Result = TypeVar("Result")


def pause_after(error: BotError, attempt: int, longest: float = BaseSpec.longest_wait) -> float:
    """Seconds to wait after a failed attempt, counted from 0."""
    own = min(FIRST_PAUSE_SECONDS * 3 ** min(attempt, 5), LONGEST_OWN_PAUSE_SECONDS)
    return max(own, min(error.retry_after, longest))


class RemoteBot(ABC):
    spec: RemoteSpec

    def __init__(self, spec: RemoteSpec) -> None:
        self.spec, self.server = spec, Server(spec)

    @abstractmethod
    async def attempt(self, conversation: Conversation, on_text: OnText | None) -> Reply:
        """One try at a reply. Its details, or those of its error, count the tokens that it took."""

    def reply(self, conversation: Conversation) -> Reply:
        return wait_for(self.reply_async(conversation))

    async def reply_async(self, conversation: Conversation, on_text: OnText | None = None) -> Reply:
        async def once(chat: Conversation) -> list[Reply]:
            if on_text and chat.attempt:
                on_text("")
            return [await self.attempt(chat, on_text)]

        return (await self.with_retries(once, conversation))[0]

    async def with_retries(
        self, once: Callable[[Conversation], Awaitable[list[Reply]]], conversation: Conversation
    ) -> list[Reply]:
        if conversation.attempt is not None:
            return await once(conversation)
        wasted: dict[str, int] = {}
        for attempt in itertools.count():
            try:
                replies = await once(replace(conversation, attempt=attempt))
                break
            except BotError as error:
                wasted = error.details = total_tokens(wasted, error.details)
                if error.permanent or attempt == self.spec.retries:
                    raise
                await asyncio.sleep(pause_after(error, attempt, self.spec.longest_wait))
        return [reply.with_details(total_tokens(reply.details, wasted)) for reply in replies]


def wait_for(work: Coroutine[Any, Any, Result]) -> Result:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # As in a notebook, where this thread cannot start a second loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)
