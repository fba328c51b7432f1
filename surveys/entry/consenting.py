"""Consent, which takes a place, and the way back to the consent page for those who left it."""

from django.utils import timezone

from surveys.entry.link_limits import link_refusal, link_submission, network_key
from surveys.models import Participation, Submission
from surveys.models.participation import time_limit
from surveys.sitting.demand import places_of
from surveys.sitting.entry import refusal_code
from surveys.sitting.leaving import leave
from surveys.sitting.pages.sequence import move_on

Status = Participation.Status


def consent(participation: Participation, *, agreed: bool, address: str | None = None) -> None:
    """The network that counts is the `address` that consents, not that of a scanner before it."""
    if not agreed:
        leave(participation, Status.DECLINED, "no_consent")
    elif code := _refusal(participation, address):
        leave(participation, Status.TURNED_AWAY, code)
    else:
        participation.update(consented_at=timezone.now())
        move_on(participation)


def may_reopen(participation: Participation) -> bool:
    """Whether the sitting ended before consent, and the worker still holds their way in."""
    ended = (Status.DECLINED, Status.TURNED_AWAY, Status.ABANDONED)
    if participation.consented_at or participation.status not in ended:
        return False
    given_up = Submission.objects.filter(participation=participation).exclude(
        status=Submission.Status.WORKING, return_requested=False, blocked=False
    )
    return not given_up.exists()


def reopen(participation: Participation) -> None:
    """Go back to the consent page, on the same terms as a newcomer."""
    if not may_reopen(participation):
        return
    # The worker's network is checked at consent, where it is known.
    code = _refusal(participation)
    limit = time_limit(participation.study.protocol.chat.page_seconds)
    participation.move(
        Status.UNDER_WAY, reason="", entered_at=timezone.now(), ended_at=None, **limit
    )
    if code:
        leave(participation, Status.TURNED_AWAY, code)


def _refusal(participation: Participation, address: str | None = None) -> str | None:
    places = places_of(participation.study, participation.origin)
    if code := refusal_code(participation, places):
        return code
    if (link := link_submission(participation)) is None:
        return None
    if address is None:
        return link_refusal(link.recruitment, places)
    if link.address_key != (key := network_key(participation.study, address)):
        link.address_key = key
        link.save(update_fields=["address_key"])
    return link_refusal(link.recruitment, places, key)
