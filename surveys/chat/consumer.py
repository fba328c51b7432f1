"""A worker's WebSocket. docs/programming/architecture.md describes what goes over it."""

import contextlib
from collections.abc import Callable
from typing import Any

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.db import DatabaseError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import ValidationError

from surveys.chat import help_prompt, replies, room, runner
from surveys.chat.frames import FRAMES, Plain, Rate, Say
from surveys.chat.room import Room, SeatId
from surveys.chat.rules import MessageRefused
from surveys.chat.thread import Result, in_chat_thread
from surveys.lib.announcements import announce, group_name
from surveys.lib.outages import OUTAGES, log_fault
from surveys.lib.rate_limit import RateLimit
from surveys.models import Participation, Seat, Study, rows
from surveys.sitting.entry import read_token
from surveys.study_file.language import in_language_of
from surveys.study_file.protocol import Protocol

MAX_FRAME_CHARS = 64_000  # The longest message fits, even if every character is escaped.
FRAMES_PER_WORKER = 300  # In one window of the rate limit, over all of their sockets.
BAD_FRAME, TRY_LATER = 1008, 1013  # WebSocket close codes.
NOT_SAVED = gettext_noop("We could not save that yet. It is not your fault, and we will try again.")
State = dict[str, Any]


_rate = RateLimit(FRAMES_PER_WORKER)


def _find_seat(key: str, order: int) -> tuple[SeatId, Protocol] | None:
    for worker in rows.select(Participation, "key", key):
        seats = rows.select(Seat, "participation_id", worker.pk)
        if shown := sorted((seat.dialogue_id, seat.side) for seat in seats if seat.order == order):
            [study] = rows.select(Study, "id", worker.study_id)
            return SeatId(*shown[0], beside=shown[1][0] if shown[1:] else None), study.protocol
    return None


def _look(seat_id: SeatId) -> tuple[Room, State]:
    seen = Room(seat_id)
    return seen, seen.state()


def _store(seat_id: SeatId, frame: Say) -> tuple[Room, State]:
    """With no bot workers, this process takes the reply on in the same transaction."""
    typing = frame.typing.model_dump() if frame.typing else None
    after = room.say(seat_id, frame.position, frame.text, typing, claim=not settings.REDIS_URL)
    return after, after.state()


class ChatConsumer(AsyncJsonWebsocketConsumer):
    seat_id: SeatId
    protocol: Protocol

    async def __call__(self, *args: Any) -> None:
        try:
            await super().__call__(*args)
        except OUTAGES as fault:  # The page connects again, and so joins its group again.
            log_fault("A chat lost its socket", fault)
            with contextlib.suppress(RuntimeError, OSError):  # It may have closed already.
                await self.close(TRY_LATER)

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would first go to another thread to tidy connections, as in_chat_thread does.
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        address = self.scope["url_route"]["kwargs"]
        key = read_token(address["token"])
        found = await in_chat_thread(_find_seat, key, address["order"]) if key else None
        if found is None:
            await self.close()
            return
        seat_id, self.protocol = found
        self.key, self.seat_id = key, seat_id
        for group in map(group_name, seat_id.dialogue_ids):
            self.groups.append(group)  # Left again on disconnect.
            await self.channel_layer.group_add(group, self.channel_name)
        await self.accept()
        seen, state = await self._in_room(_look, seat_id)
        await self.send_json(state)
        if state.get("my_turn") is False and not seen.seats[1 - seat_id.side].participation:
            for dialogue_id in seat_id.dialogue_ids:
                for job_id in await in_chat_thread(replies.unclaimed_jobs, dialogue_id):
                    await runner.submit(job_id)

    async def receive(self, text_data: str | None = None, *args: Any, **kwargs: Any) -> None:
        if not _rate.allows(self.key):
            await self.close(BAD_FRAME, "Too many frames.")
            return
        try:
            frame = FRAMES.validate_json((text_data or "")[:MAX_FRAME_CHARS])
        except ValidationError:
            await self.close(BAD_FRAME)
            return
        try:
            await self._act(frame)
        except MessageRefused as refusal:
            await self.send_json({"type": "refused", "reason": str(refusal)})
        except DatabaseError as fault:
            log_fault("A worker's message or answer could not be stored", fault)
            with in_language_of(self.protocol):
                reason = _(NOT_SAVED)
            await self.send_json({"type": "refused", "reason": reason, "temporary": True})

    async def _in_room(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Do `work` in the chats' thread, and in the study's language."""
        return await in_chat_thread(in_language_of(self.protocol)(work), *arguments)

    async def _act(self, frame: Say | Rate | Plain) -> None:
        if isinstance(frame, Say):
            await self._say(frame)
        elif isinstance(frame, Rate):
            await self._in_room(room.store_answer, self.seat_id, frame)
            await announce(self.seat_id.dialogue_id)
        elif frame.type == "finish":
            await self._in_room(room.finish_chat, self.seat_id)
            await announce(self.seat_id.dialogue_id)
        else:
            await self.dialogue_changed({})

    async def _say(self, frame: Say) -> None:
        after, state = await self._in_room(_store, self.seat_id, frame)
        if after.tasks:
            runner.start(after.tasks[0].job_id, *after.tasks)
        elif after.owed:
            await runner.submit(after.owed.pk)
        if after.protocol.self_assessment.ask_when_unsure:
            help_prompt.consider_soon(self.seat_id.dialogue_id, frame.position)
        await announce(self.seat_id.dialogue_id, known_to=self.channel_name)
        await self.send_json(state)

    async def reply_partial(self, event: dict[str, Any]) -> None:
        await self.send(event["frame"])

    async def dialogue_changed(self, event: dict[str, Any]) -> None:
        if event.get("known_to") != self.channel_name:
            _room, state = await self._in_room(_look, self.seat_id)
            await self.send_json(state)
