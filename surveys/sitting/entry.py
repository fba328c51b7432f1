"""Letting a worker in, and the signed token that stands in for an account."""

from datetime import timedelta
from typing import Any

from django.core import signing
from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext_noop

from chatbots.errors import UserError
from surveys.lib.seeds import derive_seed
from surveys.models import Arm, Breaker, Origin, Participation, Study, rows
from surveys.models.model_costs import ModelCosts
from surveys.models.participation import PREVIEW, time_limit
from surveys.models.study import new_key
from surveys.sitting.assignment import Places
from surveys.sitting.demand import places_of
from surveys.sitting.tasks import unmet_tasks
from surveys.sitting.waves import assigned_first, invited

TOKEN_SALT = "evalsite.worker"
TOKEN_LIFETIME = timedelta(days=7)  # Following the entry link again gives a new token.

REFUSALS = {
    "paused": gettext_noop("This study is paused. It may take new participants again later."),
    "closed": gettext_noop("This study has closed."),
    "full": gettext_noop("All the places in this study are taken."),
    "repeat": gettext_noop(
        "You have taken part in this study already, and each person can do so only once."
    ),
    "not_invited": gettext_noop("This study is only for people who completed its earlier part."),
    "no_bots_left": gettext_noop(
        "You have already met every partner that this study still needs. Thank you!"
    ),
    "nothing_left": gettext_noop(
        "You have already done everything that this study has for you. Thank you!"
    ),
    "network": gettext_noop(
        "Too many people have started this study from your network today. "
        "Please try again tomorrow."
    ),
}


class Refusal(UserError):
    def __init__(self, code: str) -> None:
        super().__init__(REFUSALS[code])
        self.code = code


def enter(
    study: Study,
    *,
    origin: str,
    source: str,
    worker_id: str,
    rater: str = "",
    places: Places | None = None,
    **fields: Any,
) -> Participation:
    """Start a sitting for a worker and job that have none. Call with the study locked."""
    places = places or places_of(study, origin)
    tally = places.tally
    participation = Participation(
        study=study,
        origin=origin,
        source=source,
        worker_id=worker_id,
        seed=derive_seed(study.protocol.seed, origin, tally.entered),
        rater=rater or study.pseudonym(source, worker_id),
        **fields,
        **time_limit(study.protocol.chat.page_seconds),
    )
    if code := refusal_code(participation, places):
        raise Refusal(code)
    if study.follows_id and source != PREVIEW:
        participation.follows = assigned_first(study, origin).get(rater=participation.rater)
        participation.arrival = participation.follows.arrival | participation.arrival
    participation.save()
    tally.entered += 1
    tally.save(update_fields=["entered"] if tally.pk else None)
    return participation


@transaction.atomic
def enter_preview(study: Study, arm: Arm | None = None) -> Participation:
    """A researcher's own try. It is stored as a pilot, and works however full the study is."""
    return enter(
        study.lock(), origin=Origin.PILOT, source=PREVIEW, worker_id=new_key(), chosen_arm=arm
    )


def refusal_code(participation: Participation, places: Places) -> str | None:
    """Why this worker may not start. Asked at entry, and again when consent takes a place."""
    study = participation.study
    if participation.source == PREVIEW:
        return None
    sittings = places.sittings_of(participation).values_list("pk", "consented_at", "status")
    earlier = {status for pk, consented, status in sittings if consented and pk != participation.pk}
    if study.protocol.returning_workers:
        earlier &= {Participation.Status.SCREENED_OUT, Participation.Status.WITHDRAWN}
    if earlier:
        return "repeat"
    if study.follows_id and not invited(study, places.origin).filter(rater=participation.rater):
        return "not_invited"

    protocol = study.protocol
    exhausted = "no_bots_left" if protocol.trial_kind.has_partner else "nothing_left"
    if not places.has_enough_for(participation):
        return exhausted
    if (
        protocol.tasks
        and protocol.returning_workers
        and len(unmet_tasks(places, participation)) < protocol.dialogues_per_sitting
    ):
        return "nothing_left"
    if participation.has_place and participation.pk and participation.is_active:
        return None
    if study.has_ended_by_rule(participation.origin):
        return "closed"
    if study.status != Study.Status.OPEN:
        return study.status
    if participation.origin != Origin.SIMULATED and Breaker.objects.pausing(study).exists():
        return "paused"
    if not ModelCosts(study).admits_another:
        return "paused"
    if participation.has_place:
        return "full" if places.all_rated() else None
    if not places.has_room():
        return "full"
    return None if places.has_free_for(participation) else exhausted


def make_token(participation: Participation) -> str:
    return signing.TimestampSigner(salt=TOKEN_SALT).sign(participation.key)


def worker_path(participation: Participation) -> str:
    return reverse("work", args=[make_token(participation)])


def read_token(token: str) -> str | None:
    """The participation's key, unless the token is forged or has expired."""
    try:
        return signing.TimestampSigner(salt=TOKEN_SALT).unsign(token, max_age=TOKEN_LIFETIME)
    except signing.BadSignature:
        return None


def find_by_token(token: str) -> Participation | None:
    key = read_token(token)
    for participation in rows.select(Participation, "key", key) if key else ():
        [participation.study] = rows.select(Study, "id", participation.study_id)
        return participation
    return None
