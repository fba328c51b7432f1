"""Paying workers: first a plan that shows its total, then one function that carries it out."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from chatbots.errors import UserError
from surveys.lib.seen import UNSEEN, Seen
from surveys.marketplaces.money import show_money
from surveys.marketplaces.recruiters import marketplace_for
from surveys.models import LedgerEntry, Origin, Recruitment, Study, Submission
from surveys.payments import ledger
from surveys.payments.bonuses import estimated_fee, paid_elsewhere
from surveys.payments.budget import BudgetLease, currency_of, spending
from surveys.payments.review import clean_reason
from surveys.payments.stages import Stage, facts, payable_by_bonus, submissions
from surveys.payments.standing import unflagged

Kind, Status = LedgerEntry.Kind, Submission.Status
COMPENSATION = "The reward for our study, which you earned but could not submit. Thank you."


@dataclass(frozen=True)
class Payment:
    submission: Submission
    kind: str
    key: str
    amount: int
    fee: int
    message: str = ""

    @property
    def note(self) -> str:
        """What the payment does besides paying, which the researcher reads before agreeing."""
        submission, number = self.submission, self.submission.pk
        if self.kind == Kind.APPROVE and submission.status == Status.REJECTED:
            return f"This reverses the rejection of submission {number}."
        if self.kind == Kind.APPROVE and submission.return_requested:
            return f"The worker of submission {number} was asked to return it."
        if self.kind != Kind.APPROVE and (earlier := paid_elsewhere(submission)):
            return f"{earlier} This payment comes on top."
        is_reward = self.kind == Kind.BONUS and self.amount == submission.posting.reward
        if is_reward and payable_by_bonus(submission):
            return (
                f"This bonus counts as the reward of submission {number}, which is unpaid. "
                "To give both, pay the reward first."
            )
        return ""


@dataclass(frozen=True)
class Payout:
    study: Study
    origin: str
    payments: tuple[Payment, ...]
    left_out: tuple[str, ...] = ()  # For each person whom it skips, the reason.

    @property
    def total(self) -> int:
        return sum(payment.amount + payment.fee for payment in self.payments)

    @property
    def is_real(self) -> bool:
        """Whether it spends real money, and so needs a person's confirmation."""
        play = (Recruitment.Endpoint.LOCAL, Recruitment.Endpoint.SANDBOX)
        return self.origin != Origin.SIMULATED and any(
            each.amount and each.submission.recruitment.endpoint not in play
            for each in self.payments
        )

    @property
    def notes(self) -> list[str]:
        return [*filter(None, (payment.note for payment in self.payments)), *self.left_out]

    def money(self, minor: int) -> str:
        return show_money(minor, currency_of(self.study, self.origin))

    def figures(self) -> dict[str, str]:
        fees = sum(payment.fee for payment in self.payments)
        return {
            "Payments": f"{len(self.payments):,}",
            "To workers": self.money(self.total - fees),
            "Fees": self.money(fees),
            "Total": self.money(self.total),
        }


@dataclass(frozen=True)
class Receipt:
    entries: list[LedgerEntry]  # Those that this payout added, as they now stand.
    problems: list[str]

    def count(self, *statuses: str) -> int:
        return sum(entry.status in statuses for entry in self.entries)

    def __str__(self) -> str:
        counts = {
            "paid": self.count("done"),
            "listed for you to pay by hand": self.count("listed"),
            "refused": self.count("failed"),
            "not confirmed yet": self.count(*LedgerEntry.UNFINISHED),
        }
        parts = [f"{count} {what}" for what, count in counts.items() if count]
        return ", ".join(parts) + "." if parts else "Nothing was left to pay."


def plan_unflagged(study: Study, origin: str) -> Payout:
    """Approve everyone in the queue who finished without a flag, or broke off through our fault."""
    return Payout(study, origin, tuple(map(_reward, unflagged(study, origin))))


def plan_owed(study: Study, origin: str) -> Payout:
    """Compensate those who earned the reward, and whose place has lapsed or been returned."""
    payments, left_out = [], []
    for each in submissions(study, origin).filter(stage=Stage.OWED):
        try:
            if earlier := paid_elsewhere(each):
                raise UserError(f"{earlier} If the reward is still due, pay it by its number.")
            payments.append(_reward(each))
        except UserError as obstacle:
            left_out.append(f"Left out: {obstacle}")
    return Payout(study, origin, tuple(payments), tuple(left_out))


def plan_rewards(chosen: Sequence[Submission]) -> Payout:
    """Pay these whatever their flags. Where the marketplace allows, it overrides a rejection."""
    study, origin = _budget_of(chosen)
    return Payout(study, origin, tuple(map(_reward, _afresh(study, origin, chosen))))


def plan_bonus(chosen: Sequence[Submission], amount: int, reason: str) -> Payout:
    """The same amount with the same reason is one bonus, however often it is asked for."""
    study, origin = _budget_of(chosen)
    if amount <= 0:
        raise UserError("A bonus must be more than zero.")
    reason = clean_reason(reason)
    bonuses = (_bonus(each, amount, reason) for each in _afresh(study, origin, chosen))
    return Payout(study, origin, tuple(bonuses))


