"""Studies, submissions and bonuses on Prolific."""

import math
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from surveys.marketplaces.interface import Refused, Snapshot, Work, nothing_to_do
from surveys.marketplaces.money import decimal_text, show_money
from surveys.marketplaces.prolific.client import Client, NotFound
from surveys.marketplaces.prolific.draft import draft_for
from surveys.marketplaces.prolific.group import keep_group
from surveys.marketplaces.prolific.recruiter import AT_WORK, ProlificRecruiter
from surveys.models import LedgerEntry, Posting, Recruitment, Submission

Kind, State, Status = LedgerEntry.Kind, Posting.State, Submission.Status
Call = Callable[[], str | None]

AUTO_APPROVAL = timedelta(days=21)
# Anything else, such as RESERVED or PROCESSING, still holds its place.
STATUSES = {
    "AWAITING REVIEW": Status.SUBMITTED,
    "APPROVED": Status.APPROVED,
    "PARTIALLY APPROVED": Status.APPROVED,
    "REJECTED": Status.REJECTED,
    "RETURNED": Status.RETURNED,
    "SCREENED OUT": Status.SCREENED_OUT,
    "TIMED-OUT": Status.LAPSED,
}
STOPPED_OR_FULL = ("AWAITING REVIEW", "COMPLETED")
# A scheduled study counts as open, since it will offer its places without another word from us.
STATES = {"UNPUBLISHED": State.DRAFT, "PAUSED": State.PAUSED}
STOPPED_THERE = (
    "The study was stopped on Prolific, which cannot restart it. Stop recruiting here too, "
    "and then post the places that are still needed."
)
GROUP_DELETED = (
    "The study's participant group was deleted on Prolific, so nobody is offered it. Stop "
    "recruiting here, and then post the places that are still needed."
)
CATEGORIES = {"too_quick": "TOO_QUICKLY"}  # The others differ only in letter case.


