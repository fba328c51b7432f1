"""Which stored transcripts a worker reads next. Call with the study locked."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count

from surveys.lib.seeds import seeded
from surveys.models import Arm, Dialogue, Participation, Seat, Showing
from surveys.models.study import author_pseudonyms
from surveys.models.trial import TrialQuerySet
from surveys.sitting.assignment import Places, rounds_needed
from surveys.sitting.pairs import meetings, pairs_needed
from surveys.study_file.protocol import Protocol
from surveys.study_file.transcripts import most_pairs


class Stored(NamedTuple):
    seat: int  # The id of the seat from which it is seen.
    arm: Arm
    item: str
    authors: frozenset[str]
    is_check: bool


class TranscriptPlaces(Places):
    """Each transcript has `raters_per_transcript` places, and a trial takes one as it begins."""

    @classmethod
    def most_trials(cls, protocol: Protocol) -> int:
        trials = math.ceil(sum(map(protocol.quota, protocol.bots)) / protocol.trial_kind.shows)
        return trials // protocol.raters_per_transcript

    @cached_property
    def transcripts(self) -> list[Stored]:
        """All but those that were erased."""
        arms, checks = {arm.pk: arm for arm in self.arms}, self.protocol.known_answers
        dialogues = self.study.dialogues.filter(status=Dialogue.Status.STORED, reason="")
        seats = Seat.objects.filter(dialogue__in=dialogues, kind=Seat.Kind.HUMAN).order_by("pk")
        authors = defaultdict(set)
        named = Seat.objects.filter(dialogue__in=dialogues).exclude(author="")
        for dialogue, author in named.values_list("dialogue", "author"):
            authors[dialogue].add(author.casefold())
        fields = ("pk", "dialogue", "dialogue__arm", "dialogue__item", "dialogue__name")
        return [
            Stored(seat, arms[arm], item, frozenset(authors[dialogue]), name in checks)
            for seat, dialogue, arm, item, name in seats.values_list(*fields)
        ]

    @cached_property
    def shown(self) -> Counter[int]:
        return _times_shown(self.trials.counted())

    def missing(self, shown: Counter[int]) -> dict[Stored, int]:
        """The transcripts that need more raters, with how many."""
        wanted = self.protocol.raters_per_transcript
        exempt = {*self.stopped, self.protocol.in_every_pair}
        return {
            each: wanted - shown[each.seat]
            for each in self.transcripts
            if shown[each.seat] < wanted and not each.is_check and each.arm.name not in exempt
        } | dict.fromkeys(self._unmatched, 0)

    def quotas(self) -> dict[str, int]:
        """A transcript that was erased needs no raters, and nor does one that it left alone."""
        protocol = self.protocol
        if not self.study.dialogues.exclude(reason="").exists():
            return super().quotas()
        wanted = set(self.transcripts) - set(self._unmatched)
        held = Counter(each.arm.name for each in wanted if not each.is_check)
        quotas = {bot: held[bot] * protocol.raters_per_transcript for bot in protocol.bots}
        if baseline := protocol.in_every_pair:
            quotas[baseline] = sum(quotas.values()) - quotas[baseline]
        return quotas

    def free_trials(self) -> int:
        return self._trials_for(self.missing(self.shown))

    def sittings_needed(self) -> int:
        missing = self.missing(_times_shown(self.trials.counted().rated()))
        by_trials = math.ceil(self._trials_for(missing) / self.protocol.dialogues_per_sitting)
        return max(by_trials, self._raters_for(missing))

    def has_enough_for(self, worker: Participation) -> bool:
        return bool(self._choose(worker, over_quota=True))

    def has_free_for(self, worker: Participation) -> bool:
        return bool(self._choose(worker))

    def next_trial(self, worker: Participation, *, over_quota: bool = False) -> list[Stored]:
        """One transcript, or A and B. It is empty once the worker has nothing more to read."""
        protocol = self.protocol
        has_room = worker.trials.filter(is_check=False).count() < protocol.dialogues_per_sitting
        real = self._choose(worker, over_quota=over_quota) if has_room else []
        orders = range(protocol.trials_per_sitting)
        check_orders = seeded(worker.seed, "checks").sample(orders, protocol.checks_in_a_sitting)
        # A sitting that ends early still gets its checks, unless there was nothing to rate.
        checks_due = worker.trials.filter(is_check=True).count() < protocol.checks_in_a_sitting
        if checks_due and (worker.order in check_orders if real else worker.order > 0):
            new = self._new_to(worker, seeded(worker.seed, worker.order, "check"))
            return self._check_among([each for each in new if each.is_check]) or real
        return real

    @cached_property
    def _unmatched(self) -> list[Stored]:
        return []

    def _trials_for(self, missing: dict[Stored, int]) -> int:
        return rounds_needed(missing.values(), 1)

    def _raters_for(self, missing: dict[Stored, int]) -> int:
        """The fewest workers who could give them, since nobody reads a transcript twice."""
        return max(missing.values(), default=0)

    def _new_to(self, worker: Participation, rng: random.Random) -> list[Stored]:
        """What the worker has neither seen nor written, in a random order."""
        seen = _times_shown(self.trials.filter(participation__rater=worker.rater))
        names = self._names_of(worker)
        new = [t for t in self.transcripts if t.seat not in seen and names.isdisjoint(t.authors)]
        rng.shuffle(new)
        return new

    def _names_of(self, worker: Participation) -> set[str]:
        """Another study's export names them by that study's pseudonym for a worker or an author."""
        if not any(each.authors for each in self.transcripts):
            return set()
        elsewhere = Participation.objects.filter(worker_id=worker.worker_id)
        names = {worker.worker_id.casefold(), *elsewhere.values_list("rater", flat=True)}
        return names | author_pseudonyms([worker.worker_id])

    def _choose(self, worker: Participation, *, over_quota: bool = False) -> list[Stored]:
        """The least rated first, so that a study which ends early has covered the most.

        Among those the bots take turns, since a stopping rule's look waits for the slowest.
        """
        rng = seeded(worker.seed, worker.order, "transcript")
        new = [each for each in self._new_to(worker, rng) if not each.is_check]
        fill = self._fill_of_arms()
        new.sort(key=lambda t: (t.arm != worker.chosen_arm, self.shown[t.seat], fill[t.arm.pk]))
        needy = {each for each, count in self.missing(self.shown).items() if count}
        return self._first_trial(new, None if over_quota else needy, rng)

    def _first_trial(
        self, new: list[Stored], needy: set[Stored] | None, rng: random.Random
    ) -> list[Stored]:
        """`new` is in order of preference. Without `needy`, the quotas do not matter."""
        return [each for each in new if needy is None or each in needy][:1]

    def _fill_of_arms(self) -> dict[int, float]:
        """How many raters each bot's transcripts have had, on average."""
        counts = defaultdict(list)
        for each in self.transcripts:
            if not each.is_check:
                counts[each.arm.pk].append(self.shown[each.seat])
        return {arm: sum(each) / len(each) for arm, each in counts.items()}

    def _check_among(self, checks: list[Stored]) -> list[Stored]:
        return checks[:1]


