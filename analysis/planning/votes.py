"""How many votes between two bots at a time it takes to tell the bots apart."""

from dataclasses import dataclass
from math import ceil, sqrt

import scipy  # Its `optimize` loads on first use, which spares a simple plan that time.
from scipy import special

from analysis.planning.dialogues import MOST_PER_BOT, Design, affordable, sized
from chatbots.errors import UserError
from chatbots.words import plural

HIGHEST_WIN_RATE = 0.85  # Past this, so few votes are needed that the normal formula fails.


@dataclass(frozen=True)
class VoteDesign:
    """In `design`, the raters' share is that of their tastes, and the cost is that of a vote."""

    design: Design
    ties: float = 0.0  # The share of votes, "both are bad" included.
    votes_per_rater: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.ties <= 0.9:
            raise UserError("The share of ties must be from 0 to 0.9, such as 0.3.")
        if not 1 <= self.votes_per_rater <= 10_000:
            raise UserError("A rater can give from 1 to 10,000 votes.")

    @property
    def highest_win_rate(self) -> float:
        """A bot that wins every vote that is not a tie reaches 1 - ties / 2."""
        return min(HIGHEST_WIN_RATE, 0.5 + 0.8 * (1 - self.ties) / 2)

    @property
    def repeats(self) -> float:
        """How many times more votes it takes because a rater's taste counts in several."""
        on_one_bot = max(1, 2 * self.votes_per_rater / self.design.bots)
        return 1 + (on_one_bot - 1) * self.design.rater_share

    def checked(self, win_rate: float) -> float:
        if not 0.5 < win_rate <= (highest := self.highest_win_rate):
            raise UserError(
                f"The win rate must be above 0.5 and at most {highest:.3g}, such as "
                f"{min(0.6, highest):.3g}. A tie counts as half a win."
            )
        return win_rate

    def votes_for(self, win_rate: float) -> float:
        """In all, if every pair meets equally often or every bot meets the baseline."""
        design, spread = self.design, win_rate * (1 - win_rate)
        z = special.ndtri(1 - design.alpha / design.comparisons / 2) + special.ndtri(design.power)
        # This is the report's test, on the log-odds. A tie varies less than a win or a loss.
        error = sqrt(spread - self.ties / 4) / spread
        of_one_pair = float(z * error / special.logit(win_rate)) ** 2
        # Votes against other bots help too, so the total grows with the bots and not their pairs.
        return of_one_pair * (design.bots - 1) * self.repeats * design.inflation


@dataclass(frozen=True)
class VotePlan:
    design: VoteDesign
    votes: int
    win_rate: float  # Of the better bot against the worse, with a tie as half a win.
    solved_for: str  # "votes" or "win_rate"

    @property
    def dialogues_per_bot(self) -> int:
        return ceil(2 * self.votes / self.design.design.bots)

    @property
    def raters(self) -> int:
        return ceil(self.votes / self.design.votes_per_rater)

    @property
    def cost(self) -> float | None:
        price = self.design.design.cost_per_dialogue
        return price and price * self.votes

    def figures(self) -> dict[str, object]:
        names = ("votes", "win_rate", "solved_for", "dialogues_per_bot", "raters", "cost")
        log_odds = float(special.logit(self.win_rate))
        return {name: getattr(self, name) for name in names} | {"difference": log_odds}

    def describe(self) -> list[str]:
        design = self.design.design
        size = "at most " * (design.looks > 1) + f"{self.votes:,} votes"
        gap = (
            f"wins {100 * self.win_rate:.3g}% of its votes against another "
            f"({special.logit(self.win_rate):.2f} in log-odds)"
        )
        lines = [
            f"You need {size} to detect a bot that {gap}."
            if self.solved_for == "votes"
            else f"With {size}, you can detect a bot that {gap}.",
            f"For {design.bots} bots that is {self.dialogues_per_bot:,} dialogues per bot, from "
            f"{plural(self.raters, 'rater')} who each give "
            f"{plural(self.design.votes_per_rater, 'vote')}.",
        ]
        if self.cost:
            lines.append(f"They cost {self.cost:,.2f}, at {design.cost_per_dialogue:,.2f} a vote.")
        if design.looks > 1:
            expected = round(self.votes * design.expected_share(1))
            size = sized(expected, "vote", design.cost_per_dialogue)
            lines.append(
                f"With {design.looks} looks, the expected size is {size} if one bot leads by that "
                "much."
            )
        taste = f", {design.rater_share:.0%} of the variance due to raters' tastes"
        lines.append(
            f"This assumes {self.design.ties:.0%} ties, each half a win"
            f"{taste * bool(design.rater_share)}, {design.assumptions}."
        )
        if design.comparisons == 1 and design.bots > 2:
            pairs = design.bots * (design.bots - 1) // 2
            lines.append(
                f"That holds for one comparison. The report corrects for all {pairs:,} pairs, or "
                f"for {design.bots - 1} with a baseline: put that number in --comparisons."
            )
        return lines


def plan_votes(
    design: VoteDesign,
    *,
    win_rate: float | None = None,
    budget: float | None = None,
    votes: int | None = None,
) -> VotePlan:
    """Give one of a win rate to detect, a budget, and the number of votes in all."""
    if sum(goal is not None for goal in (win_rate, budget, votes)) != 1:
        raise UserError("Give one of a win rate to detect, a budget, or the number of votes.")
    highest = design.highest_win_rate
    if win_rate is not None:
        if (needed := design.votes_for(design.checked(win_rate))) > MOST_PER_BOT:
            raise UserError(f"That needs over {MOST_PER_BOT:,} votes. Aim at a larger win rate.")
        return VotePlan(design, ceil(needed), win_rate, "votes")
    total = votes if votes is not None else affordable(design.design, budget or 0, 1, "vote")
    if not (fewest := ceil(design.votes_for(highest))) <= total <= MOST_PER_BOT:
        raise UserError(f"That is {total:,} votes. Plan for {fewest:,} to {MOST_PER_BOT:,}.")
    rate = scipy.optimize.brentq(lambda each: design.votes_for(each) - total, 0.5 + 1e-6, highest)
    return VotePlan(design, total, float(rate), "win_rate")
