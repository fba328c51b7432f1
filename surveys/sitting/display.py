"""A message as a worker sees it, in the chat and in the transcripts afterwards."""

from typing import Any

from django.utils.translation import gettext as _

from surveys.lib.message_text import one_line, shown_text
from surveys.lib.reply_markdown import reply_html
from surveys.models import Message
from surveys.study_file.protocol import Protocol


def shown_message(protocol: Protocol, message: Message, *, mine: bool) -> dict[str, Any]:
    """`html` is there only if the text is to be shown as Markdown."""
    text = message.text
    if mine:
        return {"mine": True, **shown_text(text)}
    if message.details.get("filtered"):
        return {"mine": False, "text": "", "note": _("A content filter blocked this reply.")}
    if protocol.chat.markdown:
        return {"mine": False, **shown_text(text), "html": reply_html(text)}
    # People seldom break lines in a chat and language models often do, which would give them away.
    return {"mine": False, **shown_text(one_line(text) if protocol.has_human_arm else text)}
