"""How many dialogues a study needs, what they cost, and what a budget can detect."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from math import ceil, comb, floor, inf
from typing import Any

import scipy  # Its `optimize` loads on first use, which spares a simple plan that time.

from analysis.statistics.power import Layout
from analysis.statistics.sequential import expected_share, inflation
from chatbots.errors import UserError
from chatbots.words import plural
from surveys.study_file.analysis import MOST_LOOKS

MOST_PER_BOT = 10_000_000


@dataclass(frozen=True)
class Design:
    sd: float = 1.2  # Of one bot's ratings, over all raters.
    rater_share: float = 0.0  # Of that variance, the part due to who rates.
    bots: int = 2
    bots_per_rater: int = 1
    power: float = 0.8
    alpha: float = 0.05
    comparisons: int = 1  # That share `alpha`.
    cost_per_dialogue: float | None = None
    looks: int = 1  # With more than one, the study can stop early.
    correlation: float = 0.0  # Of the answers before and after the chat, within an arm.

    def __post_init__(self) -> None:
        cost = self.cost_per_dialogue
        for holds, rule in (
            (0 < self.sd < inf, "The SD must be above 0"),
            (
                0 <= self.rater_share < 1,
                "The raters' share must be from 0 to below 1, such as 0.36",
            ),
            (2 <= self.bots <= 1000, "The number of bots must be from 2 to 1,000"),
            (1 <= self.bots_per_rater <= self.bots, f"A rater can meet from 1 to {self.bots} bots"),
            (1e-6 <= self.alpha <= 0.25, "Alpha must be from 0.000001 to 0.25, such as 0.05"),
            (0.5 <= self.power <= 0.9999, "Power must be from 0.5 to 0.9999, such as 0.8"),
            (1 <= self.comparisons <= 10**7, "There must be from 1 to 10,000,000 comparisons"),
            (cost is None or 0 < cost < inf, "The cost of a dialogue must be above 0"),
            (1 <= self.looks <= MOST_LOOKS["best"], "There must be from 1 to 100 looks"),
            (-1 < self.correlation < 1, "The correlation must be between -1 and 1, such as 0.8"),
            (
                not self.correlation or self.bots_per_rater == 1,
                "With an answer before and after the chat, each rater meets one bot",
            ),
            (self.looks == 1 or self.bots <= 100, "With several looks, plan for at most 100 bots"),
        ):
            if not holds:
                raise UserError(f"{rule}.")

    @property
    def layout(self) -> Layout:
        return Layout(self.sd, self.rater_share, self.bots, self.bots_per_rater, self.correlation)

    def power_at(self, difference: float, per_bot: int) -> float:
        """With several looks, this is exact only where it equals the design's `power`."""
        return self.layout.power(
            difference, per_bot / self.inflation, self.alpha / self.comparisons
        )

    @cached_property
    def inflation(self) -> float:
        """How many times a fixed design's size the last look needs."""
        if self.looks == 1:
            return 1.0
        if self.looks > (most := MOST_LOOKS["compare"]):
            raise UserError(f"To compare bots, there must be from 1 to {most} looks.")
        return inflation(self.looks, self.alpha / self.comparisons, self.power)

    @property
    def assumptions(self) -> str:
        shared = f", shared by {self.comparisons:,} comparisons" if self.comparisons > 1 else ""
        return f"{100 * self.power:g}% power and a two-sided test at {self.alpha:g}{shared}"

    @property
    def adjustment(self) -> str:
        if not self.correlation:
            return ""
        return f", with a correlation of {self.correlation:g} between the answers before and after"

    def expected_share(self, lead: float) -> float:
        """Of the largest study, if one bot leads all the others by `lead` planned differences.

        With too few comparisons for every pair, each bot is compared with one baseline.
        """
        if self.looks == 1:
            return 1.0
        pairs = list(combinations(range(self.bots), 2))
        pairs = pairs if self.comparisons >= len(pairs) else pairs[: self.bots - 1]
        gaps = [0.0] * (self.bots - 1) + [lead]
        return expected_share(gaps, pairs, self.looks, self.alpha / self.comparisons, self.power)


@dataclass(frozen=True)
class Plan:
    design: Design
    dialogues_per_bot: int
    difference: float
    solved_for: str  # "dialogues" or "difference"

    @property
    def dialogues(self) -> int:
        return self.dialogues_per_bot * self.design.bots

    @property
    def raters(self) -> int:
        return ceil(self.dialogues / self.design.bots_per_rater)

    @property
    def cost(self) -> float | None:
        """With several looks, this is the largest cost."""
        return self.design.cost_per_dialogue and self.design.cost_per_dialogue * self.dialogues

    @cached_property
    def expected_dialogues(self) -> int:
        """On average, if one bot leads the others by the planned difference."""
        return round(self.dialogues * self.design.expected_share(1))

    @property
    def expected_cost(self) -> float | None:
        price = self.design.cost_per_dialogue
        return price and price * self.expected_dialogues

    def figures(self) -> dict[str, object]:
        names = ["dialogues_per_bot", "difference", "solved_for", "dialogues", "raters", "cost"]
        names += ["expected_dialogues", "expected_cost"] * (self.design.looks > 1)
        return {name: getattr(self, name) for name in names}

    def describe(self) -> list[str]:
        design, per_bot = self.design, f"{self.dialogues_per_bot:,} dialogues per bot"
        at_most = "at most " if design.looks > 1 else ""
        per_bot = at_most + per_bot
        if self.solved_for == "dialogues":
            lines = [f"You need {per_bot} to detect a difference of {self.difference:g}."]
        else:
            lines = [
                f"With {per_bot}, the smallest detectable difference is {self.difference:.3g}."
            ]
        lines.append(
            f"For {design.bots} bots that is {at_most}{self.dialogues:,} dialogues, from "
            f"{plural(self.raters, 'rater')} who each meet {plural(design.bots_per_rater, 'bot')}."
        )
        if self.cost is not None:
            lines.append(
                f"They cost {at_most}{self.cost:,.2f}, at {design.cost_per_dialogue:,.2f} a "
                "dialogue. Leave room for dialogues that you pay for but exclude."
            )
        if design.looks > 1:
            lines += _savings(self)
        raters = f", with {design.rater_share:.0%} of the variance due to raters"
        lines.append(
            f"This assumes an SD of {design.sd:.3g}{raters if design.rater_share else ''}"
            f"{design.adjustment}, {design.assumptions}."
        )
        return lines + _alternatives(self)


