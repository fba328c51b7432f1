from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import models, transaction
from django.utils import timezone

from surveys.models import rows
from surveys.models.fields import JSONField
from surveys.models.status import StatusModel
from surveys.models.study import Arm, Origin, Study, new_key

# Activity stretches a time limit to three times its length, or by this much if that is more.
LEAST_EXTENSION = timedelta(minutes=10)
# The names of the pages that other code looks for. Their classes are in `surveys.sitting.pages`.
CONSENT, SCREENING, WAITING = "entered", "screening", "waiting"
CHATTING, AFTER, CLOSING = "chatting", "after", "closing"
PREVIEW = "preview"  # The source of a researcher's own try.


class ParticipationQuerySet(models.QuerySet["Participation"]):
    def under_way(self) -> "ParticipationQuerySet":
        return self.filter(status=Participation.Status.UNDER_WAY)

    def on(self, page: str) -> "ParticipationQuerySet":
        return self.under_way().filter(page=page)


class Participation(StatusModel):
    """One worker's sitting, from the consent page to the completion code."""

    class Status(models.TextChoices):
        UNDER_WAY = "under_way"
        FINISHED = "finished"
        DECLINED = "declined"
        SCREENED_OUT = "screened_out"
        TURNED_AWAY = "turned_away"  # The study filled up or stopped before they consented.
        ABANDONED = "abandoned"
        FAILED = "failed"  # Could not finish, through no fault of their own.
        WITHDRAWN = "withdrawn"

    MOVES = {
        Status.UNDER_WAY: set(Status) - {Status.UNDER_WAY},
        Status.FINISHED: {Status.WITHDRAWN},
        Status.SCREENED_OUT: {Status.WITHDRAWN},
        # A sitting that ended before consent can start again.
        Status.DECLINED: {Status.UNDER_WAY, Status.WITHDRAWN},
        Status.TURNED_AWAY: {Status.UNDER_WAY, Status.WITHDRAWN},
        Status.ABANDONED: {Status.UNDER_WAY, Status.WITHDRAWN},
        Status.FAILED: {Status.WITHDRAWN},
    }

    study = models.ForeignKey(Study, models.PROTECT, related_name="participations")
    origin = models.CharField(max_length=20, choices=Origin)
    key = models.CharField(max_length=64, default=new_key, unique=True)  # What the token signs.
    seed = models.PositiveIntegerField()

    source = models.CharField(max_length=20)  # The way in: a recruiter's name, or "preview".
    worker_id = models.CharField(max_length=200)  # Personal data: never logged or exported.
    session_id = models.CharField(max_length=200, blank=True)  # The platform's id of this job.
    rater = models.CharField(max_length=20, db_index=True)  # The worker's pseudonym.
    arrival = JSONField(default=dict)  # The URL parameters that the study asked to keep.
    has_place = models.BooleanField(default=False)  # A marketplace already promised them one.
    skips_delays = models.BooleanField(default=False)
    chosen_arm = models.ForeignKey(Arm, models.PROTECT, null=True, related_name="+")  # Previews.
    # In a later wave, the same person's sitting in the first one.
    follows = models.ForeignKey("self", models.PROTECT, null=True, related_name="followups")

    status = models.CharField(
        max_length=20, choices=Status, default=Status.UNDER_WAY, db_index=True
    )
    reason = models.CharField(max_length=200, blank=True)  # Why it ended early.
    # Its position, which after the end says where the worker stopped.
    page = models.CharField(max_length=20, default=CONSENT)
    order = models.PositiveSmallIntegerField(default=0)  # Of the present trial, from 0.
    persona = JSONField(default=list)  # For the present dialogue.
    failed_checks = models.PositiveSmallIntegerField(default=0)

    # A sitting with one partner keeps its arm from assignment on. One with several holds each
    # arm only in the waiting room, until the dialogue starts.
    arm = models.ForeignKey(Arm, models.PROTECT, null=True, related_name="sittings")
    waiting_since = models.DateTimeField(null=True)
    seen_at = models.DateTimeField(null=True)

    deadline = models.DateTimeField(null=True, db_index=True)  # None while they wait on us.
    latest_deadline = models.DateTimeField(null=True)  # How far activity can move the deadline.
    outage = models.BooleanField(default=False)  # The site was down while this deadline ran.
    # Set while a failing bot keeps the worker waiting: the time at which we let them go.
    delayed_until = models.DateTimeField(null=True)
    entered_at = models.DateTimeField(default=timezone.now)
    consented_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    objects = ParticipationQuerySet.as_manager()

    class Meta:
        # Without these, SQLite would go through all of a study's sittings to find a few.
        indexes = [
            models.Index(fields=["study", "origin", "rater"], name="sittings_by_rater"),
            models.Index(fields=["study", "origin", "status"], name="sittings_by_status"),
            models.Index(fields=["worker_id"], name="sittings_by_worker"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["study", "origin", "source", "worker_id", "session_id"],
                name="one_participation_per_job",
            )
        ]

    def __str__(self) -> str:
        return f"{self.rater} ({self.status})"

    @property
    def is_active(self) -> bool:
        return self.status == self.Status.UNDER_WAY

    @property
    def whereabouts(self) -> str:
        """The page that the worker is on, or else how the sitting ended."""
        return self.page if self.is_active else self.status

    @property
    def lacks_chats(self) -> bool:
        """Whether it got past its chats with fewer than were promised, for want of a partner."""
        protocol = self.study.protocol
        is_past = self.page == CLOSING or self.status == self.Status.FINISHED
        has_several = protocol.trial_kind.is_live and protocol.dialogues_per_sitting > 1
        return is_past and has_several and self.trials.count() < protocol.dialogues_per_sitting

    @property
    def is_deadline_final(self) -> bool:
        """Whether activity can gain no more time."""
        return self.deadline is not None and self.latest_deadline in (None, self.deadline)

    @property
    def seconds_left(self) -> float | None:
        if self.deadline is None:
            return None
        return max(0.0, (self.deadline - timezone.now()).total_seconds())

    @property
    def delay_seconds(self) -> float | None:
        """How much longer a failing bot may keep the worker waiting. None if none does."""
        if self.delayed_until is None:
            return None
        return max(0.0, (self.delayed_until - timezone.now()).total_seconds())

    def is_on(self, page: str) -> bool:
        return self.is_active and self.page == page

    @contextmanager
    def locked(self) -> Iterator["Participation"]:
        """A fresh copy, in a transaction that holds its study's lock."""
        with transaction.atomic():
            study = self.study.lock()
            [fresh] = rows.select(Participation, "id", self.pk)
            fresh.study = study
            yield fresh

    def update(self, **fields: Any) -> None:
        for field, value in fields.items():
            setattr(self, field, value)
        self.save(update_fields=list(fields))

    def end(self, status: str, reason: str = "") -> None:
        arm = self.arm_id if self.study.protocol.has_one_partner else None
        self.move(status, reason=reason, arm_id=arm, ended_at=timezone.now(), **time_limit(None))


def time_limit(seconds: float | None) -> dict[str, Any]:
    """The fields that give a participation this long for its next step, or no limit."""
    if seconds is None:
        return {"deadline": None, "latest_deadline": None, "outage": False}
    limit = timedelta(seconds=seconds)
    deadline = timezone.now() + limit
    latest = deadline + max(2 * limit, LEAST_EXTENSION)
    return {"deadline": deadline, "latest_deadline": latest, "outage": False}
