"""A chat with a bot outside any study, for the terminal and for notebooks."""

import uuid
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from chatbots.bots.base import Bot, Reply, Turn, continued
from chatbots.bots.registry import spec_from_fields
from chatbots.bots.spec import BotSpec
from chatbots.dealing import deal
from chatbots.errors import UserError
from chatbots.files.text import read_text
from chatbots.personas import builtin_personas
from chatbots.toml import parse_toml


class ChatSession:
    """Draws both personas and the fact pool from the seed, and keeps the transcript."""

    def __init__(self, bot: Bot, seed: int = 0) -> None:
        self.bot = bot
        self.your_persona, dealt = deal(builtin_personas(), seed)
        self.conversation = replace(dealt, chat_id=str(uuid.uuid4()))
        self.persona = self.conversation.persona

    def say(self, text: str) -> Reply:
        """If the bot fails, the transcript stays as it was."""
        transcript = (*self.conversation.transcript, Turn("human", text))
        asked = replace(self.conversation, transcript=transcript)
        reply = self.bot.reply(asked)
        self.conversation = continued(asked, reply)
        return reply


def spec_from_file(path: str | Path) -> BotSpec:
    """Read a TOML file that holds one bot's settings and nothing else."""
    try:
        fields = parse_toml(read_text(path))
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from error
    if "kind" not in fields:
        raise UserError(f'{path} should hold one bot\'s settings, starting with kind = "...".')
    try:
        return spec_from_fields(fields)
    except ValidationError as error:
        # Pydantic's own text quotes the input, which may be a pasted key.
        faults = [
            f"{'.'.join(map(str, fault['loc'][1:])) or 'bot'}: {fault['msg']}"
            for fault in error.errors()
        ]
        raise UserError(f"{path}: {'; '.join(faults)}") from None
