"""The figures on a study's overview. The number of queries does not depend on its size."""

import statistics
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, QuerySet

from surveys.models import Message, ReplyJob, Study
from surveys.payments.model_budget import explain_model_budget
from surveys.payments.standing import books
from surveys.sitting.looks import describe_bots, describe_stopping
from surveys.studies.progress import ArmProgress, progress

RECENT_REPLIES = 2000
RECENT_ERRORS = 5


@dataclass(frozen=True)
class BotRow:
    progress: ArmProgress
    median_seconds: float | None
    slow_seconds: float | None  # The 95th percentile.
    errors: int  # Replies that needed another try, or never came.
    standing: str  # What the stopping rule has made of it.


def figures(study: Study, origin: str) -> dict[str, Any]:
    rows = _bot_rows(study, origin)
    counts = ("quota", "done", "in_progress", "dropped", "excluded", "fallbacks")
    workers = study.participations.filter(origin=origin).values_list("status")
    failed_jobs = _failed_jobs(study, origin).select_related("dialogue__arm")
    return {
        "rows": rows,
        "totals": {name: sum(getattr(row.progress, name) for row in rows) for name in counts},
        "workers": list(workers.annotate(n=Count("pk")).order_by("-n", "status")),
        "failed_jobs": failed_jobs.order_by("-pk")[:RECENT_ERRORS],
        "last_action": study.actions.filter(origin=origin).last(),
        "stopping": describe_stopping(study, origin),
        "books": books(study, origin),
        "model_budget": explain_model_budget(study),
    }


def _bot_rows(study: Study, origin: str) -> list[BotRow]:
    replies = Message.objects.filter(dialogue__study=study, dialogue__origin=origin)
    recent = replies.exclude(latency=None).order_by("-pk")[:RECENT_REPLIES]
    seconds: dict[str, list[Any]] = defaultdict(list)
    for bot, latency in recent.values_list("dialogue__arm__name", "latency"):
        seconds[bot].append(latency)
    failures = _failed_jobs(study, origin).values_list("dialogue__arm__name")
    errors = dict(failures.annotate(Count("pk")))
    standings = describe_bots(study, origin)
    return [
        BotRow(
            arm,
            *_median_and_tail(seconds[arm.bot]),
            errors.get(arm.bot, 0),
            standings.get(arm.bot, ""),
        )
        for arm in progress(study, origin)
    ]


def _failed_jobs(study: Study, origin: str) -> QuerySet[ReplyJob]:
    jobs = ReplyJob.objects.filter(dialogue__study=study, dialogue__origin=origin)
    return jobs.exclude(errors=[])


def _median_and_tail(seconds: list[float]) -> tuple[float | None, float | None]:
    if len(seconds) < 2:
        return (seconds[0], seconds[0]) if seconds else (None, None)
    return statistics.median(seconds), statistics.quantiles(seconds, n=20, method="inclusive")[-1]
