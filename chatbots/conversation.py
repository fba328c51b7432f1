"""A chat as a bot or a listener sees it."""

from dataclasses import dataclass
from typing import Any, Literal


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


@dataclass(frozen=True)
class Turn:
    speaker: Literal["human", "bot"]
    text: str
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Conversation:
    """All that a reply may depend on. The transcript is empty when the bot speaks first."""

    transcript: tuple[Turn, ...] = ()
    persona: tuple[str, ...] = ()
    fact_pool: tuple[str, ...] = ()  # Facts that might be true of the human.
    seed: int = 0
    context: str = ""  # What the task tells the bot and does not tell the worker.
