"""A later wave's sittings, joined to those of the first, so that it counts from assignment."""

from collections.abc import Iterator

from analysis.readers.database_records import exclusion
from analysis.records import AWAITED, Sitting
from surveys import models
from surveys.models.participation import PREVIEW
from surveys.sitting.waves import invited


def from_assignment(
    study: models.Study, own: list[Sitting], first: list[Sitting]
) -> Iterator[Sitting]:
    """Everyone with an arm has one sitting that holds it, whether or not they came back."""
    origins = {each.origin for each in own}  # A rehearsal must not bring in the live people.
    welcome = {pk for origin in origins for pk in invited(study, origin).values_list("pk")}
    trials = models.Trial.objects.filter(participation__study__in=study.earlier)
    rows = trials.exclude(excluded_reason="").values_list(
        "participation__origin", "participation__rater", "excluded_reason"
    )
    excluded = {(origin, rater): exclusion(reason) for origin, rater, reason in rows}
    with_task = trials.filter(showings__seat__dialogue__task__isnull=False)
    tasks = dict(with_task.values_list("participation", "showings__seat__dialogue__task__name"))
    # Of several visits, the one with consent is the person's sitting.
    latest = {(s.origin, s.rater): s for s in sorted(own, key=lambda s: bool(s.consented_at))}
    joined = {}
    for start in first:
        if not start.bot or start.source == PREVIEW or start.origin not in origins:
            continue
        person = start.origin, start.rater
        sitting = latest.get(person) or _absent(start, (int(start.id),) in welcome)
        reasons = excluded.get(person, ""), sitting.excluded_reason
        joined[sitting.id] = sitting.model_copy(
            update={
                "bot": start.bot,
                "item": tasks.get(int(start.id), ""),
                "excluded_reason": "withdrawn" if "withdrawn" in reasons else max(reasons),
                "answers": (*(a for a in start.answers if a.when == "before"), *sitting.answers),
            }
        )
    yield from joined.values()
    yield from (each for each in own if each.id not in joined)


def _absent(start: Sitting, is_invited: bool) -> Sitting:
    status, reason = "not_invited", "lost_in_an_earlier_wave"
    if is_invited:
        status, reason = AWAITED, "has_not_come_back"
    elif start.status == "under_way":
        status, reason = start.status, ""
    same = start.model_dump(include={"id", "rater", "origin", "source", "worker_id", "parameters"})
    return Sitting(**same, status=status, reason=reason)
