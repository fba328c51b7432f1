"""From an arrival at the study's address to a sitting."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.db import IntegrityError, transaction
from django.utils.translation import gettext_noop

from surveys.entry import consenting
from surveys.entry.link_limits import has_too_many_visits, link_refusal, network_key
from surveys.marketplaces.interface import Arrival, BadArrival
from surveys.marketplaces.recruiters import recruiter_for
from surveys.models import Origin, Participation, Recruitment, Submission
from surveys.models.recruiting import blocks_of
from surveys.sitting.assignment import Places
from surveys.sitting.demand import places_of
from surveys.sitting.entry import REFUSALS, Refusal, enter
from surveys.study_file.addresses import kept_parameters


def admit(
    recruitment: Recruitment, query: Mapping[str, str], address: str = "", waited: float = 0
) -> Participation | None:
    """Start or resume the sitting that this query names. None means a preview."""
    recruiter, study = recruiter_for(recruitment), recruitment.study
    if (arrival := recruiter.identify(query)) is None:
        return None
    identity = {
        "origin": recruitment.origin,
        "source": recruitment.via,
        "worker_id": arrival.worker_id,
        "session_id": arrival.session_id,
    }
    parameters = kept_parameters(study.protocol.recruiting.keep_parameters, query)
    if known := study.participations.filter(**identity).first():
        # Until consent the latest visit counts, because the first may have been a mail scanner's.
        if parameters:
            unconsented = study.participations.filter(pk=known.pk, consented_at=None)
            unconsented.update(arrival=known.arrival | parameters)
        return _resume(known)
    # This may call the marketplace, so no lock is held yet.
    recruiter.verify(replace(arrival, waited=waited), query)
    skips_delays = recruitment.origin == Origin.SIMULATED and query.get("delays") != "keep"
    try:
        return _start(
            recruitment, arrival, address, arrival=parameters, skips_delays=skips_delays, **identity
        )
    except (IntegrityError, Refusal):  # Another request of the same worker may have come first.
        if known := study.participations.filter(**identity).first():
            return known
        raise


@transaction.atomic
def _start(recruitment: Recruitment, worker: Arrival, address: str, **fields: Any) -> Participation:
    study = recruitment.study.lock()
    _refuse_blocked(recruitment, worker)
    is_link = recruitment.via == Recruitment.Via.LINK
    address_key = network_key(study, address) if is_link else ""
    # No marketplace knows of a pause or a stop made by hand, so we turn newcomers away.
    if recruitment.by_hand and recruitment.status != Recruitment.Status.OPEN:
        raise Refusal("closed" if recruitment.status == Recruitment.Status.STOPPED else "paused")
    places = places_of(study, recruitment.origin)
    if is_link:
        _limit_link(recruitment, places, address_key)
    participation = enter(study, rater=worker.rater, places=places, has_place=not is_link, **fields)
    # The marketplace may have told us of the job before the worker arrived.
    job = {"posting": worker.posting, "session_id": worker.session_id, "rater": participation.rater}
    ours = {
        "participation": participation,
        "worker_id": worker.worker_id,
        "address_key": address_key,
    }
    Submission.objects.bulk_create(
        [Submission(**job, **ours)],
        update_conflicts=True,
        unique_fields=[*job],
        update_fields=[*ours],
    )
    return participation


def _refuse_blocked(recruitment: Recruitment, arrival: Arrival) -> None:
    if not Submission.objects.filter(blocked=True).exists():
        return
    blocks = blocks_of(recruitment.via, arrival.worker_id)
    if blocks.filter(posting__recruitment__origin=recruitment.origin).exists():
        raise BadArrival(gettext_noop("You are not eligible for this researcher's studies."))


def _limit_link(recruitment: Recruitment, places: Places, address_key: str) -> None:
    """Spare the visitor the consent page if consenting would get them nowhere."""
    if has_too_many_visits(recruitment, places, address_key):
        raise BadArrival(
            gettext_noop(
                "This study has been opened too often from your network. Please try later."
            )
        )
    code = link_refusal(recruitment, places, address_key)
    if code == "network":
        raise BadArrival(REFUSALS[code])
    if code:
        raise Refusal(code)


def _resume(known: Participation) -> Participation:
    """A visit that ended before consent starts again. Only the worker can undo a refusal."""
    if known.status == Participation.Status.DECLINED or not consenting.may_reopen(known):
        return known
    with known.locked() as participation:
        consenting.reopen(participation)
    return participation
