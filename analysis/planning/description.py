"""A plan for dialogues in sentences, with what would change it."""

from dataclasses import replace
from math import comb
from typing import Any

from analysis.planning.dialogues import Plan, plan
from chatbots.errors import UserError
from chatbots.words import plural


def describe_plan(result: Plan) -> list[str]:
    design, per_bot = result.design, f"{result.dialogues_per_bot:,} dialogues per bot"
    at_most = "at most " if design.looks > 1 else ""
    per_bot = at_most + per_bot
    if result.solved_for == "dialogues":
        lines = [f"You need {per_bot} to detect a difference of {result.difference:g}."]
    else:
        lines = [f"With {per_bot}, the smallest detectable difference is {result.difference:.3g}."]
    lines.append(
        f"For {design.bots} bots that is {at_most}{result.dialogues:,} dialogues, from "
        f"{plural(result.raters, 'rater')} who each meet {plural(design.bots_per_rater, 'bot')}."
    )
    if result.cost is not None:
        lines.append(
            f"They cost {at_most}{result.cost:,.2f}, at {design.cost_per_dialogue:,.2f} a "
            "dialogue. Leave room for dialogues that you pay for but exclude."
        )
    if design.looks > 1:
        lines += _savings(result)
    raters = f", with {design.rater_share:.0%} of the variance due to raters"
    lines.append(
        f"This assumes an SD of {design.sd:.3g}{raters if design.rater_share else ''}"
        f"{design.adjustment}, {design.assumptions}."
    )
    return lines + _alternatives(result)


def _savings(result: Plan) -> list[str]:
    design = result.design

    def size(dialogues: int) -> str:
        price = design.cost_per_dialogue
        return f"{dialogues:,} dialogues" + (
            f" (costing {price * dialogues:,.2f})" if price else ""
        )

    fixed = plan(replace(design, looks=1), difference=result.difference * (1 + 1e-9))
    return [
        f"With {design.looks} looks, the expected size is {size(result.expected_dialogues)} if one "
        f"bot leads by that difference, and {size(result.expected_dialogues_if_equal)} if the bots "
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
