import functools
import re
import secrets
from collections.abc import Collection
from pathlib import Path
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

from chatbots.bots.spec import BotSpec
from surveys.models import rows
from surveys.models.fields import JSONField
from surveys.models.model_costs import ModelCosts
from surveys.models.status import StatusModel
from surveys.models.weights import kept_weights
from surveys.study_file.partners import Partner, StoredSpec, with_weights
from surveys.study_file.protocol import Protocol

PSEUDONYM = re.compile(r"r[0-9a-f]{12}")


class Origin(models.TextChoices):
    """In the order in which a report prefers them."""

    LIVE = "live"
    PILOT = "pilot"
    SIMULATED = "simulated"


def new_key() -> str:
    return secrets.token_hex(16)


@functools.lru_cache(maxsize=256)
def _parse(protocol_json: str) -> Protocol:
    return Protocol.model_validate_json(protocol_json)


class Study(StatusModel):
    class Status(models.TextChoices):
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    MOVES = {
        Status.OPEN: {Status.PAUSED, Status.CLOSED},
        Status.PAUSED: {Status.OPEN, Status.CLOSED},
    }

    name = models.SlugField(max_length=80, unique=True)
    status = models.CharField(max_length=20, choices=Status, default=Status.OPEN)
    source = models.TextField()  # The study file as it was written, comments included.
    # With every default filled in, so that a later release's defaults change nothing.
    # Text rather than JSON, because PostgreSQL would reorder the bots.
    protocol_json = models.TextField()
    weight_hashes = JSONField(default=dict)  # By the name that the protocol uses.
    transcripts_hash = models.CharField(max_length=64, blank=True, default="")  # As imported.
    # A later wave stays with the version that it was saved for, and shares its pseudonyms.
    follows = models.ForeignKey("self", models.PROTECT, null=True, related_name="followups")
    pseudonym_key = models.CharField(max_length=64, default=new_key)
    personas_dealt = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name

    @property
    def protocol(self) -> Protocol:
        return _parse(self.protocol_json)

    @property
    def earlier(self) -> list["Study"]:
        """The waves before it, of which the first comes last."""
        return [self.follows, *self.follows.earlier] if self.follows else []

    @property
    def waves(self) -> list["Study"]:
        """Its first wave and all that follow from that, or else only itself."""
        found = [(self.earlier or [self])[-1]]
        for wave in found:
            found += wave.followups.order_by("pk")
        return found

    @property
    def is_frozen(self) -> bool:
        return self.participations.filter(origin=Origin.LIVE).exists()

    @property
    def is_held_by_bot(self) -> bool:
        """Whether it would admit workers, but for a bot whose breaker has tripped."""
        failing = self.arms.filter(breaker__tripped_at__isnull=False)
        return self.status == self.Status.OPEN and failing.exists()

    @property
    def shown_status(self) -> str:
        has_ended = self.has_ended_by_rule(Origin.LIVE)
        return self.status_in_words(is_held=self.is_held_by_bot, has_ended=has_ended)

    @property
    def is_over(self) -> bool:
        """Whether it takes no live worker, and nothing that a researcher does can change that."""
        return self.status == self.Status.CLOSED or self.has_ended_by_rule(Origin.LIVE)

    def status_in_words(self, *, is_held: bool, has_ended: bool) -> str:
        """For a list, which finds these out for all its studies at once."""
        if has_ended and self.status != self.Status.CLOSED:
            return "ended by its stopping rule"
        is_open = self.status == self.Status.OPEN
        if is_open and ModelCosts(self).is_used_up:
            return "paused by its model budget"
        return "paused by a failing bot" if is_held and is_open else self.status

    def last_look(self, origin: str) -> "Look | None":
        return self.looks.filter(origin=origin).last() if self.protocol.stopping else None

    def stopped_bots(self, origin: str) -> set[str]:
        """The bots that take no more workers, since the stopping rule has nothing left to ask."""
        look = self.last_look(origin)
        return set(look.stopped_bots) if look else set()

    def has_ended_by_rule(self, origin: str) -> bool:
        look = self.last_look(origin)
        return look is not None and look.ends_study

    def lock(self) -> "Study":
        """Take turns with everyone else who changes who is where. Call inside a transaction."""
        return rows.select(Study, "id", self.pk, lock=True)[0]

    def pseudonym(self, source: str, worker_id: str) -> str:
        digest = salted_hmac(source, worker_id, secret=self.pseudonym_key, algorithm="sha256")
        return "r" + digest.hexdigest()[:12]

    def author_pseudonym(self, name: str) -> str:
        """For the person whom a stored transcript names. One who has a pseudonym keeps it."""
        name = name.casefold()
        return name if PSEUDONYM.fullmatch(name) else self.pseudonym("author", name)

    def weights_folder(self, name: str) -> Path:
        """The study's own copy of a network, which no upgrade changes."""
        return kept_weights(self.weight_hashes[name])

    def runnable(self, bot_settings: dict[str, Any]) -> BotSpec:
        """A bot's settings, pointed at the study's own copies of its networks."""
        return with_weights(bot_settings, self.weights_folder)


def author_pseudonyms(names: Collection[str]) -> set[str]:
    """What the export of any study of stored transcripts calls authors with these names."""
    studies = Study.objects.exclude(transcripts_hash="").only("pseudonym_key")
    return {study.author_pseudonym(name) for study in studies for name in names}


class Arm(models.Model):
    """One of the partners that a study compares: a bot, a wizard, or other workers."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="arms")
    name = models.CharField(max_length=100)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_arm_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def partner(self) -> Partner:
        """The protocol lacks a bot whose only transcripts are checks."""
        return self.study.protocol.bots.get(self.name) or StoredSpec(transcripts=0)

    @property
    def quota(self) -> int:
        protocol = self.study.protocol
        return protocol.quota(self.name) if self.name in protocol.bots else 0

    @property
    def is_human(self) -> bool:
        return self.partner.kind == "human"


class StudyPersona(models.Model):
    """A study keeps its own pool, so it outlives the file that the pool came from."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="personas")
    facts = JSONField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return " ".join(self.facts)


class StudyTask(models.Model):
    """The study's own copy of one of its tasks."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="tasks")
    name = models.CharField(max_length=100)
    text = models.TextField()  # Markdown, for the worker.
    context = models.TextField(blank=True)  # For the bot alone.
    expected = models.TextField(blank=True)  # For the judge and the researcher.

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_task_per_name")]

    def __str__(self) -> str:
        return self.name


class Look(models.Model):
    """What the stopping rule found at one look. It is never changed or computed again."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="looks")
    origin = models.CharField(max_length=20, choices=Origin)
    number = models.PositiveSmallIntegerField()  # From 1.
    data_until = models.DateTimeField()  # It saw the ratings that were complete by this time.
    taken_at = models.DateTimeField(default=timezone.now)
    # Every planned comparison, as an `analysis.records.Decision`. One that ended at an earlier
    # look is repeated unchanged, so the latest row tells the whole state.
    decisions = JSONField()
    stopped_bots = JSONField()  # The names of those that have no open comparison left.

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["study", "origin", "number"], name="one_look_each")
        ]

    def __str__(self) -> str:
        return f"look {self.number} at the {self.origin} data"

    @property
    def ends_study(self) -> bool:
        return all(decision["outcome"] != "open" for decision in self.decisions)

    @property
    def open_bots(self) -> set[str]:
        undecided = (each for each in self.decisions if each["outcome"] == "open")
        return {bot for each in undecided for bot in (*each["first"], *each["second"])}
