"""Which of two personas the partner had. The stored value is the index of the one picked."""

from typing import Any, Literal

from django import forms

from surveys.study_file.questions.base import BaseQuestion, ColumnName, Subject
from surveys.study_file.questions.fields import Options, one_of
from surveys.study_file.section import Line


class PersonaGuess(BaseQuestion):
    value_kind = "special"

    type: Literal["persona_guess"] = "persona_guess"
    name: ColumnName = "persona_guess"
    text: Line = "Which of these two characters was your partner playing?"
    about: Literal["partner"] = "partner"

    def form_field(self, subject: Subject) -> forms.Field:
        # Each label is one text, because Django would read a list as a group of options.
        cards = ["\n".join(facts) for facts in subject.guess_options]
        return one_of(enumerate(cards), Options("persona_guess", "surveys/widgets/facts.html"))

    def is_correct(self, value: Any, subject: Subject) -> bool:
        return list(subject.guess_options[value]) == list(subject.partner_persona)
