"""Where a worker waits for capacity, for a failing bot to recover, or for a human partner.

The waiting page asks again every few seconds. That moves the worker on, and shows that they are
still there, so nobody is paired with a closed tab.
"""

from collections import Counter
from fractions import Fraction

from django.db.models import Count, QuerySet
from django.utils import timezone

from surveys.lib.seeds import seeded
from surveys.models import Breaker, Dialogue, Origin, Participation, Study
from surveys.models.participation import CHATTING, PREVIEW, WAITING, time_limit
from surveys.sitting.assignment import Places, still_waiting
from surveys.sitting.capacity import capacity_for
from surveys.sitting.demand import places_of
from surveys.sitting.leaving import LONGEST_WAIT, leave
from surveys.sitting.seating import start_chats, start_reading
from surveys.sitting.stored import TranscriptPlaces
from surveys.sitting.tasks import unmet_tasks
from surveys.study_file.partners import HumanSpec

Status = Participation.Status
# Everyone waits a drawn share of the limit, so that a wait does not mean a person.
SHORTEST_SHARE, LONGEST_SHARE = 0.02, 0.25
SHORTEST_PAUSE, LONGEST_PAUSE = 1.5, 30
PAUSE_WHILE_DELAYED = 5


def seconds_between_asks(participation: Participation) -> float:
    """The back of a queue asks seldom, or it would take the machine from the chats under way."""
    since = participation.waiting_since
    if not participation.is_on(WAITING) or participation.arm_id or since is None:
        return SHORTEST_PAUSE
    if participation.delayed_until:
        return PAUSE_WHILE_DELAYED
    waited = (timezone.now() - since).total_seconds()
    # A second for each worker ahead, but a queue that clears at once should not cost a long pause.
    ahead = _queued_before(participation).filter(study=participation.study_id).count()
    pause = min(ahead, 2 * waited, LONGEST_PAUSE)
    return max(pause, SHORTEST_PAUSE)


def try_to_seat(participation: Participation) -> bool:
    """Start the worker's trial if its time has come. False if nothing is left for them."""
    protocol = participation.study.protocol
    places = places_of(participation.study, participation.origin)
    if isinstance(places, TranscriptPlaces):  # Reading needs no bot, so nobody waits for it.
        return start_reading(places, participation, over_quota=participation.source == PREVIEW)
    if protocol.tasks and protocol.returning_workers and not unmet_tasks(places, participation):
        return False
    now = timezone.now()
    limit = time_limit(protocol.chat.page_seconds)
    participation.update(waiting_since=participation.waiting_since, seen_at=now, **limit)
    if participation.arm_id is None:
        if _waits_for_bots(participation) or not _has_capacity(participation):
            return True
        if not (arms := places.choose(participation)):
            return False
        if not protocol.has_human_arm:
            start_chats(places, arms, [participation])
            return True
        participation.update(arm=arms[0], waiting_since=now)
    return _seat_after_wait(participation, places)


def _waits_for_bots(participation: Participation) -> bool:
    """Nobody is assigned while a breaker is tripped, and nobody waits for it without end."""
    exempt = participation.origin == Origin.SIMULATED or participation.source == PREVIEW
    if exempt or not Breaker.objects.pausing(participation.study).exists():
        if participation.delayed_until:
            participation.update(delayed_until=None)
        return False
    until = participation.delayed_until or timezone.now() + LONGEST_WAIT
    # Marked as an outage, so that a worker who gives up and closes the page is not to blame.
    participation.update(delayed_until=until, outage=True)
    if timezone.now() >= until:
        leave(participation, Status.FAILED, "bot_failed")
    return True


def _seat_after_wait(participation: Participation, places: Places) -> bool:
    arm, since = participation.arm, participation.waiting_since
    assert arm is not None and since is not None
    bots = participation.study.protocol.bots.values()
    limit = next(bot.wait_seconds for bot in bots if isinstance(bot, HumanSpec))
    waited = (timezone.now() - since).total_seconds()
    rng = seeded(participation.seed, participation.order, "wait")
    share = 0 if participation.skips_delays else rng.uniform(SHORTEST_SHARE, LONGEST_SHARE)
    if waited < share * limit:
        return True
    if not arm.is_human:
        start_chats(places, [arm], [participation])
    elif partner := _find_partner(participation):
        start_chats(places, [arm], [participation, partner])
    elif waited >= limit:
        if not (fallback := places.choose_fallback(participation)):
            return False
        start_chats(places, fallback, [participation], is_fallback=True)
    return True


def _find_partner(participation: Participation) -> Participation | None:
    others = Participation.objects.filter(
        origin=participation.origin, arm=participation.arm
    ).exclude(rater=participation.rater)
    for other in still_waiting(others).order_by("waiting_since"):
        if not other.persona or other.persona != participation.persona:
            return other
    return None


def _queued_before(participation: Participation) -> QuerySet[Participation]:
    """First come, first served, across all studies, since they share the machine."""
    ready = Participation.objects.filter(arm=None, delayed_until=None)
    queue = still_waiting(ready, pause=LONGEST_PAUSE)
    return queue.filter(waiting_since__lt=participation.waiting_since)


def _has_capacity(participation: Participation) -> bool:
    """A study may fill an idle machine, but each study with workers is sure of an equal share.

    That share is given at once, since chats under way cannot be cut short. The total can
    therefore pass the capacity, until the study that has more than its share has finished some.
    """
    # If there would be room with everyone who is under way in a chat, nobody need be sorted out.
    under_way = Participation.objects.under_way().values_list("study").annotate(Count("pk"))
    if _fits(participation.study, Counter(dict(under_way)), are_sittings=True):
        return True
    delayed = Participation.objects.on(CHATTING).exclude(delayed_until=None)
    chatting = Dialogue.objects.filter(status=Dialogue.Status.CHATTING)
    holding = still_waiting(Participation.objects.exclude(arm=None))
    taken: Counter[int] = Counter()
    for rows in (
        chatting.exclude(seats__participation__in=delayed),  # Those cost the machine nothing.
        _queued_before(participation) | holding,
    ):
        taken.update(dict(rows.values_list("study").annotate(Count("pk"))))
    return _fits(participation.study, taken)


def _fits(study: Study, taken: Counter[int], *, are_sittings: bool = False) -> bool:
    """`taken` counts each study's dialogues, or else its sittings."""
    others = taken.keys() - {study.pk}
    studies = [
        study,
        *(Study.objects.filter(pk__in=others).only("protocol_json") if others else ()),
    ]
    loads = {
        each: Fraction(
            taken[each.pk] * (each.protocol.trial_kind.shows if are_sittings else 1),
            capacity_for(each.protocol),
        )
        for each in studies
    }
    capacity = capacity_for(study.protocol)
    share = Fraction(max(1, capacity // len(studies)), capacity)
    return sum(loads.values()) < 1 or loads[study] < share
