"""Lets time pass for every worker's time limit, without waiting."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from surveys.models import Chore, Participation, ReplyJob
from surveys.sitting.time_limits import sweep_overdue


def pass_time(seconds, *, site_up=True):
    gone = timedelta(seconds=seconds)
    Participation.objects.update(
        deadline=F("deadline") - gone, latest_deadline=F("latest_deadline") - gone
    )
    ReplyJob.objects.update(due_at=F("due_at") - gone)
    last_sweep = timezone.now() - (timedelta(seconds=3) if site_up else gone)
    Chore.objects.update_or_create(name="time limits", defaults={"ran_at": last_sweep})
    sweep_overdue()
