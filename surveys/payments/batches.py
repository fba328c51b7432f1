"""Payments by hand are given out in numbered batches, so that none is on two lists."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from chatbots.errors import UserError
from surveys.lib.seen import UNSEEN, Facts, Seen
from surveys.models import Action, LedgerEntry, Study
from surveys.payments.ledger import entries_of

Status = LedgerEntry.Status


@dataclass(frozen=True)
class Batch:
    number: int
    entries: list[LedgerEntry]

    @property
    def given_at(self) -> datetime | None:
        """None for the next batch, which grows until its lists are first written."""
        return self.entries[0].batched_at

    @property
    def waiting(self) -> list[LedgerEntry]:
        return [entry for entry in self.entries if entry.status == Status.LISTED]

    @property
    def paid(self) -> list[LedgerEntry]:
        return [entry for entry in self.entries if entry.status == Status.DONE]

    @property
    def last(self) -> int:
        return self.entries[-1].pk

    @property
    def facts(self) -> Facts:
        return {
            "its number": self.number,
            "the number to pay": len(self.waiting),
            "the number recorded as paid": len(self.paid),
            "the choice of entries": [entry.pk for entry in self.waiting],
        }


def batches(study: Study, origin: str) -> list[Batch]:
    """Every batch that was given out, oldest first, and then the next one if it has a payment."""
    by_number = defaultdict(list)
    for entry in entries_of(study, origin).exclude(batch=None):
        by_number[entry.batch].append(entry)
    found = [Batch(number or 0, entries) for number, entries in by_number.items()]
    if new := list(entries_of(study, origin).filter(status=Status.LISTED, batch=None)):
        found.append(Batch(_next_number(study, origin), new))
    return sorted(found, key=lambda batch: batch.number)


def get_batch(study: Study, origin: str, number: int) -> Batch:
    """One that has been given out."""
    if entries := list(entries_of(study, origin).filter(batch=number)):
        return Batch(number, entries)
    raise UserError(f"The {origin} ledger of {study.name!r} has given out no batch {number}.")


def batch_ending_at(study: Study, origin: str, last: int) -> Batch:
    """The batch of entry `last`. If it is the next one, what was listed later is left out."""
    entries = entries_of(study, origin)
    if number := entries.filter(pk=last).values_list("batch", flat=True).first():
        return get_batch(study, origin, number)
    if new := list(entries.filter(status=Status.LISTED, batch=None, pk__lte=last)):
        return Batch(_next_number(study, origin), new)
    raise UserError("These payments have been settled already. See `recruit ledger`.")


@transaction.atomic
def give_out(study: Study, origin: str, last: int, actor: str, seen: Seen = UNSEEN) -> Batch:
    """Fix the batch that ends at entry `last`, before its lists are written. It can be repeated."""
    study.lock()
    batch = batch_ending_at(study, origin, last)
    seen.check(f"Batch {batch.number}", batch.facts)
    if batch.given_at is None:
        rows = LedgerEntry.objects.filter(pk__in=[entry.pk for entry in batch.entries])
        count = rows.update(batch=batch.number, batched_at=timezone.now())
        text = f"took batch {batch.number} to pay by hand (payments: {count})"
        Action.objects.create(study=study, origin=origin, actor=actor, text=text)
    return get_batch(study, origin, batch.number)


def _next_number(study: Study, origin: str) -> int:
    return entries_of(study, origin).aggregate(last=Max("batch", default=0))["last"] + 1
