"""Which of two dialogues side by side is better: "a", "b", "tie" or "both_bad"."""

from typing import Annotated, Any, Literal

from django import forms
from django.utils.translation import gettext as _
from pydantic import model_validator

from surveys.study_file.questions.base import ButtonQuestion, ColumnName, Subject
from surveys.study_file.questions.fields import Options, one_of
from surveys.study_file.section import AnyCase, Line, lower_case, plain_keys

TURN_TEXT = "Which reply is better?"


class Vote(ButtonQuestion):
    value_kind = "special"

    type: Literal["vote"] = "vote"
    name: ColumnName = "vote"
    text: Line = "Which one did better overall?"
    about: Annotated[Literal["trial", "turn"], AnyCase] = "trial"
    tie: bool = True
    both_bad: bool = True

    @property
    def choices(self) -> list[tuple[str, str]]:
        choices = [("a", _("A is better")), ("b", _("B is better"))]
        if self.tie:
            choices.append(("tie", _("It is a tie")))
        if self.both_bad:
            choices.append(("both_bad", _("Both are bad")))
        return choices

    def form_field(self, subject: Subject) -> forms.Field:
        return one_of(self.choices, Options("vote"), parse=str)

    @model_validator(mode="before")
    @classmethod
    def _text_suits_the_moment(cls, table: Any) -> Any:
        table = plain_keys(table)
        if isinstance(table, dict) and lower_case(table.get("about")) == "turn":
            return {"text": TURN_TEXT, **table}
        return table
