"""The logs of the ConvAI2 public evaluation, in both of their layouts.

One layout names the participants and has a thumb up or down per message. The other has neither,
and its first participant is always the person.
"""

from typing import Any, Literal

from pydantic import Field

from chatbots.conversation import Turn
from chatbots.readers.layouts import logged
from chatbots.readers.layouts.logged import Facts, LogRecord, Score
from chatbots.readers.table import Row


class _Participant(LogRecord):
    kind: str = Field(alias="class")
    user_id: str | None = None


class _Turn(LogRecord):
    sender: Literal["participant1", "participant2"]
    text: str
    evaluation_score: Score = None


class Chat(LogRecord):
    dialog: list[_Turn]
    dialog_id: str | None = None
    user_profile: Facts = ()
    bot_profile: Facts = ()
    eval_score: Score = None
    profile_match: Score = None
    participant1_id: _Participant = _Participant.model_validate({"class": "User"})
    participant2_id: _Participant = _Participant.model_validate({"class": "Bot"})

    @property
    def sides(self) -> dict[str, _Participant]:
        return {"participant1": self.participant1_id, "participant2": self.participant2_id}

    @property
    def turns(self) -> list[Turn]:
        bots = [sender for sender, each in self.sides.items() if each.kind == "Bot"]
        return [Turn("bot" if turn.sender in bots else "human", turn.text) for turn in self.dialog]

    @property
    def thumbs(self) -> dict[int, float]:
        """By the position of the reply: 1 for up, and 0 for down."""
        scores = zip(self.turns, (turn.evaluation_score for turn in self.dialog), strict=True)
        return {n: s for n, (t, s) in enumerate(scores) if t.speaker == "bot" and s is not None}

    def name_of(self, is_bot: bool) -> str:
        named = (each for each in self.sides.values() if (each.kind == "Bot") == is_bot)
        return next((each.user_id or "" for each in named), "")


def recognises(record: dict[str, Any]) -> bool:
    return "eval_score" in record or "user_profile" in record


def read_record(record: Any, default_id: str) -> Row | str:
    chat = Chat.model_validate(record)
    if [each.kind for each in chat.sides.values()].count("Bot") != 1:
        return "not between a person and a bot"
    if not chat.dialog:
        return "no messages"
    is_rated = chat.eval_score is not None  # Whoever left before the end counts for nothing.
    scores = {"eval_score": chat.eval_score, logged.PERSONA_GUESS: chat.profile_match}
    return logged.logged_dialogue(
        id=chat.dialog_id or default_id,
        bot=chat.name_of(is_bot=True) or logged.UNNAMED_BOT,
        rater=chat.name_of(is_bot=False),
        personas=(chat.user_profile, chat.bot_profile),
        turns=chat.turns,
        answers=scores if is_rated else {},
        reply_ratings=[("thumbs_up", *each) for each in chat.thumbs.items() if is_rated],
    )
