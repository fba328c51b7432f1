"""The section [chat]: how long a chat is, and how it is paced."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from surveys.study_file.section import AnyCase, Section, plain_keys

MAX_MESSAGE_CHARS = 1000
CHARS_PER_WORD = 10  # Generous, since people paste code and addresses.

Seconds = Annotated[float, Field(ge=0, le=120)]


class Chat(Section):
    first_speaker: Annotated[Literal["human", "bot", "random"], AnyCase] = "human"
    min_turns: int = Field(6, ge=1, le=100)
    max_turns: int = Field(10, ge=1, le=100)
    min_words: int = Field(1, ge=1, le=200)
    max_words: int = Field(60, ge=1, le=1000)
    markdown: bool = False  # Show the partner's lists, tables and code as such.
    stream: bool = False  # Show a reply while it is written.
    stream_speed: int = Field(200, ge=50, le=5000)  # Characters a second, for every bot alike.
    steps: bool = False  # Show a worker who chats the tools that the bot called.
    refuse_copied_persona: bool = True
    typing_delay: tuple[Seconds, Seconds] = (3, 6)  # The shortest and the longest.
    message_seconds: int = Field(240, ge=1, le=3600)
    page_seconds: int = Field(900, ge=1, le=7200)  # For every page but the chat.
    warning_seconds: int = Field(60, ge=1, le=3600)

    @property
    def max_chars(self) -> int:
        """Up to 200 words, messages have the limit of a chat between people."""
        return MAX_MESSAGE_CHARS if self.max_words <= 200 else CHARS_PER_WORD * self.max_words

    @model_validator(mode="before")
    @classmethod
    def _markdown_means_long_messages(cls, table: Any) -> Any:
        if isinstance(table := plain_keys(table), dict) and table.get("markdown") is True:
            return {"max_words": 600, "message_seconds": 600, **table}
        return table

    @field_validator("typing_delay", mode="before")
    @classmethod
    def _one_number_is_a_fixed_delay(cls, delay: Any) -> Any:
        return (delay, delay) if isinstance(delay, int | float) else delay

    @model_validator(mode="after")
    def _ranges_run_upwards(self) -> Self:
        for unit in ("turns", "words"):
            low, high = getattr(self, f"min_{unit}"), getattr(self, f"max_{unit}")
            if low > high:
                raise ValueError(
                    f"min_{unit} is {low} but max_{unit} is {high}; "
                    f"lower min_{unit} or raise max_{unit}"
                )
        if self.typing_delay[0] > self.typing_delay[1]:
            raise ValueError("typing_delay runs from the shortest to the longest; swap the two")
        return self

    def fit_for_pairs(self) -> "Chat":
        """The same rules, such that no page can show whether the partner is a person."""
        stated = self.model_fields_set
        if self.stream:
            raise ValueError(
                "with a human arm, remove chat.stream: a person's message arrives all at once"
            )
        if self.steps:
            raise ValueError("with a human arm, remove chat.steps: only a bot calls tools")
        if "first_speaker" in stated and self.first_speaker != "random":
            raise ValueError(
                'with a human arm, set chat.first_speaker = "random": '
                "in a pair one person speaks first and the other does not"
            )
        turns = {getattr(self, key) for key in ("min_turns", "max_turns") if key in stated}
        if len(turns) > 1:
            raise ValueError(
                "with a human arm, make chat.min_turns and chat.max_turns equal: "
                "a partner who ends the chat early could only be a person"
            )
        length = turns.pop() if turns else self.min_turns
        delay = self.typing_delay if "typing_delay" in stated else (8.0, 30.0)
        rules = {"first_speaker": "random", "min_turns": length, "max_turns": length}
        return self.model_copy(update={**rules, "typing_delay": delay})
