from django.db import models
from django.db.models import Q
from django.utils import timezone

from surveys.models.dialogue import Message, Seat
from surveys.models.fields import JSONField
from surveys.models.participation import Participation
from surveys.models.trial import Trial


class AnswerQuerySet(models.QuerySet["Answer"]):
    def about_sitting(self) -> "AnswerQuerySet":
        """Those about a whole sitting, or about its worker."""
        return self.filter(seat=None, trial=None)

    def given_in(self, trial: Trial) -> "AnswerQuerySet":
        """Those about the trial, about its dialogues and about their messages."""
        about_it = Q(trial=trial) | Q(seat__in=trial.showings.values("seat"))
        return self.filter(about_it, participation=trial.participation_id)


class Answer(models.Model):
    """One worker's answer. The fields that are set say what it is about.

    `seat` alone is for a dialogue, and with `message` for one reply in it. `trial` alone is for a
    whole trial, and with `turn` for one turn of it. None is set for the sitting or the worker.
    """

    participation = models.ForeignKey(Participation, models.PROTECT, related_name="answers")
    # The seat from which the dialogue was seen: the answer is about whoever sat opposite.
    seat = models.ForeignKey(Seat, models.PROTECT, null=True, related_name="answers")
    message = models.ForeignKey(Message, models.PROTECT, null=True, related_name="answers")
    step = models.PositiveSmallIntegerField(null=True)  # Its index among the message's steps.
    trial = models.ForeignKey(Trial, models.PROTECT, null=True, related_name="answers")
    turn = models.PositiveSmallIntegerField(null=True)  # How many replies each bot had given.
    page = models.CharField(max_length=20)  # Where it was given, so a question can be asked twice.
    question = models.CharField(max_length=40)
    # A number for a scale or slider; text for a choice or free text; the index of the option
    # for a persona guess; the bot's name for a preference, or "" for none.
    value = JSONField()
    reason = models.TextField(blank=True)
    correct = models.BooleanField(null=True)  # For the persona guess and the two checks.
    created_at = models.DateTimeField(default=timezone.now)

    objects = AnswerQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["participation", "page", "question"],
                condition=Q(seat=None, trial=None),
                name="one_answer_per_page",
            ),
            models.UniqueConstraint(
                fields=["participation", "seat", "question"],
                condition=Q(message=None),
                name="one_answer_per_partner",
            ),
            models.UniqueConstraint(
                fields=["participation", "message", "question"],
                condition=Q(step=None),
                name="one_answer_per_reply",
            ),
            models.UniqueConstraint(
                fields=["participation", "message", "step", "question"], name="one_answer_per_step"
            ),
            models.UniqueConstraint(
                fields=["trial", "question"], condition=Q(turn=None), name="one_answer_per_trial"
            ),
            models.UniqueConstraint(
                fields=["trial", "turn", "question"], name="one_answer_per_turn"
            ),
        ]

    def __str__(self) -> str:
        return f"answer to {self.question}"
