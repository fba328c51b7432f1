"""What a bot receives and returns. Bots keep no state between calls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Protocol, runtime_checkable

from chatbots.conversation import Conversation, Step, Turn

# The details that count what was paid for. They add up over the attempts at a turn.
TOKENS = ("prompt_tokens", "completion_tokens", "reasoning_tokens")
# A call that is cut off may be billed without reporting anything. These count such calls, and the
# most that they can have read and written, where that is known.
CUT_OFF = ("cut_off_calls", "cut_off_prompt_tokens", "cut_off_completion_tokens")
CHARS_PER_TOKEN = 2  # It errs on the dear side, since English has about four.
MOST_TOKENS = 2**31  # No turn takes so many, so such a count is a fault of the server.
FILTERED = "[A content filter stopped this reply.]"  # Stands for it wherever only text can.

# Is given all of the reply that may be shown so far, each time that changes.
OnText = Callable[[str], None]


@dataclass(frozen=True)
class Reply:
    text: str
    # JSON values, stored with the message and never shown to a worker.
    details: dict[str, Any] = field(default_factory=dict)
    steps: tuple[Step, ...] = ()

    @property
    def turn(self) -> Turn:
        return Turn("bot", self.text, self.steps)

    @property
    def is_filtered(self) -> bool:
        """Whether the provider's content filter stopped it. It then has no text."""
        return bool(self.details.get("filtered"))

    @property
    def is_empty(self) -> bool:
        return self.turn.is_empty and not self.is_filtered

    def with_details(self, details: Mapping[str, Any]) -> "Reply":
        return replace(self, details={**self.details, **details})


class BotError(Exception):
    """The bot could not answer. `permanent` says that asking again will not help."""

    def __init__(self, message: str, *, permanent: bool = False) -> None:
        super().__init__(message)
        self.permanent = permanent
        self.details: dict[str, Any] = {}  # The tokens that were spent in vain.
        self.retry_after = 0.0  # The seconds for which the server asked to be left alone.
        self.is_outage = False  # Every other chat with this bot will fail in the same way.
        self.was_turned_away = False  # The bot cannot have begun work on the turn.

    @property
    def may_be_billed(self) -> bool:
        return not self.was_turned_away


def total_tokens(*details: Mapping[str, Any]) -> dict[str, int]:
    """The sum of each count that any of these details holds."""
    totals: dict[str, int] = {}
    for each, name in product(details, (*TOKENS, *CUT_OFF)):
        if isinstance(tokens := each.get(name), int) and 0 <= tokens < MOST_TOKENS:
            totals[name] = totals.get(name, 0) + tokens
    return totals


def continued(conversation: Conversation, reply: Reply) -> Conversation:
    """The conversation once the reply has been given."""
    session = reply.details.get("session", conversation.session)
    return replace(conversation, transcript=(*conversation.transcript, reply.turn), session=session)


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
