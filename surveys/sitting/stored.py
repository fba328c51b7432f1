"""Which stored transcripts a worker reads next. Call with the study locked.

A study can hold many thousands, so they are kept in memory as arrays, with one entry for each.
"""

import functools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surveys.lib.seeds import seeded
from surveys.models import Dialogue, Participation, Seat, Showing, Study
from surveys.models.study import author_pseudonyms
from surveys.models.tally import Counted, Tally
from surveys.sitting.assignment import Places
from surveys.study_file.protocol import Protocol
from surveys.study_file.transcripts import most_pairs


@dataclass(frozen=True)
class Stock:
    """All of a study's transcripts but those that were erased."""

    seat: np.ndarray  # The id of the seat from which each is seen.
    arm: np.ndarray  # An index of the study's arms.
    item: np.ndarray  # Items are numbered from 0.
    is_check: np.ndarray
    written_by: dict[str, list[int]]  # The indexes of each author's transcripts.


@functools.lru_cache(maxsize=16)
def _stock(study: Study, tally_key: str) -> Stock:
    """An erasure has the tally counted afresh, so its key says whether this is still true."""
    dialogues = study.dialogues.filter(status=Dialogue.Status.STORED, reason="")
    seats = Seat.objects.filter(dialogue__in=dialogues)
    fields = ("pk", "dialogue", "dialogue__arm", "dialogue__item", "dialogue__name")
    rows = list(seats.filter(kind=Seat.Kind.HUMAN).order_by("pk").values_list(*fields))
    authors, written_by = defaultdict(list), defaultdict(list)
    for dialogue, author in seats.exclude(author="").values_list("dialogue", "author"):
        authors[dialogue].append(author.casefold())
    for index, (_, dialogue, *_) in enumerate(rows):
        for author in authors[dialogue]:
            written_by[author].append(index)
    arms, checks = [arm.pk for arm in study.arms.all()], study.protocol.known_answers
    items: dict[str, int] = {}
    return Stock(
        seat=np.array([row[0] for row in rows], int),
        arm=np.array([arms.index(row[2]) for row in rows], int),
        item=np.array([items.setdefault(row[3], len(items)) for row in rows], int),
        is_check=np.array([row[4] in checks for row in rows], bool),
        written_by=dict(written_by),
    )


