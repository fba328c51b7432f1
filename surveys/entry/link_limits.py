"""The limits of a link, which has no marketplace to count places and people for it.

Only consent takes a place or counts against a network, because mail scanners and chat apps
open links too. Call these functions with the study locked.
"""

import ipaddress
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from surveys.models import Origin, Participation, Recruitment, Study, Submission
from surveys.models.participation import CONSENT
from surveys.models.recruiting import submission_of
from surveys.payments.budget import affords_another
from surveys.sitting.assignment import Places
from surveys.sitting.demand import submissions_of, usable

# Each visit stores a row, so one network cannot be allowed to make them without end.
OPEN_VISITS_PER_NETWORK = 1000


def network_key(study: Study, address: str) -> str:
    """A keyed hash of the network. A household has one IPv4 address, but a whole /64 of IPv6."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return study.pseudonym("address", address)
    network = parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False)
    return study.pseudonym("address", str(network))


def link_submission(participation: Participation) -> Submission | None:
    """The worker's submission, if they came by a link."""
    return submission_of(participation) if participation.source == Recruitment.Via.LINK else None


def link_refusal(
    recruitment: Recruitment, places: Places, address_key: str | None = None
) -> str | None:
    """The code of the reason why the link takes nobody now, or nobody from this network."""
    if places.study.has_ended_by_rule(recruitment.origin):
        return "closed"
    if recruitment.status != Recruitment.Status.OPEN:
        return "closed" if recruitment.status == Recruitment.Status.STOPPED else "paused"
    if places.tally.entered >= recruitment.wanted and _is_full(recruitment):
        return "full"
    # A later wave's links are personal, so nobody can use them to come twice.
    if address_key is None or recruitment.origin != Origin.LIVE or places.study.follows_id:
        return None
    today = _from_network(recruitment, address_key).filter(
        participation__consented_at__gt=timezone.now() - timedelta(days=1)
    )
    limit = places.protocol.recruiting.link.entries_per_address
    if today.count() >= (limit or min(20, max(2, recruitment.wanted // 5))):
        return "network"
    return None


def has_too_many_visits(recruitment: Recruitment, places: Places, address_key: str) -> bool:
    if places.tally.entered < OPEN_VISITS_PER_NETWORK:
        return False
    at_consent = places.workers.on(CONSENT)
    from_there = _from_network(recruitment, address_key).filter(participation=OuterRef("pk"))
    return at_consent.filter(Exists(from_there)).count() >= OPEN_VISITS_PER_NETWORK


def _is_full(recruitment: Recruitment) -> bool:
    sittings = Participation.objects.filter(submission__posting__recruitment=recruitment)
    consented = sittings.exclude(consented_at=None)
    # At a launch many arrive at once, and this one count spares them the slower ones.
    if consented.count() < recruitment.wanted:
        return False
    taken = consented.under_way().count() + usable(recruitment).count()
    return taken >= recruitment.wanted or not affords_another(recruitment)


def _from_network(recruitment: Recruitment, address_key: str) -> QuerySet[Submission]:
    return submissions_of(recruitment).filter(address_key=address_key)
