"""Seeded misbehaviour of the requester APIs."""

import random
from enum import StrEnum


class Fault(StrEnum):
    THROTTLED = "throttled"  # Refused as too frequent. Nothing happened.
    FAILED = "failed"  # A 500. Nothing happened.
    FAILED_LATE = "failed late"  # A 500, although the request took effect.
    LOST = "lost"  # The request took effect and the connection closed without an answer.
    REPEATED = "repeated"  # The request arrived twice, or a listing repeats a row.


SHARES = {
    Fault.LOST: 1 / 4,
    Fault.THROTTLED: 1 / 4,
    Fault.FAILED: 1 / 8,
    Fault.FAILED_LATE: 1 / 8,
    Fault.REPEATED: 1 / 4,
}


class Faults:
    """Spoils a share of all calls."""

    def __init__(self, share: float = 0, seed: int = 0) -> None:
        self._chances = [*(share * each for each in SHARES.values()), 1 - share]
        self._random = random.Random(seed)

    def draw(self, call: str) -> Fault | None:
        """`call` is an operation, or "METHOD path". It lets a test spoil calls of its choice."""
        return self._random.choices([*SHARES, None], self._chances)[0]
