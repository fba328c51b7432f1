"""Bonuses that our ledger never ordered: those paid on the marketplace's site, and those paid
after the backup that this database was restored from."""

import math
from collections import Counter

from django.db import transaction
from django.db.models import QuerySet

from surveys.marketplaces.interface import Marketplace
from surveys.marketplaces.money import show_money
from surveys.models import LedgerEntry, Posting, Submission
from surveys.models.study import new_key
from surveys.payments.budget import BudgetLease

Status = LedgerEntry.Status
KEY = "bonus paid elsewhere:"
SCREEN_OUT_KEY = "screen-out:"


def estimated_fee(posting: Posting, amount: int) -> int:
    """At the reward's rate."""
    return math.ceil(amount * posting.fee / posting.reward) if posting.reward else 0


def bonuses_of(submission: Submission) -> QuerySet[LedgerEntry]:
    """The entries that the marketplace would list as bonuses."""
    ordered = submission.entries.filter(kind__in=LedgerEntry.BONUSES)
    return ordered.exclude(key__startswith=SCREEN_OUT_KEY)


def book_bonuses(lease: BudgetLease, marketplace: Marketplace, submission: Submission) -> list[int]:
    """Add to the ledger what the marketplace shows and no order explains. Returns the amounts."""
    if not (theirs := marketplace.bonuses_paid(submission)):
        return []
    with transaction.atomic():
        lease.renew()
        sent = bonuses_of(submission).exclude(status__in=[Status.PENDING, Status.FAILED])
        new = list((Counter(theirs) - Counter(sent.values_list("amount", flat=True))).elements())
        for amount in new:
            _book(submission, KEY + new_key(), amount, "Found on the marketplace.")
    return new


def book_screen_out(submission: Submission, amount: int) -> None:
    """Like a bonus, it is paid outside the price of the places."""
    key = f"{SCREEN_OUT_KEY}{submission.pk}"
    if not submission.entries.filter(key=key).exists():
        _book(submission, key, amount, "The marketplace's payment for a screen-out.")


def _book(submission: Submission, key: str, amount: int, note: str) -> None:
    posting = submission.posting
    submission.entries.create(
        posting=posting,
        kind=LedgerEntry.Kind.BONUS,
        key=key,
        status=Status.DONE,
        actor="marketplace",
        amount=amount,
        fee=estimated_fee(posting, amount),
        currency=posting.recruitment.currency,
        note=f"{note} The fee is an estimate.",
    )


def paid_elsewhere(submission: Submission) -> str:
    """A sentence on the bonuses that `book_bonuses` has found, or nothing."""
    found = submission.entries.filter(key__startswith=KEY)
    if not (amounts := [show_money(each.amount, each.currency) for each in found]):
        return ""
    return (
        f"{submission.recruitment.get_via_display()} shows that submission {submission.pk} has "
        f"had {' and '.join(amounts)} as a bonus, which was not ordered here."
    )
