"""Payments that only a person can finish: those made by hand, and those that got no answer."""

from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction

from chatbots.errors import UserError
from surveys.lib.seen import UNSEEN, Seen
from surveys.marketplaces.interface import ANONYMOUS, MarketplaceError
from surveys.marketplaces.money import show_money
from surveys.marketplaces.recruiters import marketplace_for, recruiter_for
from surveys.models import LedgerEntry, Study, Submission
from surveys.payments import ledger
from surveys.payments.batches import Batch, give_out
from surveys.payments.bonuses import bonuses_of
from surveys.payments.budget import spending
from surveys.payments.stages import BY_HAND

Kind, Status = LedgerEntry.Kind, LedgerEntry.Status
SETTLED = "Settled by "


def listed(study: Study, origin: str) -> list[LedgerEntry]:
    return list(ledger.entries_of(study, origin).filter(status=Status.LISTED))


def payment_lists(entries: Sequence[LedgerEntry]) -> dict[str, str]:
    """The text of each list, by file name. They hold workers' ids."""
    by_way = defaultdict(list)
    for entry in entries:
        by_way[entry.posting.recruitment.via].append(entry)
    lists: dict[str, str] = {}
    for same in by_way.values():
        lists |= recruiter_for(same[0].posting.recruitment).payment_lists(same)
    return {name: text for name, text in lists.items() if text}


def payee(submission: Submission) -> str:
    """How the researcher knows the worker when paying: by their id, their own code, or both."""
    worker, names = submission.worker_id, []
    if worker and not worker.startswith(ANONYMOUS):
        names.append(f"worker {worker}")
    if not recruiter_for(submission.recruitment).shares_codes:
        names.append(f"code {submission.code}")
    return ", ".join(names) or "id erased"


def evidence(entry: LedgerEntry) -> str:
    """What the marketplace shows of a bonus whose outcome is unknown, beside what we know of."""
    marketplace = marketplace_for(entry.posting.recruitment)
    if marketplace is None or entry.submission is None or entry.status != Status.UNKNOWN:
        return ""
    try:
        theirs = marketplace.bonuses_paid(entry.submission)
    except MarketplaceError as trouble:
        return str(trouble)
    done = bonuses_of(entry.submission).filter(status=Status.DONE)
    shown, known = (
        ", ".join(show_money(amount, entry.currency) for amount in amounts) or "none"
        for amounts in (theirs, done.values_list("amount", flat=True))
    )
    return (
        f"Bonuses that the marketplace shows for this submission: {shown}. Known to be paid: "
        f"{known}. A bonus can take some minutes to show."
    )


def settle(entries: Sequence[LedgerEntry], paid: bool, actor: str) -> None:
    """Record a person's word. It sends nothing. One that was not paid can be ordered again."""
    if not entries:
        raise UserError("There is nothing to settle. `recruit ledger` lists the entries.")
    recruitment = entries[0].posting.recruitment
    with spending(recruitment.study, recruitment.origin) as lease, transaction.atomic():
        lease.renew()
        _settle(_afresh(entries), paid, actor)


def settle_batch(study: Study, origin: str, last: int, actor: str, seen: Seen = UNSEEN) -> Batch:
    """Record as paid what waits in the batch that ends at entry `last`, and nothing else."""
    with spending(study, origin) as lease, transaction.atomic():
        lease.renew()
        batch = give_out(study, origin, last, actor, seen)
        if not batch.waiting:
            raise UserError(f"Batch {batch.number} has been settled already.")
        _settle(_afresh(batch.waiting), True, actor)
    return batch


def _afresh(entries: Sequence[LedgerEntry]) -> list[LedgerEntry]:
    rows = LedgerEntry.objects.filter(pk__in=[entry.pk for entry in entries])
    shared = ("posting__recruitment__study", "submission__posting__recruitment")
    return list(rows.select_related("submission").prefetch_related(*shared))


def _settle(entries: Sequence[LedgerEntry], paid: bool, actor: str) -> None:
    verdict, lines = "paid" if paid else "not paid", []
    for entry in entries:
        waits = entry.status in (Status.UNKNOWN, Status.LISTED)
        is_open = entry.kind in LedgerEntry.PAYMENTS and waits
        if not (is_open or (entry.status == Status.PENDING and not paid)):
            raise UserError(
                f"Entry {entry.pk} is {entry.status}, so it cannot be recorded as {verdict}. "
                f"{entry.note}".strip()
            )
        about = entry.submission or entry.posting.recruitment
        lines.append((about, f"settled ledger entry {entry.pk} as {verdict}"))
    note = f"{SETTLED}{actor} as {verdict}."
    ledger.conclude_all(entries, Status.DONE if paid else Status.FAILED, note)
    ledger.record_all(actor, lines)


def can_undo(entry: LedgerEntry) -> bool:
    """Only a person's word that it was paid can be taken back, never the marketplace's."""
    return entry.status == Status.DONE and entry.note.startswith(SETTLED)


def undo(entries: Sequence[LedgerEntry], actor: str) -> None:
    """Take back "it was paid". Each payment waits to be settled again, in the batch that it had."""
    if not entries:
        raise UserError("There is nothing to undo. `recruit ledger` lists the entries.")
    recruitment = entries[0].posting.recruitment
    with spending(recruitment.study, recruitment.origin) as lease, transaction.atomic():
        lease.renew()
        entries, lines = _afresh(entries), []
        for entry in entries:
            if not (can_undo(entry) and entry.submission):
                raise UserError(
                    f"Entry {entry.pk} does not stand as paid on a person's word, so there is "
                    f"nothing to undo. {ledger.outcome_of(entry)}"
                )
            lines.append((entry.submission, f"took back that entry {entry.pk} was paid"))
        _reopen(entries)
        ledger.record_all(actor, lines)


def _reopen(entries: Sequence[LedgerEntry]) -> None:
    note = "It was recorded as paid, and that was taken back."
    LedgerEntry.move_all(list(filter(ledger.can_be_sent, entries)), Status.UNKNOWN, note=note)
    LedgerEntry.move_all([e for e in entries if e.status == Status.DONE], Status.LISTED, note="")
    ids = [e.submission_id for e in entries if e.submission_id and e.kind == Kind.APPROVE]
    approved = Submission.objects.filter(pk__in=ids)
    approved.update(status=Submission.Status.SUBMITTED)
    approved.filter(BY_HAND).update(status=Submission.Status.WORKING)
    rejected = approved.filter(entries__kind=Kind.REJECT, entries__status=Status.DONE)
    rejected.update(status=Submission.Status.REJECTED)