class TranscriptPairPlaces(TranscriptPlaces):
    """Two transcripts of different bots on one item."""

    @cached_property
    def _unmatched(self) -> list[Stored]:
        """An erasure can leave a transcript with nothing to stand beside."""
        real = [each for each in self.transcripts if not each.is_check]
        arms = _arms_by_item(real)
        return [each for each in real if not self._opponents(each, arms)]

    def _opponents(self, transcript: Stored, arms_by_item: dict[str, set[Arm]]) -> set[Arm]:
        others = arms_by_item[transcript.item] - {transcript.arm}
        baseline = self.protocol.analysis.baseline
        return {arm for arm in others if baseline in (None, arm.name, transcript.arm.name)}

    def _trials_for(self, missing: dict[Stored, int]) -> int:
        return sum(self._pairs_by_item(missing).values())

    def _pairs_by_item(self, missing: dict[Stored, int]) -> dict[str, int]:
        by_item: dict[str, Counter[Arm]] = defaultdict(Counter)
        for transcript, count in missing.items():
            by_item[transcript.item][transcript.arm] += count
        baseline = self.protocol.in_every_pair
        return {item: pairs_needed(each, baseline) for item, each in by_item.items()}

    def _raters_for(self, missing: dict[Stored, int]) -> int:
        """One worker gets few of an item's pairs."""
        held: dict[str, Counter[str]] = defaultdict(Counter)
        for each in self.transcripts:
            held[each.item][each.arm.name] += not each.is_check
        by_item = [
            math.ceil(pairs / most_pairs(held[item], self.protocol.in_every_pair))
            for item, pairs in self._pairs_by_item(missing).items()
            if pairs
        ]
        return max([super()._raters_for(missing), *by_item])

    def _first_trial(
        self, new: list[Stored], needy: set[Stored] | None, rng: random.Random
    ) -> list[Stored]:
        needy_arms, new_arms = _arms_by_item(needy or ()), _arms_by_item(new)
        for first in (each for each in new if needy is None or each in needy):
            # A transcript gets more than its raters only if its item has no other that needs any.
            rivals = self._opponents(first, needy_arms)
            arms = rivals or self._opponents(first, new_arms)
            beside = [each for each in new if each.item == first.item and each.arm in arms]
            if beside := [each for each in beside if not rivals or each in (needy or ())]:
                return self._pair(first, beside, rng)
        return []

    def _pair(self, first: Stored, beside: list[Stored], rng: random.Random) -> list[Stored]:
        met = meetings(self.trials.counted())

        def on_these_sides(a: Stored, b: Stored) -> int:
            return met[a.arm.pk, b.arm.pk]

        def fill(other: Stored) -> tuple[int, int]:
            together = on_these_sides(first, other) + on_these_sides(other, first)
            return self.shown[other.seat], together

        pair = rng.sample([first, min(beside, key=fill)], 2)
        return min(pair, pair[::-1], key=lambda sides: on_these_sides(*sides))

    def _check_among(self, checks: list[Stored]) -> list[Stored]:
        pairs = ([a, b] for a in checks for b in checks if a != b and a.item == b.item)
        return next(pairs, [])


def _times_shown(trials: TrialQuerySet) -> Counter[int]:
    showings = Showing.objects.filter(trial__in=trials).order_by().values_list("seat")
    return Counter(dict(showings.annotate(Count("pk"))))


def _arms_by_item(transcripts: Iterable[Stored]) -> dict[str, set[Arm]]:
    arms: dict[str, set[Arm]] = defaultdict(set)
    for transcript in transcripts:
        arms[transcript.item].add(transcript.arm)
    return arms
