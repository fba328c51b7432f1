"""Stops a failing bot from using up workers.

A few failures in a row trip the bot's breaker. Its study then admits nobody, and the replies that
the bot owes are put off until a probe (see probes.py) resets the breaker. The whole study pauses,
because sending everyone to the other bots meanwhile would make assignment depend on the time.
"""

import logging
from datetime import datetime

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from chatbots.bots.base import BotError
from chatbots.bots.spec import ATTEMPTS
from surveys.chat.replies import LEASE
from surveys.lib.announcements import announce_on_commit
from surveys.models import (
    Arm,
    Breaker,
    Dialogue,
    Message,
    Origin,
    Participation,
    ReplyJob,
    Study,
    Trial,
)
from surveys.models.model_costs import ModelCosts
from surveys.models.participation import CHATTING
from surveys.sitting.leaving import LONGEST_WAIT, give_up_on_reply

logger = logging.getLogger(__name__)

# One more than a reply's attempts, so that one chat that a bot refuses does not pause the study.
FAILURES_TO_TRIP = ATTEMPTS + 1
OVER_BUDGET = "Another attempt could have passed `model_budget`."
COMPLETE = (Dialogue.Status.ENDED, Dialogue.Status.RATED)


@transaction.atomic
def handle_failure(job_id: int, fault: BotError) -> bool:
    """Deal with a failed attempt at a reply. Returns whether the caller should try again."""
    job = _lock_owed(job_id)
    if job is None:
        return False
    is_tripped = _count_failure(job, fault)
    is_last = len(job.errors) + 1 - job.excused >= _attempts(job.dialogue.arm)
    has_effects = getattr(job.dialogue.arm.partner, "has_effects", False)
    may_have_acted = has_effects and not fault.was_turned_away
    if may_have_acted or (not is_tripped and (fault.permanent or is_last)):
        give_up_on_reply(job_id, str(fault))
        return False
    if fault.details and not keep_if_affordable(job_id, str(fault)):
        return False
    job.errors.append(str(fault))
    if is_tripped:
        job.leased_until = _last_moment(job)  # No runner takes it until a reset ends this lease.
    job.is_started = False
    job.save(update_fields=["errors", "leased_until", "is_started"])
    return not is_tripped


@transaction.atomic
def keep_if_affordable(job_id: int, error: str = "") -> bool:
    """Call after paying for nothing. The budget keeps room for one attempt at each turn, so if
    that room is gone this worker is let go, which frees at least as much for the others."""
    if (job := _lock_owed(job_id)) is None:
        return False
    costs = ModelCosts(job.dialogue.study)
    if job.dialogue.arm.name in costs.prices and costs.is_overdrawn:
        give_up_on_reply(job_id, f"{error} {OVER_BUDGET}".strip())
        return False
    return True


def tell_waiting_workers() -> None:
    """Tell those who have written to a failing bot since its breaker tripped."""
    for breaker in Breaker.objects.tripped().select_related("arm__study"):
        if _untold(breaker.arm).exists():
            with transaction.atomic():
                breaker.arm.study.lock()
                _tell_workers(breaker.arm)


@transaction.atomic
def reset(breaker: Breaker, why: str) -> None:
    """Let the study run again, and hand the replies that were put off back to the runners."""
    study, now = breaker.arm.study.lock(), timezone.now()
    row = Breaker.objects.tripped().filter(pk=breaker.pk, tripped_at=breaker.tripped_at)
    if not row.update(tripped_at=None, reset_at=now, failures=0, error=""):
        return
    for job in owed_by(breaker.arm):
        ReplyJob.objects.filter(pk=job.pk).update(excused=len(job.errors))
    # A shorter lease is that of a runner who is at work on the reply.
    owed_by(breaker.arm).filter(leased_until__gt=now + LEASE).update(leased_until=now)
    logger.warning("The bot %s no longer pauses the study %s: %s.", breaker.arm, study, why)


def reset_all(study: Study, actor: str) -> None:
    """Resume without waiting for a probe. If a bot still fails, its breaker trips again."""
    for breaker in Breaker.objects.pausing(study):
        reset(breaker, f"{actor} resumed it")


def note_reply(study: Study, bot: str) -> None:
    """A check has had a reply from this bot, which is as good as a first probe."""
    for breaker in Breaker.objects.pausing(study).filter(arm__name=bot, relapsed=False):
        reset(breaker, "it answered a check")