class TranscriptPlaces(Places):
    """Each transcript has `raters_per_transcript` places, and a trial takes one as it begins."""

    @classmethod
    def most_trials(cls, protocol: Protocol) -> int:
        trials = math.ceil(sum(map(protocol.quota, protocol.bots)) / protocol.trial_kind.shows)
        return trials // protocol.raters_per_transcript

    @cached_property
    def stock(self) -> Stock:
        return _stock(self.study, self.tally.key)

    @cached_property
    def shown(self) -> np.ndarray:
        return self._times_shown(self.tally)

    @cached_property
    def ratable(self) -> np.ndarray:
        return ~self.stock.is_check

    def missing(self, shown: np.ndarray) -> np.ndarray:
        """How many more raters each transcript needs."""
        exempt = {*self.stopped, self.protocol.in_every_pair}
        is_wanted = np.array([arm.name not in exempt for arm in self.arms])[self.stock.arm]
        return (self.protocol.raters_per_transcript - shown).clip(0) * (is_wanted & self.ratable)

    def quotas(self) -> dict[str, int]:
        """A transcript that was erased needs no raters, and nor does one that it left alone."""
        protocol = self.protocol
        if not self.study.dialogues.exclude(reason="").exists():
            return super().quotas()
        held = Counter(self.arms[arm].name for arm in self.stock.arm[self.ratable])
        quotas = {bot: held[bot] * protocol.raters_per_transcript for bot in protocol.bots}
        if baseline := protocol.in_every_pair:
            quotas[baseline] = sum(quotas.values()) - quotas[baseline]
        return quotas

    def free_trials(self) -> int:
        return self._trials_for(self.missing(self.shown))

    def sittings_needed(self) -> int:
        missing = self.missing(self._times_shown(self.count(self.trials.rated())))
        by_trials = math.ceil(self._trials_for(missing) / self.protocol.dialogues_per_sitting)
        return max(by_trials, self._raters_for(missing))

    def has_enough_for(self, worker: Participation) -> bool:
        return bool(self._choose(worker, over_quota=True))

    def has_free_for(self, worker: Participation) -> bool:
        return bool(self._choose(worker))

    def next_trial(
        self, worker: Participation, *, over_quota: bool = False
    ) -> tuple[list[Counted], bool]:
        """One transcript, or A and B, or none when all is read; and whether it is a check."""
        protocol, stock = self.protocol, self.stock
        done = Counter(worker.trials.values_list("is_check", flat=True))
        has_room = done[False] < protocol.dialogues_per_sitting
        chosen = self._choose(worker, over_quota=over_quota) if has_room else []
        orders = range(protocol.trials_per_sitting)
        check_orders = seeded(worker.seed, "checks").sample(orders, protocol.checks_in_a_sitting)
        # A sitting that ends early still gets its checks, unless there was nothing to rate.
        checks_due = done[True] < protocol.checks_in_a_sitting
        if checks_due and (worker.order in check_orders if chosen else worker.order > 0):
            checks = np.flatnonzero(self._new_to(worker) & stock.is_check).tolist()
            seeded(worker.seed, worker.order, "check").shuffle(checks)
            chosen = self._check_among(checks) or chosen
        shown = [Counted(self._arm_id(each), None, int(stock.seat[each])) for each in chosen]
        return shown, bool(stock.is_check[chosen].any())

    def _arm_id(self, transcript: int) -> int:
        return self.arms[self.stock.arm[transcript]].pk

    def _times_shown(self, tally: Tally) -> np.ndarray:
        # The tally ends with the last transcript that was shown, and the rest have the final 0.
        counts = np.append(np.frombuffer(tally.shown, np.uint16), 0).astype(int)
        return counts.take(self.stock.seat - tally.first_seat, mode="clip")

    def _trials_for(self, missing: np.ndarray) -> int:
        return int(missing.sum())

    def _raters_for(self, missing: np.ndarray) -> int:
        """The fewest workers who could give them, since nobody reads a transcript twice."""
        return int(missing.max(initial=0))

    def _new_to(self, worker: Participation) -> np.ndarray:
        """Which transcripts the worker has neither seen nor written."""
        stock, is_new = self.stock, np.ones_like(self.stock.is_check)
        if self.has_history(worker):
            seen = Showing.objects.filter(trial__participation__in=self.sittings_of(worker))
            is_new &= ~np.isin(stock.seat, list(seen.values_list("seat", flat=True)))
        for name in self._names_of(worker) if stock.written_by else ():
            is_new[stock.written_by.get(name, [])] = False
        return is_new

    def _names_of(self, worker: Participation) -> set[str]:
        """Another study's export names them by that study's pseudonym for a worker or an author."""
        elsewhere = Participation.objects.filter(worker_id=worker.worker_id)
        names = {worker.worker_id.casefold(), *elsewhere.values_list("rater", flat=True)}
        return names | author_pseudonyms([worker.worker_id])

    def _choose(self, worker: Participation, *, over_quota: bool = False) -> list[int]:
        rng = seeded(worker.seed, worker.order, "transcript")
        new = self._new_to(worker) & self.ratable
        needy = np.zeros_like(new) if over_quota else self.missing(self.shown) > 0
        for first in self._by_preference(new if over_quota else new & needy, worker, rng):
            if trial := self._trial_with(first, new, needy, rng):
                return trial
        return []

    def _by_preference(
        self, among: np.ndarray, worker: Participation, rng: random.Random
    ) -> Iterator[int]:
        """The least rated first, so that a study which ends early has covered the most.

        Among those the bots take turns, since a stopping rule's look waits for the slowest.
        """
        arm, left = self.stock.arm, np.flatnonzero(among)
        held = np.bincount(arm, ~self.stock.is_check, len(self.arms)).clip(1)
        turn = np.bincount(arm, self.shown, len(self.arms)) / held
        is_other = np.array([each.pk != worker.chosen_arm_id for each in self.arms])
        while len(left):
            best = left
            for key in (is_other[arm], self.shown, turn[arm]):
                best = best[key[best] == key[best].min()]
            yield (chosen := int(best[rng.randrange(len(best))]))
            left = left[left != chosen]

    def _trial_with(
        self, first: int, new: np.ndarray, needy: np.ndarray, rng: random.Random
    ) -> list[int]:
        return [first]

    def _check_among(self, checks: list[int]) -> list[int]:
        return checks[:1]


