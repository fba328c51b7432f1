"""Which two bots a worker meets side by side. Call with the study locked."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from surveys.lib.seeds import seeded
from surveys.models import Arm, Participation, Seat
from surveys.sitting.assignment import Places, rounds_needed
from surveys.study_file.protocol import Protocol

Pair = tuple[Arm, Arm]  # A and B.


def pairs_needed(missing: Mapping[Arm, int], baseline: str | None) -> int:
    """A baseline is in every pair, so it needs none of its own."""
    if baseline:
        return sum(count for arm, count in missing.items() if arm.name != baseline)
    return rounds_needed(missing.values(), 2)


class PairPlaces(Places):
    """Quotas count dialogues, so a trial fills one place of each of its two bots."""

    @classmethod
    def most_trials(cls, protocol: Protocol) -> int:
        bots = len(protocol.bots)
        return bots - 1 if protocol.in_every_pair else math.comb(bots, 2)

    @cached_property
    def pairs(self) -> list[Pair]:
        baseline = self.protocol.analysis.baseline
        every = itertools.permutations(self.arms, 2)
        return [(a, b) for a, b in every if baseline in (None, a.name, b.name)]

    def free_trials(self) -> int:
        free = {arm: self.free(arm) for arm in self.arms}
        return pairs_needed(free, self.protocol.analysis.baseline)

    def sittings_needed(self) -> int:
        pairs = pairs_needed(self.unrated(), self.protocol.analysis.baseline)
        return math.ceil(pairs / self.protocol.dialogues_per_sitting)

    def has_enough_for(self, worker: Participation) -> bool:
        """Someone who returns gets no more trials in all than there are pairs."""
        earlier = self._pairs_seen(worker).total()
        after = earlier + self.protocol.dialogues_per_sitting
        return not earlier or after <= self.most_trials(self.protocol)

    def has_free_for(self, worker: Participation) -> bool:
        return self.free_trials() > 0

    def _pairs_seen(self, worker: Participation) -> Counter[tuple[int, ...]]:
        if not self.has_history(worker):
            return Counter()
        seats = Seat.objects.filter(participation__in=self.sittings_of(worker)).order_by("pk")
        arms = list(seats.values_list("dialogue__arm", flat=True))
        return Counter(zip(arms[::2], arms[1::2], strict=True))

    def choose(self, worker: Participation) -> list[Arm]:
        """A random one of the pairs that have met least, on the sides that they have had least."""
        met, seen = self.tally.by_arm_and("pair"), self._pairs_seen(worker)
        quota = {arm: arm.quota for arm in self.arms}
        baseline = self.protocol.analysis.baseline
        full = {arm for arm in self.arms if not self.free(arm) and arm.name != baseline}

        def fill(pair: Pair) -> tuple[float, ...]:
            a, b = pair
            as_it_is, swapped = (a.pk, b.pk), (b.pk, a.pk)
            return (
                worker.chosen_arm not in pair,
                (a.name in self.stopped) + (b.name in self.stopped),
                len(full.intersection(pair)),
                (met[as_it_is] + met[swapped]) / (quota[a] * quota[b]),
                seen[as_it_is] + seen[swapped],
                met[as_it_is] - met[swapped] > 0,
                self.taken[a.pk] / quota[a] + self.taken[b.pk] / quota[b],
            )

        shuffled = list(self.pairs)
        seeded(worker.seed, worker.order, "pair").shuffle(shuffled)
        return list(min(shuffled, key=fill))
