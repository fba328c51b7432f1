"""What every way of recruiting provides, in words that belong to none of them."""

import csv
import io
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import ClassVar, Protocol, TypeVar

from chatbots.errors import UserError
from surveys.marketplaces.money import decimal_text
from surveys.models import LedgerEntry, Posting, Recruitment, Submission

T = TypeVar("T")
ATTEMPTS = 5
FIRST_PAUSE_SECONDS = 0.25
ANONYMOUS = "anonymous-"  # Starts the id that we make up for a worker who brings none.

REJECTION_CATEGORIES = {
    "low_effort": "Low effort",
    "failed_instructions": "Did not follow the instructions",
    "failed_check": "Failed the attention check",
    "too_quick": "Finished implausibly fast",
    "no_data": "Submitted without doing the study",
    "other": "Another reason",
}


class MarketplaceError(UserError):
    """Its message never holds a credential or a worker's id."""


class Refused(MarketplaceError):
    """The marketplace said no. Nothing happened, and asking again will not help."""


class NotSent(MarketplaceError):
    """Nothing happened, and a later try may work."""


class NoAccess(NotSent):
    """Nothing happened, and nothing will until the credentials are mended."""


class NoAnswer(MarketplaceError):
    """The request may or may not have taken effect."""


class BadArrival(Exception):
    """The message is for the worker. Give it in English, since the page translates it."""


class Outcome(StrEnum):
    FINISHED = "finished"
    NO_CONSENT = "no consent"
    SCREENED_OUT = "screened out"
    OUR_FAULT = "our fault"
    UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Arrival:
    posting: Posting
    worker_id: str
    session_id: str
    rater: str = ""  # Their pseudonym, if an earlier wave gave them one by another way in.
    waited: float = 0  # Seconds for which we kept them in line.


@dataclass(frozen=True)
class HandBack:
    """How the last page returns a worker to where they came from."""

    note: str = ""
    code: str = ""
    url: str = ""
    form_action: str = ""
    form_fields: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Quote:
    fee: int = 0  # For one place.
    balance: int | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Work:
    session_id: str
    worker_id: str
    status: Submission.Status
    return_requested: bool | None = None  # None if the marketplace does not say.
    auto_approves_at: datetime | None = None
    screen_out_pay: int = 0  # What the marketplace itself paid them on screening them out.


@dataclass(frozen=True)
class Snapshot:
    state: Posting.State
    places: int
    free: int
    working: int
    work: list[Work]
    price: tuple[int, int] | None = None  # A place's reward and fee, if they were edited there.
    vacated: int = 0  # Submitted work that was then rejected or returned.
    paused_itself: bool = False  # The marketplace paused it, so no person's wish is at stake.


class Recruiter(ABC):
    """The worker's way in and out. The defaults suit a site on which you post and pay by hand."""

    # Where it can post, each with its name in the console. The first is the default, so put a
    # local one first: then nothing reaches a real marketplace by accident.
    endpoints: ClassVar[dict[str, str]]
    marketplace: ClassVar[str] = ""  # The path of its `Marketplace` class, if it has an API.
    shortest_rejection: ClassVar[int] = 1  # In characters.
    minimum_hourly: ClassVar[dict[str, int]] = {}  # In minor units, by currency.
    shares_codes: ClassVar[bool] = False  # Whether all who finish get the same completion code.
    invites: ClassVar[bool] = False  # Whether it can offer a later wave to chosen people alone.

    def __init__(self, recruitment: Recruitment) -> None:
        self.recruitment = recruitment

    @abstractmethod
    def identify(self, query: Mapping[str, str]) -> Arrival | None:
        """Who the address says has come, or None for a preview. Makes no call."""

    @abstractmethod
    def hand_back(self, submission: Submission, outcome: Outcome) -> HandBack:
        """What the worker's last page offers."""

    def verify(self, arrival: Arrival, query: Mapping[str, str]) -> None:  # noqa: B027
        """Raise BadArrival unless a first arrival is genuine, as far as that can be known."""

    def study_url(self) -> str:
        """The address to hand out."""
        return self.recruitment.entry_url

    def quote(self, places: int, reward: int) -> Quote:
        return Quote()

    def instructions(self) -> list[str]:
        """What the researcher does next."""
        return [f"Send workers to {self.study_url()}"]

    def forbidden_rejections(self, submission: Submission) -> dict[str, str]:
        """The categories under which the site's rules allow no rejection, each with the reason."""
        return {}

    def payment_lists(self, entries: list[LedgerEntry]) -> dict[str, str]:
        """For paying by hand: the text of each list, by file name."""
        text = io.StringIO()
        rows = csv.writer(text, lineterminator="\n")
        rows.writerow(["entry", "code", "worker", "kind", "amount", "currency"])
        for entry in entries:
            assert entry.submission
            worker = entry.submission.worker_id
            rows.writerow(
                [
                    entry.pk,
                    entry.submission.code,
                    "" if worker.startswith(ANONYMOUS) else worker,
                    "bonus" if entry.kind == LedgerEntry.Kind.BONUS else "reward",
                    decimal_text(entry.amount),
                    entry.currency,
                ]
            )
        return {f"{self.recruitment.via}-payments.csv": text.getvalue()}


class Marketplace(Protocol):
    """The researcher's account, where it has an API."""

    orders: frozenset[str]  # The kinds of ledger entry that it can carry out.
    batch_size: int
    keeps_drafts: bool
    rejection_frees_place: bool
    overrides_rejections: bool
    guards_bonuses: bool  # Whether sending one bonus twice pays once.

    def room(self, posting: Posting) -> int:
        """How many places can be added to it."""

    def read(self, posting: Posting) -> Snapshot: ...

    def set_state(self, posting: Posting, state: Posting.State) -> None: ...

    def prepare(self, entry: LedgerEntry, again: bool) -> Callable[[], str | None]:
        """Do all that is harmless, and return the one call that carries out the order.

        `again` says that an earlier call may have got through. The call that creates a posting
        returns its id. If the marketplace names a fee, this sets `entry.fee`.
        """

    def bonuses_paid(self, submission: Submission) -> list[int]: ...


class InvitingMarketplace(Marketplace, Protocol):
    """That of a recruiter that `invites`."""

    def update_invitations(self) -> None:
        """Offer a later wave to those who can now take part, and to nobody else."""


def nothing_to_do() -> None:
    """What `prepare` returns for an order that has been carried out already."""


def pause_before(attempt: int) -> None:
    if attempt:
        time.sleep(FIRST_PAUSE_SECONDS * 2 ** (attempt - 1) * random.uniform(0.5, 1.5))


def persist(call: Callable[[], T]) -> T:
    """Make a call that is harmless to repeat, backing off while the marketplace is in trouble."""
    for attempt in range(ATTEMPTS - 1):
        pause_before(attempt)
        try:
            return call()
        except NoAccess:
            raise
        except (NotSent, NoAnswer):
            continue
    pause_before(ATTEMPTS - 1)
    return call()
