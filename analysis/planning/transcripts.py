"""Stored transcripts: more raters for each, or more transcripts."""

from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf, sqrt

from analysis.planning.dialogues import Design, Plan, plan
from chatbots.errors import UserError
from chatbots.words import plural

USUAL_SHARE = 0.35  # A cautious guess, for a study without a pilot.
USUAL_RATERS = (1, 2, 3, 5)
MOST_RATERS = 100


@dataclass(frozen=True)
class TranscriptPlan:
    """The design's `cost_per_dialogue` is that of one rating."""

    design: Design
    raters_per_transcript: int
    transcript_share: float  # Of a rating's variance within a bot: what raters agree on.
    cost_per_transcript: float
    means: Plan  # The plan for the transcripts' mean ratings, each taken as one dialogue.

    @property
    def transcripts_per_bot(self) -> int:
        return self.means.dialogues_per_bot

    @property
    def ratings(self) -> int:
        return self.means.dialogues * self.raters_per_transcript

    def figures(self) -> dict[str, object]:
        names = ("raters_per_transcript", "transcript_share", "transcripts_per_bot", "ratings")
        found = {"difference": self.means.difference, "cost": self.means.cost}
        return {name: getattr(self, name) for name in names} | found

    def alternatives(self) -> list["TranscriptPlan"]:
        """Other numbers of raters, for the same difference or else for the same money."""
        goal = {"difference": self.means.difference}
        if self.means.solved_for == "difference":
            goal = {"budget": self.means.cost or self.ratings}
        design = replace(self.design, cost_per_dialogue=self.design.cost_per_dialogue or 1)
        shared = (self.transcript_share, self.cost_per_transcript)
        found = []
        for raters in sorted({*USUAL_RATERS, self.raters_per_transcript}):
            with suppress(UserError):  # A small budget may not reach to five raters each.
                found.append(plan_transcripts(design, raters, *shared, **goal))  # type: ignore[arg-type]
        return found

    def describe(self) -> list[str]:
        means, raters = self.means, plural(self.raters_per_transcript, "rater")
        at_most = "at most " * (self.design.looks > 1)
        size = f"{at_most}{self.transcripts_per_bot:,} transcripts per bot, with {raters} each"
        lines = [
            f"You need {size}, to detect a difference of {means.difference:g}."
            if means.solved_for == "dialogues"
            else f"With {size}, the smallest detectable difference is {means.difference:.3g}.",
            f"For {self.design.bots} bots that is {self.ratings:,} ratings"
            + (f", which cost {means.cost:,.2f}." if means.cost else "."),
            f"This assumes an SD of {self.design.sd:.3g}, with {self.transcript_share:.0%} of the "
            f"variance due to the transcript, {self.design.assumptions}.",
            "",
            "Raters each  Transcripts per bot    Ratings  Difference"
            + "        Cost" * bool(means.cost),
        ]
        for each in self.alternatives():
            cost = f"{each.means.cost:12,.2f}" if means.cost else ""
            lines.append(
                f"{each.raters_per_transcript:11}{each.transcripts_per_bot:21,}{each.ratings:11,}"
                f"{each.means.difference:12.3g}{cost}"
            )
        advice = (
            "While further transcripts cost nothing, one rater for each needs the fewest ratings. "
            "Agreement can only be measured with two or more."
        )
        return lines if self.cost_per_transcript else [*lines, "", advice]


def plan_transcripts(
    design: Design,
    raters_per_transcript: int = 3,
    transcript_share: float = USUAL_SHARE,
    cost_per_transcript: float = 0.0,
    *,
    difference: float | None = None,
    budget: float | None = None,
    dialogues: int | None = None,
) -> TranscriptPlan:
    """Give one of a difference to detect, a budget, and the transcripts per bot (`dialogues`)."""
    reading = (raters_per_transcript, transcript_share, cost_per_transcript)
    of_means = design_of_means(design, *reading)
    means = plan(of_means, difference=difference, budget=budget, dialogues=dialogues)
    return TranscriptPlan(design, *reading, means)


def design_of_means(
    design: Design, raters_per_transcript: int, transcript_share: float, cost_per_transcript: float
) -> Design:
    """The design in which each transcript's mean rating is taken as one dialogue.

    Raters' leniency counts as noise, which is cautious when each rater reads every bot.
    """
    for holds, rule in (
        (1 <= raters_per_transcript <= MOST_RATERS, f"have from 1 to {MOST_RATERS} raters"),
        (0 <= transcript_share <= 1, "have a share of the variance from 0 to 1, such as 0.35"),
        (0 <= cost_per_transcript < inf, "cost 0 or more"),
    ):
        if not holds:
            raise UserError(f"A transcript must {rule}.")
    price = design.cost_per_dialogue
    if cost_per_transcript and not price:
        raise UserError("To weigh the cost of a transcript, give that of one rating too (--cost).")
    return replace(
        design,
        sd=design.sd * sqrt(transcript_share + (1 - transcript_share) / raters_per_transcript),
        rater_share=0,
        bots_per_rater=1,
        cost_per_dialogue=price and price * raters_per_transcript + cost_per_transcript,
    )
