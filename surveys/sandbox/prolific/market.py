"""The state of the Prolific stand-in, and what time and participants do to it."""

import hashlib
import secrets
from typing import Any, Literal

from pydantic import BaseModel

from surveys.sandbox.books import DAY, Books, Payment, WorkerRefused, percent_of

WORKSPACE = "5a4db0c5a4db0c5a4db0c001"
PROJECT = "5a4db0c5a4db0c5a4db0c002"
APPROVAL_DELAY = 21 * DAY
LONGEST_MINUTES = 24 * 60
HOLDS_A_PLACE = ("ACTIVE", "AWAITING REVIEW", "APPROVED")


def new_id() -> str:
    return secrets.token_hex(12)


def fee_on(cents: int) -> int:
    return percent_of(cents, "33.33")


class Submission(BaseModel):
    id: str
    participant: str
    status: Literal[
        "ACTIVE", "AWAITING REVIEW", "APPROVED", "REJECTED", "RETURNED", "SCREENED OUT", "TIMED-OUT"
    ] = "ACTIVE"
    started_at: float
    completed_at: float | None = None
    code: str | None = None
    return_requested: float | None = None
    message: str = ""
    child_study: str = ""  # In a quota sample, the child study that recruited the participant.


class Study(BaseModel):
    id: str
    request: dict[str, Any]
    places: int
    phase: Literal["draft", "scheduled", "running", "paused", "stopped"] = "draft"
    submissions: list[Submission] = []

    @property
    def reward(self) -> int:
        return self.request["reward"]

    @property
    def place_cost(self) -> int:
        return self.reward + fee_on(self.reward)

    def count(self, *statuses: str) -> int:
        return sum(submission.status in statuses for submission in self.submissions)

    @property
    def untaken(self) -> int:
        return max(0, self.places - self.count(*HOLDS_A_PLACE))

    @property
    def is_full(self) -> bool:
        return self.count("AWAITING REVIEW", "APPROVED") >= self.places

    @property
    def status(self) -> str:
        if self.phase in ("draft", "scheduled"):
            return "UNPUBLISHED" if self.phase == "draft" else "SCHEDULED"
        if self.phase == "stopped" or self.is_full:
            return "AWAITING REVIEW" if self.count("ACTIVE", "AWAITING REVIEW") else "COMPLETED"
        return "PAUSED" if self.phase == "paused" else "ACTIVE"

    def vacate(self, submission: Submission, status: Literal["REJECTED", "RETURNED"]) -> None:
        """A full study does not offer the place again. It pauses until it is told to START."""
        was_full = self.is_full
        submission.status = status
        if self.phase == "running" and was_full and not self.is_full:
            self.phase = "paused"

    def child_for(self, participant: str) -> str:
        """A quota sample has a child study for each quota. Here the id decides who is in which."""
        filters = self.request.get("filters", [])
        quotas = [name for each in filters for name in each.get("weightings") or {}]
        if not quotas:
            return ""
        quota = quotas[int(participant, 16) % len(quotas)]
        return hashlib.sha256(f"{self.id} {quota}".encode()).hexdigest()[:24]

    def limit(self, name: str, default: int) -> float:
        value = (self.request.get("submissions_config") or {}).get(name, default)
        return float("inf") if value == -1 else value

    def selected(self, filter_id: str) -> list[str]:
        filters = self.request.get("filters", [])
        chosen = [each for each in filters if each["filter_id"] == filter_id]
        return [value for each in chosen for value in each.get("selected_values", [])]


class Group(BaseModel):
    name: str
    members: set[str] = set()


class BonusBatch(BaseModel):
    study: str
    lines: list[tuple[str, str, int]]  # Participant, submission, cents.


