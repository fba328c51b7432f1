"""Bots for tests, which a study file names as plug-ins."""

import threading

from chatbots.bots.base import BotError, Reply
from chatbots.bots.plugins import register
from chatbots.conversation import Step

gate = threading.Event()
asked = threading.Event()


class GatedBot:
    def reply(self, conversation):
        asked.set()
        assert gate.wait(100)
        return Reply("Sorry to keep you.")


class WritingBot:
    """Streams the first `pause_at` characters, and then waits for the gate before it finishes."""

    def __init__(self, text, pause_at=None, breaks_off=False):
        self.text, self.pause_at, self.breaks_off = text, pause_at, breaks_off

    def reply(self, conversation):
        return Reply(self.text)

    def reply_streaming(self, conversation, on_text):
        if self.pause_at is not None:
            on_text(self.text[: self.pause_at])
            assert gate.wait(100)
        if self.breaks_off:
            self.breaks_off -= 1
            raise BotError("The stream broke off.")
        return Reply(self.text)


class RefundingAgent:
    def reply(self, conversation):
        call = Step(
            "tool", name="refund", arguments='{"id": "<b>\\ud83d"}', result="No.", is_error=True
        )
        steps = Step("reasoning", text="a secret plan"), Step("text", text="One moment."), call
        return Reply("It is **done**.", steps=steps)


class BrokenBot:
    def __init__(self, fault, times=99):
        self.fault, self.times = fault, times

    def reply(self, conversation):
        self.times -= 1
        if self.times < 0:
            return Reply("Better now.", {"secret": "for the researcher"})
        if self.fault == "empty":
            return Reply(" \n")
        if self.fault == "crash":
            raise KeyError("oops")
        raise BotError("The server said no.", permanent=self.fault == "permanent")


def plugin(bot_class, **options):
    name = bot_class.__name__.lower()
    register(name, f"{__name__}:{bot_class.__name__}")
    return {"kind": "python", "plugin": name, "options": options}
