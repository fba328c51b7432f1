"""Every way of leaving a study unfinished. The rows stay, with the reason."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from surveys.lib.announcements import announce_on_commit
from surveys.models import Breaker, Dialogue, Participation, ReplyJob, Trial

Status = Participation.Status
# Sweeps further apart than this mean that the site was down.
OUTAGE = timedelta(seconds=30)
LONGEST_WAIT = timedelta(minutes=10)  # For a reply, whatever keeps it from coming.


def leave(participation: Participation, status: str, reason: str) -> None:
    """End a sitting, and free its place. Call with the study locked."""
    trial = participation.trials.in_progress().first()
    dialogues = trial.lock_dialogues() if trial else []
    if status == Status.ABANDONED and participation.consented_at:
        if participation.delayed_until or any(map(_was_let_down, dialogues)):
            status, reason = Status.FAILED, "bot_failed"
        elif participation.outage:
            status, reason = Status.FAILED, "site_down"
    participation.end(status, reason)
    participation.trials.in_progress().update(left_at=participation.ended_at)
    for dialogue in dialogues:
        _break_off(dialogue, status, reason)


def _was_let_down(dialogue: Dialogue) -> bool:
    """Whether its bot has been down since the worker last wrote, so that leaving was fair."""
    if dialogue.jobs.filter(status=ReplyJob.Status.OWED).exclude(errors=[]).exists():
        return True
    breaker = Breaker.objects.filter(arm=dialogue.arm_id).first()
    if breaker is None:
        return False
    if breaker.tripped_at and dialogue.status == Dialogue.Status.CHATTING:
        return True
    own = dialogue.messages.filter(latency=None).last()
    since, until = own.created_at if own else dialogue.started_at, dialogue.ended_at
    return breaker.reset_at is not None and since < breaker.reset_at <= (until or timezone.now())


def _break_off(dialogue: Dialogue, status: str, reason: str) -> None:
    """A worker has left this dialogue, with that status. Their partner may still have to rate."""
    other = Trial.objects.showing(dialogue).in_progress().first()
    outcome = Dialogue.Status.FAILED if status == Status.FAILED else Dialogue.Status.ABANDONED
    if dialogue.status == Dialogue.Status.CHATTING:
        dialogue.move(outcome, reason=reason, ended_at=timezone.now())
        for job in dialogue.jobs.filter(status=ReplyJob.Status.OWED):
            job.move(ReplyJob.Status.CANCELLED)
        if other:
            leave(other.participation, Status.FAILED, "partner_left")
    elif dialogue.status == Dialogue.Status.ENDED and other is None:
        dialogue.move(outcome, reason=reason)
    announce_on_commit(dialogue.pk)


@transaction.atomic
def give_up_on_reply(job_id: int, error: str) -> None:
    """The worker is let go, marked as our fault."""
    job = ReplyJob.objects.select_related("dialogue__study").get(pk=job_id)
    job.dialogue.study.lock()
    trial = Trial.objects.showing(job.dialogue).get()
    trial.lock_dialogues()
    job.refresh_from_db(fields=["status", "errors"])
    if job.status != ReplyJob.Status.OWED:
        return
    job.errors.append(error)
    job.save(update_fields=["errors"])
    job.move(ReplyJob.Status.FAILED)
    leave(trial.participation, Status.FAILED, "bot_failed")
    beside = Dialogue.objects.filter(seats__showings__trial=trial, reason="bot_failed")
    beside.exclude(pk=job.dialogue_id).update(reason="other_bot_failed")
