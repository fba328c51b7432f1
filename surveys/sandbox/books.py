"""What both stand-ins keep: a clock that tests can wind, and a record of money paid out."""

import time
from decimal import ROUND_HALF_UP, Decimal
from typing import Literal

from pydantic import BaseModel

DAY = 86_400


class Clock(BaseModel):
    ahead: float = 0

    def now(self) -> float:
        return time.time() + self.ahead


class Payment(BaseModel):
    kind: Literal["reward", "bonus"]
    worker: str
    work: str  # The assignment or submission.
    amount: int
    fee: int
    at: float
    reason: str = ""


class Books(BaseModel):
    """Amounts are cents."""

    deposited: int = 1_000_000
    payments: list[Payment] = []

    @property
    def spent(self) -> int:
        return sum(payment.amount + payment.fee for payment in self.payments)

    def earned(self, worker: str) -> int:
        return sum(payment.amount for payment in self.payments if payment.worker == worker)

    def bonuses(self, work: str) -> list[Payment]:
        return [each for each in self.payments if each.kind == "bonus" and each.work == work]


class WorkerRefused(Exception):
    """A worker tried something that the marketplace does not allow."""


def percent_of(cents: int, percent: str) -> int:
    return int((cents * Decimal(percent) / 100).to_integral_value(ROUND_HALF_UP))


def decimal_text(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02}"
