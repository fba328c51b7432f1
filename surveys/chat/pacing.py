"""Shows replies while they are written, at one speed for every bot.

A bot that has finished early is shown no sooner or faster than any other. Only a bot that falls
behind the pace can be noticed, and the time by which it does is stored as the reply's lateness.
"""

import asyncio
import contextlib
import json
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.conf import settings
from django.utils import timezone
from django.utils.safestring import SafeString

from chatbots.bots.base import Reply
from surveys.chat.replies import Task
from surveys.lib.announcements import send_partial
from surveys.lib.message_text import shown_text
from surveys.lib.outages import OUTAGES
from surveys.lib.reply_markdown import GrowingReply, keep_html

STEP_SECONDS = 0.3  # Between frames. The page spreads each frame's new text over this time.
REPEAT_SECONDS = 1.5  # A page that has just loaded must not wait long for a stalled reply.
# Beyond this many at once, frames are spaced out, so that drawing them never delays a reply.
STREAMS_AT_FULL_RATE = 40
# Replies that take longer than this to render take turns, and leave the loop free in between.
HEAVY_SECONDS = 0.004
HEAVY_CHARS = 3000  # So much text that has yet to be rendered may take that long.

_streaming: set[int] = set()  # The dialogues whose replies this process is showing.


@dataclass
class Draft:
    """A reply on its way from the bot to the database."""

    task: Task
    text: str = ""  # What the bot has written so far.
    reply: Reply | None = None
    ready_at: datetime | None = None  # When the bot finished, or was given up on.
    lateness: float | None = None  # Of a streamed reply: seconds for which it held the pace up.
    broke_off: bool = False  # Since the pace last looked, the bot has had to start again.
    is_ready: asyncio.Event = field(default_factory=asyncio.Event)

    def write(self, text: str) -> None:
        self.broke_off |= bool(self.text and not text)
        self.text = text

    def finish(self, reply: Reply | None) -> None:
        self.reply, self.ready_at = reply, timezone.now()
        self.text = reply.turn.said if reply else ""
        self.is_ready.set()

    @property
    def has_failed(self) -> bool:
        return self.ready_at is not None and self.reply is None


class _Screen:
    """What one worker has been sent of the replies to one message."""

    _free_at = 0.0  # When the next heavy reply of this process may be rendered.

    def __init__(self, task: Task, count: int) -> None:
        self.task, self.texts, self.is_heavy = task, [""] * count, False
        self.has_restarted = False
        self.replies = [GrowingReply() for _ in range(count)] if task.chat.markdown else []

    @property
    def seconds_to_wait(self) -> float:
        return max(_Screen._free_at - time.monotonic(), 0) if self.is_heavy else 0

    async def show(self, texts: list[str]) -> None:
        self.texts = texts
        replies = [shown_text(text) for text in texts]
        for reply, html in zip(replies, self._render(texts), strict=False):
            if html:
                reply.update(html=html, text="")
        frame = {"type": "partial", "position": self.task.position, "replies": replies}
        if self.has_restarted:
            frame["restarted"] = True
        with contextlib.suppress(*OUTAGES):  # The next frame, or the stored reply, makes up for it.
            await send_partial(self.task.dialogue_id, json.dumps(frame))

    async def finish(self, texts: list[str]) -> None:
        """Render what is left, so that the chats' thread need not parse the replies again."""
        if not self.replies or settings.REDIS_URL:  # Another process shows the stored replies.
            return
        self.is_heavy |= sum(map(len, texts)) - sum(map(len, self.texts)) > HEAVY_CHARS
        while seconds := self.seconds_to_wait:
            await asyncio.sleep(seconds)
        for text, html in zip(texts, self._render(texts), strict=False):
            keep_html(text, html)

    def _render(self, texts: list[str]) -> list[SafeString]:
        started = time.perf_counter()
        html = [reply.html(text) for reply, text in zip(self.replies, texts, strict=False)]
        seconds = time.perf_counter() - started
        self.is_heavy = seconds > HEAVY_SECONDS
        if self.is_heavy:
            _Screen._free_at = time.monotonic() + 2 * seconds
        return html


async def pace(drafts: Sequence[Draft]) -> None:
    """Wait out the typing delay, and then stream the drafts if the study does so."""
    task = drafts[0].task
    screen = _Screen(task, len(drafts))
    await asyncio.sleep((task.due_at - timezone.now()).total_seconds())
    # Side by side, either both replies are streamed or neither is, since workers could otherwise
    # tell which bot is slower.
    if task.chat.stream and len(drafts) == len(task.dialogue_ids):
        _streaming.add(task.dialogue_id)
        try:
            await _stream(drafts, screen, task.chat.stream_speed)
        finally:
            _streaming.discard(task.dialogue_id)
    for draft in drafts:
        await draft.is_ready.wait()
    await screen.finish([draft.text for draft in drafts])


async def _stream(drafts: Sequence[Draft], screen: _Screen, speed: int) -> None:
    """Replies that stand side by side grow together, so that neither is seen to be slower."""
    frame_at = now = asyncio.get_running_loop().time()
    length, shown_at, before = 0.0, now, now - STEP_SECONDS
    lost = [0.0] * len(drafts)
    while not any(draft.has_failed for draft in drafts):
        wanted = length + (now - before) * speed
        limits = [wanted if draft.reply else min(len(draft.text), wanted) for draft in drafts]
        length = min(limits)
        for index, limit in enumerate(limits):
            lost[index] += min((wanted - limit) / speed, now - before)
        left = max(len(draft.text) if draft.reply else math.inf for draft in drafts) - length
        if left < 1:
            for draft, seconds in zip(drafts, lost, strict=True):
                draft.lateness = seconds
            return
        for draft, shown in zip(drafts, screen.texts, strict=True):
            screen.has_restarted |= draft.broke_off and bool(shown)
            draft.broke_off = False
        if now >= frame_at:
            texts = [draft.text[: round(length)] for draft in drafts]
            is_wanted = texts != screen.texts or (length and now - shown_at > REPEAT_SECONDS)
            if is_wanted and not screen.seconds_to_wait:
                await screen.show(texts)
                shown_at = now
            crowding = len(_streaming) / STREAMS_AT_FULL_RATE if shown_at == now else 1
            frame_at += STEP_SECONDS * max(crowding, 1)
        before, now = now, await _until_written(drafts, min(frame_at, now + left / speed))
    if any(screen.texts):
        await screen.show([""] * len(drafts))


async def _until_written(drafts: Sequence[Draft], deadline: float) -> float:
    """Sleep until `deadline`, or until the last of the bots has finished, and return that time.

    Waking late does not count, so that the frames are the same however busy the loop is.
    """
    writing = [draft.is_ready for draft in drafts if not draft.is_ready.is_set()]
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            for event in writing or [asyncio.Event()]:
                await event.wait()
        return min(asyncio.get_running_loop().time(), deadline)
    return deadline
