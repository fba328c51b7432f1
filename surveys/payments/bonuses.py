"""Bonuses that our ledger never ordered: those paid on the marketplace's site, and those paid
after the backup that this database was restored from."""

import math
from collections import Counter

from django.db import transaction

from surveys.marketplaces.interface import Marketplace
from surveys.marketplaces.money import show_money
from surveys.models import LedgerEntry, Posting, Submission
from surveys.models.study import new_key
from surveys.payments.budget import BudgetLease

Status = LedgerEntry.Status
KEY = "bonus paid elsewhere:"


def estimated_fee(posting: Posting, amount: int) -> int:
    """At the reward's rate."""
    return math.ceil(amount * posting.fee / posting.reward) if posting.reward else 0


def book_bonuses(lease: BudgetLease, marketplace: Marketplace, submission: Submission) -> list[int]:
    """Add to the ledger what the marketplace shows and no order explains. Returns the amounts."""
    if not (theirs := marketplace.bonuses_paid(submission)):
        return []
    posting = submission.posting
    with transaction.atomic():
        lease.renew()
        ordered = submission.entries.filter(kind__in=LedgerEntry.BONUSES)
        sent = ordered.exclude(status__in=[Status.PENDING, Status.FAILED])
        new = list((Counter(theirs) - Counter(sent.values_list("amount", flat=True))).elements())
        for amount in new:
            submission.entries.create(
                posting=posting,
                kind=LedgerEntry.Kind.BONUS,
                key=KEY + new_key(),
                status=Status.DONE,
                actor="marketplace",
                amount=amount,
                fee=estimated_fee(posting, amount),
                currency=posting.recruitment.currency,
                note="Found on the marketplace. The fee is an estimate.",
            )
    return new


def paid_elsewhere(submission: Submission) -> str:
    """A sentence on the bonuses that `book_bonuses` has found, or nothing."""
    found = submission.entries.filter(key__startswith=KEY)
    if not (amounts := [show_money(each.amount, each.currency) for each in found]):
        return ""
    return (
        f"{submission.recruitment.get_via_display()} shows that submission {submission.pk} has "
        f"had {' and '.join(amounts)} as a bonus, which was not ordered here."
    )
