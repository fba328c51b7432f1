"""A worker's questions as a form, and the filled form as answers."""

from collections.abc import Sequence

from django.http import QueryDict

from surveys.lib.seeds import seeded
from surveys.models import Answer, Participation, Seat
from surveys.study_file.questions import Question, QuestionForm, Subject


class Questionnaire(QuestionForm):
    """The questions about one seat's partner or, without a seat, about the sitting or worker."""

    def __init__(
        self,
        questions: Sequence[Question],
        participation: Participation,
        seat: Seat | None = None,
        data: QueryDict | None = None,
        prefix: str | None = None,
        reply: str = "",
    ) -> None:
        self.participation, self.seat = participation, seat
        subject = Subject(reply=reply) if reply or not questions else _subject(participation, seat)
        super().__init__(questions, subject, data, prefix)

    def answers(self) -> list[Answer]:
        """The answers of a valid form, not yet stored."""
        return [
            Answer(
                participation=self.participation,
                seat=self.seat,
                question=given.question.name,
                value=given.value,
                correct=given.correct,
                reason=given.reason,
            )
            for given in self.given()
        ]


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
