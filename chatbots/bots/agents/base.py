"""What both kinds of agent share. Above all, a turn that may have run is not run again."""

import uuid
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any

from chatbots.bots.agents.spec import AgentSpec
from chatbots.bots.base import BotError, Conversation, OnText, Reply, Step, total_tokens
from chatbots.bots.placeholders import fill, fill_json, names_in, quoted, values_of
from chatbots.bots.prompting import as_reply, filtered_reply, rejoined, tidy_reply
from chatbots.bots.refusals import Refusal
from chatbots.bots.remote import RemoteBot
from chatbots.bots.transport import Response

MOST_STEPS = 1000  # In one turn.
NOT_REPEATED = "It may have acted on this turn, so the turn was not sent again."


class Agent(RemoteBot):
    spec: AgentSpec

    @abstractmethod
    async def run(self, conversation: Conversation, on_text: OnText | None) -> Reply: ...

    async def attempt(self, conversation: Conversation, on_text: OnText | None) -> Reply:
        if not conversation.chat_id:
            conversation = replace(conversation, chat_id=str(uuid.uuid4()))
        try:
            reply = await self.run(conversation, on_text)
            if reply.is_empty or len(reply.steps) > MOST_STEPS:
                what = (
                    "gave an empty reply" if reply.is_empty else f"took over {MOST_STEPS:,} steps"
                )
                error = BotError(f"{self.spec.url} {what}.")
                error.details = reply.details
                raise error
        except BotError as error:
            if isinstance(error, Refusal) and error.is_filter:
                return filtered_reply().with_details(error.details)
            if error.may_be_billed and not total_tokens(error.details):
                error.details = {"cut_off_calls": 1}
            if self.spec.has_effects and not (error.was_turned_away or error.permanent):
                error.args, error.permanent = (f"{error} {NOT_REPEATED}",), True
            raise
        return reply

    def post(
        self, conversation: Conversation, body: Any, accept: str
    ) -> AbstractAsyncContextManager[Response]:
        values = {"chat": conversation.chat_id, "key": self.server.key}
        headers = {"Accept": accept, "Idempotency-Key": turn_id(conversation)}
        if "key" not in names_in(self.spec.headers):
            headers |= self.server.authorization
        headers |= {name: fill(value, values) for name, value in self.spec.headers.items()}
        return self.server.post(fill(self.spec.url, values), body, headers)

    def as_reply(self, steps: Sequence[Step], text: str, details: dict[str, Any]) -> Reply:
        """What is said before the calls and after them shares one limit."""
        room, kept, is_cut = self.spec.max_reply_chars, [], False
        for step in steps:
            if step.kind == "text":
                said, was_cut = tidy_reply(step.text, room, ran_out=False)
                step, room, is_cut = Step("text", said), room - len(said), is_cut or was_cut
            elif step.kind == "tool":
                result = step.result and rejoined(step.result)
                step = replace(step, arguments=rejoined(step.arguments), result=result)
            kept.append(step)
        reply = as_reply(text, room)
        details = {**details, "truncated": is_cut or reply.details["truncated"]}
        return Reply(reply.text, details, (*kept, *reply.steps))


def turn_id(conversation: Conversation) -> str:
    """The same for every attempt at a turn, and different for another turn or message."""
    turns = conversation.transcript
    name = quoted([conversation.chat_id, len(turns), [ascii(turn.text) for turn in turns[-1:]]])
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def filled_in(template: Any, conversation: Conversation, **of_the_turn: Any) -> Any:
    own = values_of(conversation) | of_the_turn
    return fill_json(template, {**conversation.values, **own}, conversation.values.keys() - own)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else quoted(value)
