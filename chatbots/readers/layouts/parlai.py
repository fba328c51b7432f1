"""ParlAI's Conversations format, which leaves it to each writer where ratings and names go."""

import re
from typing import Any, Literal

from pydantic import AliasChoices, Field

from chatbots.conversation import Step, Turn
from chatbots.readers.layouts.logged import Facts, LogRecord, Score, logged_dialogue, split_facts
from chatbots.readers.table import Row, name_key

SILENCE = "__SILENCE__"  # ParlAI's stand-in for the first message when the other side opens.
PARTNERS_FACT = "partner's persona:"
PERSON = re.compile(r"human|worker|user|person\b", re.IGNORECASE)


def _any_of(*keys: str) -> Any:
    return Field(None, validation_alias=AliasChoices(*keys))


class _Turn(LogRecord):
    id: str
    text: str
    ratings: dict[str, float] = {}
    steps: tuple[Step, ...] = ()  # Our own export has them.


class _Conversation(LogRecord):
    dialog: list[list[_Turn]]
    context: list[_Turn] | None = None
    id: str | None = _any_of("dialogue", "dialogue_id", "dialog_id")
    bot: str | None = _any_of("bot", "bot_name", "model_name", "model")
    rater: str | None = _any_of("rater", "rater_id", "worker", "worker_id")
    item: str | None = None
    origin: Literal["live", "pilot", "simulated"] = "live"
    ratings: dict[str, Score] | None = _any_of("ratings", "evaluation_results")
    personas: tuple[Facts, Facts] | None = None
    human_persona: Facts = ()
    bot_persona: Facts = Field((), validation_alias=AliasChoices("bot_persona", "model_persona"))
    fact_pool: Facts = ()


def recognises(record: dict[str, Any]) -> bool:
    dialog = record.get("dialog")
    return isinstance(dialog, list) and bool(dialog) and isinstance(dialog[0], list)


def read_record(record: Any, default_id: str) -> Row | str:
    chat = _Conversation.model_validate(record)
    turns = [turn for exchange in chat.dialog for turn in exchange]
    if len({turn.id for turn in turns} - {"context"}) > 2:  # One may be spelled in two ways.
        spellings: dict[str, str] = {}
        for turn in turns:
            turn.id = spellings.setdefault(name_key(turn.id), turn.id)
    context = [turn.text for turn in (*(chat.context or ()), *turns) if turn.id == "context"]
    speakers = list(dict.fromkeys(turn.id for turn in turns if turn.id != "context"))
    if len(speakers) != 2:
        return "not exactly two speakers" if speakers else "no messages"
    bot = _bot_among(speakers, chat.bot)
    turns = [turn for turn in turns if turn.id != "context" and turn.text != SILENCE]
    return logged_dialogue(
        id=chat.id or default_id,
        bot=chat.bot,
        speaker=bot,
        origin=chat.origin,
        item=chat.item,
        rater=chat.rater,
        personas=_personas(chat, context, bot_is_first=bot == speakers[0]),
        fact_pool=chat.fact_pool,
        turns=[Turn("bot" if turn.id == bot else "human", turn.text, turn.steps) for turn in turns],
        answers=chat.ratings or {},
        reply_ratings=[(name, n, v) for n, t in enumerate(turns) for name, v in t.ratings.items()],
    )


def _bot_among(speakers: list[str], stated: str | None) -> str:
    if stated in speakers:
        return stated
    first, second = speakers
    return first if PERSON.search(second) and not PERSON.search(first) else second


def _personas(chat: _Conversation, context: list[str], bot_is_first: bool) -> list[list[str]]:
    """The person's facts, then the bot's."""
    if chat.personas or chat.human_persona:
        return list(map(list, chat.personas or (chat.human_persona, chat.bot_persona)))
    blocks = [text.splitlines() for text in context if "persona:" in text]
    own = [split_facts([line for line in block if "your persona:" in line]) for block in blocks]
    if len(blocks) == 2 and all(own):  # One for each speaker, in their order.
        return own[::-1] if bot_is_first else own
    partners = [
        line.split(PARTNERS_FACT)[1] for block in blocks for line in block if PARTNERS_FACT in line
    ]
    return [split_facts(partners), [fact for block in own for fact in block]]  # As told to the bot.
