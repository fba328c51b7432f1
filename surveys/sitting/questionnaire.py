"""A worker's questions as a form, and the filled form as answers."""

from collections.abc import Iterator, Sequence
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from surveys.lib.seeds import seeded
from surveys.models import Answer, Participation, Seat
from surveys.study_file.questions import Question, Subject
from surveys.study_file.questions.fields import UNANSWERED, WrittenAnswer


class Questionnaire(forms.Form):
    """The questions about one seat's partner or, without a seat, about the sitting or worker.

    surveys/_questions.html draws it. Several can share a page if each has a `prefix`.
    """

    def __init__(
        self,
        questions: Sequence[Question],
        participation: Participation,
        seat: Seat | None = None,
        data: QueryDict | None = None,
        prefix: str | None = None,
        reply: str = "",
    ) -> None:
        super().__init__(data, prefix=prefix)
        self.questions, self.participation, self.seat = questions, participation, seat
        is_about_chats = questions and not reply
        self.subject = _subject(participation, seat) if is_about_chats else Subject(reply=reply)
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

    def answers(self) -> list[Answer]:
        """The answers of a valid form, not yet stored. A question that was skipped gives none."""
        answers = []
        for question in self.questions:
            if not self._is_skipped(name := question.name):
                value = question.stored_value(self.cleaned_data[name], self.subject)
                answer = Answer(participation=self.participation, seat=self.seat, question=name)
                answer.value, answer.correct = value, question.is_correct(value, self.subject)
                answer.reason = self.cleaned_data.get(f"{name}_reason", "")
                answers.append(answer)
        return answers


def _subject(participation: Participation, seat: Seat | None) -> Subject:
    if seat is None:
        seats = participation.seats.order_by("order")
        return Subject(partners=list(seats.values_list("dialogue__arm__name", flat=True)))
    if not seat.guess_options:
        return Subject()
    return Subject(guess_options=seat.guess_options, partner_persona=seat.partner().persona)


def with_attention_checks(
    questions: list[Question], worker: Participation, page: str = "rating"
) -> list[Question]:
    """The questions, with each of this page's attention checks somewhere after the first."""
    if page != worker.study.protocol.page_of_checks:
        return questions
    mixed, places = list(questions), seeded(worker.seed, worker.order, "check")
    for name, check in worker.study.protocol.named_attention_checks.items():
        mixed.insert(places.randint(1, max(len(mixed), 1)), check.as_question(name))
    return mixed
