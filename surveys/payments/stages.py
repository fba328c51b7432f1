"""The stage of each submission, worked out from the sitting, the marketplace and the ledger."""

from collections.abc import Iterable
from typing import Any

from django.db import models
from django.db.models import Case, Exists, Func, OuterRef, Q, QuerySet, Value, When

from surveys.lib.seen import Facts
from surveys.models import (
    Flag,
    LedgerEntry,
    Participation,
    Recruitment,
    Study,
    Submission,
    Trial,
)

Kind, Status = LedgerEntry.Kind, Submission.Status

EARNING = (Participation.Status.FINISHED, Participation.Status.FAILED)
EARNED = Q(participation__status__in=EARNING)
BY_HAND = Q(posting__recruitment__endpoint=Recruitment.Endpoint.MANUAL)
OUR_FAULT = Q(participation__status=Participation.Status.FAILED)
GONE = Q(status__in=[Status.RETURNED, Status.LAPSED, Status.SCREENED_OUT])
FORFEITED = Q(return_requested=True) | Q(status=Status.SCREENED_OUT) | Submission.WITHDREW
# Work that timed out or was returned can be paid only by a bonus. Without a token we cannot see
# whose did, so there it may be anyone's.
MAY_NEED_A_BONUS = EARNED & (GONE | (BY_HAND & ~Q(posting__recruitment__via=Recruitment.Via.LINK)))


class Stage(models.TextChoices):
    WORKING = "working", "working"
    REVIEW = "review", "to review"
    OWED = "owed", "owed"  # They earned the reward, and the marketplace has nothing to approve.
    PAYING = "paying", "being paid"
    PAID = "paid", "paid"
    REJECTED = "rejected", "rejected"
    LEFT = "left", "left"


def _has_entry(kinds: Iterable[str], statuses: Iterable[str], of_reward: bool = False) -> Func:
    """Whether the ledger holds such an entry for the submission.

    This is SQL because every sync and payment asks for stages many times, and Django took longer
    to build six subqueries than the database takes to run them.
    """
    kinds, statuses = (", ".join(f"'{each}'" for each in names) for names in (kinds, statuses))
    test = f"e.kind IN ({kinds}) AND e.status IN ({statuses})"
    if of_reward:
        test += " AND e.amount = (SELECT p.reward FROM surveys_posting p WHERE p.id = e.posting_id)"
    rows = "SELECT 1 FROM surveys_ledgerentry e WHERE e.submission_id = %(expressions)s"
    return Func("pk", template=f"EXISTS ({rows} AND {test})", output_field=models.BooleanField())


def staged(found: QuerySet[Submission]) -> QuerySet[Any]:
    """Add each submission's `stage`."""
    done, ordered = ["done"], [*LedgerEntry.UNFINISHED, "listed"]
    rejecting = _has_entry([Kind.REJECT], LedgerEntry.UNFINISHED)
    under_way = Q(participation=None) | Q(participation__status=Participation.Status.UNDER_WAY)
    stages = [
        (Stage.PAID, Q(status=Status.APPROVED) | _has_entry(LedgerEntry.REWARDS, done)),
        (Stage.PAYING, _has_entry(LedgerEntry.REWARDS, ordered)),
        (Stage.REJECTED, Q(status=Status.REJECTED) | rejecting),
        # Where only a bonus may be able to pay the reward, a bonus of that amount is the reward.
        (Stage.PAID, MAY_NEED_A_BONUS & _has_entry([Kind.BONUS], done, of_reward=True)),
        (Stage.PAYING, MAY_NEED_A_BONUS & _has_entry([Kind.BONUS], ordered, of_reward=True)),
        (Stage.REVIEW, Q(status=Status.SUBMITTED) | (BY_HAND & EARNED)),
        (Stage.OWED, OUR_FAULT | (EARNED & ~FORFEITED)),
        (Stage.WORKING, Q(status=Status.WORKING) & under_way),
    ]
    first_that_fits = (When(test, then=Value(stage.value)) for stage, test in stages)
    return found.annotate(stage=Case(*first_that_fits, default=Value(Stage.LEFT.value)))


def submissions(study: Study, origin: str) -> QuerySet[Any]:
    """Submissions, each with its `stage` and whether it is `flagged` and `excluded`."""
    trials = Trial.objects.filter(participation=OuterRef("participation"))
    found = Submission.objects.filter(
        posting__recruitment__study=study, posting__recruitment__origin=origin
    )
    return (
        staged(found)
        .select_related("participation")
        .prefetch_related("participation__flags", "posting__recruitment__study")
        .annotate(
            flagged=Exists(Flag.objects.filter(participation=OuterRef("participation"))),
            excluded=Exists(trials.exclude(excluded_reason="")),
        )
    )


def payable_by_bonus(submission: Submission) -> bool:
    """Whether a bonus of the reward's amount would now count as the reward."""
    fresh = staged(Submission.objects.filter(MAY_NEED_A_BONUS, pk=submission.pk))
    return fresh.filter(stage__in=[Stage.REVIEW, Stage.OWED]).exists()


def facts(submission: Any) -> Facts:
    """What a decision about a submission rests on. If these change, the person must look again."""
    return {
        "its stage": Stage(submission.stage).label,
        "the request to return it": "sent" if submission.return_requested else "",
    }
