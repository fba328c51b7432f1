"""What every type of question has, and what a type must supply."""

import random
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

from django import forms
from pydantic import AfterValidator, Field, model_validator

from surveys.study_file.section import AnyCase, Line, OneOrMany, Section, lower_case, plain_keys

# A question's name becomes a column beside these, or is that of a question that we ask.
RESERVED_NAMES = frozenset(
    {"dialogue", "bot", "rater", "origin", "signature", "n", "turns", "rating", "step", "order"}
    | {"discovery_score", "fact_precision", "question_pct", "mean_length", "repetition_pct"}
    | {"problem_pct", "flagged", "flags", "standing", "notice"}
    | {"persona_detection", "attention_check", "comprehension_check", "answer_helped"}
)
When = Annotated[Literal["before", "after", "both"], AnyCase]
# What an answer can be about. Only a ButtonQuestion can be asked under a reply.
AboutOnAPage = Annotated[Literal["partner", "step", "trial", "sitting", "worker"], AnyCase]
AboutAnything = Annotated[
    Literal["partner", "reply", "step", "trial", "sitting", "worker"], AnyCase
]


def _fits_a_column(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise ValueError(
            "use up to 40 letters, digits and underscores, starting with a letter, "
            "since the name heads a column"
        )
    if name in RESERVED_NAMES or name.endswith("_reason"):
        raise ValueError(f"the report uses {name!r} itself; choose another name")
    return name


ColumnName = Annotated[str, AnyCase, AfterValidator(_fits_a_column)]


@dataclass(frozen=True)
class Subject:
    """What some types must know about the chats. None of the names may reach the browser."""

    partners: Sequence[str] = ()  # The bots that the worker has met, in order.
    guess_options: Sequence[Sequence[str]] = ()
    partner_persona: Sequence[str] = ()
    reply: str = ""  # The stored text of the reply that is asked about.


class BaseQuestion(Section):
    """A type's fields are its keys in the study file."""

    # How reports and exports treat the stored value. See `analysis.records.ValueKind`.
    value_kind: ClassVar[Literal["number", "option", "options", "text", "special"]]
    # Such a question is about a reply's words. Even after a live chat it is on the rating page.
    works_on_text: ClassVar[bool] = False

    name: ColumnName
    text: Line
    help: str = Field("", max_length=1000)
    about: Annotated[str, AnyCase] = "partner"
    when: When | None = Field(None, exclude_if=lambda when: when is None)  # Only about the worker.
    bots: Annotated[tuple[Line, ...], OneOrMany] = ()  # The arms that are asked. Empty for all.
    required: bool = True
    reason: bool = False  # Offers a box for the reason, which may stay empty.
    type: str

    @abstractmethod
    def form_field(self, subject: Subject) -> forms.Field:
        """The Django field that draws the question, and parses what the browser sends."""

    def stored_value(self, cleaned: Any, subject: Subject) -> Any:
        """The JSON value to store for what the field has parsed."""
        return cleaned

    def is_correct(self, value: Any, subject: Subject) -> bool | None:
        """None for a question that has no right answer."""
        return None

    def screens_out(self, value: Any) -> bool:
        """Whether this answer to a question about the worker ends their sitting."""
        return False

    def texts(self) -> list[str]:
        """All that a worker reads of it, so that a preset's question can be translated."""
        return [self.text, self.help]

    def simulate(self, offered: list[str], rng: random.Random) -> str | list[str]:
        """What a rehearsal sends. `offered` holds the page's options, or the reply to work on."""
        return rng.choice(offered)

    @property
    def is_asked_in_chat(self) -> bool:
        """Whether a worker who chats answers it at once, under the reply."""
        return self.about in ("reply", "turn") and not self.works_on_text

    @property
    def can_screen_out(self) -> bool:
        return bool(getattr(self, "screen_out", None))

    def is_for(self, *bots: str) -> bool:
        """Whether it is asked of someone who has these arms."""
        return not self.bots or any(bot in self.bots for bot in bots)

    @model_validator(mode="before")
    @classmethod
    def _when_is_about_the_worker(cls, table: Any) -> Any:
        if not isinstance(table := plain_keys(table), dict):
            return table
        if table.get("when") is None and lower_case(table.get("about")) != "worker":
            return table
        if lower_case(table.get("about", "worker")) != "worker":
            raise ValueError(
                'only a question with about = "worker" takes `when`; remove one of them'
            )
        return {**table, "about": "worker", "when": table.get("when") or "before"}

    @model_validator(mode="after")
    def _screens_only_at_the_start(self) -> Self:
        if self.can_screen_out and self.about != "worker":
            raise ValueError('only a question with about = "worker" can screen out; add that key')
        if self.can_screen_out and self.when == "after":
            raise ValueError("only the first questions can screen out; remove screen_out or `when`")
        if self.can_screen_out and not self.required:
            raise ValueError("a worker could skip this and pass; remove required = false")
        return self


class ButtonQuestion(BaseQuestion):
    """A question that the chat page can also draw, as a row of buttons under a reply."""

    @property
    @abstractmethod
    def choices(self) -> Sequence[tuple[Any, str]]:
        """Each stored value with its label."""

    def buttons(self) -> dict[str, Any]:
        """What reply-questions.js needs to draw it."""
        return {"choices": self.choices}

    def accept(self, value: Any) -> Any:
        """The value to store for what the chat page sent."""
        if value not in [offered for offered, _ in self.choices]:
            raise ValueError("That answer was not offered.")
        return value
