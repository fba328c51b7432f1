from collections import defaultdict
from functools import cached_property
from operator import attrgetter
from typing import Any

from django.db import models, transaction
from django.db.models import F, OuterRef, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from surveys.models.dialogue import Dialogue, Seat
from surveys.models.participation import Participation
from surveys.models.study import Study
from surveys.models.tally import Counted, Tally

# From a trial, once for each dialogue that it shows. In a control group, it is the sitting's arm.
ARM = Coalesce("showings__seat__dialogue__arm", "participation__arm")
ARM_NAME = Coalesce("showings__seat__dialogue__arm__name", "participation__arm__name")


class TrialQuerySet(models.QuerySet["Trial"]):
    def of(self, study: Study, origin: str) -> "TrialQuerySet":
        return self.filter(participation__study=study, participation__origin=origin)

    def showing(self, dialogue: Dialogue | int) -> "TrialQuerySet":
        return self.filter(showings__seat__dialogue=dialogue)

    def in_progress(self) -> "TrialQuerySet":
        return self.filter(rated_at=None, left_at=None)

    def rated(self) -> "TrialQuerySet":
        return self.exclude(rated_at=None)

    def counted(self) -> "TrialQuerySet":
        """The trials that fill a quota: rated or in progress, and fit for comparison."""
        kept = self.filter(left_at=None, excluded_reason="", is_check=False)
        return kept.exclude(showings__seat__dialogue__is_fallback=True)

    def for_tally(self) -> list[tuple[int, list[Counted]]]:
        """Those that fill a quota, as `Tally.add` takes them."""
        trials: dict[tuple[int, int], list[Counted]] = defaultdict(list)
        of_dialogue = ("showings__seat__dialogue__task", "showings__seat__dialogue__status")
        rows = self.counted().values_list(
            "pk", "order", ARM, *of_dialogue, "showings__seat", "showings__position"
        )
        for trial, order, arm, task, status, seat, position in rows:
            stored_seat = seat if status == Dialogue.Status.STORED else None
            trials[trial, order].insert(position or 0, Counted(arm, task, stored_seat))
        return [(order, parts) for (_, order), parts in trials.items()]

    def update(self, **fields: Any) -> int:
        """A trial that leaves its quota, or comes back to it, takes its tally along."""
        if fields.keys().isdisjoint(("left_at", "excluded_reason")):
            return super().update(**fields)
        with transaction.atomic():
            ids = defaultdict(list)
            for trial, *of in self.values_list(
                "pk", "participation__study", "participation__origin"
            ):
                ids[tuple(of)].append(trial)
            changed = {of: Trial.objects.filter(pk__in=each) for of, each in ids.items()}
            before = {of: trials.for_tally() for of, trials in changed.items()}
            count = super().update(**fields)
            for (study, origin), trials in changed.items():
                for tally in Tally.objects.select_for_update().filter(study=study, origin=origin):
                    tally.add(before[study, origin], -1)
                    tally.add(trials.for_tally())
                    tally.save()
        return count


class Trial(models.Model):
    """What one worker is shown and rates at once: one dialogue, or two side by side.

    The dialogues are the worker's own chats, or stored transcripts that several workers rate.
    """

    participation = models.ForeignKey(Participation, models.PROTECT, related_name="trials")
    order = models.PositiveSmallIntegerField()  # Within the sitting, from 0.
    # Its answers are known, so it only checks the worker.
    is_check = models.BooleanField(default=False)
    excluded_reason = models.TextField(blank=True)  # If set, it leaves the report and the quota.
    started_at = models.DateTimeField(default=timezone.now)
    rating_started_at = models.DateTimeField(null=True)
    rated_at = models.DateTimeField(null=True)
    left_at = models.DateTimeField(null=True)  # Set if the worker left without rating.

    objects = TrialQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["participation", "order"], name="one_trial_at_a_time")
        ]

    def __str__(self) -> str:
        return f"trial {self.pk}"

    def seats(self) -> list[Seat]:
        """The seat from which each dialogue is seen: one, or A's and then B's."""
        return self._seats

    @cached_property
    def _seats(self) -> list[Seat]:
        seats = Seat.objects.filter(showings__trial=self.pk).select_related("dialogue")
        # Django takes longer to order so wide a query than to run it.
        return sorted(seats.annotate(at=F("showings__position")), key=attrgetter("at"))

    def dialogues(self) -> list[Dialogue]:
        return [seat.dialogue for seat in self.seats()]

    def shows_erased(self) -> bool:
        """Whether a chat that it shows was erased, at the request of someone who spoke in it."""
        is_excluded = bool(self.excluded_reason)
        return is_excluded and not all(each.messages.exists() for each in self.dialogues())

    def subject(self) -> str:
        """How messages to the researcher name it, as in "dialogues 7 and 8"."""
        if not (dialogues := self.dialogues()):
            return f"the work of {self.participation.rater}"
        numbers = " and ".join(str(dialogue.pk) for dialogue in dialogues)
        named = f"dialogue {numbers}" if len(dialogues) == 1 else f"dialogues {numbers}"
        return f"rating {self.pk} of {named}" if dialogues[0].is_stored else named

    def is_said_to_be(self, state: str) -> str:
        """A sentence such as "Dialogues 7 and 8 are excluded."."""
        subject = self.subject()
        return (
            f"{subject.capitalize()} {'are' if subject.startswith('dialogues') else 'is'} {state}."
        )

    def lock_dialogues(self) -> list[Dialogue]:
        """Lock those that can still change, oldest first so that no two writers deadlock."""
        live = [each for each in self.dialogues() if not each.is_stored]
        for dialogue in sorted(live, key=lambda each: each.pk):
            dialogue.lock()
        return live


def exclusion_of_dialogue() -> Subquery:
    """An annotation: why a worker's own chat is excluded. A stored transcript has no one reason."""
    own = Showing.objects.filter(seat__dialogue=OuterRef("pk"), seat__participation__isnull=False)
    return Subquery(own.exclude(trial__excluded_reason="").values("trial__excluded_reason")[:1])


class Showing(models.Model):
    """One of a trial's dialogues. Whoever sits opposite `seat` is the one who is rated."""

    trial = models.ForeignKey(Trial, models.PROTECT, related_name="showings", db_index=False)
    position = models.PositiveSmallIntegerField(default=0)  # Side by side, 0 is A and 1 is B.
    seat = models.ForeignKey(Seat, models.PROTECT, related_name="showings")

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["trial", "position"], name="one_showing_per_position")
        ]

    def __str__(self) -> str:
        return f"showing {self.position} of trial {self.trial_id}"
