"""A simulated worker's side of one chat. It acts only on the state that the site sends."""

import asyncio
import json
import random
import time
from collections.abc import Iterator, Sequence
from typing import Any

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import WebSocketException

from surveys.rehearsal.browser import Browser
from surveys.rehearsal.habits import Habits
from surveys.rehearsal.page import Page
from surveys.rehearsal.planting import planted_answer
from surveys.rehearsal.record import GaveUp
from surveys.rehearsal.speakers import compose
from surveys.study_file.protocol import Protocol

REFRESH_SECONDS = 10  # As the chat page does, in case an announcement was lost.
SILENT_REFRESHES = 3
LONGEST_BOT_SECONDS = 600

Frame = dict[str, Any]


class SimulatedChat:
    def __init__(
        self,
        browser: Browser,
        page: Page,
        protocol: Protocol,
        habits: Habits,
        rng: random.Random,
        effects: Sequence[float],
    ) -> None:
        """The answers under replies follow the planted `effects` of the chat's one or two bots."""
        self.browser, self.record = browser, browser.record
        self.path, self.persona = page.socket_path, page.persona
        self.rules, self.habits, self.rng = protocol.chat, habits, rng
        self.questions, self.effects = {each.name: each for each in protocol.questions}, effects
        self.order = int(self.path.rstrip("/").rpartition("/")[2])
        self.turns = rng.randint(self.rules.min_turns, self.rules.max_turns)
        # Whatever is sent again after a fault is sent unchanged.
        self.drafts: dict[int, str] = {}
        self.ratings: dict[tuple[int, int | None, str], Any] = {}
        self.sent_at: dict[int, float] = {}
        self.changed_at = time.monotonic()

    async def run(self) -> None:
        """Returns once the site says that the worker has moved on."""
        while True:
            try:
                async with self.browser.socket(self.path) as socket:
                    return await self._converse(socket)
            except (OSError, WebSocketException) as error:
                await self.browser.back_off(f"{type(error).__name__} on the chat's socket")

    async def _converse(self, socket: ClientConnection) -> None:
        unanswered = None
        while (frame := await _receive(socket))["type"] != "moved":
            if frame["type"] == "refused":
                await self.browser.back_off(frame["reason"].rstrip("."))
                unanswered = None
                await socket.send(json.dumps({"type": "refresh"}))
            elif frame["type"] == "state":
                self._note(frame)
                action = await self._choose(frame)
                if action is None:
                    self.browser.recovered()
                elif action != unanswered:
                    if action["type"] == "say":
                        self.sent_at.setdefault(action["position"], time.perf_counter())
                    await socket.send(json.dumps(action))
                unanswered = action

    def _note(self, state: Frame) -> None:
        messages = state["messages"]
        if len(messages) > len(self.record.transcripts.get(self.order, [])):
            self.changed_at = time.monotonic()
            self.browser.recovered()
        elif time.monotonic() - self.changed_at > self.rules.message_seconds + LONGEST_BOT_SECONDS:
            raise GaveUp("The partner never answered, and the site did not end the chat.")
        self.record.saw_transcript(self.order, [(each["mine"], _text(each)) for each in messages])
        if (sent_at := self.sent_at.pop(len(messages) - 2, None)) is not None:
            self.record.reply_seconds.append(time.perf_counter() - sent_at)
        for position, column, asked in _questions(messages):
            if asked["value"] is not None:
                name = asked["name"] if column is None else f"{'ab'[column]}-{asked['name']}"
                self.record.reply_answers[self.order, position, name] = asked["value"]

    async def _choose(self, state: Frame) -> Frame | None:
        messages = state["messages"]
        for position, column, question in _questions(messages):
            if question["value"] is None:
                return self._rate(position, column, question)
        sent = sum(message["mine"] for message in messages)
        if state["ended"] or (state["may_finish"] and sent >= self.turns):
            return {"type": "finish"}
        if not state["my_turn"]:
            return None
        position = len(messages)
        if position not in self.drafts:
            await asyncio.sleep(self.habits.think_seconds(self.rng))
            prompt = _text(messages[-1]) if messages else ""
            self.drafts[position] = await compose(
                self.habits.speaker, prompt, self.persona, self.rules, self.rng
            )
        return {"type": "say", "position": position, "text": self.drafts[position]}

    def _rate(self, position: int, column: int | None, question: Frame) -> Frame:
        key = position, column, question["name"]
        if key not in self.ratings:
            value = self.rng.choice(question["choices"])[0]
            self.ratings[key] = [value] if question.get("multiple") else value
            if asked := self.questions.get(question["name"]):
                planted = planted_answer(asked, self.effects, column or 0, self.rng)
                self.ratings[key] = self.ratings[key] if planted is None else planted
        frame = {
            "type": "rate",
            "position": position,
            "question": key[2],
            "value": self.ratings[key],
        }
        return frame if column is None else {**frame, "column": column}


def _text(message: Frame) -> str:
    """Two replies side by side count as one message."""
    return "\n".join(each["text"] for each in message.get("replies", [message]))


def _questions(messages: list[Frame]) -> Iterator[tuple[int, int | None, Frame]]:
    """Each question with its position, and with its column if it is under one of two replies."""
    for position, message in enumerate(messages):
        for column, under in [*enumerate(message.get("replies", [])), (None, message)]:
            yield from ((position, column, question) for question in under["questions"])


async def _receive(socket: ClientConnection) -> Frame:
    for _ in range(SILENT_REFRESHES):
        try:
            async with asyncio.timeout(REFRESH_SECONDS):
                return json.loads(await socket.recv())
        except TimeoutError:
            await socket.send(json.dumps({"type": "refresh"}))
    raise TimeoutError
