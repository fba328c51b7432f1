"""The limits of a link, which has no marketplace to count places and people for it.

Only consent takes a place or counts against a network, because mail scanners and chat apps
open links too. Call these functions with the study locked.
"""

import ipaddress
from datetime import timedelta

from django.utils import timezone

from surveys.models import Origin, Participation, Recruitment, Study, Submission
from surveys.models.participation import CONSENT
from surveys.payments.budget import affords_another
from surveys.sitting.demand import usable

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
    if participation.source != Recruitment.Via.LINK:
        return None
    own = Submission.objects.filter(participation=participation)
    return own.select_related("posting__recruitment").first()


def link_refusal(recruitment: Recruitment, address_key: str | None = None) -> str | None:
    """The code of the reason why the link takes nobody now, or nobody from this network."""
    if recruitment.study.has_ended_by_rule(recruitment.origin):
        return "closed"
    if recruitment.status != Recruitment.Status.OPEN:
        return "closed" if recruitment.status == Recruitment.Status.STOPPED else "paused"
    sittings = Participation.objects.filter(submission__posting__recruitment=recruitment)
    consented = sittings.exclude(consented_at=None)
    # At a launch many arrive at once, and this one count spares them the two slower ones.
    if consented.count() >= recruitment.wanted:
        active = consented.under_way().count()
        if active + usable(recruitment).count() >= recruitment.wanted:
            return "full"
        if not affords_another(recruitment):
            return "full"
    if address_key is None or recruitment.origin != Origin.LIVE:
        return None
    neighbours = sittings.filter(submission__address_key=address_key)
    today = neighbours.filter(consented_at__gt=timezone.now() - timedelta(days=1))
    limit = recruitment.study.protocol.recruiting.link.entries_per_address
    if today.count() >= (limit or min(20, max(2, recruitment.wanted // 5))):
        return "network"
    return None


def has_too_many_visits(recruitment: Recruitment, address_key: str) -> bool:
    at_consent = Participation.objects.on(CONSENT).filter(
        submission__posting__recruitment=recruitment, submission__address_key=address_key
    )
    return at_consent.count() >= OPEN_VISITS_PER_NETWORK
