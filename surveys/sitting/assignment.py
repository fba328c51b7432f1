"""Which arm a worker meets next, and whether a study has room. Call with the study locked."""

import math
from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from functools import cached_property, lru_cache

from django.db.models import Count, Min, Q
from django.utils import timezone

from surveys.lib.seeds import seeded
from surveys.models import Arm, Dialogue, Participation, Study, StudyTask, Trial
from surveys.models.participation import WAITING, ParticipationQuerySet
from surveys.models.tally import Tally
from surveys.models.trial import ARM, TrialQuerySet
from surveys.study_file.protocol import Protocol

PRESENT_FOR = timedelta(seconds=10)


class Places:
    """How full each arm is, for one origin. Chats in progress and places on hold count.

    This class serves trials of one chat. `places_of` gives the one for any kind of study.
    """

    def __init__(self, study: Study, origin: str) -> None:
        self.study, self.origin, self.protocol = study, origin, study.protocol

    @classmethod
    def most_trials(cls, protocol: Protocol) -> int:
        """For one worker, over all their sittings, since nobody meets the same thing twice."""
        return len(protocol.bots)

    @property
    def trials(self) -> TrialQuerySet:
        return Trial.objects.of(self.study, self.origin)

    @property
    def workers(self) -> ParticipationQuerySet:
        return Participation.objects.filter(study=self.study, origin=self.origin)

    @cached_property
    def arms(self) -> list[Arm]:
        arms = _arms_of(self.study.pk, self.study.created_at)
        return [Arm(pk=pk, name=name, study=self.study) for pk, name in arms]

    @property
    def task_ids(self) -> list[int]:
        return _tasks_of(self.study.pk, self.study.created_at)

    @cached_property
    def tally(self) -> Tally:
        """If none is stored, a fresh count, which whoever next changes it will store."""
        for stored in Tally.objects.filter(study=self.study.pk, origin=self.origin):
            return stored
        tally = self.count(self.trials)
        tally.entered = self.workers.count()
        return tally

    def count(self, trials: TrialQuerySet) -> Tally:
        stored = self.study.dialogues.filter(status=Dialogue.Status.STORED)
        first_seat = stored.aggregate(first=Min("seats"))["first"] or 0
        tally = Tally(study=self.study, origin=self.origin, first_seat=first_seat)
        tally.add(trials.for_tally())
        return tally

    @cached_property
    def stopped(self) -> set[str]:
        return self.study.stopped_bots(self.origin)

    @cached_property
    def taken_at(self) -> Counter[tuple[int, int]]:
        """By arm, and by order in the sitting."""
        taken = self.tally.by_arm_and("order")
        if self.protocol.has_human_arm:  # Only then does anyone hold an arm while they wait.
            taken.update(self.workers.on(WAITING).exclude(arm=None).values_list("arm", "order"))
        return taken

    @cached_property
    def taken(self) -> Counter[int]:
        taken: Counter[int] = Counter()
        for (arm, _), count in self.taken_at.items():
            taken[arm] += count
        return taken

    @cached_property
    def fallbacks(self) -> int:
        stood_in = {"showings__seat__dialogue__is_fallback": True}
        return self.trials.filter(**stood_in).count() if self.protocol.has_human_arm else 0

    def quotas(self) -> dict[str, int]:
        """How many ratings each bot gets if the study runs to its end."""
        return {bot: self.protocol.quota(bot) for bot in self.protocol.bots}

    def wanted(self, arm: Arm) -> int:
        """The arm's quota, unless the study has given the arm up."""
        # Where partners never turn up, the human arm gives up rather than pay without end.
        has_given_up = arm.is_human and self.fallbacks >= arm.quota
        return 0 if has_given_up or arm.name in self.stopped else arm.quota

    def free(self, arm: Arm) -> int:
        return max(0, self.wanted(arm) - self.taken[arm.pk])

    def free_trials(self) -> int:
        return sum(map(self.free, self.arms))

    def has_room(self) -> bool:
        """Whether a trial is left for a newcomer."""
        # Nobody can have been promised more than a sitting, so most of a study needs no query.
        begun = self.taken.total() // self.protocol.trial_kind.shows
        most_promised = self.tally.entered * self.protocol.dialogues_per_sitting - begun
        is_early = not self.protocol.has_human_arm and self.free_trials() > most_promised
        return is_early or self.unpromised() > 0

    def unpromised(self) -> int:
        """Free trials, less those that workers who have consented are on their way to fill."""
        under_way = self.workers.under_way().exclude(consented_at=None)
        begun = Count("trials", filter=Q(trials__is_check=False))
        rows = under_way.annotate(begun=begun).values_list("begun", "page", "arm")
        promised = sum(
            self.protocol.dialogues_per_sitting - begun - (page == WAITING and arm is not None)
            for begun, page, arm in rows
        )
        return self.free_trials() - promised

    def unrated(self) -> dict[Arm, int]:
        """How many more ratings each arm needs. Those under way may yet be abandoned."""
        rated = self.trials.counted().rated().order_by().values_list(ARM)
        counts = dict(rated.annotate(Count("pk")))
        return {arm: max(0, self.wanted(arm) - counts.get(arm.pk, 0)) for arm in self.arms}

    def sittings_needed(self) -> int:
        return rounds_needed(self.unrated().values(), self.protocol.dialogues_per_sitting)

    def all_rated(self) -> bool:
        """Whether the study would stay full even if everyone now taking part were to leave."""
        return not self.free_trials() and not self.sittings_needed()

    def has_enough_for(self, worker: Participation) -> bool:
        """Whether a sitting's worth is new to the worker, however full the study is."""
        unmet, rule = self.unmet(worker), self.protocol.stopping
        # A search for the best starts no sitting that would need a bot which it has dropped.
        if rule and rule.goal == "best" and not self.study.has_ended_by_rule(self.origin):
            unmet = [arm for arm in unmet if arm.name not in self.stopped]
        return len(unmet) >= self.protocol.dialogues_per_sitting

    def has_free_for(self, worker: Participation) -> bool:
        return any(map(self.free, self.unmet(worker)))

    def has_history(self, worker: Participation) -> bool:
        """Whether they can have had a trial in this study before the present one."""
        return worker.order > 0 or self.protocol.returning_workers

    def sittings_of(self, worker: Participation) -> ParticipationQuerySet:
        return Participation.objects.filter(
            study=self.study.pk, origin=self.origin, rater=worker.rater
        )

    def unmet(self, worker: Participation) -> list[Arm]:
        met: set[int | None] = set()
        if self.has_history(worker):
            met.update(*self.sittings_of(worker).values_list("seats__dialogue__arm", "arm"))
        return [arm for arm in self.arms if arm.pk not in met]

    def choose(self, worker: Participation) -> list[Arm]:
        """Empty only if the worker has met every arm: a full study lets those who began finish."""
        unmet = self.unmet(worker)
        if worker.chosen_arm in unmet:
            return [worker.chosen_arm]
        for arm in unmet:
            if arm.is_human and still_waiting(self.workers).filter(arm=arm).count() % 2:
                return [arm]
        return self._least_filled(unmet, worker)

    def choose_fallback(self, worker: Participation) -> list[Arm]:
        """A bot for a worker who found no partner."""
        bots = [arm for arm in self.unmet(worker) if arm.partner.kind not in ("human", "none")]
        return self._least_filled(bots, worker)

    def _least_filled(self, arms: list[Arm], worker: Participation) -> list[Arm]:
        """A random one of the emptiest arms. If all are full it still picks one."""

        def fill(arm: Arm) -> tuple[bool, bool, float, float]:
            # A fallback was the human arm's turn, or that arm would take every newcomer.
            extra = self.fallbacks if arm.is_human else 0
            at_this_order = self.taken_at[arm.pk, worker.order] + extra
            overall = self.taken[arm.pk] + extra
            is_stopped = arm.name in self.stopped
            return is_stopped, not self.free(arm), at_this_order / arm.quota, overall / arm.quota

        seeded(worker.seed, worker.order, "arm").shuffle(arms)
        return sorted(arms, key=fill)[:1]


@lru_cache(maxsize=256)
def _arms_of(study: int, created_at: datetime) -> list[tuple[int, str]]:
    """Arms and tasks never change. The time tells two studies with one id apart."""
    return list(Arm.objects.filter(study=study).values_list("pk", "name"))


@lru_cache(maxsize=256)
def _tasks_of(study: int, created_at: datetime) -> list[int]:
    return list(StudyTask.objects.filter(study=study).values_list("pk", flat=True))


def rounds_needed(missing: Collection[int], at_once: int) -> int:
    """How many rounds make up what is missing, if each takes `at_once` and nothing twice."""
    return max(math.ceil(sum(missing) / at_once), max(missing, default=0))


def still_waiting(workers: ParticipationQuerySet, pause: float = 0) -> ParticipationQuerySet:
    """Those in the waiting room whose page is still open, allowing `pause` more silent seconds."""
    recently = timezone.now() - PRESENT_FOR - timedelta(seconds=pause)
    return workers.on(WAITING).filter(seen_at__gte=recently)
