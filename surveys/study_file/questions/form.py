"""Questions as a Django form. The template surveys/_questions.html draws it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from surveys.study_file.questions.base import BaseQuestion, Subject
from surveys.study_file.questions.fields import UNANSWERED, WrittenAnswer


@dataclass(frozen=True)
class Given:
    """One answer, as it is stored."""

    question: BaseQuestion
    value: Any
    correct: bool | None
    reason: str


class QuestionForm(forms.Form):
    """Several of these can share a page if each has a `prefix`."""

    def __init__(
        self,
        questions: Sequence[BaseQuestion],
        subject: Subject | None = None,
        data: QueryDict | None = None,
        prefix: str | None = None,
    ) -> None:
        super().__init__(data, prefix=prefix)
        self.questions, self.subject = questions, subject or Subject()
        for question in questions:
            field = self.fields[question.name] = question.form_field(self.subject)
            field.required = question.required
            field.error_messages.update(UNANSWERED)
            if not field.widget.use_fieldset:
                field.widget.attrs["aria-labelledby"] = f"id_{self.add_prefix(question.name)}-text"
            if question.reason:
                reason = WrittenAnswer(forms.TextInput({"autocomplete": "off"}))
                reason.required = False
                self.fields[f"{question.name}_reason"] = reason

    def clean(self) -> None:
        """A reason is stored with its answer, so one that stands alone would be lost."""
        for question in self.questions:
            name = question.name
            if self.cleaned_data.get(f"{name}_reason") and self._is_skipped(name):
                self.add_error(name, _("Please choose an answer, or delete the reason you gave."))

    def _is_skipped(self, name: str) -> bool:
        return name not in self.errors and self.cleaned_data[name] in self.fields[name].empty_values

    def rows(self) -> Iterator[dict[str, Any]]:
        for question in self.questions:
            row = {"question": question, "field": self[question.name]}
            if question.reason:
                row["reason"] = self[f"{question.name}_reason"]
            yield row

    def given(self) -> list[Given]:
        """The answers of a valid form. A question that was skipped gives none."""
        answers = []
        for question in self.questions:
            if not self._is_skipped(question.name):
                value = question.stored_value(self.cleaned_data[question.name], self.subject)
                reason = self.cleaned_data.get(f"{question.name}_reason", "")
                correct = question.is_correct(value, self.subject)
                answers.append(Given(question, value, correct, reason))
        return answers
