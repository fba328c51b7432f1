"""Whom a later wave is for. People are known by their sitting in the first wave."""

from collections import Counter

from django.db.models import Exists, OuterRef, Q
from django.utils.crypto import constant_time_compare

from surveys.models import Arm, Participation, Recruitment, Study, Trial
from surveys.models.participation import PREVIEW, ParticipationQuerySet
from surveys.sitting.assignment import Places


def assigned_first(study: Study, origin: str) -> ParticipationQuerySet:
    """Everyone to whom the first wave gave an arm. A preview is nobody who could come back."""
    people = Participation.objects.filter(study=study.earlier[-1], origin=origin)
    return people.exclude(arm=None).exclude(source=PREVIEW).order_by("pk")


def invited(study: Study, origin: str) -> ParticipationQuerySet:
    """Those who finished every earlier wave with work that counts."""
    people = assigned_first(study, origin).exclude(submission__blocked=True)
    excluded = Trial.objects.filter(participation=OuterRef("pk")).exclude(excluded_reason="")
    for wave in study.earlier:
        finished = _own_sittings(wave, origin).filter(status=Participation.Status.FINISHED)
        people = people.filter(Exists(finished.exclude(Exists(excluded))))
    return people


def awaited(
    study: Study, origin: str, via: str = Recruitment.Via.LINK, is_local: bool = False
) -> ParticipationQuerySet:
    """The invited who can still finish. A link reaches them all, and a marketplace its own."""
    had_turn = _own_sittings(study, origin).exclude(consented_at=None).exclude(ended_at=None)
    people = invited(study, origin).exclude(Exists(had_turn))
    if via == Recruitment.Via.LINK:
        return people
    in_sandbox = Q(submission__posting__recruitment__endpoint=Recruitment.Endpoint.LOCAL)
    return people.filter(in_sandbox if is_local else ~in_sandbox, source=via)


def awaited_on(recruitment: Recruitment) -> ParticipationQuerySet:
    return awaited(recruitment.study, recruitment.origin, recruitment.via, recruitment.is_local)


def invitation(study: Study, rater: str) -> str:
    """What a personal link holds. The pseudonym alone would not do, since exports show it."""
    return f"{rater}-{study.pseudonym(f'invitation to {study.pk}', rater)[1:]}"


def holder_of(study: Study, origin: str, given: str) -> Participation | None:
    rater = given.partition("-")[0]
    is_genuine = constant_time_compare(given, invitation(study, rater))
    return assigned_first(study, origin).filter(rater=rater).first() if is_genuine else None


def _own_sittings(wave: Study, origin: str) -> ParticipationQuerySet:
    return Participation.objects.filter(study=wave, origin=origin, rater=OuterRef("rater"))


class WavePlaces(Places):
    """Each invited person has a place of their own, so a later wave is never full."""

    def quotas(self) -> dict[str, int]:
        """Whoever is done keeps their place, even if they would not be invited now."""
        done = Trial.objects.of(self.study, self.origin).counted().rated()
        welcome = assigned_first(self.study, self.origin).filter(
            Q(pk__in=invited(self.study, self.origin))
            | Q(pk__in=done.values("participation__follows"))
        )
        people = Counter(welcome.values_list("arm__name", flat=True))
        return {bot: people[bot] for bot in self.protocol.bots}

    def sittings_needed(self) -> int:
        return awaited(self.study, self.origin).count()

    def all_rated(self) -> bool:
        return False

    def has_room(self) -> bool:
        return True

    def has_free_for(self, worker: Participation) -> bool:
        return True

    def choose(self, worker: Participation) -> list[Arm]:
        if worker.follows is None or worker.follows.arm is None:  # A preview.
            return super().choose(worker)
        return [arm for arm in self.arms if arm.name == worker.follows.arm.name]
