"""What we asked a marketplace for, and what it last told us."""

import secrets

from django.db import models
from django.urls import reverse
from django.utils import timezone

from surveys.models.participation import Participation
from surveys.models.status import StatusModel
from surveys.models.study import Origin, Study, new_key


class Recruitment(StatusModel):
    """One way into a study: a link, or a marketplace account."""

    class Via(models.TextChoices):
        LINK = "link", "Link"
        MTURK = "mturk", "Mechanical Turk"
        PROLIFIC = "prolific", "Prolific"

    class Endpoint(models.TextChoices):
        LOCAL = "local", "local sandbox"
        SANDBOX = "sandbox", "its own sandbox"
        LIVE = "live", "live"
        MANUAL = "manual", "paid by hand"

    class Status(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        STOPPED = "stopped"

    MOVES = {
        Status.DRAFT: {Status.OPEN, Status.STOPPED},
        Status.OPEN: {Status.PAUSED, Status.STOPPED},
        Status.PAUSED: {Status.OPEN, Status.STOPPED},
    }

    study = models.ForeignKey(Study, models.PROTECT, related_name="recruitments")
    origin = models.CharField(max_length=20, choices=Origin)
    via = models.CharField(max_length=20, choices=Via)
    endpoint = models.CharField(max_length=20, choices=Endpoint)
    key = models.CharField(max_length=64, default=new_key, unique=True)
    site_url = models.CharField(max_length=300)
    sandbox_url = models.CharField(max_length=300, blank=True)
    group_id = models.CharField(max_length=64, blank=True)  # Prolific's, for a later wave.

    status = models.CharField(max_length=20, choices=Status, default=Status.OPEN)
    wanted = models.PositiveIntegerField(default=0)  # Usable sittings.
    # The price of a place as last confirmed, in minor units. Refills use it.
    currency = models.CharField(max_length=3)
    reward = models.PositiveIntegerField(default=0)
    fee = models.PositiveIntegerField(default=0)

    created_at = models.DateTimeField(default=timezone.now)
    synced_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)  # What the last sync could not do.
    # The state of its places that the last sync aimed for, whether or not it got there.
    aimed_for = models.CharField(max_length=20, blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.get_via_display()} ({self.get_endpoint_display()})"

    def get_via_display(self) -> str:  # type: ignore[no-redef]
        """A recruiter that was added to the table needs no change here."""
        return dict(self.Via.choices).get(self.via, self.via.title())

    @property
    def entry_url(self) -> str:
        return self.site_url + reverse("join", args=[self.key])

    @property
    def by_hand(self) -> bool:
        """No API stands behind it: the researcher pays from our lists."""
        return self.endpoint == self.Endpoint.MANUAL

    @property
    def is_local(self) -> bool:
        return self.endpoint == self.Endpoint.LOCAL


class Posting(models.Model):
    """A batch of places at one price."""

    class State(models.TextChoices):
        NEW = "new"  # The marketplace has not confirmed it.
        DRAFT = "draft"
        OPEN = "open"
        FULL = "full"
        PAUSED = "paused"
        ENDED = "ended"

    recruitment = models.ForeignKey(Recruitment, models.PROTECT, related_name="postings")
    key = models.CharField(max_length=64, default=new_key, unique=True)
    remote_id = models.CharField(max_length=64, blank=True)
    reward = models.PositiveIntegerField()
    fee = models.PositiveIntegerField()
    places = models.PositiveIntegerField(default=0)  # As ordered, whether confirmed yet or not.
    created_at = models.DateTimeField(default=timezone.now)
    # Whether a sync may open it. If this is false, somebody else halted it, and it stays halted.
    may_open = models.BooleanField(default=True)

    # `state` turns to open as soon as a call might open it, so that the budget is never short.
    # `confirmed_state` changes only when the marketplace is read.
    state = models.CharField(max_length=20, choices=State, default=State.NEW)
    confirmed_state = models.CharField(max_length=20, choices=State, default=State.NEW)
    free = models.PositiveIntegerField(default=0)
    working = models.PositiveIntegerField(default=0)
    vacated = models.PositiveIntegerField(default=0)  # Submitted, then rejected or returned.

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"posting {self.pk}"


def new_code() -> str:
    return "".join(secrets.choice("ACDEFGHJKMNPQRTUVWXY34679") for _ in range(8))


class Submission(models.Model):
    """One worker's job as the marketplace sees it. Our own view is the participation."""

    class Status(models.TextChoices):
        WORKING = "working", "not submitted"
        SUBMITTED = "submitted", "submitted"
        APPROVED = "approved", "approved"
        REJECTED = "rejected", "rejected"
        RETURNED = "returned", "returned"
        LAPSED = "lapsed", "timed out"
        SCREENED_OUT = "screened_out", "screened out"  # By the researcher, on the marketplace.

    # On Prolific, returning a study is how a participant withdraws, also after finishing it.
    WITHDREW = models.Q(status=Status.RETURNED, posting__recruitment__via=Recruitment.Via.PROLIFIC)

    posting = models.ForeignKey(Posting, models.PROTECT, related_name="submissions")
    participation = models.OneToOneField(
        Participation, models.PROTECT, null=True, related_name="submission"
    )
    # A marketplace can give one session id to several workers in turn.
    session_id = models.CharField(max_length=200)
    rater = models.CharField(max_length=20)
    worker_id = models.CharField(max_length=200, db_index=True)  # Personal data; blank if erased.
    address_key = models.CharField(max_length=20, blank=True)  # A keyed hash, for links only.
    code = models.CharField(max_length=20, default=new_code)  # Where each worker gets their own.
    blocked = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    status = models.CharField(max_length=20, choices=Status, default=Status.WORKING)
    return_requested = models.BooleanField(default=False)
    auto_approves_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        indexes = [
            models.Index(fields=["id"], condition=models.Q(blocked=True), name="blocks"),
            models.Index(fields=["posting", "address_key"], name="submissions_by_network"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["posting", "session_id", "rater"], name="one_submission_per_job"
            )
        ]

    def __str__(self) -> str:
        return f"submission {self.pk}"

    @property
    def recruitment(self) -> Recruitment:
        return self.posting.recruitment

    @property
    def has_withdrawn(self) -> bool:
        is_returned = self.status == self.Status.RETURNED
        return is_returned and self.recruitment.via == Recruitment.Via.PROLIFIC


def submission_of(participation: Participation) -> Submission | None:
    """With its posting and recruitment. A preview has none."""
    own = Submission.objects.filter(participation=participation.pk).order_by()
    return next(iter(own.select_related("posting__recruitment")), None)


def blocks_of(via: str, worker_id: str) -> models.QuerySet[Submission]:
    """The submissions that keep this worker out. After an erasure, their pseudonym finds them."""
    blocked = Submission.objects.filter(blocked=True, posting__recruitment__via=via)
    erased = Study.objects.filter(
        recruitments__postings__submissions__in=blocked.filter(worker_id="")
    )
    raters = [study.pseudonym(via, worker_id) for study in erased.only("pseudonym_key")]
    return blocked.filter(models.Q(worker_id=worker_id) | models.Q(rater__in=raters))
