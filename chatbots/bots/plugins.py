"""Bots written in Python. Only the site's owner can say which classes exist."""

import pkgutil
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any

from chatbots.bots.base import (
    Bot,
    BotError,
    CandidateSource,
    Conversation,
    OnText,
    Reply,
    StreamingBot,
)
from chatbots.bots.spec import PythonSpec
from chatbots.errors import UserError

ENTRY_POINT_GROUP = "evalsite.bots"

_registered: dict[str, str | Callable[..., Any]] = {}


def register(name: str, target: str | Callable[..., Any]) -> None:
    """Make a class, or its `module:Class` path, available to study files as `name`."""
    _registered[name] = target


def plugin_targets() -> dict[str, str | Callable[..., Any]]:
    installed = {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
    return {**installed, **_registered}


def build_plugin(spec: PythonSpec) -> "PluginBot":
    targets = plugin_targets()
    if spec.plugin not in targets:
        raise UserError(
            f"No Python bot is registered as {spec.plugin!r} "
            f"(registered: {', '.join(sorted(targets)) or 'none'}). Add it to the EVALSITE_BOTS "
            f"setting, or install a package with an entry point in {ENTRY_POINT_GROUP}."
        )
    target = targets[spec.plugin]
    try:
        factory = pkgutil.resolve_name(target) if isinstance(target, str) else target
        bot = factory(**spec.options)
    except Exception as error:
        raise UserError(f"The Python bot {spec.plugin!r} did not start: {error!r}") from error
    if not isinstance(bot, Bot):
        raise UserError(f"The Python bot {spec.plugin!r} needs a method reply(conversation).")
    if spec.rerank and not isinstance(bot, CandidateSource):
        raise UserError(
            f"The Python bot {spec.plugin!r} cannot be re-ranked. "
            "Give it a method candidates(conversation, count), or remove `rerank`."
        )
    return PluginBot(spec.plugin, bot)


class PluginBot:
    """Holds a user's class to the interface: a reply that is not empty, or a BotError."""

    def __init__(self, name: str, bot: Any) -> None:
        self.name = name
        self.bot = bot

    def reply(self, conversation: Conversation) -> Reply:
        return self._checked(lambda: [self.bot.reply(conversation)])[0]

    def reply_streaming(self, conversation: Conversation, on_text: OnText) -> Reply:
        if not isinstance(self.bot, StreamingBot):
            return self.reply(conversation)
        return self._checked(lambda: [self.bot.reply_streaming(conversation, on_text)])[0]

    def candidates(self, conversation: Conversation, count: int) -> list[Reply]:
        return self._checked(lambda: list(self.bot.candidates(conversation, count))[:count])

    def _checked(self, call: Callable[[], list[Any]]) -> list[Reply]:
        try:
            results = call()
        except BotError:
            raise
        except Exception as error:
            raise BotError(f"The Python bot {self.name!r} raised {error!r}") from error
        replies = [Reply(result) if isinstance(result, str) else result for result in results]
        if not all(isinstance(reply, Reply) for reply in replies):
            raise BotError(
                f"The Python bot {self.name!r} must return a string or a Reply.", permanent=True
            )
        replies = [reply for reply in replies if not reply.is_empty]
        if not replies:
            raise BotError(f"The Python bot {self.name!r} gave an empty reply.")
        return replies
