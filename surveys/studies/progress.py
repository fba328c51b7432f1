"""How far each arm of a study has got."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q

from surveys.models import Origin, Study, Trial
from surveys.models.trial import ARM_NAME
from surveys.sitting.demand import places_of


@dataclass(frozen=True)
class ArmProgress:
    """Counts of the trials that show the bot, so a pair of people counts twice."""

    bot: str
    quota: int
    done: int = 0
    in_progress: int = 0
    dropped: int = 0
    excluded: int = 0
    fallbacks: int = 0


def origins_of(study: Study) -> list[str]:
    """The origins that anyone has entered, in the order in which a report prefers them."""
    present = set(study.participations.values_list("origin", flat=True).distinct())
    return [origin for origin in Origin.values if origin in present]


def progress(study: Study, origin: str) -> list[ArmProgress]:
    rated, kept = Q(rated_at__isnull=False), Q(excluded_reason="")
    is_fallback = Q(showings__seat__dialogue__is_fallback=True)
    is_planned = Q(showings__seat__dialogue__is_fallback=False) | Q(showings=None)
    rows = (
        Trial.objects.of(study, origin)
        .filter(is_check=False)
        .order_by()
        .values(bot=ARM_NAME)
        .annotate(
            done=Count("pk", filter=rated & kept & is_planned),
            in_progress=Count("pk", filter=Q(rated_at=None, left_at=None)),
            dropped=Count("pk", filter=Q(left_at__isnull=False)),
            excluded=Count("pk", filter=rated & ~kept),
            fallbacks=Count("pk", filter=rated & kept & is_fallback),
        )
    )
    counts: dict[Any, dict[str, Any]] = {row.pop("bot"): row for row in map(dict, rows)}
    quotas = places_of(study, origin).quotas()
    return [ArmProgress(bot, quota, **counts.get(bot, {})) for bot, quota in quotas.items()]
