"""Decisions about one submission that pay nothing. Each returns what could not be done."""

import re
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from chatbots.errors import UserError
from surveys.lib.seen import UNSEEN, Seen
from surveys.marketplaces.interface import ANONYMOUS, REJECTION_CATEGORIES
from surveys.marketplaces.recruiters import marketplace_for, recruiter_for
from surveys.models import (
    Action,
    Dialogue,
    LedgerEntry,
    Participation,
    Recruitment,
    Study,
    Submission,
    Trial,
)
from surveys.models.recruiting import blocks_of
from surveys.models.study import new_key
from surveys.payments import ledger
from surveys.payments.budget import BudgetLease, spending
from surveys.payments.exclusions import reasons_to_exclude
from surveys.payments.stages import Stage, facts, submissions

Kind = LedgerEntry.Kind
LONGEST_MESSAGE = 1000


def get_submission(study: Study, number: int) -> Any:
    """By the number that the queue shows, with its stage."""
    found = Submission.objects.filter(pk=number, posting__recruitment__study=study).first()
    if found is None:
        raise UserError(f"{study.name!r} has no submission {number}. `recruit review` lists them.")
    return submissions(study, found.recruitment.origin).get(pk=number)


def clean_reason(reason: str, shortest: int = 1) -> str:
    text = re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]", "", reason).strip()
    if not shortest <= len(text) <= LONGEST_MESSAGE:
        raise UserError(
            f"Give a reason of {shortest} to {LONGEST_MESSAGE} characters. This has {len(text)}."
        )
    return text


def reject(
    submission: Submission, reason: str, category: str, actor: str, seen: Seen = UNSEEN
) -> list[str]:
    """The worker is not paid, and their dialogues leave the report while the rejection stands."""
    recruitment = submission.recruitment
    reason = clean_reason(reason, recruiter_for(recruitment).shortest_rejection)
    if category not in REJECTION_CATEGORIES:
        raise UserError(f"Choose a category from {', '.join(REJECTION_CATEGORIES)}.")
    with spending(recruitment.study, recruitment.origin) as lease:
        with transaction.atomic():
            lease.renew()
            submission = _to_review(submission, "rejected", seen)
            if why := recruiter_for(recruitment).forbidden_rejections(submission).get(category):
                raise UserError(f"Submission {submission.pk} was not rejected. {why}")
            _order(submission, Kind.REJECT, actor, message=reason, category=category)
            ledger.record(submission, actor, f"rejected it ({category}): {reason}")
        return _carry_out(lease, submission)


def rejection_notice(submission: Submission) -> str:
    """What the researcher must do themselves, where no marketplace hears of a rejection."""
    recruitment = submission.recruitment
    if not recruitment.by_hand:
        return ""
    if recruitment.via == Recruitment.Via.LINK:
        return "The worker is not told: a link has no way to reach them."
    site = recruitment.get_via_display()
    return f"{site} and the worker are not told. Reject it on {site}'s own site too."


def request_return(
    submission: Submission, reason: str, actor: str, seen: Seen = UNSEEN
) -> list[str]:
    """Milder than a rejection: the worker may give the place up, unpaid and without penalty."""
    recruitment, reason = submission.recruitment, clean_reason(reason)
    if not can_request_return(submission):
        raise UserError(f"{recruitment} cannot ask for a return. Pay or reject the submission.")
    with spending(recruitment.study, recruitment.origin) as lease:
        with transaction.atomic():
            lease.renew()
            submission = _to_review(submission, "returned", seen)
            asked = submission.entries.filter(kind=Kind.REQUEST_RETURN).exclude(status="failed")
            if not submission.return_requested:  # It may have been cleared on the marketplace.
                asked = asked.exclude(status="done")
            if asked:
                raise UserError("This worker has been asked to return already.")
            _order(submission, Kind.REQUEST_RETURN, actor, message=reason)
            ledger.record(submission, actor, f"asked for its return: {reason}")
        return _carry_out(lease, submission)


def can_request_return(submission: Submission) -> bool:
    marketplace = marketplace_for(submission.recruitment)
    return marketplace is not None and Kind.REQUEST_RETURN in marketplace.orders


def why_unrecognisable(submission: Submission) -> str:
    """Why a block could not keep this worker out, or nothing if it could."""
    if not submission.worker_id:
        return "This worker's id has been erased, so we could not recognise them."
    if submission.worker_id.startswith(ANONYMOUS):
        return (
            "This worker came by the plain link and has no id, so a block could not keep them "
            "out. To be able to block people, give each a link with an id of their own."
        )
    return ""


