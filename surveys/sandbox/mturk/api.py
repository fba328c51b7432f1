"""The requester API, as an unmodified boto3 speaks it."""

import hashlib
import json
from decimal import Decimal

import httpx
from botocore import xform_name

from surveys.sandbox.books import DAY, Payment, decimal_text
from surveys.sandbox.mturk import wire
from surveys.sandbox.mturk.market import (
    FEE_STEP,
    Assignment,
    Hit,
    MTurkMarket,
    fee_on,
    new_id,
    reward_fee,
)
from surveys.sandbox.mturk.qualifications import BUILT_IN, fault_in
from surveys.sandbox.mturk.validation import RequestError, external_url, invalid, validate
from surveys.sandbox.mturk.wire import Json

TARGET_PREFIX = "MTurkRequesterServiceV20170117."
OPERATIONS = (
    "ApproveAssignment",
    "AssociateQualificationWithWorker",
    "CreateAdditionalAssignmentsForHIT",
    "CreateHIT",
    "CreateQualificationType",
    "DisassociateQualificationFromWorker",
    "GetAccountBalance",
    "GetAssignment",
    "GetHIT",
    "ListAssignmentsForHIT",
    "ListBonusPayments",
    "ListHITs",
    "ListQualificationTypes",
    "RejectAssignment",
    "SendBonus",
    "UpdateExpirationForHIT",
)
TYPE_FIELDS = (
    "Title",
    "Description",
    "Keywords",
    "Reward",
    "AssignmentDurationInSeconds",
    "AutoApprovalDelayInSeconds",
    "QualificationRequirements",
)
SETTLING_SECONDS = 3  # A new HIT can only be expired.
LISTED = ("Submitted", "Approved", "Rejected")


