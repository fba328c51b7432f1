"""The question that a study declares in advance, and its rule for stopping early."""

from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from surveys.study_file.questions import BaseQuestion
from surveys.study_file.section import AnyCase, Line, OneOrMany, Section, lower_case, plain_keys

MOST_LOOKS = {"compare": 20, "best": 100}
USUAL_POWER = 0.8
PER_LOOK_FOR_BEST = 10  # Ratings of each bot, unless the file says how often to look.
FEWEST_PER_LOOK = 2  # Ratings of each bot. One rating has no standard error.


class Analysis(Section):
    primary: Annotated[Line | None, AnyCase] = None  # The name of a question or a measure.
    baseline: Line | None = None  # The name of a bot.
    subgroups: Annotated[tuple[Line, ...], OneOrMany] = Field((), max_length=10)

    def check_primary(self, questions: Sequence[BaseQuestion], outcomes: Collection[str]) -> None:
        comparable = [*outcomes, *(each.name for each in questions if _compares_bots(each))]
        if self.primary and self.primary not in comparable:
            is_asked = any(question.name == self.primary for question in questions)
            fault = "whose answers cannot compare bots" if is_asked else "which is not a question"
            cure = f"use one of {', '.join(comparable)}" if comparable else "add a rating"
            raise ValueError(f"analysis.primary names {self.primary!r}, {fault}; {cure}")

    def check_subgroups(self, known: Collection[str]) -> None:
        for name in self.subgroups:
            if name not in known:
                cure = f"use one of {', '.join(known)}" if known else "add such a question"
                raise ValueError(
                    f"analysis.subgroups names {name!r}, which is not one of the first questions, "
                    f"a kept URL parameter or the task; {cure}"
                )


class Stopping(Section):
    goal: Annotated[Literal["compare", "best"], AnyCase] = "compare"
    # In rating points; as a share from 0 to 1 for a yes/no question; in log-odds for votes.
    smallest_difference: float = Field(gt=0)
    # For the best bot, 0 lets the number follow the quota. `Protocol.looks` gives it either way.
    looks: int = 5
    power: float = Field(USUAL_POWER, ge=0.5, le=0.999)
    lower_is_better: bool = False

    @model_validator(mode="before")
    @classmethod
    def _looks_follow_the_quota_for_best(cls, table: Any) -> Any:
        table = plain_keys(table)
        is_best = isinstance(table, dict) and lower_case(table.get("goal")) == "best"
        return {"looks": 0} | table if is_best else table

    @model_validator(mode="after")
    def _keys_suit_the_goal(self) -> "Stopping":
        is_best, most = self.goal == "best", MOST_LOOKS[self.goal]
        if not (2 <= self.looks <= most or (is_best and not self.looks)):
            raise ValueError(f"looks is {self.looks}; use a number from 2 to {most}")
        if is_best and self.power != USUAL_POWER:
            raise ValueError('goal = "best" keeps its promise in 95% of studies; remove power')
        if self.lower_is_better and not is_best:
            raise ValueError('lower_is_better is only for goal = "best"; remove it')
        return self

    def looks_for(self, smallest_quota: int) -> int:
        return self.looks or looks_for_best(smallest_quota)

    def check_fit(self, primary: BaseQuestion, smallest_quota: int) -> None:
        if self.goal == "best" and primary.type == "checklist":
            raise ValueError(
                f'goal = "best" needs one result for each bot, but {primary.name} is a checklist '
                "with one for each option; make a rating, a choice or a vote the primary"
            )
        if smallest_quota < FEWEST_PER_LOOK * (looks := self.looks_for(smallest_quota)):
            raise ValueError(
                f"stopping.looks is {looks}, which needs at least "
                f"{FEWEST_PER_LOOK * looks} dialogues for each bot; "
                "lower it or raise dialogues_per_bot"
            )
        widest = _widest_difference(primary)
        if widest is not None and self.smallest_difference >= widest:
            raise ValueError(
                f"stopping.smallest_difference is {self.smallest_difference:g}, but two bots "
                f"cannot differ by more than {widest:g} on {primary.name}; lower it"
            )


def looks_for_best(quota: int) -> int:
    return min(max(quota // PER_LOOK_FOR_BEST, 2), MOST_LOOKS["best"])


def _compares_bots(question: BaseQuestion) -> bool:
    kind = getattr(question, "type", "")
    if kind in ("preference", "vote"):
        return True
    return kind != "text" and not question.works_on_text and question.about in ("partner", "reply")


def _widest_difference(question: Any) -> float | None:
    if question.type in ("scale", "slider"):
        return question.max - question.min
    return 1 if question.type in ("choice", "checklist", "persona_guess") else None