class ProlificMarketplace:
    orders: frozenset[str] = frozenset(Kind) - {Kind.BAR_REPEAT, Kind.BLOCK, Kind.UNBLOCK}
    batch_size = 1_000_000
    keeps_drafts = True
    rejection_frees_place = True
    overrides_rejections = True
    guards_bonuses = False

    def __init__(self, recruitment: Recruitment) -> None:
        self.recruitment = recruitment
        self.client = Client(recruitment)

    def room(self, posting: Posting) -> int:
        return self.batch_size - posting.places

    def read(self, posting: Posting) -> Snapshot:
        try:
            rows = self.client.list_all(
                "submissions/", study=posting.remote_id, ordering="started_at", page_size=100
            )
            study = self._study(posting)
        except NotFound:
            if not (self.recruitment.is_local or posting.state == State.DRAFT):
                raise  # A published study is never deleted: the token is another account's.
            return Snapshot(State.ENDED, posting.places, 0, 0, [])
        work = [_work(row, study) for row in rows]
        statuses = [each.status for each in work]
        places, working = int(study["total_available_places"]), statuses.count(Status.WORKING)
        submitted = statuses.count(Status.SUBMITTED) + statuses.count(Status.APPROVED)
        free, vacated = max(0, places - submitted - working), sum(map(_was_vacated, rows))
        state = _state(posting, study["status"], free)
        # Prolific pauses a full study when a submission leaves it, and shows that like any pause.
        # We know it by this: nobody is at work, and every free place was vacated since we looked.
        paused_itself = (
            state == State.PAUSED
            and posting.state != State.PAUSED
            and not any(row["status"] in AT_WORK for row in rows)
            and 0 < free <= vacated - posting.vacated
        )
        price = self._edited_price(posting, round(study["reward"]), places)
        return Snapshot(state, places, free, working, work, price, vacated, paused_itself)

    def _edited_price(self, posting: Posting, reward: int, places: int) -> tuple[int, int] | None:
        if reward == posting.reward:
            return None
        return reward, ProlificRecruiter(self.recruitment).fee(places, reward)

    def set_state(self, posting: Posting, state: Posting.State) -> None:
        start = "PUBLISH" if posting.state == State.DRAFT else "START"
        action = {State.OPEN: start, State.PAUSED: "PAUSE", State.ENDED: "STOP"}[state]
        path = f"studies/{posting.remote_id}/transition/"
        try:
            self.client.ask("POST", path, {"action": action})
        except Refused as refusal:
            # A repeat of a call that worked may be refused too.
            if (now := self.read(posting).state) in (state, State.FULL):
                return
            if now == State.ENDED and action == "START":
                raise Refused(STOPPED_THERE) from refusal
            if now != State.OPEN or self._study(posting)["status"] != "SCHEDULED":
                raise
            self.client.ask("POST", path, {"action": "CANCEL_PUBLISH"})

    def prepare(self, entry: LedgerEntry, again: bool) -> Call:
        if entry.kind == Kind.POST:
            return self._prepare_draft(entry, again)
        if entry.kind == Kind.ADD_PLACES:
            if self._study(entry.posting)["total_available_places"] >= entry.posting.places:
                return nothing_to_do
            total = {"total_available_places": entry.posting.places}
            return partial(self._order, "PATCH", f"studies/{entry.posting.remote_id}/", total)
        assert entry.submission
        if entry.kind in LedgerEntry.BONUSES:
            return self._prepare_bonus(entry, entry.submission)
        path = f"submissions/{entry.submission.session_id}/"
        if entry.kind == Kind.REQUEST_RETURN:
            if again and self.client.ask("GET", path).get("return_requested"):
                return nothing_to_do
            reasons = {"request_return_reasons": [entry.message]}
            return partial(self._order, "POST", f"{path}request-return/", reasons)
        if entry.kind == Kind.APPROVE and entry.submission.status == Status.REJECTED:
            return self._prepare_reversal(path)
        body = {"action": entry.kind.upper()}
        if entry.kind == Kind.REJECT:
            category = CATEGORIES.get(entry.category, entry.category.upper())
            body |= {"message": entry.message, "rejection_category": category}
        return partial(self._order, "POST", f"{path}transition/", body)

    def bonuses_paid(self, submission: Submission) -> list[int]:
        found = self.client.ask("GET", f"submissions/{submission.session_id}/")
        return [round(amount) for amount in found.get("bonus_payments") or []]

    def update_invitations(self) -> None:
        try:
            if self.recruitment.group_id:  # The first draft makes it.
                keep_group(self.recruitment)
        except NotFound:
            if self.recruitment.status != Recruitment.Status.STOPPED:
                raise Refused(GROUP_DELETED) from None

    def _order(self, method: str, path: str, body: Any = None) -> None:
        self.client.send(method, path, body)

    def _study(self, posting: Posting) -> dict[str, Any]:
        return self.client.ask("GET", f"studies/{posting.remote_id}/")

    def _prepare_reversal(self, path: str) -> Call:
        """A rejected submission has to go back to review before it can be approved."""
        still_rejected = self.client.ask("GET", path)["status"] == "REJECTED"

        def reverse_and_approve() -> None:
            if still_rejected:
                try:
                    self._order("POST", f"{path}transition/", {"action": "UNREJECT"})
                except Refused as refusal:
                    cure = "Reverse the rejection on Prolific's own site, then sync and pay."
                    raise Refused(f"{refusal} {cure}") from None
            self._order("POST", f"{path}transition/", {"action": "APPROVE"})

        return reverse_and_approve

    def _prepare_bonus(self, entry: LedgerEntry, submission: Submission) -> Call:
        # This one amount is in pounds or dollars, and the answer is in pence or cents.
        line = f"{submission.session_id},{decimal_text(entry.amount)}"
        asked = {"study_id": entry.posting.remote_id, "csv_bonuses": line}
        batch = self.client.ask("POST", "submissions/bonus-payments/", asked)
        if round(batch["amount"], 2) != entry.amount:
            meant, understood = (
                show_money(round(amount), entry.currency)
                for amount in (entry.amount, batch["amount"])
            )
            raise Refused(f"Prolific read a bonus of {meant} as {understood}, so it was not paid.")
        entry.fee = math.ceil(batch["total_amount"]) - entry.amount
        return partial(self._order, "POST", f"bulk-bonus-payments/{batch['id']}/pay/")

    def _prepare_draft(self, entry: LedgerEntry, again: bool) -> Call:
        name = f"evalsite {self.recruitment.study.name} {entry.posting.key}"
        for study in self.client.list_all("studies/") if again else []:
            if study.get("internal_name") == name:
                return partial(str, study["id"])
        if self.recruitment.study.follows_id:
            keep_group(self.recruitment)
        draft = {**draft_for(self.recruitment, entry), "internal_name": name}
        return lambda: self.client.send("POST", "studies/", draft)["id"]


def _state(posting: Posting, status: str, free: int) -> Posting.State:
    if status not in STOPPED_OR_FULL:
        return STATES.get(status, State.OPEN)
    if free:
        return State.ENDED
    # A person's pause still stands after those who were at work have filled the study.
    halted = posting.state == State.PAUSED and not posting.may_open
    return State.PAUSED if halted else State.FULL


def _was_vacated(row: dict[str, Any]) -> bool:
    completed = bool(row.get("completed_at") or row.get("study_code"))
    return row["status"] == "REJECTED" or (row["status"] == "RETURNED" and completed)


def _screen_out_pay(row: dict[str, Any], study: dict[str, Any]) -> int:
    """Our drafts have no code that pays this, but a researcher can add one on Prolific's site."""
    if STATUSES.get(row["status"]) != Status.SCREENED_OUT:
        return 0
    rewards = {
        code.get("code"): round(action.get("fixed_screen_out_reward") or 0)
        for code in study.get("completion_codes") or []
        for action in code.get("actions") or []
        if action.get("action") == "FIXED_SCREEN_OUT_PAYMENT"
    }
    return rewards.get(row.get("study_code"), max(rewards.values(), default=0))


def _work(row: dict[str, Any], study: dict[str, Any]) -> Work:
    # Where the listing gives no time of completion, the start gives an early warning.
    since = row.get("completed_at") or row.get("started_at")
    return Work(
        row["id"],
        row["participant_id"],
        STATUSES.get(row["status"], Status.WORKING),
        return_requested=bool(row["return_requested"]) if "return_requested" in row else None,
        auto_approves_at=datetime.fromisoformat(since) + AUTO_APPROVAL if since else None,
        screen_out_pay=_screen_out_pay(row, study),
    )
