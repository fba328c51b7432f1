"""Where everyone stands: to review, owed or paid."""

from dataclasses import dataclass
from typing import Any

from django.db.models import F, Q, QuerySet, Sum

from surveys.marketplaces.money import show_money
from surveys.models import LedgerEntry, Origin, Study, Submission
from surveys.payments.budget import cap_of, committed, currency_of
from surveys.payments.exclusions import RETURNED
from surveys.payments.ledger import entries_of, needs_a_person
from surveys.payments.model_budget import spent_and_budget
from surveys.payments.stages import EARNED, EARNING, Stage, staged, submissions

Kind, Status = LedgerEntry.Kind, Submission.Status


def default_origin(study: Study) -> str:
    """The first of live, pilot and simulated that has been recruited."""
    used = set(study.recruitments.values_list("origin", flat=True))
    return next((origin for origin in Origin.values if origin in used), Origin.LIVE)


def queue(study: Study, origin: str) -> QuerySet[Any]:
    return submissions(study, origin).filter(stage=Stage.REVIEW)


def unflagged(study: Study, origin: str) -> QuerySet[Any]:
    """The part of the queue in which nothing calls for a person's eye."""
    return queue(study, origin).filter(EARNED, flagged=False, return_requested=False)


def owed(study: Study, origin: str) -> QuerySet[Any]:
    """Everyone outside the queue who has earned a reward that is not known to be paid."""
    return submissions(study, origin).filter(stage__in=[Stage.OWED, Stage.PAYING])


def concerns(submission: Submission) -> list[str]:
    """Why a submission is left out when all the unflagged are approved."""
    sitting = submission.participation
    if sitting is None:
        return ["Never entered the study"]
    found = [flag.detail for flag in sitting.flags.all()]
    if sitting.status not in EARNING:
        found.append(f"Did not finish: {sitting.get_status_display().lower()}")
    if submission.has_withdrawn:
        found.append(RETURNED)
    elif submission.return_requested:
        found.append("Was asked to return the place")
    return found


def unsettled(study: Study, origin: str) -> list[LedgerEntry]:
    """The payments that wait for a person: to make by hand, or to look up."""
    waiting = entries_of(study, origin).filter(status__in=["unknown", "listed"])
    return [entry for entry in waiting if needs_a_person(entry)]


@dataclass(frozen=True)
class Books:
    currency: str
    cap: int
    committed: int  # Paid, ordered, on offer or owed.
    paid: int  # Fees included.
    owed: int  # Rewards that were earned and are neither paid nor refused. Fees are left out.
    unfinished: int  # Ledger entries.
    balanced: bool
    models: list[str]  # What the tokens of every origin have cost, and their budget.

    def figures(self) -> dict[str, str]:
        amounts = {
            "Budget": self.cap,
            "Committed": self.committed,
            "Paid": self.paid,
            "Owed": self.owed,
        }
        return {name: show_money(amount, self.currency) for name, amount in amounts.items()}


def books(study: Study, origin: str) -> Books:
    """They balance when no order is open, and the ledger's approvals are the marketplace's."""
    entries = entries_of(study, origin)
    done = entries.filter(status="done", kind__in=LedgerEntry.PAYMENTS)
    unfinished = entries.exclude(status__in=["done", "failed"]).count()
    ours = sorted(done.filter(kind=Kind.APPROVE).values_list("submission", flat=True))
    everyone = Submission.objects.filter(
        posting__recruitment__study=study, posting__recruitment__origin=origin
    )
    theirs = everyone.filter(status=Status.APPROVED).values_list("pk", flat=True)
    in_queue = EARNED & Q(stage=Stage.REVIEW, return_requested=False)
    unpaid = staged(everyone).filter(in_queue | Q(stage__in=[Stage.OWED, Stage.PAYING]))
    return Books(
        currency=currency_of(study, origin),
        cap=cap_of(study, origin),
        committed=committed(study, origin),
        paid=done.aggregate(sum=Sum(F("amount") + F("fee"), default=0))["sum"],
        owed=unpaid.aggregate(sum=Sum("posting__reward", default=0))["sum"],
        unfinished=unfinished,
        balanced=not unfinished and ours == sorted(theirs),
        models=spent_and_budget(study),
    )