def pay(
    payout: Payout, actor: str, progress: ledger.Progress | None = None, seen: Seen = UNSEEN
) -> Receipt:
    """Whatever has been paid or decided since the plan was made is left out."""
    if not payout.payments:
        return Receipt([], [])
    problems = []
    with spending(payout.study, payout.origin) as lease:
        entries = _order_all(lease, payout, actor, seen)
        for recruitment in {payment.submission.recruitment for payment in payout.payments}:
            if marketplace := marketplace_for(recruitment):
                problems += ledger.carry_out_orders(lease, recruitment, marketplace, progress)
    stored = LedgerEntry.objects.filter(pk__in=[entry.pk for entry in entries])
    return Receipt(list(stored), list(dict.fromkeys(problems)))


def require_affordable(payout: Payout) -> None:
    """For a dry run: raise OverBudget if `pay` would. The orders are stored and then undone."""
    with spending(payout.study, payout.origin) as lease, transaction.atomic():
        _order_all(lease, payout, "dry run", UNSEEN)
        transaction.set_rollback(True)


def _order_all(lease: BudgetLease, payout: Payout, actor: str, seen: Seen) -> list[LedgerEntry]:
    with lease.within_cap():
        due = _still_due(payout, seen)
        ledger.record_all(actor, [(payment.submission, _told(payment)) for payment in due])
        return ledger.order_all(
            [
                LedgerEntry(posting=each.submission.posting, actor=actor, **vars(each))
                for each in due
            ]
        )


def _still_due(payout: Payout, seen: Seen) -> list[Payment]:
    planned = [payment.submission for payment in payout.payments]
    fresh = {each.pk: each for each in _afresh(payout.study, payout.origin, planned)}
    due = []
    for payment in payout.payments:
        submission = fresh[payment.submission.pk]
        seen.check(f"Submission {submission.pk}", facts(submission))
        with suppress(UserError):
            if payment.kind == Kind.BONUS:
                due.append(_bonus(submission, payment.amount, payment.message))
            elif facts(submission) == facts(payment.submission):
                due.append(_reward(submission))
    return due


def _told(payment: Payment) -> str:
    amount = show_money(payment.amount, payment.submission.recruitment.currency)
    texts: dict[str, str] = {
        Kind.APPROVE: f"approved it, for {amount}",
        Kind.COMPENSATE: f"granted the reward of {amount} as compensation",
        Kind.BONUS: f"granted a bonus of {amount}: {payment.message}",
    }
    return texts[payment.kind]


def _reward(submission: Any) -> Payment:
    """One key for both ways of paying it, so that nobody gets both."""
    posting, key = submission.posting, f"reward:{submission.pk}"
    if submission.stage == Stage.REVIEW:
        return Payment(submission, Kind.APPROVE, key, posting.reward, posting.fee)
    marketplace = marketplace_for(submission.recruitment)
    if submission.stage == Stage.REJECTED:
        if submission.status != Status.REJECTED:
            raise UserError(
                f"The rejection of submission {submission.pk} is under way. "
                f"First run `recruit sync {submission.recruitment.study.name}`."
            )
        if marketplace and not marketplace.overrides_rejections:
            raise UserError(
                f"Reverse the rejection of submission {submission.pk} on "
                f"{submission.recruitment.get_via_display()}'s own site, then sync."
            )
        return Payment(submission, Kind.APPROVE, key, posting.reward, posting.fee)
    if submission.stage != Stage.OWED:
        raise UserError(
            f"Submission {submission.pk} has no reward to pay: its stage is "
            f"'{Stage(submission.stage).label}'. To give more, use a bonus."
        )
    _require_reachable(submission)
    fee = posting.fee if marketplace and Kind.COMPENSATE in marketplace.orders else 0
    return Payment(submission, Kind.COMPENSATE, key, posting.reward, fee, COMPENSATION)


def _bonus(submission: Submission, amount: int, reason: str) -> Payment:
    _require_reachable(submission)
    digest = hashlib.sha256(f"{amount} {reason}".encode()).hexdigest()[:32]
    key = f"bonus:{submission.pk}:{digest}"
    earlier = submission.entries.filter(key=key).exclude(status=LedgerEntry.Status.FAILED)
    if entry := earlier.first():
        raise UserError(_repeat_of(entry))
    # The marketplace's own figure replaces this before paying.
    fee = estimated_fee(submission.posting, amount)
    return Payment(submission, Kind.BONUS, key, amount, fee, reason)


def _repeat_of(bonus: LedgerEntry) -> str:
    subject, cure = f"Submission {bonus.submission_id}", "For a second, give another reason."
    if bonus.status == LedgerEntry.Status.DONE:
        return f"{subject} has had this bonus. {cure}"
    if bonus.status == LedgerEntry.Status.LISTED:
        return f"{subject} has had this bonus listed already, for you to pay by hand. {cure}"
    return f"{subject}: this bonus was ordered before. {ledger.outcome_of(bonus)}"


def _require_reachable(submission: Submission) -> None:
    if not submission.worker_id:
        raise UserError(
            f"The worker's id was erased from submission {submission.pk}, so they cannot be paid."
        )
    if submission.status == Status.WORKING and not submission.recruitment.by_hand:
        raise UserError(
            f"The worker may still submit number {submission.pk}. Wait for that, or its time-out."
        )


def _budget_of(chosen: Sequence[Submission]) -> tuple[Study, str]:
    budgets = {(each.recruitment.study, each.recruitment.origin) for each in chosen}
    if len(budgets) != 1:
        raise UserError("Choose at least one submission, all of one study and origin.")
    return budgets.pop()


def _afresh(study: Study, origin: str, chosen: Iterable[Submission]) -> list[Any]:
    return list(submissions(study, origin).filter(pk__in=[each.pk for each in chosen]))
