"""Finding the transcript in a record, by its shape, whatever its field is called."""

from collections.abc import Iterator, Mapping
from typing import Any

from chatbots.readers.messages.events import turns_of
from chatbots.readers.messages.parsing import LABEL, ROLES, TEXT_KEYS, events_of, speaker_of
from chatbots.readers.table import Chat

# These may also hold a labelled text, or speakers under their own names.
TRANSCRIPT_KEYS = (
    *("messages", "conversations", "conversation", "dialog", "dialogue", "turns", "chat"),
    *("transcript", "history", "context"),
)
PROMPT_KEYS = ("prompt", "question", "instruction", "input", "user")
REPLY_KEYS = ("response", "reply", "answer", "completion", "output", "assistant")
DEEPEST = 3

Place = tuple[str, ...]  # The keys that lead to a value.


def read_turns(messages: Any) -> Chat:
    return turns_of(events_of(messages))


def is_transcript(key: str, value: Any) -> bool:
    if isinstance(value, str):
        is_labelled = LABEL.match(value[:200].lstrip()) or LABEL.findall(value[:5000])[1:]
        return key in TRANSCRIPT_KEYS and bool(is_labelled)
    speakers = list(map(speaker_of, value[:5])) if isinstance(value, list) else []
    if key in TRANSCRIPT_KEYS:
        return bool(speakers and speakers[0])
    if None in speakers or ROLES.isdisjoint(speakers):
        return False
    return any(each.keys() & TEXT_KEYS for each in value[:5])  # Unlike a list of who took part.


def transcript_in(fields: Mapping[str, Any]) -> Place | None:
    """Of several lists of messages, only one with a usual name is surely the chat."""
    places = (place for place in _places(fields, ()) if place[0] not in REPLY_KEYS)
    found = [place for place in places if not place[0].startswith("expected")]
    for key in TRANSCRIPT_KEYS if found[1:] else ():
        if usual := [place for place in found if place[-1] == key]:
            return min(usual, key=len)
    return found[0] if len(found) == 1 else None


def _places(fields: Mapping[str, Any], outer: Place) -> Iterator[Place]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _places(value, (*outer, key)) if len(outer) < DEEPEST else ()
        elif (key in TRANSCRIPT_KEYS or isinstance(value, list)) and is_transcript(key, value):
            yield (*outer, key)


def reply_in(value: Any) -> list[Any]:
    """The messages of what an API answered: a completion, a response, a message or a list."""
    if isinstance(value, list):
        return value if value and None not in map(speaker_of, value) else []
    if not isinstance(value, dict) or speaker_of(value) is not None:
        return [value] if isinstance(value, dict) else []
    choices = value.get("choices")
    inner = [value.get(key) for key in ("message", "output", "messages", "body")]
    return next(
        filter(None, map(reply_in, choices[:1] if isinstance(choices, list) else inner)), []
    )


def take_transcript(fields: dict[str, Any]) -> Chat | None:
    """Removes the transcript, and a reply that stands apart, from a record's fields."""
    place = transcript_in(fields)
    messages = _take(fields, place) if place else []
    prompt = next((fields[key] for key in PROMPT_KEYS if isinstance(fields.get(key), str)), None)
    if not place and prompt is not None:  # The prompt stays a field, since it is also the item.
        messages = [{"role": "user", "content": prompt}]
    events = events_of(messages)
    is_waiting = bool(events) and events[-1].kind in ("human", "result")
    for key in REPLY_KEYS if is_waiting else ():
        if reply := reply_in(fields.get(key)) or _prose(fields.get(key)):
            if isinstance(answered := fields.pop(key), dict) and answered.get("model"):
                fields.setdefault("model", answered["model"])
            # An agent's output may be the whole chat again, with the new messages at its end.
            is_whole = isinstance(messages, list) and reply[: len(messages)] == messages
            return turns_of(events_of(reply) if is_whole else events + events_of(reply))
    return turns_of(events) if place else None


def _take(fields: dict[str, Any], place: Place) -> Any:
    holder = fields
    for key in place[:-1]:
        holder[key] = dict(holder[key])
        holder = holder[key]
    if holder is not fields and "model" in holder and "model" not in fields:
        fields["model"] = holder.pop("model")  # As in a request to an API.
    return holder.pop(place[-1])


def _prose(value: Any) -> list[Any]:
    if not (isinstance(value, str) and any(map(str.isalpha, value[:200]))):
        return []
    label = LABEL.match(value)
    return [{"role": "assistant", "content": value[label.end() :].strip() if label else value}]
