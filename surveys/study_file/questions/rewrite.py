"""A reply as a rater has corrected it. A reply that was left as it is gives no answer."""

import random
from typing import Annotated, Any, Literal

from django import forms

from surveys.lib.message_text import as_written, direction
from surveys.study_file.questions.base import BaseQuestion, Subject
from surveys.study_file.questions.fields import MAX_ANSWER_CHARS, TOO_LONG
from surveys.study_file.questions.text import SIMULATED_ANSWER
from surveys.study_file.section import AnyCase, Line


class RewriteBox(forms.Textarea):
    template_name = "surveys/widgets/rewrite.html"


class RewriteField(forms.CharField):
    def __init__(self, reply: str) -> None:
        super().__init__(
            max_length=2 * len(reply) + MAX_ANSWER_CHARS,
            widget=RewriteBox({"data-reply": reply, "dir": direction(reply), "rows": 4}),
            error_messages={"max_length": TOO_LONG},
        )
        self.reply = reply

    def to_python(self, value: Any) -> str:
        text = as_written(value or "")
        return "" if text == as_written(self.reply) else text


class Rewrite(BaseQuestion):
    value_kind = "special"
    works_on_text = True

    type: Literal["rewrite"] = "rewrite"
    name: Annotated[str, AnyCase] = "rewrite"
    text: Line = "If this reply should have been different, correct it."
    about: Annotated[Literal["reply"], AnyCase] = "reply"
    required: bool = False

    def form_field(self, subject: Subject) -> forms.Field:
        return RewriteField(subject.reply)

    def simulate(self, offered: list[str], rng: random.Random) -> str:
        return rng.choice(["", f"{offered[0]} {SIMULATED_ANSWER}"])
