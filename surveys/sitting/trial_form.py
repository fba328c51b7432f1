"""Everything that one trial's rating page asks, as a single form."""

from dataclasses import dataclass
from typing import Any

from django.http import QueryDict

from surveys.lib.reply_markdown import reply_html
from surveys.models import Answer, Message, Participation, Seat, Trial
from surveys.sitting.display import Display
from surveys.sitting.questionnaire import Questionnaire, with_attention_checks
from surveys.study_file.known_answers import is_as_known
from surveys.study_file.questions import Question

SIDES = ("a", "b")


@dataclass(frozen=True)
class Column:
    """One of the trial's dialogues, with the questions about it."""

    seat: Seat
    transcript: list[dict[str, Any]]  # A reply's or step's questions are under the key "form".
    form: Questionnaire


class TrialForm:
    def __init__(self, worker: Participation, trial: Trial, data: QueryDict | None = None) -> None:
        self.worker, self.trial, self.data = worker, trial, data
        self.protocol = worker.study.protocol
        self._parts: list[tuple[Questionnaire, dict[str, Any]]] = []
        seats = trial.seats()
        about_each, about_all = self._asked("partner", seats[0]), self._asked("trial", seats[0])
        if len(seats) > 1:
            self.columns = [
                self._column(seat, about_each, s) for seat, s in zip(seats, SIDES, strict=True)
            ]
            about_all = with_attention_checks(about_all, worker)
        else:
            self.columns = [self._column(seats[0], with_attention_checks(about_each, worker), "")]
        self.overall = self._part(about_all, None, "", trial=trial)

    @property
    def errors(self) -> bool:
        return any(form.errors for form, _ in self._parts)

    @property
    def asks_in_transcript(self) -> bool:
        return any("message" in subject for _, subject in self._parts)

    @property
    def expected(self) -> list[dict[str, str]]:
        """What a good bot would have done. A worker who chatted is never told."""
        dialogues = [column.seat.dialogue for column in self.columns]
        texts = (each.expected for each in dialogues if each.is_stored)
        return [{"text": text, "html": reply_html(text)} for text in dict.fromkeys(texts) if text]

    @property
    def shared_turns(self) -> list[tuple[dict[str, Any], ...]]:
        """A's and B's messages in pairs, if the person wrote the same in both dialogues."""
        a, b = (column.transcript for column in self.columns)
        said = [[each["mine"] and each["text"] for each in transcript] for transcript in (a, b)]
        return list(zip(a, b, strict=True)) if said[0] == said[1] else []

    def is_valid(self) -> bool:
        return self.data is not None and not self.errors

    def answers(self) -> list[Answer]:
        """The answers of a valid form, not yet stored."""
        answers = []
        for form, subject in self._parts:
            for answer in form.answers():
                for field, value in subject.items():
                    setattr(answer, field, value)
                answers.append(answer)
        if self.trial.is_check:
            self._mark(answers)
        return answers

    def _asked(self, about: str, seat: Seat) -> list[Question]:
        asked = self.protocol.questions_about(about)
        return [each for each in asked if not each.bots or each.is_for(seat.dialogue.arm.name)]

    def _column(self, seat: Seat, questions: list[Question], side: str) -> Column:
        messages = list(seat.dialogue.messages.all())
        display = Display(self.protocol, messages)
        transcript = [
            display.message(message, mine=True)
            if message.side == seat.side
            else self._reply(display, seat, message, f"{side}m{message.position}")
            for message in messages
        ]
        return Column(seat, transcript, self._part(questions, seat, side))

    def _reply(self, display: Display, seat: Seat, message: Message, prefix: str) -> dict[str, Any]:
        # In a live chat, those that can be answered with a click have been answered already.
        questions = [
            each
            for each in self._asked("reply", seat)
            if (message.text if each.works_on_text else seat.dialogue.is_stored)
        ]
        to_work_on = any(each.works_on_text for each in questions)
        shown = display.message(message, mine=False, to_work_on=to_work_on)
        about_steps = self._asked("step", seat)
        for step in shown.get("steps", ()):
            if about_steps and step["kind"] == "tool":
                subject = {"message": message, "step": step["index"]}
                step["form"] = self._part(about_steps, seat, f"{prefix}s{step['index']}", **subject)
        if questions:
            shown["form"] = self._part(questions, seat, prefix, shown["text"], message=message)
        return shown

    def _part(
        self,
        questions: list[Question],
        seat: Seat | None,
        prefix: str,
        reply: str = "",
        **subject: Any,
    ) -> Questionnaire:
        form = Questionnaire(questions, self.worker, seat, self.data, prefix or None, reply)
        self._parts.append((form, subject))
        return form

    def _mark(self, answers: list[Answer]) -> None:
        questions = {question.name: question for question in self.protocol.questions}
        for position, column in enumerate(self.columns):
            known = self.protocol.known_answers[column.seat.dialogue.name]
            for answer in answers:
                if answer.question in known and answer.seat in (None, column.seat):
                    question, expected = questions[answer.question], known[answer.question]
                    answer.correct = is_as_known(question, expected, answer.value, position)
