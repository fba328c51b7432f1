"""The request bodies that the stand-in accepts."""

import math
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Body(BaseModel):
    # Stricter than Prolific, so that a misspelt or retired field shows here first.
    model_config = ConfigDict(extra="forbid", strict=True)


class CodeAction(Body):
    action: Literal["MANUALLY_REVIEW", "AUTOMATICALLY_APPROVE", "REQUEST_RETURN"]
    return_reason: str = ""

    @model_validator(mode="after")
    def _explains_a_return(self) -> Self:
        if self.action == "REQUEST_RETURN" and not self.return_reason:
            raise ValueError("REQUEST_RETURN needs a return_reason")
        return self


class CompletionCode(Body):
    code: str
    code_type: Literal[
        "COMPLETED",
        "FAILED_ATTENTION_CHECK",
        "FOLLOW_UP_STUDY",
        "GIVE_BONUS",
        "INCOMPATIBLE_DEVICE",
        "NO_CONSENT",
        "OTHER",
    ]
    actions: list[CodeAction] = Field(max_length=1)
    actor: Literal["participant", "researcher"] = "participant"


class Filter(Body):
    filter_id: str
    selected_values: list[str] | None = None
    selected_range: dict[Literal["lower", "upper"], int] | None = Field(None, min_length=1)
    weightings: dict[str, float] | None = None  # These make the study a quota sample.

    @model_validator(mode="after")
    def _selects_something(self) -> Self:
        if (self.selected_values is None) == (self.selected_range is None):
            raise ValueError("give selected_values or selected_range")
        return self


class SubmissionsConfig(Body):
    max_submissions_per_participant: int = Field(default=1, ge=-1)
    max_concurrent_submissions: int = Field(default=-1, ge=-1)


class Cost(Body):
    reward: int = Field(gt=0)
    total_available_places: int = Field(gt=0)


class Draft(Cost):
    name: str = Field(min_length=1)
    description: str = Field(min_length=1)
    external_study_url: str = Field(pattern="^https?://")
    prolific_id_option: Literal["url_parameters", "question", "not_required"]
    completion_codes: list[CompletionCode] = Field(min_length=1)
    estimated_completion_time: int = Field(gt=0)
    maximum_allowed_time: int | None = None
    internal_name: str = ""
    project: str = ""
    device_compatibility: list[Literal["desktop", "tablet", "mobile"]] = []
    peripheral_requirements: list[str] = []
    filters: list[Filter] = []
    filter_set_id: str = ""
    submissions_config: SubmissionsConfig = SubmissionsConfig()
    is_external_study_url_secure: bool = False

    @model_validator(mode="after")
    def _has_distinct_codes(self) -> Self:
        if len({entry.code for entry in self.completion_codes}) < len(self.completion_codes):
            raise ValueError("completion codes must be unique")
        return self

    @model_validator(mode="after")
    def _allows_enough_time(self) -> Self:
        minutes = self.estimated_completion_time
        least = 2 + 2 * minutes + 2 * math.sqrt(minutes)
        if self.maximum_allowed_time is not None and self.maximum_allowed_time < least:
            raise ValueError(f"maximum_allowed_time must be at least {math.ceil(least)}")
        return self


class StudyChange(Body):
    """What can still be changed after publishing."""

    internal_name: str | None = None
    total_available_places: int | None = None


class StudyTransition(Body):
    action: Literal["PUBLISH", "SCHEDULE_PUBLISH", "CANCEL_PUBLISH", "PAUSE", "START", "STOP"]
    publish_at: str = ""


class Approval(Body):
    action: Literal["APPROVE", "UNREJECT", "UNRETURN"]


class Rejection(Body):
    action: Literal["REJECT"]
    message: str = Field(min_length=100)
    rejection_category: Literal[
        "TOO_QUICKLY",
        "TOO_SLOWLY",
        "FAILED_INSTRUCTIONS",
        "INCOMP_LONGITUDINAL",
        "FAILED_CHECK",
        "LOW_EFFORT",
        "MALINGERING",
        "NO_CODE",
        "BAD_CODE",
        "NO_DATA",
        "UNSUPP_DEVICE",
        "OTHER",
    ]


class ReturnRequest(Body):
    request_return_reasons: list[str] = Field(min_length=1)


class Group(Body):
    workspace_id: str
    name: str = Field(min_length=1)


class Members(Body):
    participant_ids: list[str]


class Bonuses(Body):
    study_id: str
    csv_bonuses: str
