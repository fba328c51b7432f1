"""The search for the best bot: what a look decides, and how to compare bots of unequal runs."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import isfinite, isnan
from typing import Any

import numpy as np

from analysis.dataset import Dataset
from analysis.records import Decision, Sitting
from analysis.results.outcomes import Outcome, Outcomes
from analysis.statistics.estimate import Estimate
from analysis.statistics.selection import BestRule, Gaps, fixed_size
from surveys.study_file.analysis import Stopping


def decide_best(
    outcome: Outcome, stopping: Stopping, before: Sequence[Decision], look: int, is_last: bool
) -> list[Decision]:
    """A decision for each bot. Those that still run have run throughout, so they met one crowd."""
    running = [each.first[0] for each in before if each.outcome == "open"]
    measured = Gaps.from_model(outcome.model, running)
    gaps = measured._replace(behind=-measured.behind) if stopping.lower_is_better else measured
    width = outcome.limits[1] - outcome.limits[0]
    rule = BestRule(stopping.smallest_difference, len(before), width if isfinite(width) else 0)
    stays = rule.survivors(look, gaps)
    ending = "best" if stays.sum() == 1 else "undecided" if is_last else "open"
    order = np.lexsort((np.nansum(gaps.behind, axis=1), gaps.sizes == 0, ~stays))

    def decided(earlier: Decision) -> Decision:
        own = running.index(earlier.first[0])
        rival = order[1] if own == order[0] else order[0]
        difference = float(measured.behind[rival, own])
        return earlier.model_copy(
            update={
                "question": outcome.name,
                "second": (running[rival],),
                "look": look,
                "outcome": ending if stays[own] else "dropped",
                "n": int(gaps.sizes[own]),
                "difference": None if isnan(difference) else difference,
            }
        )

    return [decided(each) if each.outcome == "open" else each for each in before]


def as_it_was(dataset: Dataset, moment: datetime) -> Dataset:
    """The ratings that were complete by then, with the sittings that gave them."""
    trials = [each for each in dataset.trials if each.ended_at and each.ended_at <= moment]
    sittings = sittings_until(dataset.sittings, moment, {each.sitting for each in trials})
    return replace(dataset, trials=trials, sittings=sittings)


def sittings_until(
    sittings: Iterable[Sitting], moment: datetime, have_rated: Container[str]
) -> list[Sitting]:
    """Someone who had rated but not ended had answered everything but the closing questions."""
    found = []
    for sitting in sittings:
        if sitting.ended_at and sitting.ended_at <= moment:
            found.append(sitting)
        elif sitting.id in have_rated:
            answers = tuple(answer for answer in sitting.answers if answer.when)
            found.append(sitting.model_copy(update={"answers": answers}))
    return found


@dataclass(frozen=True)
class Race:
    """Where the search stands, in a dataset of one origin."""

    rule: Stopping
    decisions: Mapping[str, Decision]  # By bot. There are none before the first look.
    outcomes: Outcomes
    _earlier: dict[datetime, Outcomes] = field(default_factory=dict)

    @property
    def look(self) -> int:
        return max((each.look for each in self.decisions.values()), default=0)

    @property
    def is_over(self) -> bool:
        return bool(self.decisions) and all(d.outcome != "open" for d in self.decisions.values())

    @property
    def dropped(self) -> dict[str, Decision]:
        return {bot: each for bot, each in self.decisions.items() if each.outcome == "dropped"}

    @property
    def has_unequal_runs(self) -> bool:
        return any(each.look < self.look or not self.is_over for each in self.dropped.values())

    @property
    def left(self) -> list[str]:
        """The winner, or the bots that could still be best."""
        return [bot for bot in self.outcomes.dataset.study.bots if bot not in self.dropped]

    def while_running(self, outcome: Outcome, bots: Sequence[str]) -> Outcome:
        """The outcome in the time before any of these bots was dropped."""
        dropped = self.dropped
        ends = [end for bot in bots if bot in dropped and (end := dropped[bot].data_until)]
        if not (ends and self.has_unequal_runs):
            return outcome
        if (end := min(ends)) not in self._earlier:
            self._earlier[end] = Outcomes(as_it_was(self.outcomes.dataset, end))
        made = self._earlier[end].of(outcome.question)
        return next(each for each in made if each.option == outcome.option)

    def fixed_per_bot(self, outcome: Outcome) -> float:
        """What a fixed design with the same promise needs, given the spread that was found."""
        bots = self.outcomes.dataset.study.bots
        gaps = Gaps.from_model(self.while_running(outcome, bots).model, bots)
        with np.errstate(all="ignore"):
            variances = gaps.errors**2 / np.add.outer(1 / gaps.sizes, 1 / gaps.sizes)
        known = variances[np.isfinite(variances)]
        variance = float(known.mean()) if len(known) else np.nan
        return float(np.ceil(fixed_size(len(bots)) * variance / self.rule.smallest_difference**2))


@dataclass(frozen=True)
class Concurrent:
    """Compares bots only on data from the time when all of them ran, since the crowd drifts."""

    race: Race
    outcome: Outcome

    def contrast(self, weights: Mapping[Any, float]) -> Estimate:
        return self._model(weights).contrast(weights)

    def uncertainty(self, weights: Mapping[Any, float]) -> tuple[float, float]:
        return self._model(weights).uncertainty(weights)

    def size(self, weights: Mapping[Any, float]) -> int:
        return self._model(weights).size(weights)

    def _model(self, weights: Mapping[Any, float]) -> Any:
        return self.race.while_running(self.outcome, list(weights)).model