def plan(
    design: Design,
    *,
    difference: float | None = None,
    budget: float | None = None,
    dialogues: int | None = None,
) -> Plan:
    """Give one of a difference to detect, a budget, and the dialogues per bot."""
    if sum(goal is not None for goal in (difference, budget, dialogues)) != 1:
        raise UserError("Give one of a difference to detect, a budget, or the dialogues per bot.")
    if difference is not None:
        return Plan(design, _dialogues_for(design, difference), difference, "dialogues")
    per_bot = affordable(design, budget, design.bots) if budget is not None else dialogues or 0
    if not (fewest := 2 * design.looks) <= per_bot <= MOST_PER_BOT:
        raise UserError(
            f"That is {per_bot:,} per bot. Plan for {fewest} to {MOST_PER_BOT:,} dialogues."
        )
    widest = 20 * design.sd
    if not design.power_at(widest, per_bot) >= design.power:
        raise UserError(
            f"{per_bot} dialogues per bot can detect no plausible difference. Add more."
        )
    smallest = scipy.optimize.brentq(
        lambda gap: design.power_at(gap, per_bot) - design.power, 0, widest
    )
    return Plan(design, per_bot, float(smallest), "difference")


def _dialogues_for(design: Design, difference: float) -> int:
    if not 0 < difference <= 20 * design.sd:
        raise UserError("The difference must be above 0, in the rating's own units, such as 0.3.")
    sizes = range(2 * design.looks, MOST_PER_BOT + 1)
    index = bisect_left(sizes, True, key=lambda n: design.power_at(difference, n) >= design.power)
    if index == len(sizes):
        raise UserError(f"That needs over {MOST_PER_BOT:,} dialogues per bot. Aim at a larger gap.")
    return sizes[index]


def affordable(design: Design, budget: float, parts: int, unit: str = "dialogue") -> int:
    """How many each of several equal parts of the budget pays for."""
    if design.cost_per_dialogue is None:
        raise UserError(f"A budget needs the cost of one {unit}, fees included (--cost).")
    if not 0 < budget < 1e15:
        raise UserError("The budget must be an amount above 0.")
    return floor(round(budget / design.cost_per_dialogue / parts, 6))


def sized(amount: int, unit: str, price: float | None) -> str:
    return f"{amount:,} {unit}s" + (f" (costing {price * amount:,.2f})" if price else "")


def _savings(result: Plan) -> list[str]:
    design = result.design
    size = partial(sized, unit="dialogue", price=design.cost_per_dialogue)
    if_equal = round(result.dialogues * design.expected_share(0))
    fixed = plan(replace(design, looks=1), difference=result.difference * (1 + 1e-9))
    return [
        f"With {design.looks} looks, the expected size is {size(result.expected_dialogues)} if one "
        f"bot leads by that difference, and {size(if_equal)} if the bots "
        "are equal. Larger differences end the study sooner.",
        f"The largest size is {size(result.dialogues)}. "
        f"Without early stopping, the study would always take {size(fixed.dialogues)}.",
    ]


def _alternatives(result: Plan) -> list[str]:
    design, lines = result.design, []

    def outcome(**changes: Any) -> str:
        changed = replace(design, **changes)
        try:
            if result.solved_for == "dialogues":
                needed = plan(changed, difference=result.difference).dialogues_per_bot
                return f"you would need {needed:,} per bot"
            smallest = plan(changed, dialogues=result.dialogues_per_bot).difference
        except UserError:
            return "it would be out of reach"
        return f"it would be {smallest:.3g}"

    if design.comparisons == 1 and design.looks == 1:
        tests = 3 * comb(design.bots, 2)
        lines.append(
            "That holds for one comparison. Unless a primary question is declared, the report "
            "corrects for every pair of bots on every rating: with three ratings "
            f"({tests:,} comparisons) {outcome(comparisons=tests)}."
        )
    if design.correlation:
        lines.append(f"Without the answer before the chat, {outcome(correlation=0)}.")
    elif design.rater_share and design.bots_per_rater < design.bots:
        lines.append(f"If each rater met all the bots, {outcome(bots_per_rater=design.bots)}.")
    if design.bots_per_rater > 1 and not design.rater_share:
        lines.append("Several bots per rater only help if raters differ. State the raters' share.")
    return lines