class TranscriptPairPlaces(TranscriptPlaces):
    """Two transcripts of different bots on one item."""

    @cached_property
    def may_meet(self) -> np.ndarray:
        """For each two arms, whether they can stand side by side."""
        baseline, names = self.protocol.in_every_pair, [arm.name for arm in self.arms]
        return np.array([[a != b and baseline in (None, a, b) for b in names] for a in names])

    @cached_property
    def ratable(self) -> np.ndarray:
        """An erasure can leave a transcript with nothing to stand beside."""
        stock = self.stock
        has_opponent = self._by_item(~stock.is_check) @ self.may_meet > 0
        return ~stock.is_check & has_opponent[stock.item, stock.arm]

    def _by_item(self, values: np.ndarray) -> np.ndarray:
        """Their sums, with a row for each item and a column for each arm."""
        items, arms = self.stock.item.max(initial=0) + 1, len(self.arms)
        sums = np.bincount(self.stock.item * arms + self.stock.arm, values, items * arms)
        return sums.reshape(items, arms)

    def _pairs_by_item(self, missing: np.ndarray) -> np.ndarray:
        """As `pairs.pairs_needed` gives them, for all items at once."""
        needed = self._by_item(missing)
        if self.protocol.in_every_pair:
            return needed.sum(1)
        return np.maximum(np.ceil(needed.sum(1) / 2), needed.max(1))

    def _trials_for(self, missing: np.ndarray) -> int:
        return int(self._pairs_by_item(missing).sum())

    def _raters_for(self, missing: np.ndarray) -> int:
        """One worker gets few of an item's pairs."""
        names, baseline = [arm.name for arm in self.arms], self.protocol.in_every_pair
        items = np.column_stack([self._pairs_by_item(missing), self._by_item(~self.stock.is_check)])
        by_item = [
            math.ceil(pairs / most_pairs(Counter(dict(zip(names, held, strict=True))), baseline))
            for pairs, *held in np.unique(items.astype(int), axis=0).tolist()
            if pairs
        ]
        return max([super()._raters_for(missing), *by_item])

    def _trial_with(
        self, first: int, new: np.ndarray, needy: np.ndarray, rng: random.Random
    ) -> list[int]:
        stock, met = self.stock, self.tally.by_arm_and("pair")
        beside = (stock.item == stock.item[first]) & self.may_meet[stock.arm[first]][stock.arm]
        # A transcript gets more than its raters only if its item has no other that needs any.
        if (beside & needy).any():
            beside &= needy
        if not (others := np.flatnonzero(beside & new).tolist()):
            return []

        def on_these_sides(a: int, b: int) -> int:
            return met[self._arm_id(a), self._arm_id(b)]

        def fill(other: int) -> tuple[int, int]:
            return self.shown[other], on_these_sides(first, other) + on_these_sides(other, first)

        rng.shuffle(others)
        pair = rng.sample([first, min(others, key=fill)], 2)
        return min(pair, pair[::-1], key=lambda sides: on_these_sides(*sides))

    def _check_among(self, checks: list[int]) -> list[int]:
        item = self.stock.item
        return next(([a, b] for a in checks for b in checks if a != b and item[a] == item[b]), [])
