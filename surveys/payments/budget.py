"""The cap on spending, and the lease under which one process at a time may spend."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from chatbots.errors import UserError
from surveys.marketplaces.money import minor_units, show_money
from surveys.marketplaces.recruiters import marketplace_for
from surveys.models import (
    Action,
    Budget,
    LedgerEntry,
    Origin,
    Participation,
    Posting,
    Recruitment,
    Study,
    Submission,
)
from surveys.models.study import new_key
from surveys.payments.stages import Stage, staged

LEASE = timedelta(minutes=2)
WAIT_SECONDS = 30.0
MARGIN_PERCENT = 25
MARGIN_PLACES = 2  # Even the smallest study can afford one refill and one compensation.


class Busy(UserError):
    def __init__(self) -> None:
        super().__init__(
            "Another command or the server is talking to the marketplace about this study. "
            "Try again in a moment, or in two minutes if that process has died."
        )


class OverBudget(UserError):
    pass


def find_budget(study: Study, origin: str) -> Budget:
    return study.budgets.filter(origin=origin).first() or Budget(study=study, origin=origin)


def stated_cap(budget: Budget) -> int | None:
    """The cap that a person named: by command, or else in the study file."""
    if budget.is_fixed:
        return budget.cap
    in_file = budget.study.protocol.pay.budget
    return None if in_file is None or budget.origin == Origin.SIMULATED else minor_units(in_file)


def cap_of(study: Study, origin: str) -> int:
    budget = find_budget(study, origin)
    stated = stated_cap(budget)
    return budget.cap if stated is None else stated


def margin(places: int, price: int) -> int:
    """What a post adds to a cap that nobody named, for refills, bonuses and compensation."""
    return max(places * price * MARGIN_PERCENT // 100, MARGIN_PLACES * price)


def currency_of(study: Study, origin: str) -> str:
    first = study.recruitments.filter(origin=origin).first()
    return first.currency if first else study.protocol.pay.currency


@dataclass(frozen=True)
class Commitments:
    # Paid, ordered, on offer, or due to someone whom the researcher pays by hand.
    certain: int
    # Earned by workers who have lost their place at a marketplace, which can fill it again.
    compensation: int

    @property
    def total(self) -> int:
        return self.certain + self.compensation


def committed(study: Study, origin: str) -> int:
    """The money that is spent or promised, and so cannot be promised again."""
    return commitments(study, origin).total


def commitments(study: Study, origin: str) -> Commitments:
    postings = Posting.objects.filter(recruitment__study=study, recruitment__origin=origin)
    entries = LedgerEntry.objects.filter(posting__in=postings).exclude(status="failed")
    certain, approved, rejected, growing = 0, set(), set(), set()
    for entry in entries.values("kind", "status", "posting", "submission", "amount", "fee"):
        if entry["kind"] in LedgerEntry.BONUSES:
            certain += entry["amount"] + entry["fee"]
        elif entry["kind"] == LedgerEntry.Kind.APPROVE:
            approved.add(entry["submission"])
        elif (entry["kind"], entry["status"]) == (LedgerEntry.Kind.REJECT, LedgerEntry.Status.DONE):
            rejected.add(entry["submission"])
        elif entry["kind"] in LedgerEntry.PLACES and entry["status"] in LedgerEntry.UNFINISHED:
            growing.add(entry["posting"])

    counts: Counter[tuple[int, str]] = Counter()
    submissions = _holding_a_place(Submission.objects.filter(posting__in=postings))
    columns = ("pk", "posting", "status", "stage", "posting__recruitment__endpoint")
    for pk, posting_id, status, stage, endpoint in submissions.values_list(*columns):
        by_hand = endpoint == Recruitment.Endpoint.MANUAL
        counts[posting_id, "payable" if pk in approved else _claim(status, stage, by_hand)] += 1
        counts[posting_id, "overridden"] += pk in approved and pk in rejected

    compensation = 0
    for posting in postings.select_related("recruitment__study"):
        price = posting.reward + posting.fee
        places = counts[posting.pk, "payable"] + max(posting.working, counts[posting.pk, "working"])
        stopped = posting.recruitment.status == Recruitment.Status.STOPPED
        if not stopped or posting.state != Posting.State.ENDED or posting.pk in growing:
            rejections = counts[posting.pk, "rejected"], counts[posting.pk, "overridden"]
            places = max(places, _fillable(posting, *rejections))
        certain += places * price
        compensation += counts[posting.pk, "compensation"] * price
    return Commitments(certain, compensation)


def _holding_a_place(found: QuerySet[Submission]) -> QuerySet[Any]:
    """With their stages. A visitor to a link, who may be a mail scanner, has to consent first."""
    visitors = Q(
        posting__recruitment__via=Recruitment.Via.LINK,
        participation__status=Participation.Status.UNDER_WAY,
        participation__consented_at=None,
    )
    return staged(found.exclude(visitors))


def _claim(status: str, stage: str, by_hand: bool) -> str:
    """What a submission that we have not approved can still cost."""
    if status in (Submission.Status.SUBMITTED, Submission.Status.APPROVED) or stage == Stage.REVIEW:
        return "payable"
    if status == Submission.Status.REJECTED:
        return "rejected"
    if status == Submission.Status.WORKING:
        # A marketplace counts those who are at work, but one who has finished is owed either way.
        return (
            "working" if stage == Stage.OWED or (by_hand and stage == Stage.WORKING) else "nothing"
        )
    return "compensation" if stage == Stage.OWED else "nothing"


def affords_another(recruitment: Recruitment) -> bool:
    """Whether a link can admit one more worker, now that some may have spoilt a place.

    Someone whose sitting failed or was excluded is still paid, so their replacement costs extra.
    """
    places = sum(recruitment.postings.values_list("places", flat=True))
    entered = _holding_a_place(Submission.objects.filter(posting__recruitment=recruitment))
    if entered.exclude(stage__in=[Stage.LEFT, Stage.REJECTED]).count() < places:
        return True
    study, origin, price = recruitment.study, recruitment.origin, recruitment.reward
    return not price or committed(study, origin) + price <= cap_of(study, origin)


def _fillable(posting: Posting, rejected: int, overridden: int) -> int:
    """How many rewards a posting that is still on offer can come to."""
    marketplace = marketplace_for(posting.recruitment) if rejected or overridden else None
    if marketplace is None:
        return posting.places
    if marketplace.rejection_frees_place:
        return posting.places + overridden  # Someone else may have taken the freed place.
    return posting.places - rejected  # These cost nothing, and will not be offered again.


class BudgetLease:
    """The right to spend from one budget. It lapses unless renewed, in case its holder dies."""

    def __init__(self, study: Study, origin: str) -> None:
        self.study, self.origin = study, origin
        self.row = Budget.objects.filter(study=study, origin=origin)
        self.holder = new_key()

    def take(self) -> bool:
        now = timezone.now()
        free = self.row.filter(held_until__lte=now)
        return bool(free.update(holder=self.holder, held_until=now + LEASE))

    def renew(self) -> None:
        if not self.row.filter(holder=self.holder).update(held_until=timezone.now() + LEASE):
            raise Busy

    def release(self) -> None:
        self.row.filter(holder=self.holder).update(holder="", held_until=timezone.now())

    def headroom(self) -> int:
        return cap_of(self.study, self.origin) - committed(self.study, self.origin)

    @contextmanager
    def within_cap(self) -> Iterator[None]:
        """A transaction that is undone if it commits money beyond the cap."""
        with transaction.atomic():
            self.renew()
            before = commitments(self.study, self.origin)
            yield
            after, cap = commitments(self.study, self.origin), cap_of(self.study, self.origin)
            if after.total > before.total:
                require_within(self.study, self.origin, after.total, cap)
            # Paying compensation promises nothing new, so what others are owed does not stop it.
            if after.certain > before.certain:
                require_within(self.study, self.origin, after.certain, cap)


def require_within(study: Study, origin: str, total: int, cap: int) -> None:
    if total > cap:
        currency = currency_of(study, origin)
        raise OverBudget(
            f"That would commit {show_money(total, currency)} in all, and the budget is "
            f"{show_money(cap, currency)}. Spend less, or raise it with "
            f"`recruit budget {study.name} AMOUNT --origin {origin}`."
        )


@contextmanager
def spending(study: Study, origin: str, wait: bool = True) -> Iterator[BudgetLease]:
    Budget.objects.get_or_create(study=study, origin=origin)
    lease, deadline = BudgetLease(study, origin), time.monotonic() + wait * WAIT_SECONDS
    while not lease.take():
        if time.monotonic() >= deadline:
            raise Busy
        time.sleep(0.2)
    try:
        # The process that was sending these has lost the lease, so nobody will hear the answer.
        LedgerEntry.objects.filter(
            posting__recruitment__study=study,
            posting__recruitment__origin=origin,
            status=LedgerEntry.Status.SENDING,
        ).update(status=LedgerEntry.Status.UNKNOWN, note="The program stopped during the call.")
        yield lease
    finally:
        lease.release()


def set_budget(study: Study, origin: str, cap: int, actor: str) -> None:
    currency = currency_of(study, origin)
    with spending(study, origin) as lease, transaction.atomic():
        if cap < (owing := committed(study, origin)):
            raise UserError(
                f"{show_money(owing, currency)} is committed already. Name at least that, or "
                "first take places off offer with `recruit stop`."
            )
        lease.row.update(cap=cap, is_fixed=True)
        text = f"set the budget to {show_money(cap, currency)}"
        Action.objects.create(study=study, origin=origin, actor=actor, text=text)
