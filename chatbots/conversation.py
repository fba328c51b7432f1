"""A chat as a bot or a listener sees it."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

_ERROR = re.compile(
    r"\s*(((?-i:[\w.]+(Error|Exception))|error( \d{3})?|exception) ?:|traceback \(most recent"
    r"|error (executing|calling|invoking) |an error occurred while running the tool)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Step:
    """One thing that a bot did on the way to its reply."""

    kind: Literal["tool", "text", "reasoning"]
    text: str = ""  # What it said before a call, or what it reasoned.
    name: str = ""
    arguments: str = ""  # As the bot wrote them, which is usually JSON but need not be.
    result: str | None = None  # None if no result came.
    is_error: bool = False

    def as_json(self) -> dict[str, Any]:
        """The fields of its kind, from which `Step(**fields)` makes it again."""
        own = ("name", "arguments", "result", "is_error") if self.kind == "tool" else ("text",)
        return {name: getattr(self, name) for name in ("kind", *own)}


def says_error(text: str) -> bool:
    """Most logs and agents have no flag for a failed call, so its result has to say so at once."""
    if text.lstrip().startswith("{") and "rror" in text:
        with suppress(ValueError, RecursionError):
            fields = json.loads(text)
            flags = (fields.get(key) for key in ("error", "isError", "is_error"))
            return any(flags) or fields.get("status") == "error"
    return bool(_ERROR.match(text))


@dataclass(frozen=True)
class Turn:
    speaker: Literal["human", "bot"]
    text: str
    steps: tuple[Step, ...] = ()

    @property
    def said(self) -> str:
        """All of the turn that is meant for the other side, before its calls and after them."""
        texts = [step.text for step in self.steps if step.kind == "text"]
        return "\n\n".join(filter(None, [*texts, self.text]))

    @property
    def is_empty(self) -> bool:
        """Whether nothing was said or done. In a live chat, only a content filter causes that."""
        return not (self.said.strip() or any(step.kind == "tool" for step in self.steps))


@dataclass(frozen=True)
class Conversation:
    """All that a reply may depend on. The transcript is empty when the bot speaks first."""

    transcript: tuple[Turn, ...] = ()
    persona: tuple[str, ...] = ()
    fact_pool: tuple[str, ...] = ()  # Facts that might be true of the human.
    seed: int = 0
    context: str = ""  # What the task tells the bot and does not tell the worker.
    # The rest stays out of `repr`, which identifies the settings of a simulated chat.
    task: str = field(default="", repr=False)  # What the worker was asked to do.
    chat_id: str = field(default="", repr=False)  # Opaque, and the same in every turn of a chat.
    # What the worker wrote or brought earlier, by the name that a placeholder uses for it.
    values: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    # The JSON value that the bot last left under "session" in a reply's details.
    session: Any = field(default=None, repr=False, hash=False)
    # Set, from 0, by a caller that repeats failed attempts itself. The bot then makes only one.
    attempt: int | None = field(default=None, repr=False)
