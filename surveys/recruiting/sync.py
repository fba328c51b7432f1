"""Brings a marketplace in line with what we have stored, and our rows in line with its facts.
Every step compares first, so a sync can be cut short anywhere and run again."""

import logging
from contextlib import suppress
from datetime import timedelta
from typing import cast

from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from surveys.marketplaces.interface import (
    InvitingMarketplace,
    Marketplace,
    MarketplaceError,
    Refused,
)
from surveys.marketplaces.recruiters import marketplace_for
from surveys.models import (
    LedgerEntry,
    Origin,
    Participation,
    Posting,
    Recruitment,
    Submission,
)
from surveys.payments import ledger
from surveys.payments.bonuses import book_bonuses
from surveys.payments.budget import BudgetLease, Busy, spending
from surveys.payments.stages import EARNED, GONE, Stage, staged
from surveys.recruiting.mirror import store_snapshot
from surveys.recruiting.offer import HALTED, aim_of, overspending
from surveys.sitting.demand import outstanding, sittings_allowed, sittings_needed, submissions_of
from surveys.sitting.waves import awaited_on

logger = logging.getLogger(__name__)
State, Status = Posting.State, Recruitment.Status
UNDECIDED = (Submission.Status.WORKING, Submission.Status.SUBMITTED)
ACTOR = "sync"
TIME_TO_RETURN = timedelta(days=1)  # After this, we no longer count on a place being returned.


def sync_all() -> None:
    """The server's periodic round. A rehearsal syncs itself, while its sandbox lasts."""
    for recruitment in filter(is_alive, Recruitment.objects.exclude(origin=Origin.SIMULATED)):
        _sync_unattended(recruitment)


def sync_changed() -> None:
    """Act on a new aim without waiting for the next round, as when a breaker has tripped."""
    running = Recruitment.objects.exclude(origin=Origin.SIMULATED).exclude(status=Status.STOPPED)
    for recruitment in running.select_related("study"):
        if aim_of(recruitment).state != recruitment.aimed_for:
            _sync_unattended(recruitment)


def _sync_unattended(recruitment: Recruitment) -> None:
    try:
        with suppress(Busy):
            sync(recruitment, wait=False)
    except Exception:  # One study's trouble must not keep the others from their sync.
        logger.exception("Could not sync recruitment %s", recruitment.pk)


def sync(recruitment: Recruitment, wait: bool = True, refill: bool = True) -> list[str]:
    """Returns what could not be done, which is also kept in `recruitment.problem`."""
    with spending(recruitment.study, recruitment.origin, wait) as lease:
        return sync_with_lease(lease, recruitment, refill)


def look(recruitment: Recruitment) -> tuple[int, int]:
    """Read the marketplace and change nothing there. Returns how many stored orders a sync would
    send, and how many places it would add."""
    if (marketplace := marketplace_for(recruitment)) is None:
        return 0, 0
    with spending(recruitment.study, recruitment.origin) as lease:
        session = _Sync(lease, recruitment, marketplace, [])
        session.read_all()
        orders = [
            each for each in ledger.unfinished(recruitment) if not ledger.needs_a_person(each)
        ]
        return len(orders), session.affordable_places()


def sync_with_lease(lease: BudgetLease, recruitment: Recruitment, refill: bool = True) -> list[str]:
    recruitment.refresh_from_db()
    recruitment.study.refresh_from_db()
    if aim_of(recruitment).state == State.ENDED and recruitment.status != Status.STOPPED:
        recruitment.move(Status.STOPPED)
    if recruitment.status == Status.STOPPED:
        for unsent in ledger.places_on_order(recruitment).filter(status=LedgerEntry.Status.PENDING):
            ledger.conclude(unsent, LedgerEntry.Status.FAILED, "Recruiting stopped first.")
    recruitment.aimed_for = aim_of(recruitment).state
    recruitment.save(update_fields=["aimed_for"])
    problems: list[str] = []
    if marketplace := marketplace_for(recruitment):
        session = _Sync(lease, recruitment, marketplace, problems)
        try:
            session.run(refill)
        except MarketplaceError as trouble:
            problems.append(str(trouble))
    elif recruitment.status == Status.STOPPED:
        recruitment.postings.update(state=State.ENDED)
    problems = list(dict.fromkeys(problems))
    recruitment.problem = "\n".join(problems)
    recruitment.save(update_fields=["problem", "synced_at", "aimed_for"])
    return problems