def block(submission: Submission, actor: str, blocked: bool = True) -> list[str]:
    """Keep the worker out of all studies here. It leaves no mark on their account."""
    recruitment = submission.recruitment
    if blocked and (obstacle := why_unrecognisable(submission)):
        raise UserError(obstacle)
    kind = Kind.BLOCK if blocked else Kind.UNBLOCK
    with spending(recruitment.study, recruitment.origin) as lease:
        with transaction.atomic():
            theirs = Q(pk=submission.pk)
            if worker := submission.worker_id:
                theirs |= Q(worker_id=worker, posting__recruitment__via=recruitment.via)
                theirs |= Q(pk__in=blocks_of(recruitment.via, worker))
            Submission.objects.filter(theirs).update(blocked=blocked)
            ledger.order(submission.posting, kind, new_key(), actor, submission=submission)
            ledger.record(submission, actor, f"{kind}ed the worker")
        return _carry_out(lease, submission)


@transaction.atomic
def exclude(
    work: Dialogue | Trial, reason: str, actor: str, worker: Participation | None = None
) -> None:
    """Take work out of the report and free its place. The worker can still be paid.

    Side by side, both dialogues go. Of a stored transcript, only `worker`'s rating goes.
    """
    _store_exclusion(_trials_of(work, worker), clean_reason(reason), actor)


@transaction.atomic
def include(work: Dialogue | Trial, actor: str, worker: Participation | None = None) -> None:
    _store_exclusion(_trials_of(work, worker), "", actor)


def _trials_of(work: Dialogue | Trial, worker: Participation | None) -> QuerySet[Trial]:
    """A chat between two workers has two trials, which are excluded together."""
    if isinstance(work, Trial):
        shown = work.dialogues()
        return (
            _trials_of(shown[0], work.participation) if shown else Trial.objects.filter(pk=work.pk)
        )
    trials = Trial.objects.showing(work)
    if work.is_stored and not (trials := trials.filter(participation=worker)).exists():
        raise UserError(f"Dialogue {work.pk} is a stored transcript. Name one of its raters.")
    return trials


def _store_exclusion(trials: QuerySet[Trial], reason: str, actor: str) -> None:
    trial = trials[0]
    study = trial.participation.study.lock()
    is_gone = Q(participation__status=Participation.Status.WITHDRAWN)
    if trials.filter(is_gone).exists() or any(d.is_stored and d.reason for d in trial.dialogues()):
        raise UserError(f"This work was erased, so it stays out of the report: {trial.subject()}.")
    origin = trial.participation.origin
    if not reason and (why := reasons_to_exclude(study, origin).get(trial.pk)):
        raise UserError(f"This work stays out of the report while that stands: {why}")
    trials.update(excluded_reason=reason)
    Action.objects.create(
        study=study,
        origin=origin,
        submission=Submission.objects.filter(participation__trials__in=trials).first(),
        actor=actor,
        text=f"excluded {trial.subject()}: {reason}"
        if reason
        else f"included {trial.subject()} again",
    )


def is_our_fault(submission: Submission) -> bool:
    """Such a worker earns the reward, and can be neither rejected nor asked to return."""
    sitting = submission.participation
    return sitting is not None and sitting.status == Participation.Status.FAILED


def _to_review(submission: Submission, fate: str, seen: Seen) -> Any:
    fresh = get_submission(submission.recruitment.study, submission.pk)
    seen.check(f"Submission {fresh.pk}", facts(fresh))
    if fresh.stage != Stage.REVIEW:
        raise UserError(
            f"Submission {fresh.pk} cannot be {fate}: it is not in the queue, "
            f"but {Stage(fresh.stage).label}."
        )
    if is_our_fault(fresh):
        raise UserError(f"Submission {fresh.pk} broke off through no fault of the worker. Pay it.")
    return fresh


def _order(submission: Submission, kind: str, actor: str, **fields: str) -> None:
    # A decision that was taken back on the marketplace's site can be followed by another.
    earlier = submission.entries.filter(kind=kind, status=LedgerEntry.Status.DONE).count()
    key = f"{kind}:{submission.pk}" + (f":{earlier}" if earlier else "")
    submission.recruitment.study.lock()
    ledger.order(submission.posting, kind, key, actor, submission=submission, **fields)


def _carry_out(lease: BudgetLease, submission: Submission) -> list[str]:
    marketplace = marketplace_for(submission.recruitment)
    return (
        ledger.carry_out_orders(lease, submission.recruitment, marketplace) if marketplace else []
    )
