"""The pages that come once for each trial."""

from typing import Any

from django.db.models import QuerySet
from django.http import QueryDict
from django.utils import timezone

from surveys.models import Answer, Dialogue, Participation, Seat, StoredScenario, rows
from surveys.models.participation import CHATTING, WAITING
from surveys.quality.flags import flag_sitting
from surveys.sitting.leaving import leave
from surveys.sitting.pages.base import Page, PageForm
from surveys.sitting.personas import deal_persona
from surveys.sitting.questionnaire import Questionnaire
from surveys.sitting.trial_form import TrialForm
from surveys.sitting.turns import load_task
from surveys.sitting.waiting_room import try_to_seat
from surveys.sitting.worker_values import worker_values
from surveys.study_file.questions import ComprehensionCheck

Status = Participation.Status


class Briefing(Page):
    """The instructions with their check, and before each later chat the next persona."""

    name = "briefing"
    stage = "instructions"

    @property
    def check(self) -> ComprehensionCheck | None:
        return None if self.order else self.protocol.comprehension_check

    def is_due(self) -> bool:
        return self.protocol.trial_kind.is_live or not self.order

    def open(self) -> bool:
        if self.protocol.has_personas:
            self.sitting.update(persona=deal_persona(self.sitting.study))
        return False

    def form(self, data: QueryDict | None = None) -> PageForm | None:
        if self.check is None:
            return None
        return Questionnaire([self.check.as_question("comprehension")], self.sitting, data=data)

    def context(self) -> dict[str, Any]:
        return {"attempts_left": self.check and self.check.attempts - self.sitting.failed_checks}

    def submit(self, answers: list[Answer]) -> bool:
        """Only the last attempt at the check is stored. If it is wrong, the sitting ends."""
        if self.check is None:
            return True
        sitting, [answer] = self.sitting, answers
        answer.question = "comprehension_check"
        if not answer.correct:
            sitting.update(failed_checks=sitting.failed_checks + 1)
            if sitting.failed_checks < self.check.attempts:
                return False
            leave(sitting, Status.SCREENED_OUT, "comprehension_check")
        self.store(answers)
        return bool(answer.correct)


class Waiting(Page):
    """Assigns the trial. Its form is sent again and again, until that has happened."""

    name = WAITING
    stage = "instructions"

    def open(self) -> bool:
        self.sitting.waiting_since = timezone.now()  # It is stored with the first sign of life.
        return self.submit([])

    def submit(self, answers: list[Answer]) -> bool:
        sitting = self.sitting
        if not try_to_seat(sitting):  # Nothing is left for this worker.
            if not self.order:
                reason = "no_partner" if self.protocol.trial_kind.is_live else "nothing_to_rate"
                leave(sitting, Status.FAILED, reason)
            return sitting.is_active
        # Seating takes both sides of a chat to their page, so only a trial without one is left.
        return sitting.is_on(WAITING) and self.trial is not None


class Chatting(Page):
    """The worker leaves it through the chat's socket, and not by a form."""

    name = CHATTING
    stage = "trial"

    @property
    def seconds(self) -> int:
        return self.protocol.chat.message_seconds

    def is_due(self) -> bool:
        return False  # Seating has opened it, if there is a chat.

    def submit(self, answers: list[Answer]) -> bool:
        return False

    def context(self) -> dict[str, Any]:
        own = rows.select(Seat, "participation_id", self.sitting.pk)
        seat = next(each for each in own if each.order == self.order)
        [seat.dialogue] = rows.select(Dialogue, "id", seat.dialogue_id)
        context = _task(self.sitting, seat)
        if self.protocol.has_wizard and (partner := seat.partner()).kind == Seat.Kind.WIZARD:
            scenario = StoredScenario.load(partner.bot_settings["digest"])
            context["scenario"] = scenario.model_dump(include={"title", "task"})  # Not its answers.
        return context


class Rating(Page):
    """The questions about the trial's dialogues. Sending it completes the trial."""

    name = "rating"
    stage = "rating"

    @property
    def template(self) -> str:
        is_erased = self.trial and self.trial.shows_erased()
        return "surveys/erased.html" if is_erased else self.protocol.trial_kind.rating_template

    def is_due(self) -> bool:
        return self.trial is not None

    def open(self) -> bool:
        assert self.trial is not None
        self.trial.rating_started_at = timezone.now()
        self.trial.save(update_fields=["rating_started_at"])
        arms = list(self.trial.showings.values_list("seat__dialogue__arm__name", flat=True))
        return not (arms and self.protocol.asks_ratings_of(*arms)) and self.submit([])

    def form(self, data: QueryDict | None = None) -> PageForm | None:
        assert self.trial is not None
        is_blank = self.trial.shows_erased() or not self.trial.seats()
        return None if is_blank else TrialForm(self.sitting, self.trial, data)

    def context(self) -> dict[str, Any]:
        assert self.trial is not None
        return _task(self.sitting, self.trial.seats()[0])

    def submit(self, answers: list[Answer]) -> bool:
        trial = self.trial
        assert trial is not None
        dialogues = trial.lock_dialogues()
        # A chat can be erased while its page is open, and answers about it may quote it.
        if not trial.shows_erased():
            self.store(answers)
        trial.rated_at = timezone.now()
        trial.save(update_fields=["rated_at"])
        for dialogue in dialogues:
            if dialogue.status == Dialogue.Status.ENDED:
                dialogue.move(Dialogue.Status.RATED)
        flag_sitting(self.sitting)
        return True

    def stored(self) -> QuerySet[Answer]:
        given = Answer.objects.given_in(self.trial) if self.trial else Answer.objects.none()
        return given.filter(page=self.name)


def _task(sitting: Participation, seat: Seat) -> dict[str, Any]:
    protocol = sitting.study.protocol
    values = worker_values(protocol, sitting) if protocol.tasks else {}
    return {"task": load_task(seat.dialogue), "worker_values": values}
