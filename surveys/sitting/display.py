"""A message as a worker sees it, in the chat and in the transcripts afterwards."""

from collections.abc import Sequence
from typing import Any

from django.template.loader import render_to_string

from chatbots.conversation import Step, Turn
from surveys.lib.message_text import one_line, shown_text
from surveys.lib.places import placed_html, placed_text
from surveys.lib.shown_reply import ACTIONS, LEAST_CHARS, SPEECH, ReplyView, chars_for_each
from surveys.models import Message
from surveys.study_file.protocol import Protocol


class Display:
    """How one dialogue is shown. The browser gets no step that the worker may not see."""

    def __init__(self, protocol: Protocol, messages: Sequence[Message] = ()) -> None:
        """Without `messages`, each step is cut to the least that a page shows."""
        self.hides_line_breaks = protocol.has_human_arm and not protocol.chat.markdown
        self.sees_tools = protocol.chat.steps or not protocol.trial_kind.is_live
        self.view = ReplyView(
            protocol.chat.markdown,
            ACTIONS if self.sees_tools else SPEECH,
            chars_for_each(each.steps for each in messages) if messages else LEAST_CHARS,
            is_logged=not protocol.trial_kind.is_live,
        )

    def message(self, message: Message, *, mine: bool, to_work_on: bool = False) -> dict[str, Any]:
        """`to_work_on` keeps the stored text apart from the steps, and gives its pieces' places."""
        text, steps = message.text, message.steps
        if mine:
            return {"mine": True, **shown_text(text), **self.view.gap_note(text)}
        if steps and not (self.sees_tools or to_work_on):
            text, steps = Turn("bot", text, tuple(Step(**step) for step in steps)).said, []
        if self.hides_line_breaks:
            # People seldom break lines in a chat and models often do, which would give them away.
            text = text.replace("\n", " ") if to_work_on else one_line(text)
        shown = self.view.show(text, steps, is_filtered=bool(message.details.get("filtered")))
        if to_work_on:
            shown["html"] = placed_html(text) if "html" in shown else ""
            shown["placed"] = "" if shown["html"] else placed_text(text)
        return {"mine": False, **shown}

    def in_chat(self, message: Message, *, mine: bool) -> dict[str, Any]:
        """For messages.js, which gets the steps already drawn."""
        shown = self.message(message, mine=mine)
        if steps := shown.pop("steps", None):
            shown["steps_html"] = render_to_string("surveys/_reply_steps.html", {"steps": steps})
        return shown