class ProlificMarket(BaseModel):
    books: Books = Books()
    currency: str = "USD"
    studies: dict[str, Study] = {}
    batches: dict[str, BonusBatch] = {}
    groups: dict[str, Group] = {}

    def held(self) -> int:
        return sum(
            study.place_cost
            * (
                study.count("ACTIVE", "AWAITING REVIEW")
                + (study.untaken if study.phase in ("running", "paused") else 0)
            )
            for study in self.studies.values()
        )

    def available(self) -> int:
        return self.books.deposited - self.books.spent - self.held()

    def work(self) -> list[tuple[Study, Submission]]:
        return [(study, each) for study in self.studies.values() for each in study.submissions]

    def work_of(self, participant: str) -> list[tuple[Study, Submission]]:
        return [(study, each) for study, each in self.work() if each.participant == participant]

    def catch_up(self, now: float) -> None:
        for study, each in self.work():
            allowed = 60 * (study.request.get("maximum_allowed_time") or LONGEST_MINUTES)
            if each.status == "ACTIVE" and now > each.started_at + allowed:
                each.status = "TIMED-OUT"
            elif (
                each.status == "AWAITING REVIEW"
                and now >= (each.completed_at or now) + APPROVAL_DELAY
            ):
                self.approve(study, each, now)

    def approve(self, study: Study, submission: Submission, now: float) -> None:
        submission.status = "APPROVED"
        self.pay("reward", submission.participant, submission.id, study.reward, now)

    def pay(
        self, kind: Literal["reward", "bonus"], worker: str, work: str, amount: int, now: float
    ) -> None:
        self.books.payments.append(
            Payment(kind=kind, worker=worker, work=work, amount=amount, fee=fee_on(amount), at=now)
        )

    def obstacle(self, study: Study, participant: str) -> str:
        """Why this participant cannot start the study, or nothing."""
        earlier = [each.id for each, _ in self.work_of(participant)]
        if earlier.count(study.id) >= study.limit("max_submissions_per_participant", 1):
            return "You have already taken part in this study."
        if participant in study.selected("custom_blocklist") or set(earlier) & set(
            study.selected("previous_studies_blocklist")
        ):
            return "You are not eligible for this study."
        groups = [self.groups.get(each) for each in study.selected("participant_group_allowlist")]
        if groups and not any(group and participant in group.members for group in groups):
            return "You are not eligible for this study."
        if study.status != "ACTIVE" or not study.untaken:
            return "This study has no places left."
        if study.count("ACTIVE") >= study.limit("max_concurrent_submissions", -1):
            return "This study is in high demand. Try again shortly."
        return ""

    def accept(self, participant: str, now: float, study_id: str = "") -> tuple[Study, Submission]:
        """Take a place in this study, or in any. A participant does one study at a time."""
        for study, submission in self.work_of(participant):
            if submission.status == "ACTIVE":
                if study_id in ("", study.id):
                    return study, submission
                raise WorkerRefused("Finish or return your current study first.")
        obstacle = "No study is on offer."
        for study in self.studies.values():
            if study_id in ("", study.id) and not (obstacle := self.obstacle(study, participant)):
                submission = Submission(id=new_id(), participant=participant, started_at=now)
                submission.child_study = study.child_for(participant)
                study.submissions.append(submission)
                return study, submission
        raise WorkerRefused(obstacle)

    def give_back(self, participant: str, study_id: str = "") -> None:
        """Return the latest submission that has not been reviewed, finished or not."""
        for study, each in reversed(self.work_of(participant)):
            if each.status in ("ACTIVE", "AWAITING REVIEW") and study_id in ("", study.id):
                study.vacate(each, "RETURNED")
                return

    def complete(self, participant: str, code: str, now: float) -> Submission:
        """Enter a completion code. As on Prolific, any code is taken."""
        work = self.work_of(participant)
        if work and work[-1][1].code == code:
            return work[-1][1]
        if not work or work[-1][1].status != "ACTIVE":
            raise WorkerRefused("You have no study in progress. It may have timed out.")
        study, submission = work[-1]
        submission.status, submission.completed_at = "AWAITING REVIEW", now
        submission.code = code or "NOCODE"
        for entry in study.request["completion_codes"]:
            for action in entry["actions"] if entry["code"] == code else []:
                if action["action"] == "AUTOMATICALLY_APPROVE":
                    self.approve(study, submission, now)
                elif action["action"] == "REQUEST_RETURN":
                    submission.return_requested = now
                    submission.message = action["return_reason"]
        return submission
