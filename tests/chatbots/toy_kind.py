"""A whole kind of bot, as the recipe in docs/programming/development.md describes it."""

from typing import Literal

from chatbots.bots.base import Reply
from chatbots.bots.spec import BaseSpec


class ShoutSpec(BaseSpec):
    kind: Literal["shout"] = "shout"
    marks: int = 1


class ShoutBot:
    def __init__(self, spec):
        self.spec = spec

    def reply(self, conversation):
        return Reply(conversation.transcript[-1].text.upper() + "!" * self.spec.marks)