def _lock_owed(job_id: int) -> ReplyJob | None:
    job = ReplyJob.objects.select_related("dialogue__study", "dialogue__arm").get(pk=job_id)
    job.dialogue.study.lock()
    Trial.objects.showing(job.dialogue).get().lock_dialogues()
    job.refresh_from_db(fields=["status", "errors", "excused", "leased_until"])
    return job if job.status == ReplyJob.Status.OWED else None


def _attempts(arm: Arm) -> int:
    return getattr(arm.partner, "attempts", ATTEMPTS)


def _count_failure(job: ReplyJob, fault: BotError) -> bool:
    """Returns whether the bot's breaker is tripped now."""
    arm = job.dialogue.arm
    # A rehearsal should report a fault at once, and its load must not pause real workers.
    if job.dialogue.origin == Origin.SIMULATED or arm.partner.kind == "wizard":
        return False
    breaker, _ = Breaker.objects.get_or_create(arm=arm)
    if breaker.tripped_at is None:
        # Successes are looked up here, so that a turn that goes well writes nothing more.
        in_a_row = breaker.failed_at and not _has_replied_since(arm, breaker.failed_at)
        breaker.failures = breaker.failures + 1 if in_a_row else 1
        breaker.failed_at = timezone.now()
        is_many = breaker.failures >= max(FAILURES_TO_TRIP, _attempts(arm) + 1)
        if fault.is_outage or is_many or _keeps_losing_workers(arm):
            _trip(breaker, job, str(fault))
        breaker.save()
    if breaker.tripped_at is not None:
        _tell_workers(arm)
    return breaker.tripped_at is not None


def _trip(breaker: Breaker, job: ReplyJob, error: str) -> None:
    complete = _dialogues(breaker.arm).filter(status__in=COMPLETE)
    breaker.relapsed = (
        breaker.reset_at is not None and not complete.filter(ended_at__gt=breaker.reset_at).exists()
    )
    if not breaker.relapsed:
        breaker.probes = 0
    breaker.tripped_at = breaker.probed_at = timezone.now()
    breaker.job, breaker.error = job, error
    logger.error("The study %s is paused. %s", job.dialogue.study, breaker.describe())


def _dialogues(arm: Arm) -> QuerySet[Dialogue]:
    return arm.dialogues.exclude(origin=Origin.SIMULATED)


def _has_replied_since(arm: Arm, moment: datetime) -> bool:
    replies = Message.objects.filter(dialogue__in=_dialogues(arm)).exclude(latency=None)
    return replies.filter(created_at__gt=moment).exists()


def _keeps_losing_workers(arm: Arm) -> bool:
    """A bot can answer most turns and yet fail every chat, as when long prompts are refused."""
    # Side by side, a chat also ends when the other bot fails, which says nothing about this one.
    own_fault = Q(reason="bot_failed", jobs__status=ReplyJob.Status.FAILED)
    settled = _dialogues(arm).filter(
        Q(pk__in=_dialogues(arm).filter(own_fault)) | Q(status__in=COMPLETE)
    )
    latest = settled.order_by("-ended_at").values_list("reason", flat=True)[:FAILURES_TO_TRIP]
    return list(latest) == ["bot_failed"] * FAILURES_TO_TRIP


def owed_by(arm: Arm) -> QuerySet[ReplyJob]:
    return ReplyJob.objects.filter(dialogue__in=_dialogues(arm), status=ReplyJob.Status.OWED)


def _untold(arm: Arm) -> QuerySet[ReplyJob]:
    untold = Participation.objects.on(CHATTING).filter(delayed_until=None)
    return owed_by(arm).filter(dialogue__seats__participation__in=untold)


def _tell_workers(arm: Arm) -> None:
    for job in _untold(arm).select_related("dialogue"):
        job.dialogue.lock()
        if owed_by(arm).filter(pk=job.pk).exists():  # The reply may have come meanwhile.
            worker = Participation.objects.filter(seats__dialogue=job.dialogue)
            worker.update(delayed_until=_last_moment(job))
            announce_on_commit(job.dialogue_id)


def _last_moment(job: ReplyJob) -> datetime:
    """When the sweep of time limits gives up on the reply, and lets the worker go."""
    return job.due_at + LONGEST_WAIT
