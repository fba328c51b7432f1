from django.db import models
from django.utils import timezone

from surveys.models.fields import JSONField
from surveys.models.participation import Participation
from surveys.models.status import StatusModel
from surveys.models.study import Arm, Origin, Study, StudyTask


class Dialogue(StatusModel):
    """Two sides that take turns. Who rates it, and when, is a matter for its trials."""

    class Status(models.TextChoices):
        CHATTING = "chatting"
        ENDED = "ended"  # The transcript is whole, and nobody has rated it yet.
        RATED = "rated"
        ABANDONED = "abandoned"
        FAILED = "failed"
        STORED = "stored"  # Imported from a file, for several workers to rate.

    MOVES = {
        Status.CHATTING: {Status.ENDED, Status.ABANDONED, Status.FAILED},
        Status.ENDED: {Status.RATED, Status.ABANDONED, Status.FAILED},
    }

    study = models.ForeignKey(Study, models.PROTECT, related_name="dialogues")
    arm = models.ForeignKey(Arm, models.PROTECT, related_name="dialogues")
    # A stored transcript has none, since workers of any origin may rate it.
    origin = models.CharField(max_length=20, choices=Origin, blank=True)
    task = models.ForeignKey(StudyTask, models.PROTECT, null=True, related_name="dialogues")
    seed = models.PositiveIntegerField()
    # The worker was meant to meet a person, found none, and got this arm's bot instead.
    is_fallback = models.BooleanField(default=False)

    status = models.CharField(max_length=20, choices=Status, default=Status.CHATTING, db_index=True)
    reason = models.CharField(max_length=200, blank=True)  # Why it was abandoned or failed.
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    # For a stored transcript: its id in the file, and the prompt that it shares with others.
    name = models.TextField(blank=True, default="")
    item = models.TextField(blank=True, default="")
    expected = models.TextField(blank=True, default="")  # What should have happened.
    source_ids = JSONField(default=dict)  # All its ids in the file, by their headings.
    log_outcome = JSONField(
        default=dict
    )  # Whether the log calls it a success, by the field's name.

    def __str__(self) -> str:
        return f"dialogue {self.pk}"

    @property
    def is_stored(self) -> bool:
        return self.status == self.Status.STORED

    def lock(self) -> None:
        """Take turns with everyone else who writes to this dialogue, and read it afresh."""
        self.status = (
            Dialogue.objects.select_for_update(no_key=True)
            .values_list("status", flat=True)
            .get(pk=self.pk)
        )


class Seat(models.Model):
    """One side of a dialogue."""

    class Kind(models.TextChoices):
        HUMAN = "human"
        BOT = "bot"
        WIZARD = "wizard"

    dialogue = models.ForeignKey(Dialogue, models.PROTECT, related_name="seats")
    side = models.PositiveSmallIntegerField()  # Side 0 speaks first, and turns alternate.
    kind = models.CharField(max_length=20, choices=Kind)
    persona = JSONField(default=list)
    bot_settings = JSONField(default=dict)
    author = models.TextField(blank=True, default="")  # The person, as a transcript names them.

    # The rest is for a worker's seat.
    participation = models.ForeignKey(
        Participation, models.PROTECT, null=True, related_name="seats"
    )
    order = models.PositiveSmallIntegerField(default=0)  # That of the worker's trial.
    fact_pool = JSONField(default=list)  # This seat's facts among distractors.
    guess_options = JSONField(default=list)  # The partner's persona and another, as shown.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["dialogue", "side"], name="one_seat_per_side")
        ]

    def __str__(self) -> str:
        return f"{self.kind} in dialogue {self.dialogue_id}"

    def partner(self) -> "Seat":
        return Seat.objects.get(dialogue=self.dialogue_id, side=1 - self.side)


class Message(models.Model):
    dialogue = models.ForeignKey(Dialogue, models.PROTECT, related_name="messages", db_index=False)
    position = models.PositiveSmallIntegerField()  # From 0. Side `position % 2` wrote it.
    text = models.TextField()
    steps = JSONField(default=list)  # What a bot did on the way, each as `Step.as_json` gives it.
    created_at = models.DateTimeField(default=timezone.now)
    # A bot's Reply.details, or under "typing" a summary of how a worker typed the message.
    details = JSONField(default=dict)
    # For a bot: seconds until the reply was ready, and by how much that passed the typing delay.
    latency = models.FloatField(null=True)
    lateness = models.FloatField(null=True)

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["dialogue", "position"], name="one_message_per_turn")
        ]

    def __str__(self) -> str:
        return f"message {self.position} of dialogue {self.dialogue_id}"

    @property
    def side(self) -> int:
        return self.position % 2


class ReplyJob(StatusModel):
    """A reply that a bot owes. It is stored with the message that it answers, so none is lost."""

    class Status(models.TextChoices):
        OWED = "owed"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    MOVES = {Status.OWED: {Status.DONE, Status.FAILED, Status.CANCELLED}}

    dialogue = models.ForeignKey(Dialogue, models.PROTECT, related_name="jobs", db_index=False)
    position = models.PositiveSmallIntegerField()
    status = models.CharField(max_length=20, choices=Status, default=Status.OWED, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField()  # The end of the typing delay.
    leased_until = models.DateTimeField(default=timezone.now)  # Once past, anyone may take it.
    errors = JSONField(default=list)  # One line per failed attempt.
    # How many of those came before the bot's breaker was last reset, and so use up no attempt.
    excused = models.PositiveSmallIntegerField(default=0)
    is_started = models.BooleanField(default=False)  # The bot may have been sent this turn.
    held_for_wizard = models.BooleanField(default=False)  # The lease is a live wizard's.
    chosen = JSONField(null=True)  # The reply that a live wizard picked, or that waits to be due.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["dialogue", "position"], name="one_job_per_turn")
        ]

    def __str__(self) -> str:
        return f"reply {self.position} of dialogue {self.dialogue_id}"
