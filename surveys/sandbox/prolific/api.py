"""The researcher API."""

import json
import re
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import httpx
from pydantic import ValidationError

from surveys.sandbox.prolific import schemas
from surveys.sandbox.prolific.market import (
    PROJECT,
    WORKSPACE,
    BonusBatch,
    Group,
    ProlificMarket,
    Study,
    Submission,
    fee_on,
    new_id,
)

Json = dict[str, Any]
PREFIX = "/api/v1/"
MINIMUM_HOURLY = {"USD": 800, "GBP": 600}
ROUTES = {
    "GET workspaces/": "workspaces",
    "GET workspaces/ID/balance/": "balance",
    "GET projects/ID/": "project",
    "POST study-cost-calculator/": "cost",
    "GET studies/": "list_studies",
    "POST studies/": "create_study",
    "GET studies/ID/": "get_study",
    "PATCH studies/ID/": "change_study",
    "POST studies/ID/transition/": "move_study",
    "GET submissions/": "list_submissions",
    "GET submissions/ID/": "get_submission",
    "POST submissions/ID/transition/": "move_submission",
    "POST submissions/ID/request-return/": "request_return",
    "POST submissions/bonus-payments/": "set_up_bonuses",
    "POST bulk-bonus-payments/ID/pay/": "pay_bonuses",
    "GET participant-groups/": "list_groups",
    "POST participant-groups/": "create_group",
    "GET participant-groups/ID/participants/": "list_members",
    "POST participant-groups/ID/participants/": "add_members",
    "DELETE participant-groups/ID/participants/": "remove_members",
}
# For each action, the statuses that allow it and the status that follows.
SUBMISSION_MOVES = {
    "APPROVE": (("AWAITING REVIEW", "RETURNED", "TIMED-OUT"), "APPROVED"),
    "REJECT": (("AWAITING REVIEW",), "REJECTED"),
    "UNREJECT": (("REJECTED",), "AWAITING REVIEW"),
    "UNRETURN": (("RETURNED",), "AWAITING REVIEW"),
}
SUCCESS = {"create_study": 201, "create_group": 201, "set_up_bonuses": 201, "pay_bonuses": 202}


class ApiError(Exception):
    def __init__(self, detail: str, status: int = 400) -> None:
        super().__init__(detail)
        self.status = status


def error(status: int, detail: Any) -> httpx.Response:
    title = httpx.codes.get_reason_phrase(status)
    body = {"status": status, "error_code": 140_000 + status, "title": title, "detail": detail}
    return httpx.Response(status, json={"error": body})


def _iso(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC).isoformat()


