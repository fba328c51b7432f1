"""What every kind of page has. The methods that store anything need the study locked."""

from enum import Enum, auto
from functools import cached_property
from typing import Any, ClassVar

from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.translation import gettext as _

from surveys.models import Answer, Participation, Trial
from surveys.models.trial import ARM_NAME
from surveys.sitting.leaving import leave
from surveys.sitting.questionnaire import Questionnaire
from surveys.sitting.trial_form import TrialForm
from surveys.study_file.questions import Question

PageForm = Questionnaire | TrialForm
OVERRUN = "timed_out_closing"  # The reason of a sitting that finished without its last answers.


class Part(Enum):
    START = auto()
    TRIAL = auto()  # Its pages come once for each trial.
    END = auto()


class Page:
    name: ClassVar[str]  # It is stored with the sitting and its answers, and names the template.
    stage = "questions"  # Which of the steps above the page is marked. See _steps.html.
    part = Part.TRIAL

    def __init__(self, sitting: Participation, order: int | None = None) -> None:
        self.sitting, self.protocol = sitting, sitting.study.protocol
        self.order = sitting.order if order is None else order

    @property
    def template(self) -> str:
        return f"surveys/{self.name}.html"

    @property
    def seconds(self) -> int:
        """Its time limit."""
        return self.protocol.chat.page_seconds

    @property
    def trial_label(self) -> str:
        kind, total = self.protocol.trial_kind, self.protocol.trials_per_sitting
        if kind.is_live and total == 1:
            return _("Chat")
        return _(kind.numbered) % {"number": self.order + 1, "total": total}

    @cached_property
    def trial(self) -> Trial | None:
        trials = Trial.objects.filter(participation=self.sitting.pk, order=self.order)
        return next(iter(trials.order_by()), None)

    def is_due(self) -> bool:
        """A page that is not due is passed over."""
        return True

    def open(self) -> bool:
        """Prepare for the worker, who has just arrived. True if nothing is left for them to do."""
        return False

    def form(self, data: QueryDict | None = None) -> PageForm | None:
        return None

    def context(self) -> dict[str, Any]:
        return {}

    def submit(self, answers: list[Answer]) -> bool:
        """Act on a valid form. True if the worker is to go on to the next page."""
        self.store(answers)
        return True

    def store(self, answers: list[Answer]) -> None:
        for answer in answers:
            answer.page = self.name
        Answer.objects.bulk_create(answers)

    def stored(self) -> QuerySet[Answer] | None:
        """The answers against which a form that comes again is held. None if it is just dropped."""
        return None

    def time_out(self) -> None:
        sitting = self.sitting
        if self.part is Part.END:
            # Every trial is rated and goes into the report, so the reward is earned.
            sitting.end(Participation.Status.FINISHED, OVERRUN)
        else:
            leave(sitting, Participation.Status.ABANDONED, f"timed_out_{self.name}")


class QuestionPage(Page):
    """Questions about the worker or the whole sitting. Without any, the page is passed over."""

    def questions(self) -> list[Question]:
        raise NotImplementedError

    def for_own_arms(self, questions: list[Question]) -> list[Question]:
        if not any(question.bots for question in questions):
            return questions
        arms = self.sitting.trials.values_list(ARM_NAME, flat=True)
        return [question for question in questions if question.is_for(*arms)]

    def is_due(self) -> bool:
        return bool(self.questions())

    def form(self, data: QueryDict | None = None) -> PageForm:
        return Questionnaire(self.questions(), self.sitting, data=data)

    def stored(self) -> QuerySet[Answer]:
        return self.sitting.answers.filter(page=self.name)
