"""Copies a marketplace's view of a posting into our rows. Our own statuses stay apart."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from surveys.marketplaces.interface import Snapshot, Work
from surveys.marketplaces.money import show_money
from surveys.models import LedgerEntry, Participation, Posting, Submission
from surveys.payments import ledger
from surveys.payments.bonuses import book_screen_out
from surveys.payments.exclusions import follow_submissions
from surveys.sitting.demand import submissions_of
from surveys.sitting.leaving import leave

Status = Submission.Status
# A worker who timed out may go on, since the delay can be ours, and is then owed the reward.
ENDINGS: dict[str, tuple[str, str]] = {
    Status.RETURNED: (Participation.Status.ABANDONED, "returned"),
    Status.SCREENED_OUT: (Participation.Status.SCREENED_OUT, "on_the_marketplace"),
}


def store_snapshot(posting: Posting, snapshot: Snapshot) -> None:
    """Call in a transaction that holds the study's lock."""
    _store_places(posting, snapshot.places)
    if snapshot.price:
        _store_price(posting, *snapshot.price)
    posting.state, posting.free, posting.working = snapshot.state, snapshot.free, snapshot.working
    posting.vacated = snapshot.vacated
    posting.may_open = posting.may_open or snapshot.paused_itself
    posting.save(update_fields=["state", "free", "working", "vacated", "may_open"])

    recruitment = posting.recruitment
    sessions = {work.session_id for work in snapshot.work}
    # Not only this posting's: an early arrival can be filed under a neighbouring one.
    ours = submissions_of(recruitment).filter(Q(posting=posting) | Q(session_id__in=sessions))
    known = {(each.session_id, each.rater): each for each in ours}
    for work in snapshot.work:
        rater = recruitment.study.pseudonym(recruitment.via, work.worker_id)
        submission = known.pop((work.session_id, rater), None) or Submission(
            session_id=work.session_id, rater=rater, worker_id=work.worker_id
        )
        _store_work(posting, submission, work)
        if work.screen_out_pay:
            book_screen_out(submission, work.screen_out_pay)
    _book_approvals(posting)

    # Some marketplaces list only what was submitted. The rest we have to infer.
    allowed = timedelta(minutes=recruitment.study.protocol.recruiting.max_minutes)
    for unlisted in known.values():
        passed_on = unlisted.session_id in sessions
        overdue = timezone.now() > unlisted.created_at + allowed
        if unlisted.status == Status.WORKING and (passed_on or overdue):
            unlisted.status = Status.RETURNED if passed_on else Status.LAPSED
            unlisted.save(update_fields=["status"])
    follow_submissions(recruitment.study, recruitment.origin)


def _store_places(posting: Posting, places: int) -> None:
    """A person can add places on the marketplace's site, and can also take some from a draft.
    Any other shortfall is an order of ours that has yet to take effect."""
    removed = posting.places - places
    if removed == 0 or (removed > 0 and posting.state != Posting.State.DRAFT):
        return
    _record_edit(posting, f"changed the places from {posting.places} to {places}")
    posting.places = places
    posting.save(update_fields=["places"])
    if removed > 0:
        # Lower the number wanted too; otherwise the next sync would add these places again.
        recruitment = posting.recruitment
        recruitment.wanted = max(0, recruitment.wanted - removed)
        recruitment.save(update_fields=["wanted"])


def _store_price(posting: Posting, reward: int, fee: int) -> None:
    """The marketplace pays its own figure for every place, whatever we had ordered."""
    recruitment = posting.recruitment
    old, new = (show_money(each, recruitment.currency) for each in (posting.reward, reward))
    _record_edit(posting, f"changed the reward from {old} to {new}")
    if (recruitment.reward, recruitment.fee) == (posting.reward, posting.fee):
        recruitment.reward, recruitment.fee = reward, fee
        recruitment.save(update_fields=["reward", "fee"])
    posting.reward, posting.fee = reward, fee
    posting.save(update_fields=["reward", "fee"])
    approvals = posting.entries.filter(kind=LedgerEntry.Kind.APPROVE)
    approvals.exclude(status=LedgerEntry.Status.FAILED).update(amount=reward, fee=fee)


def _record_edit(posting: Posting, change: str) -> None:
    recruitment = posting.recruitment
    ledger.record(recruitment, f"Someone on {recruitment.get_via_display()}'s site", change)


def _store_work(posting: Posting, submission: Submission, work: Work) -> None:
    # Once a place is given up, it still matters whether that was at our request.
    is_kept = work.return_requested is None or work.status in (Status.RETURNED, Status.LAPSED)
    fields = {
        "posting_id": posting.pk,
        "status": work.status,
        "return_requested": work.return_requested or (is_kept and submission.return_requested),
        "auto_approves_at": work.auto_approves_at,
    }
    if all(getattr(submission, name) == value for name, value in fields.items()):
        return
    for name, value in fields.items():
        setattr(submission, name, value)
    submission.save(update_fields=list(fields) if submission.pk else None)
    if work.status in ENDINGS and submission.participation:
        with submission.participation.locked() as participation:
            if participation.is_active:
                leave(participation, *ENDINGS[work.status])


def _book_approvals(posting: Posting) -> None:
    """Book the approvals that time, or a person at the marketplace, brought about."""
    ours = LedgerEntry.objects.filter(submission=OuterRef("pk"), kind=LedgerEntry.Kind.APPROVE)
    booked = Exists(ours.exclude(status=LedgerEntry.Status.FAILED))
    for submission in posting.submissions.filter(~booked, status=Status.APPROVED):
        submission.entries.create(
            posting=posting,
            kind=LedgerEntry.Kind.APPROVE,
            key=f"approved elsewhere:{submission.pk}",
            status=LedgerEntry.Status.DONE,
            actor="marketplace",
            amount=posting.reward,
            fee=posting.fee,
            currency=posting.recruitment.currency,
        )
