"""Parts of a reply that a rater marks, each with a label if the question has any.

The stored value lists each mark's `start`, `end` and `label`. They count the code points of the
stored text, and the end is left out.
"""

import json
import random
from typing import Annotated, Any, Literal

from django import forms
from django.utils.translation import gettext as _
from pydantic import AfterValidator, AliasChoices, Field, TypeAdapter, ValidationError

from surveys.study_file.language import translated
from surveys.study_file.questions.base import BaseQuestion, Subject
from surveys.study_file.questions.choice import OneOrMany, distinct
from surveys.study_file.section import AnyCase, Line

MAX_MARKS = 200  # In one reply.
# From the browser, a mark comes as its start, its end and the index of its label.
_SENT = TypeAdapter(Annotated[list[tuple[int, int, int]], Field(max_length=MAX_MARKS)])


class Marks(forms.TextInput):
    template_name = "surveys/widgets/marks.html"

    def __init__(self, reply: str, labels: list[str], offers_none: bool) -> None:
        super().__init__()
        self.extras = {"reply": reply, "labels": labels, "offers_none": offers_none}

    def get_context(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return super().get_context(*args, **kwargs) | self.extras


class MarksField(forms.Field):
    empty_values = (None,)  # An empty list says that there is nothing to mark.

    def __init__(self, question: "Span", reply: str) -> None:
        labels = [translated(label) for label in question.options]
        super().__init__(widget=Marks(reply, labels, offers_none=question.required))
        self.length, self.labels = len(reply), question.options or ("",)

    def to_python(self, value: Any) -> list[dict[str, Any]] | None:
        if not value:
            return None if self.required else []
        try:
            sent = _SENT.validate_json(value, strict=True)
        except ValidationError:
            sent = None
        if sent is None or not all(
            0 <= start < end <= self.length and 0 <= label < len(self.labels)
            for start, end, label in sent
        ):
            raise forms.ValidationError(_("We could not read these marks. Please make them again."))
        return [
            {"start": start, "end": end, "label": self.labels[label]}
            for start, end, label in _merged(sent)
        ]


def _merged(marks: list[tuple[int, int, int]]) -> list[tuple[int, int, int]]:
    """In the order of the text. Marks with one label become one where they overlap."""
    merged: list[tuple[int, int, int]] = []
    for start, end, label in sorted(marks, key=lambda mark: (mark[2], mark[0])):
        if merged and merged[-1][2] == label and start <= merged[-1][1]:
            start, last_end, _label = merged.pop()
            end = max(end, last_end)
        merged.append((start, end, label))
    return sorted(merged)


class Span(BaseQuestion):
    value_kind = "special"
    works_on_text = True

    type: Literal["span"] = "span"
    text: Line = "Mark the parts of this reply that are wrong."
    about: Annotated[Literal["reply"], AnyCase] = "reply"
    options: Annotated[tuple[Line, ...], OneOrMany, AfterValidator(distinct)] = Field(
        (), max_length=12, validation_alias=AliasChoices("options", "labels")
    )

    def form_field(self, subject: Subject) -> forms.Field:
        return MarksField(self, subject.reply)

    def texts(self) -> list[str]:
        return [*super().texts(), *self.options]

    def simulate(self, offered: list[str], rng: random.Random) -> str:
        [reply] = offered
        starts = rng.sample(range(len(reply)), min(rng.randint(0, 2), len(reply)))
        labels = max(len(self.options), 1)
        return json.dumps([(at, min(at + 12, len(reply)), rng.randrange(labels)) for at in starts])
