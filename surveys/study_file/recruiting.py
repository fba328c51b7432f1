"""The sections on pay, recruiting and quality."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from surveys.study_file.addresses import OWN_PLACEHOLDERS, NextAddress, ParameterName, placeholders
from surveys.study_file.section import AnyCase, Line, OneOrMany, Section


def parse_amount(amount: Any) -> Decimal:
    """Read 1.5, "1.50" or "$1.50". A comma could mean two things, so it is refused."""
    text = str(amount).strip().lstrip("$£€")
    if not re.fullmatch(r"\d{1,7}(\.\d{0,2})?|\.\d{1,2}", text):
        raise ValueError("write an amount such as 1.50: a point, at most two decimals, no comma")
    return Decimal(text)


def _letters(count: int, example: str) -> AfterValidator:
    def check(code: str) -> str:
        if not re.fullmatch(f"[A-Za-z]{{{count}}}", code.strip()):
            raise ValueError(f"use the {count}-letter code, such as {example}")
        return code.strip().upper()

    return AfterValidator(check)


Amount = Annotated[Decimal, BeforeValidator(parse_amount)]
Device = Annotated[Literal["desktop", "tablet", "mobile"], AnyCase]
Comparator = Literal[
    "Exists",
    "DoesNotExist",
    "EqualTo",
    "NotEqualTo",
    "LessThan",
    "LessThanOrEqualTo",
    "GreaterThan",
    "GreaterThanOrEqualTo",
    "In",
    "NotIn",
]


class Pay(Section):
    currency: Annotated[str, _letters(3, "USD or GBP")] = "USD"
    reward: Amount = Decimal(0)  # For one sitting.
    minutes: int = Field(10, ge=1, le=240)  # How long a sitting takes.
    budget: Amount | None = None  # Fees included. Without it, each post proposes a cap.
    model_budget: Amount | None = None  # For the tokens of the bots and the judge.


class Qualification(Section):
    id: Line
    comparator: Comparator = "Exists"
    values: tuple[int, ...] = Field((), max_length=15)


class MTurk(Section):
    keywords: Line = "chat, conversation, survey"
    countries: Annotated[tuple[Annotated[str, _letters(2, "US or GB")], ...], OneOrMany] = ()
    min_approval_rate: int = Field(0, ge=0, le=100)
    min_approved_hits: int = Field(0, ge=0)
    masters: bool = False
    qualifications: tuple[Qualification, ...] = Field((), max_length=4)
    lifetime_days: int = Field(3, ge=1, le=365)
    auto_approve_days: int = Field(7, ge=1, le=30)


class Range(Section):
    lower: int | None = None
    upper: int | None = None


class Prolific(Section):
    # By Prolific's filter id: a list of its choice ids, or a range.
    filters: dict[str, Range | tuple[str, ...]] = Field(default_factory=dict)
    filter_set: str = ""
    devices: Annotated[tuple[Device, ...], OneOrMany] = ("desktop", "tablet", "mobile")
    secure_url: bool = False
    project: str = ""
    study_id: str = ""  # Of a study set up by hand. Arrivals from any other are refused.

    @model_validator(mode="after")
    def _one_way_to_filter(self) -> Self:
        if self.filters and self.filter_set:
            raise ValueError("give filters or filter_set, not both")
        return self


class Link(Section):
    # In a day, from one IP address. By default a fifth of the places, from 2 to 20.
    entries_per_address: int | None = Field(None, ge=1)


class Recruiting(Section):
    description: Line = (
        "Have a short typed chat in English, then answer a few questions about your partner."
    )
    max_minutes: int = Field(60, ge=5, le=1440)  # Then the marketplace takes the place back.
    refill: bool = True
    mturk: MTurk = MTurk()
    prolific: Prolific = Prolific()
    link: Link = Link()
    keep_parameters: Annotated[tuple[ParameterName, ...], OneOrMany] = Field((), max_length=20)
    next_url: NextAddress | None = None  # Offered on the last page to those who finish.

    @model_validator(mode="after")
    def _placeholders_have_values(self) -> Self:
        known = [*OWN_PLACEHOLDERS, *self.keep_parameters]
        for name in placeholders(self.next_url or ""):
            if name not in map(str.lower, known):
                raise ValueError(
                    f"next_url has {{{name}}}, which nothing fills; "
                    f"use one of {', '.join(known)}, or add it to keep_parameters"
                )
        return self


class Quality(Section):
    """When a sitting is flagged for a person to look at. Zero turns a flag off."""

    copied_persona_messages: int = Field(2, ge=0)
    repeated_messages: int = Field(2, ge=0)
    pasted_messages: int = Field(2, ge=0)
    max_characters_per_second: float = Field(20, ge=0)
    min_seconds_per_question: float = Field(1.5, ge=0)
    identical_ratings: int = Field(6, ge=0)