class ProlificApi:
    """Answers one request. `ROUTES` names the method for each call."""

    def __init__(self, market: ProlificMarket, now: float) -> None:
        self.market, self.now = market, now

    def answer(self, request: httpx.Request) -> httpx.Response:
        if not re.fullmatch(r"Token \S+", request.headers.get("Authorization", "")):
            return error(401, "Authentication credentials were not provided.")
        path = request.url.path.removeprefix(PREFIX)
        name = ROUTES.get(f"{request.method} {re.sub('[0-9a-f]{24}', 'ID', path)}")
        if name is None:
            return error(404, "Not found.")
        self.url = request.url
        try:
            self.body = json.loads(request.content or b"{}")
            result = getattr(self, name)(*re.findall("[0-9a-f]{24}", path))
        except ApiError as refusal:
            return error(refusal.status, str(refusal))
        except ValidationError as invalid:
            faults = {".".join(map(str, each["loc"])): [each["msg"]] for each in invalid.errors()}
            return error(400, faults)
        except ValueError:
            return error(400, "The request could not be read.")
        return httpx.Response(SUCCESS.get(name, 200), json=result)

    def workspaces(self) -> Json:
        return {"results": [{"id": WORKSPACE, "title": "Sandbox"}]}

    def project(self, project_id: str) -> Json:
        if project_id != PROJECT:
            raise ApiError("No such project.", 404)
        return {"id": PROJECT, "title": "Sandbox", "type": "PRIVATE", "workspace": WORKSPACE}

    def balance(self, workspace_id: str) -> Json:
        if workspace_id != WORKSPACE:
            raise ApiError("No such workspace.", 404)
        books = self.market.books
        return {
            "currency_code": self.market.currency,
            "total_balance": books.deposited - books.spent,
            "available_balance": self.market.available(),
        }

    def cost(self) -> Json:
        asked = schemas.Cost.model_validate(self.body)
        return {"total_cost": asked.total_available_places * (asked.reward + fee_on(asked.reward))}

    def list_studies(self) -> Json:
        return {"results": [self._study_json(study) for study in self.market.studies.values()]}

    def create_study(self) -> Json:
        draft = schemas.Draft.model_validate(self.body)
        study = Study(id=new_id(), request=self.body, places=draft.total_available_places)
        self.market.studies[study.id] = study
        return self._study_json(study)

    def get_study(self, study_id: str) -> Json:
        return self._study_json(self._study(study_id))

    def change_study(self, study_id: str) -> Json:
        study = self._study(study_id)
        if study.phase == "draft" and isinstance(self.body, dict):
            edited = study.request | {"total_available_places": study.places} | self.body
            study.places = schemas.Draft.model_validate(edited).total_available_places
            study.request = edited
            return self._study_json(study)
        change = schemas.StudyChange.model_validate(self.body)
        places = change.total_available_places or study.places
        if places < study.places:
            raise ApiError("The places of a published study can only be increased.")
        if study.phase == "stopped" and places > study.places:
            self._require_funds(study.place_cost * (study.untaken + places - study.places))
            study.phase = "running"
        else:
            self._require_funds(study.place_cost * (places - study.places))
        study.places = places
        if change.internal_name is not None:
            study.request["internal_name"] = change.internal_name
        return self._study_json(study)

    def move_study(self, study_id: str) -> Json:
        study = self._study(study_id)
        action = schemas.StudyTransition.model_validate(self.body).action
        if action == "PUBLISH" and study.status == "UNPUBLISHED":
            minimum = MINIMUM_HOURLY[self.market.currency]
            if study.reward * 60 < minimum * study.request["estimated_completion_time"]:
                raise ApiError("The reward is below the minimum hourly rate.")
            self._require_funds(study.places * study.place_cost)
            study.phase = "running"
        elif action == "SCHEDULE_PUBLISH" and study.status == "UNPUBLISHED":
            study.phase = "scheduled"
        elif action == "CANCEL_PUBLISH" and study.status == "SCHEDULED":
            study.phase = "draft"
        elif action == "PAUSE" and study.status == "ACTIVE":
            study.phase = "paused"
        elif action == "START" and study.status == "PAUSED":
            study.phase = "running"
        elif action == "STOP" and study.status in ("ACTIVE", "PAUSED"):
            study.phase = "stopped"
        else:
            raise ApiError(f"A study that is {study.status} cannot take the action {action}.")
        return self._study_json(study)

    def list_submissions(self) -> Json:
        study = self._study(self.url.params.get("study", ""))
        participants = Counter(each.participant for each in study.submissions)
        return self._page(
            [
                self._common(each)
                | {
                    "participant_id": each.participant,
                    "study_code": each.code,
                    "has_siblings": participants[each.participant] > 1,
                }
                for each in study.submissions
            ]
        )

    def get_submission(self, submission_id: str) -> Json:
        study, submission = self._submission(submission_id)
        return self._common(submission) | {
            "participant": submission.participant,
            "study_id": submission.child_study or study.id,
            "parent_study_id": study.id if submission.child_study else None,
            "entered_code": submission.code,
            "bonus_payments": [each.amount for each in self.market.books.bonuses(submission.id)],
        }

    def move_submission(self, submission_id: str) -> Json:
        study, submission = self._submission(submission_id)
        rejects = isinstance(self.body, dict) and self.body.get("action") == "REJECT"
        action = (
            (schemas.Rejection if rejects else schemas.Approval).model_validate(self.body).action
        )
        before, after = SUBMISSION_MOVES[action]
        if submission.status == after:
            return self.get_submission(submission_id)
        if submission.status not in before:
            raise ApiError(f"A submission that is {submission.status} cannot be {after}.")
        if action == "APPROVE":
            self.market.approve(study, submission, self.now)
        elif action == "REJECT":
            study.vacate(submission, "REJECTED")
            submission.message = self.body["message"]
        else:
            self._require_funds(study.place_cost)
            submission.status, submission.message = "AWAITING REVIEW", ""
        return self.get_submission(submission_id)

    def request_return(self, submission_id: str) -> Json:
        _, submission = self._submission(submission_id)
        reasons = schemas.ReturnRequest.model_validate(self.body).request_return_reasons
        if submission.status not in ("ACTIVE", "AWAITING REVIEW"):
            raise ApiError(f"A submission that is {submission.status} cannot be returned.")
        submission.return_requested, submission.message = self.now, " ".join(reasons)
        return self.get_submission(submission_id)

    def set_up_bonuses(self) -> Json:
        asked = schemas.Bonuses.model_validate(self.body)
        study, lines = self._study(asked.study_id), []
        for line in asked.csv_bonuses.strip().splitlines():
            who, _, amount = line.strip().partition(",")
            found = [each for each in study.submissions if who in (each.id, each.participant)]
            if not found or not re.fullmatch(r"\d+(\.\d{1,2})?", amount):
                raise ApiError(f"Not a participant of this study and an amount: {line}")
            lines.append((found[-1].participant, found[-1].id, int(Decimal(amount) * 100)))
        batch_id = new_id()
        self.market.batches[batch_id] = BonusBatch(study=study.id, lines=lines)
        total, fees = sum(line[2] for line in lines), sum(fee_on(line[2]) for line in lines)
        return {
            "id": batch_id,
            "study": study.id,
            "amount": total,
            "fees": fees,
            "vat": 0,
            "total_amount": total + fees,
        }

    def pay_bonuses(self, batch_id: str) -> str:
        """As on Prolific, every repeat pays again."""
        if batch_id not in self.market.batches:
            raise ApiError("No such bonus payment.", 404)
        lines = self.market.batches[batch_id].lines
        self._require_funds(sum(amount + fee_on(amount) for _, _, amount in lines))
        for participant, submission, amount in lines:
            self.market.pay("bonus", participant, submission, amount, self.now)
        return "The bonuses will be paid shortly."

    def list_groups(self) -> Json:
        return {"results": [{"id": id, "name": it.name} for id, it in self.market.groups.items()]}

    def create_group(self) -> Json:
        asked, group_id = schemas.Group.model_validate(self.body), new_id()
        if asked.workspace_id != WORKSPACE:
            raise ApiError("No such workspace.", 404)
        self.market.groups[group_id] = Group(name=asked.name)
        return {"id": group_id, "name": asked.name}

    def list_members(self, group_id: str) -> Json:
        return {"results": [{"participant_id": each} for each in sorted(self._members(group_id))]}

    def add_members(self, group_id: str) -> Json:
        self._members(group_id).update(schemas.Members.model_validate(self.body).participant_ids)
        return self.list_members(group_id)

    def remove_members(self, group_id: str) -> Json:
        ids = schemas.Members.model_validate(self.body).participant_ids
        self._members(group_id).difference_update(ids)
        return self.list_members(group_id)

    def _members(self, group_id: str) -> set[str]:
        if group_id not in self.market.groups:
            raise ApiError("No such participant group.", 404)
        return self.market.groups[group_id].members

    def _study(self, study_id: str) -> Study:
        if study_id not in self.market.studies:
            raise ApiError("No such study.", 404)
        return self.market.studies[study_id]

    def _submission(self, submission_id: str) -> tuple[Study, Submission]:
        for study, submission in self.market.work():
            if submission.id == submission_id:
                return study, submission
        raise ApiError("No such submission.", 404)

    def _require_funds(self, cents: int) -> None:
        if cents > self.market.available():
            raise ApiError("The workspace has insufficient funds.")

    def _study_json(self, study: Study) -> Json:
        return study.request | {
            "id": study.id,
            "status": study.status,
            "total_available_places": study.places,
            "total_cost": study.places * study.place_cost,
        }

    def _common(self, submission: Submission) -> Json:
        return {
            "id": submission.id,
            "status": submission.status,
            "started_at": _iso(submission.started_at),
            "completed_at": _iso(submission.completed_at),
            "return_requested": _iso(submission.return_requested),
        }

    def _page(self, rows: list[Json]) -> Json:
        number = int(self.url.params.get("page", 1))
        size = min(int(self.url.params.get("page_size", 20)), 100)
        shown = rows[(number - 1) * size : number * size]
        if number != 1 and not shown:
            raise ApiError("Invalid page.", 404)
        return {"results": shown}
