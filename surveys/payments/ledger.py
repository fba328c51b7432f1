"""Every order is stored first and carried out afterwards, so that a crash loses none and a
repeat doubles none."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Greatest

from surveys.marketplaces.interface import (
    ATTEMPTS,
    Marketplace,
    MarketplaceError,
    NoAccess,
    NoAnswer,
    NotSent,
    Refused,
    pause_before,
)
from surveys.marketplaces.recruiters import marketplace_for
from surveys.models import Action, LedgerEntry, Posting, Recruitment, Study, Submission
from surveys.payments.bonuses import book_bonuses, paid_elsewhere
from surveys.payments.budget import BudgetLease, OverBudget
from surveys.payments.exclusions import follow_submissions

Kind, Status, State = LedgerEntry.Kind, LedgerEntry.Status, Posting.State
Progress = Callable[[], None]

FAILURES_BEFORE_GIVING_UP = 3
EFFECTS: dict[str, dict[str, Any]] = {
    Kind.APPROVE: {"status": Submission.Status.APPROVED},
    Kind.REJECT: {"status": Submission.Status.REJECTED},
    Kind.REQUEST_RETURN: {"return_requested": True},
}
# These may put a place on offer again, so we assume that they have until the next reading.
REOPENS: dict[str, list[str]] = {
    Kind.ADD_PLACES: [State.FULL, State.ENDED],
    Kind.REJECT: [State.FULL],
}


def entries_of(study: Study, origin: str) -> QuerySet[LedgerEntry]:
    return (
        LedgerEntry.objects.filter(
            posting__recruitment__study=study, posting__recruitment__origin=origin
        )
        .select_related("submission")
        .prefetch_related("posting__recruitment__study")
    )


def unfinished(recruitment: Recruitment) -> QuerySet[LedgerEntry]:
    return LedgerEntry.objects.filter(
        posting__recruitment=recruitment, status__in=LedgerEntry.UNFINISHED
    ).select_related("posting", "submission")


def places_on_order(recruitment: Recruitment) -> QuerySet[LedgerEntry]:
    return unfinished(recruitment).filter(kind__in=LedgerEntry.PLACES)


def record(about: Recruitment | Submission, actor: str, text: str) -> None:
    """Add a line to the record of who did what."""
    record_all(actor, [(about, text)])


def record_all(actor: str, lines: Iterable[tuple[Recruitment | Submission, str]]) -> None:
    def action(about: Recruitment | Submission, text: str) -> Action:
        recruitment = about.recruitment if isinstance(about, Submission) else about
        return Action(
            study_id=recruitment.study_id,
            origin=recruitment.origin,
            submission=about if isinstance(about, Submission) else None,
            actor=actor,
            text=text,
        )

    Action.objects.bulk_create(action(*line) for line in lines)


def order(posting: Posting, kind: str, key: str, actor: str, **fields: Any) -> LedgerEntry:
    return order_all([LedgerEntry(posting=posting, kind=kind, key=key, actor=actor, **fields)])[0]


def order_all(entries: list[LedgerEntry]) -> list[LedgerEntry]:
    """Store new orders. Where no API can carry one out, it is left to the researcher.

    They are stored together, because on SQLite every chat waits for this transaction.
    """
    for entry in entries:
        entry.currency = entry.posting.recruitment.currency
    LedgerEntry.objects.bulk_create(entries)
    listed = [entry for entry in entries if not can_be_sent(entry)]
    LedgerEntry.move_all(listed, Status.LISTED)
    if free := [
        each for each in listed if each.kind not in LedgerEntry.PAYMENTS or not each.amount
    ]:
        conclude_all(free, Status.DONE, "Recorded here only.")
    _follow(entries)
    return entries


def can_be_sent(entry: LedgerEntry) -> bool:
    marketplace = marketplace_for(entry.posting.recruitment)
    is_erased = entry.kind == Kind.UNBLOCK and entry.submission and not entry.submission.worker_id
    return marketplace is not None and entry.kind in marketplace.orders and not is_erased


def _follow(entries: Sequence[LedgerEntry]) -> None:
    """Exclude or include work, now that decisions have been made or have failed."""
    for recruitment in {entry.posting.recruitment for entry in entries if _decides(entry)}:
        follow_submissions(recruitment.study, recruitment.origin)


def _decides(entry: LedgerEntry) -> bool:
    submission = entry.submission
    if submission is None or entry.kind not in (*EFFECTS, *LedgerEntry.BONUSES):
        return False
    # Paying changes nothing for those who were never rejected or asked to return.
    was_refused = submission.return_requested or submission.status == Submission.Status.REJECTED
    return was_refused or entry.kind not in LedgerEntry.PAYMENTS


def needs_a_person(entry: LedgerEntry) -> bool:
    """Whether only the researcher can say if it has been paid."""
    if entry.status == Status.UNKNOWN and entry.kind in LedgerEntry.BONUSES:
        marketplace = marketplace_for(entry.posting.recruitment)
        return not (marketplace and marketplace.guards_bonuses)
    return entry.status == Status.LISTED


def outcome_of(entry: LedgerEntry) -> str:
    """A sentence or two on how an order stands, and what happens next."""
    if entry.status == Status.DONE:
        return "It is done."
    if entry.status == Status.FAILED:
        return f"It did not go through. {entry.note}".strip()
    if entry.status == Status.LISTED:
        return "It is listed for you to pay by hand."
    if needs_a_person(entry):
        name = entry.posting.recruitment.study.name
        return (
            "It was sent and no answer came, so it may or may not have been paid. "
            f"Look it up and settle it: see `recruit settle {name}`."
        )
    state = "has not been sent yet" if entry.status == Status.PENDING else "is not confirmed yet"
    return f"It {state}, and the next sync tries again. {entry.note}".strip()


def carry_out_orders(
    lease: BudgetLease,
    recruitment: Recruitment,
    marketplace: Marketplace,
    progress: Progress | None = None,
) -> list[str]:
    """Try every unfinished order that is safe to try. Returns what went wrong."""
    problems: list[str] = []
    failures = 0
    for entry in unfinished(recruitment):
        try:
            _carry_out(lease, marketplace, entry)
            failures = 0
        except (Refused, OverBudget) as refusal:
            conclude(entry, Status.FAILED, str(refusal))
            problems.append(str(refusal))
        except MarketplaceError as trouble:
            problems.append(str(trouble))
            failures += 1
            if isinstance(trouble, NoAccess) or failures == FAILURES_BEFORE_GIVING_UP:
                break
        if progress:
            progress()
    return problems


def _carry_out(lease: BudgetLease, marketplace: Marketplace, entry: LedgerEntry) -> None:
    for attempt in range(ATTEMPTS):
        if needs_a_person(entry):
            return
        pause_before(attempt)
        lease.renew()
        before, fee = entry.status, entry.fee
        if before == Status.PENDING and entry.kind in LedgerEntry.BONUSES:
            _refuse_if_paid_elsewhere(lease, marketplace, entry)
        call = marketplace.prepare(entry, again=before == Status.UNKNOWN)
        _claim(lease, entry, fee_changed=entry.fee != fee)
        try:
            remote_id = call()
        except (NotSent, NoAnswer) as trouble:
            conclude(
                entry, before if isinstance(trouble, NotSent) else Status.UNKNOWN, str(trouble)
            )
            if isinstance(trouble, NoAccess) or attempt == ATTEMPTS - 1:
                raise
        else:
            conclude(entry, Status.DONE, remote_id=remote_id)
            return


def _refuse_if_paid_elsewhere(
    lease: BudgetLease, marketplace: Marketplace, entry: LedgerEntry
) -> None:
    assert entry.submission
    found = book_bonuses(lease, marketplace, entry.submission)
    if entry.amount in found or (found and entry.kind == Kind.COMPENSATE):
        raise Refused(f"{paid_elsewhere(entry.submission)} So this was not sent.")


def _claim(lease: BudgetLease, entry: LedgerEntry, fee_changed: bool) -> None:
    """The last write before the call. It fails if another process has taken over."""
    if fee_changed:
        with lease.within_cap():
            entry.save(update_fields=["fee"])
    with transaction.atomic():
        lease.renew()
        entry.move(Status.SENDING)


def conclude(entry: LedgerEntry, status: str, note: str = "", remote_id: str | None = None) -> None:
    conclude_all([entry], status, note, remote_id)


@transaction.atomic
def conclude_all(
    entries: Sequence[LedgerEntry], status: str, note: str = "", remote_id: str | None = None
) -> None:
    """Store how calls went, together with all that follows from that."""
    rows = LedgerEntry.objects.select_for_update().filter(pk__in=[each.pk for each in entries])
    stored = dict(rows.values_list("pk", "status"))
    for entry in entries:
        entry.status = stored[entry.pk]
    # If this process stalled, another has dealt with the entry.
    entries = [
        e for e in entries if e.status != Status.DONE and status in e.MOVES.get(e.status, ())
    ]
    LedgerEntry.move_all(entries, status, note=note)
    if status == Status.DONE:
        for kind in {entry.kind for entry in entries}:
            _take_effect(kind, [entry for entry in entries if entry.kind == kind], remote_id)
    elif status == Status.FAILED:
        for entry in entries:
            if entry.kind in LedgerEntry.PLACES:
                _take_back_places(entry)
        _follow(entries)


def _take_effect(kind: str, entries: Sequence[LedgerEntry], remote_id: str | None) -> None:
    postings = Posting.objects.filter(pk__in={entry.posting_id for entry in entries})
    if remote_id:
        postings.update(remote_id=remote_id)
    if kind in EFFECTS:
        ids = [entry.submission_id for entry in entries if entry.submission_id]
        Submission.objects.filter(pk__in=ids).update(**EFFECTS[kind])
    if kind in REOPENS:
        postings.filter(state__in=REOPENS[kind]).update(state=State.OPEN)


def _take_back_places(entry: LedgerEntry) -> None:
    posting = Posting.objects.filter(pk=entry.posting_id)
    posting.update(places=F("places") - entry.places)
    posting.filter(remote_id="").update(state=State.ENDED)
    # Lower the number wanted too; otherwise every sync would order these places again.
    Recruitment.objects.filter(postings=entry.posting_id).update(
        wanted=Greatest(F("wanted") - entry.places, 0)
    )


def order_places(recruitment: Recruitment, count: int, actor: str) -> None:
    """Add places to the last posting as far as it has room, and post the rest afresh."""
    marketplace = marketplace_for(recruitment)
    price = {"reward": recruitment.reward, "fee": recruitment.fee}
    posting = recruitment.postings.filter(**price).exclude(remote_id="").last()
    room = marketplace.room(posting) if marketplace and posting else 0
    while count:
        kind = Kind.ADD_PLACES
        if posting is None or room <= 0:
            kind, posting = Kind.POST, recruitment.postings.create(**price)
            room = marketplace.batch_size if marketplace else count
        places = min(count, room)
        posting.places, posting.may_open = posting.places + places, True
        posting.save(update_fields=["places", "may_open"])
        order(
            posting,
            kind,
            f"places:{posting.pk}:{posting.places}",
            actor,
            places=places,
            amount=places * posting.reward,
            fee=places * posting.fee,
        )
        count, room = count - places, 0
