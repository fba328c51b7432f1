"""What every part of a report draws on."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from analysis.dataset import Dataset, View
from analysis.items import Items, find_items
from analysis.records import Decision, Measure, Origin, Question, Study
from analysis.report.formats import Stamp
from analysis.results.agreements import RaterAgreement, agreements
from analysis.results.best import Race
from analysis.results.outcomes import Outcome, Outcomes, can_compare_on, is_asked
from analysis.results.primary import AnalysisPlan
from analysis.results.ranking import ranking
from analysis.rows import ScoredRows
from analysis.statistics.clusters import ITEM, clusterings
from analysis.statistics.comparisons import Fit
from analysis.statistics.estimate import CONFIDENCE
from analysis.statistics.means import GroupMeans, one_rater_as_independent
from analysis.statistics.mixed_model import LeniencyModel
from analysis.statistics.selection import selection_z
from analysis.statistics.sequential import boundaries
from surveys.study_file.analysis import Stopping

Result = TypeVar("Result")


@dataclass(frozen=True)
class ReportData:
    dataset: Dataset  # Of one origin.
    origin: Origin
    scored: ScoredRows
    rating: Question | None  # The one that groups Table 4.
    plan: AnalysisPlan

    def once(self, work: Callable[["ReportData"], Result]) -> Result:
        """Lets several sections share one slow step."""
        if work not in self._results:
            self._results[work] = work(self)
        return self._results[work]

    @cached_property
    def _results(self) -> dict[Any, Any]:
        return {}

    @property
    def study(self) -> Study:
        return self.dataset.study

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.origin, self.scored.signature)

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.dataset)

    @cached_property
    def views(self) -> list[View]:
        """Everyone's, whether or not they are analysed."""
        return [view for views in self.outcomes.trials for view in views]

    @cached_property
    def analysed(self) -> list[View]:
        return [view for view in self.views if view.standing == "analysed"]

    @property
    def rows(self) -> pd.DataFrame:
        return self.scored.frame

    @cached_property
    def sample(self) -> pd.DataFrame:
        """The rows, with the numbers of their rater and item clusters."""
        clusters = self.outcomes.clusters.loc[self.rows.index]
        return one_rater_as_independent(self.rows.assign(**clusters[["rater", ITEM]]))

    @cached_property
    def bots(self) -> list[str]:
        """Those with a dialogue or a vote to analyse, in the study's order."""
        present = {view.dialogue.bot for view in self.analysed}
        return [bot for bot in self.study.bots if bot in present]

    @cached_property
    def effects(self) -> list[Outcome]:
        """One for each measure, with the leading one first."""
        measures = sorted(self.study.measures, key=lambda each: each is not self.plan.question)
        return [self.outcomes.of(measure)[0] for measure in measures]

    @property
    def leads_with_effects(self) -> bool:
        return isinstance(self.plan.question, Measure)

    @cached_property
    def arms(self) -> list[str]:
        """Those in which someone has a measure to analyse, whether or not they chatted."""
        present = {bot for outcome in self.effects for bot in outcome.frame["bot"].unique()}
        return [bot for bot in self.study.bots if bot in present]

    @cached_property
    def control(self) -> str | None:
        """The baseline of effects. Unlike that of ratings, it may be an arm without a chat."""
        return self.plan.baseline or next(iter(self.study.chatless), None)

    @cached_property
    def people(self) -> set[str]:
        """The sittings that have a measure or a dialogue in the results."""
        measured = {sitting for outcome in self.effects for sitting in outcome.frame["sitting"]}
        return measured | {view.trial.sitting for view in self.analysed}

    @property
    def has_chats(self) -> bool:
        """Whether there are dialogues or ratings to report on, beside any measures."""
        return bool(self.dataset.dialogues or self.dataset.trials) or not self.effects

    def asks(self, question: Question, bot: str) -> bool:
        return is_asked(self.study, question, bot)

    def bots_of(self, outcome: Outcome) -> list[str]:
        """Those that are compared on it."""
        bots = self.arms if outcome.measure == "effect" else self.bots
        return [bot for bot in bots if self.asks(outcome.question, bot)]

    @cached_property
    def dialogue_keys(self) -> set[tuple[str, int]]:
        """The bot and a number for each analysed dialogue, however many people rated it."""
        clusters = self.outcomes.clusters
        return set(zip(clusters["bot"], clusters["unit"], strict=True))

    @property
    def dialogues(self) -> int:
        return len(self.dialogue_keys)

    @cached_property
    def dialogue_noun(self) -> str:
        return "transcript" if self.is_read or self.dialogues < len(self.rows) else "dialogue"

    @property
    def is_read(self) -> bool:
        """Whether this is a study in which raters read stored transcripts."""
        return bool(self.study.protocol and not self.study.protocol.trial_kind.is_live)

    @cached_property
    def raters(self) -> float:
        """How many people gave the analysed answers. It is NaN if any is unnamed."""
        names = {view.trial.rater for view in self.analysed}
        return float("nan") if "" in names else len(names)

    @cached_property
    def sources(self) -> dict[str, list[str]]:
        """The bots of each source, in a report on several."""
        met = defaultdict(set)
        for view in self.analysed:
            met[view.trial.source].add(view.dialogue.bot)
        return {name: [b for b in self.bots if b in bots] for name, bots in met.items() if name}

    @cached_property
    def ratings(self) -> list[Question]:
        return [question for question in self.study.questions if question.is_rating]

    @cached_property
    def main_first(self) -> list[Question]:
        return sorted(self.ratings, key=lambda question: question is not self.rating)

    @cached_property
    def guess(self) -> Question | None:
        return next((q for q in self.study.questions if q.type == "persona_guess"), None)

    @cached_property
    def metrics(self) -> list[str]:
        """Those that at least one dialogue has."""
        return [name for name in self.scored.metrics if self.rows[name].notna().any()]

    @cached_property
    def fits(self) -> dict[str, Fit]:
        return {
            q.name: Fit(GroupMeans(self.sample, q.name), LeniencyModel(self.sample, q.name))
            for q in self.main_first
        }

    @cached_property
    def has_transcripts(self) -> bool:
        dialogues = self.dataset.dialogues
        return bool(self.study.protocol) or any(dialogue.messages for dialogue in dialogues)

    @cached_property
    def leading(self) -> list[Outcome]:
        """What the opening is about: one outcome, or one for each option of a checklist."""
        return self.outcomes.compared(self.plan.question) if self.plan.question else []

    def rate_outcomes(self, every_option: bool = False) -> list[Outcome]:
        made = self.outcomes.of if every_option else self.outcomes.compared
        questions = (q for q in self.study.questions if q.options and can_compare_on(q))
        return [each for question in questions for each in made(question) if each.option]

    @cached_property
    def compared(self) -> list[Outcome]:
        """Every outcome on which the bots are tested, with the leading ones first."""
        votes = [question for question in self.study.questions if question.is_vote]
        others = [self.outcomes.of(question)[0] for question in (*self.main_first, *votes)]
        return list(dict.fromkeys([*self.leading, *self.effects, *others, *self.rate_outcomes()]))

    @cached_property
    def agreements(self) -> dict[str, RaterAgreement]:
        return agreements(self.outcomes)

    @cached_property
    def items(self) -> Items:
        """The item clusters of the votes if they lead, and otherwise of the ratings."""
        if self.plan.question and self.plan.question.is_vote:
            pairs = (views for views in self.outcomes.trials if len(views) == 2)
            return find_items([p for p in pairs if p[0].standing == p[1].standing == "analysed"])
        return find_items([(view,) for view in self.outcomes.views])

    def cluster_nouns(self, *frames: pd.DataFrame) -> list[str]:
        """What the errors on these rows are really clustered by, such as "rater" and "task"."""
        found = set()
        for frame in frames:
            for codes in clusterings(frame)[:2]:
                if len(set(codes)) < len(codes):
                    found.add(np.array_equal(codes, pd.factorize(frame["rater"])[0]))
        noun = self.items.noun if self.has_chats else "item"
        # A lone or unnamed rater is no cluster, but the votes on one pair of chats are.
        who = "pair" if len({view.trial.rater for view in self.analysed}) == 1 else "rater"
        return [who] * (True in found) + [noun] * (False in found)

    def allowing_for(self, *frames: pd.DataFrame) -> str:
        """What intervals on these rows do, as in "Intervals allow for repeated raters"."""
        if nouns := self.cluster_nouns(*frames):
            return "allow for repeated " + " and ".join(f"{noun}s" for noun in nouns)
        return "treat the answers as independent"

    @property
    def stopping(self) -> Stopping | None:
        """The study's rule for comparisons, if this report is on those that it watched."""
        protocol = self.study.protocol
        return (
            protocol.stopping if protocol and self.plan.is_in_protocol and not self.race else None
        )

    @cached_property
    def race(self) -> Race | None:
        """The study's search for the best bot, which gives the bots unequal runs."""
        rule = self.study.protocol and self.study.protocol.stopping
        if not (rule and rule.goal == "best"):
            return None
        own = {each.first[0]: each for each in self.study.decisions if each.origin == self.origin}
        return Race(rule, own, self.outcomes)

    @property
    def leading_race(self) -> Race | None:
        """That search, unless this report was asked to lead with something else."""
        return self.race if self.plan.is_in_protocol else None

    @cached_property
    def decisions(self) -> list[Decision]:
        own = [each for each in self.study.decisions if each.origin == self.origin]
        return own if self.stopping else []

    def ranking(self, outcome: Outcome) -> pd.DataFrame:
        if outcome not in self._results:
            critical_z = self._critical_z() if outcome in self.leading else None
            self._results[outcome] = ranking(outcome, self.bots_of(outcome), critical_z)
        return self._results[outcome]

    def _critical_z(self) -> dict[str, float] | None:
        """What widens each bot's interval, to allow for the stopping rule."""
        if self.race:
            return dict.fromkeys(self.study.bots, selection_z(len(self.study.bots)))
        if not self.stopping:
            return None
        looks = dict.fromkeys(self.study.bots, 1)
        for decision in self.decisions:
            for bot in (*decision.first, *decision.second):
                looks[bot] = max(looks.get(bot, 1), decision.look)
        bounds = boundaries(self.stopping.looks, 1 - CONFIDENCE)
        return {bot: bounds[look - 1] for bot, look in looks.items()}


def count_raters(rows: pd.DataFrame) -> float:
    """NaN if any rater is unnamed."""
    return float("nan") if (rows["rater"] == "").any() else rows["rater"].nunique()
