"""Money, and who decided what. Amounts are integers in the currency's minor unit."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from surveys.models.recruiting import Posting, Submission
from surveys.models.status import StatusModel
from surveys.models.study import Origin, Study, new_key


class Budget(models.Model):
    """The cap on one origin of a study, and the lease that lets one process spend at a time."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="budgets")
    origin = models.CharField(max_length=20, choices=Origin)
    cap = models.PositiveBigIntegerField(default=0)
    is_fixed = models.BooleanField(default=False)  # A person named it, so no post raises it.
    holder = models.CharField(max_length=64, blank=True)
    held_until = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "origin"], name="one_budget_per_origin")
        ]

    def __str__(self) -> str:
        return f"{self.origin} budget"


class LedgerEntry(StatusModel):
    """One order to a marketplace. It is stored before the call that carries it out."""

    class Kind(models.TextChoices):
        POST = "post"
        ADD_PLACES = "add_places"
        APPROVE = "approve"
        COMPENSATE = "compensate"  # The reward, paid as a bonus where there is nothing to approve.
        BONUS = "bonus"
        REJECT = "reject"
        REQUEST_RETURN = "request_return"
        BAR_REPEAT = "bar_repeat"
        BLOCK = "block"
        UNBLOCK = "unblock"

    class Status(models.TextChoices):
        PENDING = "pending"  # Certainly not carried out yet.
        SENDING = "sending"
        UNKNOWN = "unknown"  # Sent, and no answer came.
        LISTED = "listed"  # For the researcher to pay by hand.
        DONE = "done"
        FAILED = "failed"

    MOVES = {
        Status.PENDING: {Status.SENDING, Status.LISTED, Status.FAILED},
        Status.SENDING: {Status.DONE, Status.FAILED, Status.UNKNOWN, Status.PENDING},
        Status.UNKNOWN: {Status.SENDING, Status.DONE, Status.FAILED},
        Status.LISTED: {Status.DONE, Status.FAILED},
        Status.DONE: {Status.LISTED, Status.UNKNOWN},  # Only when a person takes back "paid".
    }
    PLACES = (Kind.POST, Kind.ADD_PLACES)
    REWARDS = (Kind.APPROVE, Kind.COMPENSATE)
    BONUSES = (Kind.COMPENSATE, Kind.BONUS)
    PAYMENTS = (Kind.APPROVE, Kind.COMPENSATE, Kind.BONUS)
    UNFINISHED = (Status.PENDING, Status.SENDING, Status.UNKNOWN)

    posting = models.ForeignKey(Posting, models.PROTECT, related_name="entries")
    submission = models.ForeignKey(Submission, models.PROTECT, null=True, related_name="entries")
    kind = models.CharField(max_length=20, choices=Kind)
    # A repeated order has the same key, so it is stored once.
    key = models.CharField(max_length=100)
    token = models.CharField(max_length=64, default=new_key)  # The marketplace's guard on repeats.
    places = models.PositiveIntegerField(default=0)
    amount = models.PositiveBigIntegerField(default=0)
    fee = models.PositiveBigIntegerField(default=0)
    currency = models.CharField(max_length=3)
    message = models.TextField(blank=True)  # The worker reads it.
    category = models.CharField(max_length=20, blank=True)  # Of a rejection.
    actor = models.CharField(max_length=150)

    status = models.CharField(max_length=20, choices=Status, default=Status.PENDING)
    note = models.TextField(blank=True)  # Why it failed or is unknown, or who settled it.
    # The numbered list on which a payment by hand was given to the researcher, and when.
    batch = models.PositiveIntegerField(null=True)
    batched_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "ledger entries"
        constraints = [
            models.UniqueConstraint(
                fields=["key"], condition=~Q(status="failed"), name="one_entry_per_intention"
            )
        ]

    def __str__(self) -> str:
        return f"ledger entry {self.pk}"

    @property
    def total(self) -> int:
        return self.amount + self.fee


class Action(models.Model):
    """A line in the record of who did what."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="actions")
    origin = models.CharField(max_length=20, choices=Origin)
    submission = models.ForeignKey(Submission, models.PROTECT, null=True, related_name="actions")
    actor = models.CharField(max_length=150)
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.actor} {self.text}"