def _unsettled(recruitment: Recruitment) -> QuerySet[Posting]:
    """The postings in which something can still happen."""
    quiet = [State.FULL, State.ENDED] if recruitment.status == Status.STOPPED else [State.FULL]
    # A rejection, a return or a time-out can be reversed on the marketplace's site for a while.
    last_read = recruitment.synced_at or recruitment.created_at
    reversible = Q(auto_approves_at__gt=last_read) & ~Q(status=Submission.Status.APPROVED)
    undecided = submissions_of(recruitment).filter(Q(status__in=UNDECIDED) | reversible)
    return recruitment.postings.exclude(remote_id="").filter(
        ~Q(state__in=quiet) | Q(working__gt=0) | Q(pk__in=undecided.values("posting"))
    )


def is_alive(recruitment: Recruitment) -> bool:
    """Whether a sync could still find something to do."""
    return (
        recruitment.status != Status.STOPPED
        or _unsettled(recruitment).exists()
        or ledger.unfinished(recruitment).exists()
    )


class _Sync:
    def __init__(
        self,
        lease: BudgetLease,
        recruitment: Recruitment,
        marketplace: Marketplace,
        problems: list[str],
    ) -> None:
        self.lease, self.recruitment, self.marketplace = lease, recruitment, marketplace
        self.study, self.problems = recruitment.study, problems

    def run(self, refill: bool) -> None:
        self.catch_up()
        self.recruitment.synced_at = timezone.now()
        if self.recruitment.status != Status.STOPPED and (why := overspending(self.recruitment)):
            self.problems.append(
                f"The places are held back, because {why}. To go on, run "
                f"`recruit budget {self.study.name} AMOUNT`."
            )
        barred = self.bar_repeats()
        if refill and (count := self.affordable_places()):
            with self.lease.within_cap():
                ledger.order_places(self.recruitment, count, ACTOR)
            self.catch_up()
        elif barred:
            self.carry_out()
        if self.study.follows_id:
            cast(InvitingMarketplace, self.marketplace).update_invitations()

    def carry_out(self) -> None:
        self.problems += ledger.carry_out_orders(self.lease, self.recruitment, self.marketplace)

    def catch_up(self) -> None:
        self.carry_out()
        self.recruitment.refresh_from_db(fields=["wanted"])
        postings = self.read_all()
        desired = aim_of(self.recruitment).state
        self.recruitment.aimed_for = desired
        for posting in postings:
            self.steer(posting, desired)

    def read_all(self) -> list[Posting]:
        # Only the last posting can grow, here or by hand, so it is read even when full.
        last = self.recruitment.postings.exclude(remote_id="").reverse()[:1]
        postings = {each.pk: each for each in [*_unsettled(self.recruitment), *last]}
        for posting in postings.values():
            self.read(posting)
        self.read_bonuses()
        return list(postings.values())

    def read_bonuses(self) -> None:
        """Those who are owed may have been paid on the marketplace's site."""
        gone = submissions_of(self.recruitment).filter(EARNED, GONE)
        if LedgerEntry.Kind.COMPENSATE in self.marketplace.orders and gone.exists():
            for submission in staged(gone).filter(stage=Stage.OWED):
                with suppress(Refused):  # The local sandbox may have been started afresh.
                    book_bonuses(self.lease, self.marketplace, submission)

    def read(self, posting: Posting) -> None:
        snapshot = self.marketplace.read(posting)
        with transaction.atomic():
            self.lease.renew()
            self.study.lock()
            store_snapshot(posting, snapshot)
            posting.confirmed_state = snapshot.state
            posting.save(update_fields=["confirmed_state"])

    def still_needed(self) -> int:
        wanted = outstanding(self.recruitment)
        if self.recruitment.origin == Origin.SIMULATED:
            return wanted
        if self.study.follows_id:
            return min(wanted, awaited_on(self.recruitment).count())
        return min(wanted, sittings_needed(self.study, self.recruitment.origin))

    def steer(self, posting: Posting, desired: Posting.State) -> None:
        if desired == State.OPEN:
            if posting.state in HALTED and posting.may_open:
                self.change(posting, desired)
            # A refused draft is tried again, and places on order may yet find it expired.
            if posting.state != State.DRAFT and not ledger.places_on_order(self.recruitment):
                self.allow_opening(posting, False)
        elif posting.state == State.OPEN or (posting.state, desired) == (State.PAUSED, State.ENDED):
            self.allow_opening(posting, True)
            self.change(posting, desired)
        elif (posting.state, desired) == (State.DRAFT, State.ENDED):
            self.recruitment.postings.filter(pk=posting.pk).update(state=State.ENDED)

    def allow_opening(self, posting: Posting, allowed: bool) -> None:
        if posting.may_open != allowed:
            posting.may_open = allowed
            posting.save(update_fields=["may_open"])

    def change(self, posting: Posting, state: Posting.State) -> None:
        self.lease.renew()
        if state == State.OPEN:  # Its places count against the budget, should we die in the call.
            Posting.objects.filter(pk=posting.pk, state=State.ENDED).update(state=state)
        try:
            self.marketplace.set_state(posting, state)
        except Refused as refusal:
            self.problems.append(str(refusal))
        self.read(posting)

    def missing_places(self) -> int:
        """Those that gave nothing usable, and that the marketplace does not offer again."""
        recruitment = self.recruitment
        postings = list(recruitment.postings.filter(places__gt=0))
        if (
            not self.study.protocol.recruiting.refill
            or recruitment.origin == Origin.SIMULATED
            or aim_of(recruitment).state != State.OPEN
            or any(posting.state not in (State.OPEN, State.FULL) for posting in postings)
            or ledger.places_on_order(recruitment).exists()
        ):
            return 0
        supply = sum(posting.free + posting.working for posting in postings)
        return max(0, self.still_needed() - supply - self.about_to_be_freed())

    def about_to_be_freed(self) -> int:
        """Places whose worker was lately asked to return them, or whose rejection is on its way."""
        kinds, lately = LedgerEntry.Kind, timezone.now() - TIME_TO_RETURN
        asked_by_us = Q(entries__kind=kinds.REQUEST_RETURN, entries__created_at__gt=lately)
        returning = Q(return_requested=True) & (Q(created_at__gt=lately) | asked_by_us)
        rejecting = Q(entries__kind=kinds.REJECT, entries__status__in=LedgerEntry.UNFINISHED)
        submitted = submissions_of(self.recruitment).filter(status=Submission.Status.SUBMITTED)
        return submitted.filter(returning | rejecting).distinct().count()

    def affordable_places(self) -> int:
        if not (missing := self.missing_places()):
            return 0
        price = self.recruitment.reward + self.recruitment.fee
        count = max(0, min(missing, self.lease.headroom() // price))
        if count < missing:
            self.problems.append(
                f"The budget leaves {missing - count} of the places unfilled. "
                f"Raise it with `recruit budget {self.study.name} AMOUNT`."
            )
        return count

    def bar_repeats(self) -> bool:
        """Hide the study from those whom we would only turn away after they accepted it."""
        if LedgerEntry.Kind.BAR_REPEAT not in self.marketplace.orders:
            return False
        barred = LedgerEntry.objects.filter(
            posting__recruitment=self.recruitment, kind=LedgerEntry.Kind.BAR_REPEAT
        )
        protocol = self.study.protocol
        # With returning workers, a sitting counts once it has used up a bot.
        counts = Q(participation__trials__order=0)
        if not protocol.returning_workers:
            counts = Q(participation__consented_at__isnull=False)
        screened = Q(participation__status=Participation.Status.SCREENED_OUT)
        allowed = sittings_allowed(protocol, self.recruitment.study.tasks.count())
        workers = (
            submissions_of(self.recruitment)
            .exclude(worker_id="")
            .exclude(rater__in=barred.values("submission__rater"))
            .values("rater")
            .annotate(
                sittings=Count("pk", filter=counts, distinct=True),
                screened=Count("pk", filter=screened),
                latest=Max("pk"),
            )
            .filter(Q(sittings__gte=allowed) | Q(screened__gt=0))
        )
        latest = [worker["latest"] for worker in workers]
        for submission in Submission.objects.filter(pk__in=latest):
            kind, key = LedgerEntry.Kind.BAR_REPEAT, f"bar:{submission.pk}"
            ledger.order(submission.posting, kind, key, ACTOR, submission=submission)
        return bool(latest)
