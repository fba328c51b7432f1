"""A list of messages, or one text with labelled lines, as events."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from chatbots.bots.reasoning import split_reasoning
from chatbots.files.json_records import BadRecord
from chatbots.readers.messages import parts
from chatbots.readers.messages.events import Event, call, result
from chatbots.readers.table import name_key

SPEAKER_KEYS = ("role", "from", "speaker", "author", "sender")
TEXT_KEYS = ("content", "parts", "value", "text", "utterance", "message")

PEOPLE = {"user", "human", "person", "customer", "worker", "prompter"}
BOTS = {"assistant", "gpt", "chatgpt", "bot", "chatbot", "model", "ai", "agent", "bing", "bard"}
TOOLS = {"tool", "function", "observation", "ipython", "function_response"}
INSTRUCTIONS = {"system", "developer"}  # Nobody who chatted saw these.
ROLES = PEOPLE | BOTS | TOOLS | INSTRUCTIONS | {"function_call"}

LABEL = re.compile(rf"^[ \t]*({'|'.join(PEOPLE | BOTS)}|system)[ \t]*:", re.I | re.MULTILINE)


def speaker_of(message: Any) -> str | None:
    """It is empty for an item of OpenAI's Responses that has none, and None for anything else."""
    if not isinstance(message, dict):
        return None
    who = next((message[key] for key in SPEAKER_KEYS if key in message), None)
    if isinstance(who, str):
        return name_key(who)
    kind = message.get("type")
    if str(kind) in ROLES - {"function_call"} and message.keys() & TEXT_KEYS:  # LangChain's.
        return kind
    return "" if kind and (parts.reader_of(message) or str(kind).startswith("mcp_")) else None


def events_of(messages: Any) -> list[Event]:
    if isinstance(messages, str):
        cut = LABEL.split(messages)[1:]
        messages = [
            {"role": who, "text": text.strip()}
            for who, text in zip(cut[::2], cut[1::2], strict=True)
        ]
    speakers = list(map(speaker_of, messages))
    if None in speakers:
        raise BadRecord(f"message {speakers.index(None) + 1} has no role or speaker")
    bots = _bots_among([who for who in speakers if who])
    events: list[Event] = []
    for number, (who, message) in enumerate(zip(speakers, messages, strict=True), 1):
        content = next((message[key] for key in TEXT_KEYS if message.get(key) is not None), None)
        if not who:
            events += reader(message) if (reader := parts.reader_of(message)) else ()
        elif who in TOOLS:
            events += _results(message, content)
        elif who == "function_call":
            events += _shared_call(content)
        elif who in PEOPLE or who in bots:
            if isinstance(content, dict) and "type" not in content:
                raise BadRecord(f"message {number} holds an object where its text should be")
            events += _said(content, is_bot=False) if who in PEOPLE else _reply(message, content)
    return events


def _bots_among(speakers: list[str]) -> set[str]:
    present = set(speakers)
    others = present - ROLES
    if (
        len(others) == 1
        and present & PEOPLE
        and not present & BOTS
        and "system" not in speakers[1:]
    ):
        return others  # The bot speaks under its own name.
    if others:
        raise BadRecord(f"the speaker {min(others)[:40]!r} is neither user nor assistant")
    # Where no other bot speaks, as in FED, "system" is the bot and not its instructions.
    answers = "system" in speakers[1:] and not present & BOTS and speakers[:2] != ["system"] * 2
    return {"system"} if answers else BOTS


def _said(content: Any, is_bot: bool) -> Iterator[Event]:
    pieces = content if isinstance(content, list) else [content]
    for reader, run in groupby(pieces, key=parts.reader_of):
        if reader:
            yield from (event for part in run for event in reader(part))
            continue
        text = "\n".join(filter(None, map(parts.shown, run)))
        thought, text = split_reasoning(text) if is_bot else ("", text)
        yield from [Event("reasoning", thought)] * bool(thought)
        yield from [Event("bot" if is_bot else "human", text)] * bool(text)


def _reply(message: dict[str, Any], content: Any) -> Iterator[Event]:
    thought = message.get("reasoning_content") or message.get("reasoning")
    if thought and isinstance(thought, str):
        yield Event("reasoning", thought)
    said = list(_said(content, is_bot=True))
    if said and said[0].kind == "call" and all(event.kind != "result" for event in said):
        said.sort(key=lambda event: event.kind == "call")  # Its text came before any result.
    yield from said
    if isinstance(refusal := message.get("refusal"), str) and refusal:
        yield Event("bot", refusal)
    if message.get("audio"):
        yield Event("bot", parts.GAPS["audio"])
    calls = (
        message.get("tool_calls") or message.get("toolCalls") or message.get("function_call") or []
    )
    known = {event.id for event in said if event.id}  # LangChain lists a call in both places.
    for each in calls if isinstance(calls, list) else [calls]:
        if not isinstance(each, dict):
            raise BadRecord("a tool call should be a JSON object")
        yield from (event for event in parts.openai_chat(each) if event.id not in known)


def _results(message: dict[str, Any], content: Any) -> Iterator[Event]:
    """A list is a tool's own data, such as records of the type `phone_call`, unless it answers."""
    is_parts = isinstance(content, list) and all(map(parts.reader_of, content))
    events = list(_said(content, is_bot=False)) if is_parts else []
    if events and all(event.kind == "result" for event in events):
        yield from events
    else:
        failed = message.get("status") == "error" or message.get("is_error") or message.get("error")
        id_ = message.get("tool_call_id") or message.get("toolCallId")
        yield result(id_, parts.text_of(content), message.get("name"), bool(failed) or None)


def _shared_call(content: Any) -> list[Event]:
    """ShareGPT writes a call as JSON text, in a message of its own."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        calls = json.loads(content)
        listed = calls if isinstance(calls, list) else [calls]
        return [event for each in listed for event in parts.openai_chat(each)]
    return [call("", "", content)]
