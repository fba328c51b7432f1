"""The things that bots are compared on: ratings, rates of answers, votes, and effects on people."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Literal

import pandas as pd

from analysis.dataset import Dataset, View
from analysis.items import cluster_rows
from analysis.records import Measure, Question, Study
from analysis.results.people import people
from analysis.results.votes import by_bot, preference_rows, votes_of
from analysis.rows import answer_of, option_share
from analysis.statistics.bradley_terry import BradleyTerry
from analysis.statistics.effects import AdjustedMeans
from analysis.statistics.means import GroupMeans
from analysis.statistics.proportions import Rates
from analysis.statistics.sources import SourceMeans
from chatbots.words import in_words

Kind = Literal["rating", "rate", "vote", "effect"]

PREFERENCE = "preference"
YES = re.compile(r"(yes|true|ja|s[ií]|oui|نعم)\b|はい|是", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Outcome:
    question: Question
    measure: Kind
    # The columns of `cluster_rows`, with `bot` and `value`; or those of `votes_of` or `people`.
    frame: pd.DataFrame
    option: str = ""  # The answer whose rate it is.

    @property
    def name(self) -> str:
        """The question's name alone stands for its "yes", or else its first option."""
        is_plain = not self.option or self.option == main_option(self.question)
        return self.question.name if is_plain else f"{self.question.name}: {self.option}"

    @property
    def label(self) -> str:
        name = in_words(self.question.name)
        if self.measure == "vote" and name in ("winner", "vote"):
            return PREFERENCE  # Those names say nothing of what was asked.
        return f"{name} (“{self.option}”)" if self.option and not self.is_yes else name

    @property
    def is_yes(self) -> bool:
        return self.question.holds == "option" and bool(YES.match(self.option))

    @property
    def is_adjusted(self) -> bool:
        """Whether it is an effect on people whose values before are known."""
        return self.measure == "effect" and bool(self.frame["before"].count())

    @property
    def unit(self) -> int:
        """What a value is multiplied by to be shown. Rates are shown in per cent."""
        return 100 if self.measure == "rate" else 1

    @property
    def digits(self) -> int:
        return 1 if self.measure == "rate" else 2

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest level that a bot can have."""
        low, high = self.question.min, self.question.max
        # A file states no scale, but answers of yes and no are one.
        is_binary = self.measure == "rating" and high is None and set(self.frame["value"]) == {0, 1}
        if self.measure == "rate" or is_binary:
            return 0, 1
        return (-inf, inf) if low is None or high is None else (low, high)

    @cached_property
    def values(self) -> pd.DataFrame:
        """A `bot` and a `value` for each row. A vote gives a row for each of its bots."""
        return by_bot(self.frame) if self.measure == "vote" else self.frame

    @property
    def means(self) -> type[GroupMeans] | type[AdjustedMeans]:
        if self.measure == "effect":
            return AdjustedMeans
        return GroupMeans if self.measure == "rating" else Rates

    @cached_property
    def model(self) -> GroupMeans | AdjustedMeans | SourceMeans | BradleyTerry:
        """Gives each bot's level, and the differences between them."""
        if self.measure == "vote":
            return BradleyTerry(self.frame)  # A vote is within one source, so it needs no term.
        if self.frame["source"].nunique() > 1:
            return SourceMeans(self.frame, "value", "source")
        return self.means(self.frame, "value")

    def group_of(self, bot: str) -> int | None:
        """Bots share a group if votes or sources link them. One without data has no group."""
        model = self.model
        if isinstance(model, GroupMeans | AdjustedMeans):
            return 0 if model.size({bot: 1}) else None
        return int(model.group[model.bots[bot]]) if bot in model.bots else None

    def are_linked(self, first: str, second: str) -> bool:
        return len({self.group_of(first), self.group_of(second)} - {None}) < 2


def main_option(question: Question) -> str:
    if question.holds != "option" or not question.options:
        return ""
    return next(filter(YES.match, question.options), question.options[0])


def can_compare_on(question: Question) -> bool:
    has_options = question.holds in ("option", "options") and bool(question.options)
    is_special = question.type in ("vote", "preference", "persona_guess")
    is_special |= isinstance(question, Measure)
    return question.is_rating or is_special or (has_options and question.is_about_dialogue)


def is_asked(study: Study, question: Question, bot: str) -> bool:
    """An arm without a chat has no ratings, and a question may be asked in only some arms."""
    has_chat = isinstance(question, Measure) or bot not in study.chatless
    return has_chat and (not question.bots or bot in question.bots)


class Outcomes:
    """Makes the outcomes of a dataset of one origin. Nothing here needs a model to be run."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._made: dict[str, list[Outcome]] = {}
        self._people: dict[str, pd.DataFrame] = {}

    @cached_property
    def trials(self) -> list[tuple[View, ...]]:
        return list(self.dataset.views_by_trial())

    @cached_property
    def views(self) -> Sequence[View]:
        """Those that are the rows of a report, in the same order."""
        every = (view for views in self.trials for view in views)
        return [view for view in every if not view.is_blank and view.standing == "analysed"]

    @cached_property
    def clusters(self) -> pd.DataFrame:
        bots = pd.Series([view.dialogue.bot for view in self.views], dtype=object)
        return cluster_rows([(view,) for view in self.views]).assign(bot=bots)

    @cached_property
    def votes(self) -> pd.DataFrame:
        return votes_of(self.trials, self.dataset.study.questions)

    def people(self, measure: Measure) -> pd.DataFrame:
        if measure.name not in self._people:
            self._people[measure.name] = people(self.dataset, measure)
        return self._people[measure.name]

    def of(self, question: Question) -> list[Outcome]:
        """One for each option of a choice or a checklist, and otherwise one."""
        if question.name not in self._made:
            self._made[question.name] = list(self._make(question))
        return self._made[question.name]

    def compared(self, question: Question) -> list[Outcome]:
        """A choice is compared on one option only, since its shares add up to one."""
        option = main_option(question)
        return [each for each in self.of(question) if not option or each.option == option]

    def _make(self, question: Question) -> Iterator[Outcome]:
        if isinstance(question, Measure):
            yield Outcome(question, "effect", self.people(question).dropna(subset="value"))
        elif question.is_vote:
            yield Outcome(question, "vote", self.votes[self.votes["question"] == question.name])
        elif question.type == "preference":
            rows = preference_rows(self.dataset).rename(columns={"bot": "a", "against": "b"})
            rows = rows[rows["question"] == question.name].assign(task="", source="")
            yield Outcome(question, "vote", rows)
        elif question.is_rating or question.type == "persona_guess":
            frame = self._with([answer_of(view, question) for view in self.views])
            yield Outcome(question, "rating" if question.is_rating else "rate", frame)
        else:
            for option in question.options:
                frame = self._with([option_share(view, question, option) for view in self.views])
                yield Outcome(question, "rate", frame, option)

    def _with(self, values: Sequence[object]) -> pd.DataFrame:
        return self.clusters.assign(value=pd.Series(values, dtype=float)).dropna(subset="value")