class MTurkApi:
    """Answers one request. Each public method is the operation of the same name."""

    def __init__(self, market: MTurkMarket, now: float) -> None:
        self.market, self.now = market, now

    def answer(self, request: httpx.Request) -> httpx.Response:
        operation = request.headers["X-Amz-Target"].removeprefix(TARGET_PREFIX)
        if "/us-east-1/mturk-requester/aws4_request" not in request.headers.get(
            "Authorization", ""
        ):
            return wire.error("UnrecognizedClientException", "The request is not signed.")
        if operation not in OPERATIONS:
            return wire.error("UnknownOperationException", f"The sandbox has no {operation}.")
        try:
            body = json.loads(request.content or b"{}")
            validate(operation, body)
            return wire.respond(getattr(self, xform_name(operation))(body) or {})
        except RequestError as error:
            return wire.error("RequestError", str(error), code=error.code)
        except ValueError:
            return wire.error("SerializationException", "The body is not JSON.")

    def get_account_balance(self, request: Json) -> Json:
        return {
            "AvailableBalance": decimal_text(self.market.available(self.now)),
            "OnHoldBalance": decimal_text(self.market.held(self.now)),
        }

    def create_hit(self, request: Json) -> Json:
        self._refuse_duplicate(request, "HitAlreadyExists")
        requirements = request.get("QualificationRequirements", [])
        for requirement in requirements:
            if requirement["QualificationTypeId"] not in BUILT_IN:
                self._qualification_type(requirement)
            if fault := fault_in(requirement):
                raise invalid(fault)
        reward, places = int(Decimal(request["Reward"]) * 100), request.get("MaxAssignments", 1)
        kind = json.dumps([request.get(name) for name in TYPE_FIELDS], sort_keys=True)
        hit = Hit(
            id=new_id(),
            type_id=hashlib.sha256(kind.encode()).hexdigest()[:30].upper(),
            request=request,
            url=external_url(request.get("Question", "")),
            reward=reward,
            fee=reward_fee(reward, places, requirements),
            created_at=self.now,
            expires_at=self.now + request["LifetimeInSeconds"],
            max_assignments=places,
        )
        self._require_funds(places * (hit.reward + hit.fee))
        self.market.hits[hit.id] = hit
        self._remember_token(request, f"The HIT with ID {hit.id} already exists.")
        return {"HIT": wire.hit_json(hit, self.now)}

    def get_hit(self, request: Json) -> Json:
        return {"HIT": wire.hit_json(self._hit(request), self.now)}

    def list_hits(self, request: Json) -> Json:
        listed = [hit for hit in self.market.hits.values() if self._has_settled(hit)]
        return wire.page("HITs", [wire.hit_json(hit, self.now) for hit in listed], request)

    def create_additional_assignments_for_hit(self, request: Json) -> None:
        self._refuse_duplicate(request, "DuplicateCall")
        hit, more = self._hit(request), request["NumberOfAdditionalAssignments"]
        if not self._has_settled(hit):
            raise RequestError("InvalidHITState", "This HIT is still being created.")
        if hit.max_assignments < FEE_STEP <= hit.max_assignments + more:
            raise RequestError(
                "InvalidMaximumAssignmentsIncrease",
                "A HIT created with fewer than 10 assignments cannot grow to 10 or more.",
            )
        self._require_funds(more * (hit.reward + hit.fee))
        hit.max_assignments += more
        self._remember_token(request, f"This call was already made, as request {new_id()}.")

    def update_expiration_for_hit(self, request: Json) -> None:
        hit = self._hit(request)
        if hit.expires_at <= self.now < request["ExpireAt"]:
            self._require_funds(hit.untaken * (hit.reward + hit.fee))
        hit.expires_at = max(request["ExpireAt"], self.now - 1)

    def list_assignments_for_hit(self, request: Json) -> Json:
        hit, wanted = self._hit(request), request.get("AssignmentStatuses") or LISTED
        rows = [wire.assignment_json(hit, a) for a in hit.assignments if a.status in wanted]
        return wire.page("Assignments", rows, request)

    def get_assignment(self, request: Json) -> Json:
        hit, assignment = self._assignment(request)
        return {
            "Assignment": wire.assignment_json(hit, assignment),
            "HIT": wire.hit_json(hit, self.now),
        }

    def approve_assignment(self, request: Json) -> None:
        hit, assignment = self._assignment(request)
        recent = self.now < assignment.submitted_at + 30 * DAY
        if assignment.status == "Rejected" and request.get("OverrideRejection") and recent:
            self._require_funds(hit.reward + hit.fee)
        else:
            self._require_submitted(assignment)
        assignment.feedback = request.get("RequesterFeedback", "")
        self.market.approve(hit, assignment, self.now)

    def reject_assignment(self, request: Json) -> None:
        _, assignment = self._assignment(request)
        self._require_submitted(assignment)
        assignment.status, assignment.decided_at = "Rejected", self.now
        assignment.feedback = request["RequesterFeedback"]

    def send_bonus(self, request: Json) -> None:
        self._refuse_duplicate(request, "DuplicateCall")
        _, assignment = self._assignment(request)
        if assignment.worker != request["WorkerId"]:
            raise invalid("This assignment was done by another worker.")
        amount = int(Decimal(request["BonusAmount"]) * 100)
        if not amount:
            raise invalid("BonusAmount must be more than zero.")
        self._require_funds(amount + fee_on(amount))
        self.market.books.payments.append(
            Payment(
                kind="bonus",
                worker=assignment.worker,
                work=assignment.id,
                amount=amount,
                fee=fee_on(amount),
                at=self.now,
                reason=request["Reason"],
            )
        )
        self._remember_token(request, f"This call was already made, as request {new_id()}.")

    def list_bonus_payments(self, request: Json) -> Json:
        if ("HITId" in request) == ("AssignmentId" in request):
            raise invalid("Give either HITId or AssignmentId.")
        by_hit = "HITId" in request
        assignments = self._hit(request).assignments if by_hit else [self._assignment(request)[1]]
        rows = [
            {
                "WorkerId": bonus.worker,
                "AssignmentId": bonus.work,
                "BonusAmount": decimal_text(bonus.amount),
                "Reason": bonus.reason,
                "GrantTime": bonus.at,
            }
            for assignment in assignments
            for bonus in self.market.books.bonuses(assignment.id)
        ]
        return wire.page("BonusPayments", rows, request)

    def create_qualification_type(self, request: Json) -> Json:
        known = self.market.qualification_types
        if any(each["Name"] == request["Name"] for each in known.values()):
            raise RequestError(
                "QualificationTypeAlreadyExists",
                "You have already created a QualificationType with this name.",
            )
        created = {**request, "QualificationTypeId": new_id(), "CreationTime": self.now}
        known[created["QualificationTypeId"]] = created
        return {"QualificationType": created}

    def list_qualification_types(self, request: Json) -> Json:
        query = request.get("Query", "").lower()
        known = self.market.qualification_types.values()
        found = [each for each in known if query in each["Name"].lower()]
        return wire.page("QualificationTypes", found, request)

    def associate_qualification_with_worker(self, request: Json) -> None:
        held = self.market.granted.setdefault(request["WorkerId"], {})
        held[self._qualification_type(request)] = request.get("IntegerValue", 1)

    def disassociate_qualification_from_worker(self, request: Json) -> None:
        held = self.market.granted.get(request["WorkerId"], {})
        if held.pop(self._qualification_type(request), None) is None:
            raise RequestError("QualificationDoesNotExist", "This Qualification does not exist.")

    def _hit(self, request: Json) -> Hit:
        if request["HITId"] not in self.market.hits:
            raise RequestError("HITDoesNotExist", f"Hit {request['HITId']} does not exist.")
        return self.market.hits[request["HITId"]]

    def _assignment(self, request: Json) -> tuple[Hit, Assignment]:
        wanted = request["AssignmentId"]
        for hit, assignment in self.market.work():
            if assignment.id == wanted and assignment.status in LISTED:
                return hit, assignment
        raise RequestError("AssignmentDoesNotExist", f"Assignment {wanted} does not exist.")

    def _qualification_type(self, request: Json) -> str:
        wanted = request["QualificationTypeId"]
        if wanted not in self.market.qualification_types:
            raise RequestError(
                "QualificationTypeDoesNotExist", f"QualificationType {wanted} does not exist."
            )
        return wanted

    def _has_settled(self, hit: Hit) -> bool:
        return self.now >= hit.created_at + SETTLING_SECONDS

    def _require_submitted(self, assignment: Assignment) -> None:
        if assignment.status != "Submitted":
            raise RequestError(
                "InvalidAssignmentState", "This operation needs the status Submitted."
            )

    def _require_funds(self, cents: int) -> None:
        if cents > self.market.available(self.now):
            raise RequestError("InsufficientFunds", "This Requester has insufficient funds.")

    def _refuse_duplicate(self, request: Json, code: str) -> None:
        used = self.market.tokens.get(request.get("UniqueRequestToken", ""))
        if used and self.now < used[0] + DAY:
            raise RequestError(code, used[1])

    def _remember_token(self, request: Json, complaint: str) -> None:
        if "UniqueRequestToken" in request:
            self.market.tokens[request["UniqueRequestToken"]] = (self.now, complaint)
