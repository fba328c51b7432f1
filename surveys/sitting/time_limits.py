"""Giving an active worker more time, and ending the sittings whose time has run out."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from surveys.models import Chore, Participation, ReplyJob
from surveys.sitting.leaving import LONGEST_WAIT, OUTAGE, give_up_on_reply
from surveys.sitting.pages.sequence import present_page

SWEEP_EVERY = timedelta(seconds=2)


def extend_time_limit(participation: Participation) -> None:
    """Start an active worker's time limit again, but never past its latest deadline."""
    deadline, latest = participation.deadline, participation.latest_deadline
    if deadline is None or latest is None:
        return
    seconds = present_page(participation).seconds
    extended = min(timezone.now() + timedelta(seconds=seconds), latest)
    if extended > deadline:
        # The filter leaves alone a limit that a new turn or page has set in the meantime.
        Participation.objects.filter(pk=participation.pk, deadline=deadline).update(
            deadline=extended
        )
        participation.refresh_from_db()


def sweep_overdue() -> None:
    """End the sittings whose time has run out. Time when the site was down does not count."""
    with transaction.atomic():
        since_last = Chore.claim("time limits", SWEEP_EVERY)
        if since_last is None:
            return
        if since_last > OUTAGE:
            timed = Participation.objects.exclude(deadline=None)
            timed.update(
                deadline=F("deadline") + since_last,
                latest_deadline=F("latest_deadline") + since_last,
                outage=True,
            )
    for overdue in Participation.objects.filter(deadline__lt=timezone.now()):
        _time_out(overdue)
    stuck = ReplyJob.objects.filter(
        status=ReplyJob.Status.OWED, due_at__lt=timezone.now() - LONGEST_WAIT
    )
    for job_id in stuck.values_list("pk", flat=True):
        give_up_on_reply(job_id, "The reply never came.")


@transaction.atomic
def _time_out(participation: Participation) -> None:
    participation.study.lock()
    if trial := participation.trials.in_progress().first():
        trial.lock_dialogues()
    participation.refresh_from_db()
    if participation.deadline and participation.deadline <= timezone.now():
        present_page(participation).time_out()
