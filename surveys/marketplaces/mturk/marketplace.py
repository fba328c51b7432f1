"""HITs, assignments, bonuses and qualifications."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import cached_property, partial
from typing import Any
from xml.sax.saxutils import escape

from django.utils import timezone

from surveys.marketplaces.interface import (
    MarketplaceError,
    NoAnswer,
    Refused,
    Snapshot,
    Work,
    nothing_to_do,
)
from surveys.marketplaces.money import decimal_text, minor_units
from surveys.marketplaces.mturk.client import Client, RequestRefused
from surveys.marketplaces.mturk.qualifications import find_or_create, requirements
from surveys.marketplaces.mturk.recruiter import fee_on
from surveys.models import LedgerEntry, Posting, Recruitment, Submission
from surveys.study_file.language import in_language_of, translated

Kind, State = LedgerEntry.Kind, Posting.State
Call = Callable[[], str | None]

QUESTION = (
    '<ExternalQuestion xmlns="http://mechanicalturk.amazonaws.com/'
    'AWSMechanicalTurkDataSchemas/2006-07-14/ExternalQuestion.xsd">'
    "<ExternalURL>{url}</ExternalURL><FrameHeight>0</FrameHeight></ExternalQuestion>"
)
DAY = 86_400
# Mechanical Turk refuses to extend a HIT that is very new or very old.
EXTENDABLE = (timedelta(minutes=1), timedelta(days=30))


class MTurkMarketplace:
    orders: frozenset[str] = frozenset(Kind) - {Kind.COMPENSATE, Kind.REQUEST_RETURN}
    batch_size = 9  # From ten assignments on, the fee doubles.
    keeps_drafts = False
    rejection_frees_place = False
    overrides_rejections = True
    guards_bonuses = True

    def __init__(self, recruitment: Recruitment) -> None:
        self.recruitment = recruitment
        self.client = Client(recruitment)
        self.protocol = recruitment.study.protocol
        self.settings = self.protocol.recruiting.mturk

    def room(self, posting: Posting) -> int:
        age = timezone.now() - posting.created_at
        return self.batch_size - posting.places if EXTENDABLE[0] < age < EXTENDABLE[1] else 0

    def read(self, posting: Posting) -> Snapshot:
        try:
            hit = self._hit(posting)
        except RequestRefused as refusal:
            if refusal.code != "hitdoesnotexist":
                raise
            return Snapshot(State.ENDED, posting.places, 0, 0, [])
        listed = self.client.list_all("list_assignments_for_hit", "Assignments", HITId=hit["HITId"])
        work = {
            row["AssignmentId"]: Work(
                row["AssignmentId"],
                row["WorkerId"],
                Submission.Status(row["AssignmentStatus"].lower()),
                auto_approves_at=row.get("AutoApprovalTime"),
            )
            for row in listed
        }
        # Submitted work is in none of the HIT's counters, and an expired HIT offers nothing.
        unsubmitted = max(0, hit["MaxAssignments"] - len(work))
        working = min(unsubmitted, hit["NumberOfAssignmentsPending"])
        state = State.OPEN if hit["Expiration"] > timezone.now() else State.ENDED
        return Snapshot(
            state if unsubmitted else State.FULL,
            places=hit["MaxAssignments"],
            free=unsubmitted - working,
            working=working,
            work=list(work.values()),
        )

    def set_state(self, posting: Posting, state: Posting.State) -> None:
        # A time is accepted only once for each HIT, so the past one must differ from call to call.
        days = self.settings.lifetime_days if state == State.OPEN else -1
        expiry = timezone.now() + timedelta(days=days)
        expire = partial(self.client.ask, "update_expiration_for_hit", ExpireAt=expiry)
        _unless_duplicate(partial(expire, HITId=posting.remote_id))

    def prepare(self, entry: LedgerEntry, again: bool) -> Call:
        if entry.kind == Kind.POST:
            return self._prepare_hit(entry, again)
        if entry.kind == Kind.ADD_PLACES:
            return self._prepare_extension(entry)
        assert entry.submission
        if entry.kind == Kind.BONUS:
            return self._prepare_bonus(entry, entry.submission, again)
        if entry.kind in (Kind.APPROVE, Kind.REJECT):
            return partial(self._decide, entry, entry.submission)
        qualification = self._took_part if entry.kind == Kind.BAR_REPEAT else self._blocked
        change = self._revoke if entry.kind == Kind.UNBLOCK else self._grant
        return partial(change, qualification, entry.submission.worker_id)

    def bonuses_paid(self, submission: Submission) -> list[int]:
        distinct = {(row["Reason"], row["GrantTime"]): row for row in self._bonuses(submission)}
        return [minor_units(row["BonusAmount"]) for row in distinct.values()]

    def _prepare_hit(self, entry: LedgerEntry, again: bool) -> Call:
        posting = entry.posting
        # The token lapses after a day. By then the listing, which lags, has caught up.
        for hit in self.client.list_all("list_hits", "HITs") if again else []:
            if hit.get("RequesterAnnotation") == posting.key:
                return partial(str, hit["HITId"])
        with in_language_of(self.protocol):
            title = translated(self.protocol.title)
            description = translated(self.protocol.recruiting.description)
        request = {
            "Title": title,
            "Description": description,
            "Keywords": self.settings.keywords,
            "Reward": decimal_text(posting.reward),
            "MaxAssignments": entry.places,
            "AssignmentDurationInSeconds": self.protocol.recruiting.max_minutes * 60,
            "LifetimeInSeconds": self.settings.lifetime_days * DAY,
            "AutoApprovalDelayInSeconds": self.settings.auto_approve_days * DAY,
            "Question": QUESTION.format(url=escape(self.recruitment.entry_url)),
            "QualificationRequirements": requirements(
                self.settings, self.recruitment.endpoint, absent=[self._took_part, self._blocked]
            ),
            "RequesterAnnotation": posting.key,
            "UniqueRequestToken": entry.token,
        }
        return partial(self._create_hit, request)

    def _create_hit(self, request: dict[str, Any]) -> str:
        try:
            return self.client.send("create_hit", **request)["HIT"]["HITId"]
        except RequestRefused as refusal:
            if not refusal.is_duplicate:
                raise
            candidates = re.findall(r"\b[A-Z0-9]{20,64}\b", refusal.message)
        # Whatever goes wrong from here on, the HIT exists.
        for candidate in candidates:
            with suppress(MarketplaceError):
                hit = self.client.ask("get_hit", HITId=candidate)["HIT"]
                if hit.get("RequesterAnnotation") == request["RequesterAnnotation"]:
                    return candidate
        raise NoAnswer("Mechanical Turk has the HIT, and has not yet said which it is.")

    def _prepare_extension(self, entry: LedgerEntry) -> Call:
        missing = entry.posting.places - self._hit(entry.posting)["MaxAssignments"]
        if missing <= 0:
            return nothing_to_do
        return self._once(
            "create_additional_assignments_for_hit",
            HITId=entry.posting.remote_id,
            NumberOfAdditionalAssignments=missing,
            UniqueRequestToken=entry.token,
        )

    def _prepare_bonus(self, entry: LedgerEntry, submission: Submission, again: bool) -> Call:
        entry.fee = fee_on(entry.amount)
        reference = f"(ref. {entry.token[:12]})"
        if again and any(row["Reason"].endswith(reference) for row in self._bonuses(submission)):
            return nothing_to_do
        return self._once(
            "send_bonus",
            WorkerId=submission.worker_id,
            AssignmentId=submission.session_id,
            BonusAmount=decimal_text(entry.amount),
            Reason=f"{entry.message} {reference}",
            UniqueRequestToken=entry.token,
        )

    def _decide(self, entry: LedgerEntry, submission: Submission) -> None:
        wanted = "Approved" if entry.kind == Kind.APPROVE else "Rejected"
        status = self._status(submission)
        if status == wanted:
            return
        request: dict[str, Any] = {"AssignmentId": submission.session_id}
        if entry.message:
            request["RequesterFeedback"] = entry.message
        # A rejection made elsewhere, which we have not seen yet, is not overridden blindly.
        if wanted == "Approved" and submission.status == Submission.Status.REJECTED:
            request["OverrideRejection"] = True
        try:
            self.client.send(f"{entry.kind}_assignment", **request)
        except RequestRefused:
            if self._status(submission) != wanted:
                raise

    def _status(self, submission: Submission) -> str:
        found = self.client.ask("get_assignment", AssignmentId=submission.session_id)["Assignment"]
        if submission.worker_id and found["WorkerId"] != submission.worker_id:
            raise Refused("Mechanical Turk gave this assignment to another worker.")
        return found["AssignmentStatus"]

    def _grant(self, qualification: str, worker: str) -> None:
        self.client.send(
            "associate_qualification_with_worker",
            QualificationTypeId=qualification,
            WorkerId=worker,
            IntegerValue=1,
            SendNotification=False,
        )

    def _revoke(self, qualification: str, worker: str) -> None:
        operation = "disassociate_qualification_from_worker"
        try:
            self.client.send(operation, QualificationTypeId=qualification, WorkerId=worker)
        except RequestRefused as refusal:
            if refusal.code != "qualificationdoesnotexist":
                raise

    def _once(self, operation: str, **request: Any) -> Call:
        return partial(_unless_duplicate, partial(self.client.send, operation, **request))

    def _hit(self, posting: Posting) -> dict[str, Any]:
        return self.client.ask("get_hit", HITId=posting.remote_id)["HIT"]

    def _bonuses(self, submission: Submission) -> list[dict[str, Any]]:
        rows = self.client.list_all(
            "list_bonus_payments", "BonusPayments", AssignmentId=submission.session_id
        )
        return [row for row in rows if row["WorkerId"] == submission.worker_id]

    @cached_property
    def _took_part(self) -> str:
        study = self.recruitment.study.pseudonym("study", self.recruitment.origin)
        return find_or_create(self.client, f"Has taken part in chat study {study}")

    @cached_property
    def _blocked(self) -> str:
        """A real block can get a worker suspended. This only hides our HITs from them."""
        return find_or_create(self.client, "Not offered this requester's chat studies")


def _unless_duplicate(call: Callable[[], object]) -> None:
    """A repeat is answered with an error, which means that the first call worked."""
    try:
        call()
    except RequestRefused as refusal:
        if not refusal.is_duplicate:
            raise
