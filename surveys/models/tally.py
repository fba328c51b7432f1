"""Running counts of a study's trials, so that letting a worker in never has to read them all."""

from array import array
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from django.db import models

from surveys.models.fields import JSONField
from surveys.models.study import Origin, Study, new_key


class Counted(NamedTuple):
    """One of the dialogues that a trial shows, or the arm alone of a trial that shows none."""

    arm: int
    task: int | None = None
    stored_seat: int | None = None  # The seat from which a stored transcript is seen.


class Tally(models.Model):
    """It repeats what the trials that fill a quota say. If it is deleted, they are counted again.

    It changes in the same transaction as they do, with the study locked.
    """

    study = models.ForeignKey(Study, models.CASCADE, related_name="tallies")
    origin = models.CharField(max_length=20, choices=Origin)
    key = models.CharField(max_length=64, default=new_key)  # It differs after each fresh count.
    entered = models.PositiveIntegerField(default=0)  # Sittings, however they went.
    # For "order", "task" and "pair": the trials of each arm with each of those, as {"ARM ID": n}.
    counts = JSONField(default=dict)
    # How often each stored transcript was shown: two bytes for each seat from `first_seat` on.
    shown = models.BinaryField(default=b"")
    first_seat = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "origin"], name="one_tally_each")]

    def __str__(self) -> str:
        return f"tally of the {self.origin} data"

    def by_arm_and(self, kind: str) -> Counter[tuple[int, int]]:
        found = ((key.split(), count) for key, count in self.counts.get(kind, {}).items() if count)
        return Counter({(int(arm), int(other)): count for (arm, other), count in found})

    def add(self, trials: Sequence[tuple[int, Sequence[Counted]]], by: int = 1) -> None:
        """Each trial is its order in the sitting, and what it shows."""
        shown = array("H", bytes(self.shown))
        for order, parts in trials:
            cells = [("pair", parts[0].arm, parts[1].arm)] if len(parts) == 2 else []
            for arm, task, seat in parts:
                cells.append(("order", arm, order))
                if seat is not None:
                    shown.extend([0] * (seat - self.first_seat + 1 - len(shown)))
                    shown[seat - self.first_seat] += by
                elif task is not None:
                    cells.append(("task", arm, task))
            for kind, arm, other in cells:
                counts = self.counts.setdefault(kind, {})
                counts[f"{arm} {other}"] = counts.get(f"{arm} {other}", 0) + by
        self.shown = shown.tobytes()
