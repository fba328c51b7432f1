"""The pages before and after the trials."""

from typing import Any

from surveys.models import Answer, Participation, Trial
from surveys.models.participation import AFTER, CLOSING, CONSENT, SCREENING, time_limit
from surveys.quality.flags import flag_page
from surveys.sitting.display import Display
from surveys.sitting.leaving import leave
from surveys.sitting.pages.base import Page, Part, QuestionPage
from surveys.sitting.questionnaire import with_attention_checks
from surveys.study_file.questions import Question


class Consent(Page):
    """Its answer takes a place on the worker's way in, so `surveys.entry.consenting` acts on it."""

    name = CONSENT
    stage = "start"
    part = Part.START

    def submit(self, answers: list[Answer]) -> bool:
        return False


class AboutWorker(QuestionPage):
    """In a study of effects it holds the outcome, so its speed is judged alike in every arm."""

    def submit(self, answers: list[Answer]) -> bool:
        sitting = self.sitting
        # Only opening the page sets its latest deadline, and only an outage moves it.
        if self.protocol.questions_asked("after") and not sitting.outage:
            taken = time_limit(self.seconds)["latest_deadline"] - sitting.latest_deadline
            flag_page(sitting, len(answers), taken.total_seconds())
        return super().submit(answers)


class Screening(AboutWorker):
    """What the worker says about themselves, which may rule them out."""

    name = SCREENING
    stage = "start"
    part = Part.START

    def questions(self) -> list[Question]:
        answered = self.protocol.first_answers if self.sitting.follows_id else ()
        return [q for q in self.protocol.questions_asked("before") if q.name not in answered]

    def submit(self, answers: list[Answer]) -> bool:
        super().submit(answers)
        asked = {question.name: question for question in self.questions()}
        for answer in answers:
            if asked[answer.question].screens_out(answer.value):
                reason = f"answer_to_{answer.question}"
                leave(self.sitting, Participation.Status.SCREENED_OUT, reason)
                return False
        return True


class After(AboutWorker):
    """The questions about the worker that follow the chat. It shows nothing that came before."""

    name = AFTER

    def __init__(self, sitting: Participation, order: int | None = None) -> None:
        super().__init__(sitting, order)
        # With one partner it comes straight after the chat, and the trial counts only with it.
        self.part = Part.TRIAL if self.protocol.has_one_partner else Part.END

    def questions(self) -> list[Question]:
        asked = self.for_own_arms(self.protocol.questions_asked("after"))
        return with_attention_checks(asked, self.sitting, AFTER)


class Closing(QuestionPage):
    name = CLOSING
    part = Part.END

    def questions(self) -> list[Question]:
        asked = self.for_own_arms(self.protocol.questions_about("sitting"))
        if (
            any(question.type == "preference" for question in asked)
            and self.sitting.trials.count() < 2
        ):
            return [question for question in asked if question.type != "preference"]
        return asked

    def context(self) -> dict[str, Any]:
        """Its questions may ask about "Partner 1" and so on, so it shows those chats again."""
        trials = (
            self.sitting.trials.exclude(showings=None)
            if self.protocol.trial_kind.has_partner
            else []
        )
        return {"transcripts": [None if t.shows_erased() else self._recap(t) for t in trials]}

    def _recap(self, trial: Trial) -> list[dict[str, Any]]:
        return [
            Display(self.protocol).message(message, mine=message.side == seat.side)
            for seat in trial.seats()
            for message in seat.dialogue.messages.all()
        ]
