"""What it costs to find the best bot, from seeded runs of the stopping rule itself."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf, sqrt
from typing import NamedTuple

import numpy as np
from scipy import special

from analysis.planning.dialogues import MOST_PER_BOT, Design, affordable, sized
from analysis.planning.transcripts import USUAL_SHARE, design_of_means
from analysis.planning.votes import VoteDesign
from analysis.statistics.selection import BestRule, Gaps, fixed_size, gaps_of_means, run_studies
from chatbots.errors import UserError
from surveys.study_file.analysis import looks_for_best

# With a quota of this many times the fixed design's size, and this many dialogues more for
# learning the spread, the rule names a winner in about 19 of 20 hardest cases.
ROOM, EXTRA = 1.5, 20
FEWEST_PER_BOT = 30
SPREAD = 4  # Smallest differences from the best bot to the worst, in the case of unequal bots.


class Forecast(NamedTuple):
    per_bot: float  # The dialogues that a bot gets, on average.
    named: float  # The share of studies that name a winner before the quota ends.


@dataclass(frozen=True)
class BestPlan:
    design: Design  # For votes, its SD and its cost are those of one bot's side of a vote.
    dialogues_per_bot: int  # The quota.
    difference: float
    unit: str = "dialogue"  # Or "transcript", or "vote".

    @property
    def looks(self) -> int:
        return (
            self.design.looks if self.design.looks > 1 else looks_for_best(self.dialogues_per_bot)
        )

    @property
    def fixed_per_bot(self) -> int:
        return ceil(_fixed(self.design, self.difference))

    @property
    def cost(self) -> float | None:
        """The largest cost."""
        return self._cost(self.dialogues_per_bot)

    @property
    def expected_cost(self) -> float | None:
        return self._cost(self.forecasts["leading"].per_bot)

    @cached_property
    def forecasts(self) -> dict[str, Forecast]:
        bots = self.design.bots
        cases = {
            "leading": np.eye(bots)[-1],
            "spread": np.linspace(0, SPREAD, bots),
            "equal": np.zeros(bots),
        }
        return {name: self._simulate(self.difference * means) for name, means in cases.items()}

    def figures(self) -> dict[str, object]:
        names = ("dialogues_per_bot", "difference", "looks", "cost", "expected_cost")
        sizes = {
            f"{self.unit}s": self._total(self.dialogues_per_bot),
            f"fixed_{self.unit}s": self._total(self.fixed_per_bot),
            f"expected_{self.unit}s": self._total(self.forecasts["leading"].per_bot),
        }
        return {name: getattr(self, name) for name in names} | sizes

    def describe(self) -> list[str]:
        design, (leading, spread, equal) = self.design, self.forecasts.values()
        gap, spread_of_ratings = f"{self.difference:.3g}", f"an SD of {design.sd:.3g}"
        if self.unit == "vote":
            gap += f" in log-odds (a win rate of {100 * special.expit(self.difference):.3g}%)"
            spread_of_ratings = "that the running bots meet each other equally often"
        noun = "transcripts" if self.unit == "transcript" else "dialogues"
        return [
            f"To name one of {design.bots} bots that is within {gap} of the best, in 95% of "
            f"studies, allow {self.dialogues_per_bot:,} {noun} per bot.",
            f"The expected size is {self._size(leading.per_bot)} if one bot leads all the others "
            f"by that difference, {self._size(spread.per_bot)} if the bots are spread evenly over "
            f"{SPREAD} times that difference, and {self._size(equal.per_bot)} if they are equal.",
            f"The largest size is {self._size(self.dialogues_per_bot)}. A fixed design with the "
            f"same promise would always take {self._size(self.fixed_per_bot)}.",
            f"With {self.looks} looks, the rule names a winner in about {leading.named:.0%}, "
            f"{spread.named:.0%} and {equal.named:.0%} of those three cases. Otherwise the quota "
            "ends first, and the report names the bots that could still be best.",
            f"This assumes {spread_of_ratings}{design.adjustment}.",
        ]

    @property
    def _sides(self) -> int:
        return 2 if self.unit == "vote" else 1

    def _total(self, per_bot: float) -> int:
        return round(per_bot * self.design.bots / self._sides)

    def _cost(self, per_bot: float) -> float | None:
        price = self.design.cost_per_dialogue
        return price and price * self._total(per_bot) * self._sides

    def _size(self, per_bot: float) -> str:
        price = self.design.cost_per_dialogue
        return sized(self._total(per_bot), self.unit, price and price * self._sides)

    def _simulate(self, means: np.ndarray) -> Forecast:
        bots, step = len(means), self.dialogues_per_bot / self.looks
        studies, variance = int(np.clip(15_000 // bots**2, 20, 1000)), self.design.layout.variance
        rng, sums = np.random.default_rng(0), np.zeros((studies, bots))

        def gaps_at(look: int, going: np.ndarray, running: np.ndarray) -> Gaps:
            sums[going] += rng.normal(means, sqrt(variance / step), running.shape)
            return gaps_of_means(sums[going] / look, np.full(running.shape, variance), look * step)

        left, looks = run_studies(BestRule(self.difference, bots), studies, self.looks, gaps_at)
        return Forecast(float(looks.mean() * step), float((left.sum(axis=1) == 1).mean()))


def plan_best(
    design: Design,
    *,
    difference: float | None = None,
    budget: float | None = None,
    dialogues: int | None = None,
) -> BestPlan:
    """Give one of the smallest difference that matters, a budget, and the dialogues per bot."""
    if sum(goal is not None for goal in (difference, budget, dialogues)) != 1:
        raise UserError("Give one of a smallest difference, a budget, or the dialogues per bot.")
    if design.bots > 100:
        raise UserError("To find the best bot, plan for at most 100 bots.")
    fewest = max(FEWEST_PER_BOT, 2 * design.looks)
    if difference is not None:
        if not 1e-6 < difference < inf:
            raise UserError(
                "The difference must be above 0, in the rating's own units, such as 0.3."
            )
        per_bot = max(fewest, ceil(ROOM * _fixed(design, difference)) + EXTRA)
    else:
        per_bot = affordable(design, budget, design.bots) if budget is not None else dialogues or 0
    if not fewest <= per_bot <= MOST_PER_BOT:
        raise UserError(
            f"That is {per_bot:,} per bot. Plan for {fewest} to {MOST_PER_BOT:,} dialogues."
        )
    return BestPlan(
        design, per_bot, difference or sqrt(ROOM * _fixed(design, 1) / (per_bot - EXTRA))
    )


def plan_best_transcripts(
    design: Design,
    raters_per_transcript: int = 3,
    transcript_share: float = USUAL_SHARE,
    cost_per_transcript: float = 0.0,
    **goal: float,
) -> BestPlan:
    """The `goal` is as for `plan_best`, with transcripts in the place of dialogues."""
    of_means = design_of_means(design, raters_per_transcript, transcript_share, cost_per_transcript)
    return replace(plan_best(of_means, **goal), unit="transcript")  # type: ignore[arg-type]


def plan_best_votes(
    voting: VoteDesign,
    *,
    win_rate: float | None = None,
    budget: float | None = None,
    votes: int | None = None,
) -> BestPlan:
    """Give one of the smallest win rate that matters, a budget, and the number of votes in all."""
    design, price = voting.design, voting.design.cost_per_dialogue
    if sum(goal is not None for goal in (win_rate, budget, votes)) != 1:
        raise UserError("Give one of a smallest win rate, a budget, or the number of votes.")
    # A vote between near equals has a variance of 4 in log-odds, and tells of both its bots.
    variance = 4 * (1 - voting.ties) * voting.repeats * (design.bots - 1) / design.bots
    sides = replace(design, sd=sqrt(variance), rater_share=0, cost_per_dialogue=price and price / 2)
    found = plan_best(
        sides,
        difference=None if win_rate is None else float(special.logit(voting.checked(win_rate))),
        budget=budget,
        dialogues=None if votes is None else 2 * votes // design.bots,
    )
    return replace(found, unit="vote")


def _fixed(design: Design, difference: float) -> float:
    return fixed_size(design.bots) * design.layout.variance / difference**2
