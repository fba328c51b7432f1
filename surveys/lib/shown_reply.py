"""A bot's turn as surveys/_reply.html draws it: the steps that its reader sees, and its text."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from surveys.lib.message_text import one_line, shown_text
from surveys.lib.reply_markdown import reply_html

# The kinds of step that each reader sees.
SPEECH = ("text",)
ACTIONS = (*SPEECH, "tool")
EVERYTHING = (*ACTIONS, "reasoning")

# A chat's steps share the characters of a page evenly, but each gets a minimum.
PAGE_CHARS, LEAST_CHARS, MOST_CHARS = 1_000_000, 2000, 100_000
MOST_LAID_OUT = 10_000  # Longer JSON is shown as it was written.
_GAP = re.compile(r"^\[(image|file|audio|video)\]$", re.MULTILINE)

StoredStep = dict[str, Any]


@dataclass(frozen=True)
class ReplyView:
    """How one reader is shown the replies of one chat."""

    markdown: bool
    kinds: tuple[str, ...]
    step_chars: int = LEAST_CHARS
    is_logged: bool = False  # The chat was read from a log.

    def show(
        self, text: str, steps: Sequence[StoredStep] = (), *, is_filtered: bool = False
    ) -> dict[str, Any]:
        """`html` is there only for Markdown, and `steps` only if the reader sees any."""
        seen = [self._step(at, step) for at, step in enumerate(steps) if step["kind"] in self.kinds]
        shown = self._text(text) | ({"steps": seen} if seen else {})
        if is_filtered:
            shown["note"] = _("A content filter stopped this reply.")
        elif not text and not seen:
            shown["note"] = _("This reply has no text.")
        return shown | self.gap_note(text)

    def gap_note(self, text: str) -> dict[str, str]:
        """A log's images and files are never fetched. The text has a mark where each one was."""
        if self.is_logged and "[" in text and _GAP.search(text):
            return {"note": _("An image or file was here. It cannot be shown.")}
        return {}

    def _text(self, text: str) -> dict[str, Any]:
        html = reply_html(text) if self.markdown else ""
        return shown_text(text) | ({"html": html} if html else {})

    def _step(self, index: int, step: StoredStep) -> dict[str, Any]:
        shown = {"index": index, "kind": step["kind"]}
        if step["kind"] == "text":
            return shown | self._text(step["text"])
        if step["kind"] == "reasoning":
            return shown | {"thought": self._cut(step["text"])}
        arguments, result = self._arguments(step["arguments"]), step["result"]
        return shown | {
            "name": step["name"][:200],
            "arguments": arguments,
            "preview": one_line(", ".join(part["text"][:80] for _name, part in arguments[:8])),
            "result": None if result is None else self._cut(_laid_out(result)),
            "is_error": step["is_error"],
        }

    def _arguments(self, written: str) -> list[tuple[str, dict[str, Any]]]:
        """Each argument by its name. Anything but a JSON object stays as the bot wrote it."""
        named = _parsed(written) if len(written) <= self.step_chars else None
        if not isinstance(named, dict):
            return [("", self._cut(written))] if written.strip() else []
        return [
            (one_line(name), self._cut(value if isinstance(value, str) else _as_json(value)))
            for name, value in named.items()
        ]

    def _cut(self, text: str) -> dict[str, Any]:
        # An escape in JSON can stand for half of an emoji, which no page can hold.
        shown = text[: self.step_chars].encode(errors="replace").decode()
        return {"text": shown, "left_out": len(text) - len(shown)}


def chars_for_each(steps: Iterable[Sequence[StoredStep]]) -> int:
    """How much a page shows of one argument or result, given the steps of all its messages."""
    count = max(sum(map(len, steps)), 1)
    return min(max(PAGE_CHARS // count, LEAST_CHARS), MOST_CHARS)


def _laid_out(result: str) -> str:
    value = _parsed(result)
    return _as_json(value) if isinstance(value, dict | list) else result


def _parsed(text: str) -> Any:
    # Deep nesting would be indented into megabytes.
    if len(text) > MOST_LAID_OUT or re.search(r"[\[{\s]{40}", text.replace(" ", "")):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1)
