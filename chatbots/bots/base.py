"""What a bot receives and returns. Bots keep no state between calls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from chatbots.conversation import Conversation, Step, Turn

__all__ = [
    "Bot",
    "BotError",
    "CandidateSource",
    "Conversation",
    "OnText",
    "Reply",
    "Step",
    "StreamingBot",
    "Turn",
    "WaitingBot",
]

# Is given all of the reply that may be shown so far, each time that changes.
OnText = Callable[[str], None]


@dataclass(frozen=True)
class Reply:
    text: str
    # JSON values, stored with the message and never shown to a worker.
    details: dict[str, Any] = field(default_factory=dict)
    steps: tuple[Step, ...] = ()


class BotError(Exception):
    """The bot could not answer. `permanent` says that asking again will not help."""

    def __init__(self, message: str, *, permanent: bool = False) -> None:
        super().__init__(message)
        self.permanent = permanent


@runtime_checkable
class Bot(Protocol):
    def reply(self, conversation: Conversation) -> Reply: ...


@runtime_checkable
class CandidateSource(Protocol):
    """A bot that can offer several replies, which is all that re-ranking needs."""

    def candidates(self, conversation: Conversation, count: int) -> list[Reply]: ...


@runtime_checkable
class StreamingBot(Protocol):
    """A bot that can show its reply while it computes it."""

    def reply_streaming(self, conversation: Conversation, on_text: OnText) -> Reply: ...


@runtime_checkable
class WaitingBot(Protocol):
    """A bot that waits for a server without holding a thread, and streams if given `on_text`."""

    async def reply_async(
        self, conversation: Conversation, on_text: OnText | None = None
    ) -> Reply: ...
