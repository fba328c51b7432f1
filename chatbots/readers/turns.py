"""A transcript in any of the forms that logs give it: a list of turns, or one labelled text."""

import re
from collections.abc import Mapping
from typing import Any

from chatbots.conversation import Turn
from chatbots.files.json_records import BadRecord
from chatbots.readers.table import Chat, name_key

TRANSCRIPT_KEYS = (
    *("messages", "conversations", "conversation", "dialog", "dialogue", "turns", "chat"),
    *("transcript", "history", "context"),
)
SPEAKER_KEYS = ("role", "from", "speaker", "author", "sender")
TEXT_KEYS = ("content", "value", "text", "utterance", "message")
PROMPT_KEYS = ("prompt", "question", "instruction", "input", "user")
REPLY_KEYS = ("response", "reply", "answer", "completion", "output", "assistant")

PEOPLE = {"user", "human", "person", "customer", "worker", "prompter"}
BOTS = {"assistant", "gpt", "chatgpt", "bot", "chatbot", "model", "ai", "agent", "bing", "bard"}
# Nobody who rated the chat saw these.
UNSEEN = {"system", "developer", "tool", "function", "function_call", "observation", "ipython"}

_LABEL = re.compile(rf"^[ \t]*({'|'.join(PEOPLE | BOTS)}|system)[ \t]*:", re.I | re.MULTILINE)


def transcript_key(fields: Mapping[str, Any]) -> str | None:
    return next((key for key in TRANSCRIPT_KEYS if _is_transcript(fields.get(key))), None)


def take_transcript(fields: dict[str, Any]) -> Chat | None:
    """Removes the transcript from a record's fields. It is None if there is none."""
    key = transcript_key(fields)
    chat = read_turns(fields.pop(key)) if key else ()
    reply = next((key for key in REPLY_KEYS if _is_prose(fields.get(key))), None)
    prompt = next((key for key in PROMPT_KEYS if isinstance(fields.get(key), str)), None)
    if reply and not chat and prompt:  # The prompt stays a field, since it is also the item.
        chat = (Turn("human", fields[prompt]),)
    if reply and chat and chat[-1].speaker == "human":
        text = fields.pop(reply)
        label = _LABEL.match(text)
        chat += (Turn("bot", text[label.end() :].strip() if label else text),)
    return chat if key or chat else None


def read_turns(value: Any) -> Chat:
    if isinstance(value, str):
        parts = _LABEL.split(value)[1:]
        turns = [
            (who.lower(), text.strip()) for who, text in zip(parts[::2], parts[1::2], strict=True)
        ]
    else:
        turns = [_turn(turn, number) for number, turn in enumerate(value, 1)]
    # Where no other bot speaks, as in FED, "system" is the bot and not its instructions.
    speakers = {who for who, _ in turns}
    opens_only = [who for who, _ in turns[1:]].count("system") == 0
    bots = BOTS if speakers & BOTS or opens_only else {"system"}
    others = speakers - PEOPLE - bots - UNSEEN
    if len(others) == 1 and speakers & PEOPLE and not speakers & BOTS:
        bots = others  # The bot speaks under its own name.
    elif others:
        raise BadRecord(f"the speaker {min(others)[:40]!r} is neither user nor assistant")
    return tuple(
        Turn("human" if who in PEOPLE else "bot", text)
        for who, text in turns
        if text and (who in PEOPLE or who in bots)
    )


def _is_transcript(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_LABEL.match(value.lstrip())) or len(_LABEL.findall(value[:5000])) > 1
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and any(key in first for key in SPEAKER_KEYS)


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and any(map(str.isalpha, value[:200]))


def _turn(turn: Any, number: int) -> tuple[str, str]:
    who = (
        next((turn[key] for key in SPEAKER_KEYS if key in turn), None)
        if type(turn) is dict
        else None
    )
    if not isinstance(who, str):
        raise BadRecord(f"message {number} has no role or speaker")
    text = next((turn[key] for key in TEXT_KEYS if key in turn), None)
    if isinstance(text, list):  # Parts, of which images and reasoning are not shown as text.
        parts = [{"text": part} if isinstance(part, str) else part for part in text]
        shown = [
            p for p in parts if isinstance(p, dict) and str(p.get("type", "text")).endswith("text")
        ]
        text = "\n".join(str(part.get("text") or "") for part in shown)
    if isinstance(text, dict):
        raise BadRecord(f"message {number} holds an object where its text should be")
    return name_key(who), "" if text is None else str(text)
