"""What each language model was told, how much it wrote, and how often it was cut off."""

from collections import defaultdict
from collections.abc import Sequence
from math import nan

import pandas as pd

from analysis.records import Message
from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.table import ABSENT, Table, count, listed, number
from chatbots.bots.spec import LanguageModelSpec

MANY_CUT_PCT = 5
TOKENS = ("prompt_tokens", "completion_tokens", "reasoning_tokens")


def bots_section(data: ReportData) -> Section | None:
    settings = {
        b: s for b, s in data.study.bot_settings.items() if isinstance(s, LanguageModelSpec)
    }
    replies: dict[str, list[Message]] = defaultdict(list)
    for dialogue in data.dataset.dialogues:
        of_bot = (m for m in dialogue.messages if dialogue.seats[m.seat].kind == "bot")
        replies[dialogue.bot] += [message for message in of_bot if "truncated" in message.details]
    prompts = {bot: own.system_prompt for bot, own in settings.items()}
    if not (bots := [bot for bot in data.study.bots if bot in prompts or replies[bot]]):
        return None
    usage = pd.DataFrame(
        {"bot": bot, "model": settings[bot].model if bot in settings else ""} | _usage(replies[bot])
        for bot in bots
    )
    many = usage[usage["cut_pct"] >= MANY_CUT_PCT].to_dict("records")
    shares = [f"{count(row['cut_pct'])}% of {row['bot']}'s replies" for row in many]
    warning = (
        f"Raters saw replies that were cut short: {listed(shares, 4)}. The ratings describe the "
        "bots with those limits (max_tokens and max_reply_chars)."
    )
    return Section(
        "systems",
        "Bots",
        [_usage_table(usage), *([_prompts(prompts)] if prompts else [])],
        warnings=[warning] if many else [],
        unfolded=["bots"],
    )


def _usage(replies: Sequence[Message]) -> dict[str, float]:
    cut = sum(bool(reply.details["truncated"]) for reply in replies)
    usage = {"replies": len(replies), "cut": cut, "cut_pct": 100 * cut / (len(replies) or nan)}
    for name in TOKENS:
        counts = [n for reply in replies if isinstance(n := reply.details.get(name), int)]
        usage[name] = sum(counts) if counts else nan
        usage[f"{name}_per_reply"] = usage[name] / (len(counts) or nan)
    return usage


def _usage_table(usage: pd.DataFrame) -> Table:
    headings = {"prompt_tokens": "Tokens read", "completion_tokens": "Tokens written"}
    if usage["reasoning_tokens"].count():
        headings["reasoning_tokens"] = "Of those, reasoning"
    headings["completion_tokens_per_reply"] = "Written per reply"
    shown = [
        [row["bot"], row["model"] or ABSENT, count(row["replies"]), number(row["cut_pct"], 1)]
        + [count(row[name]) for name in headings]
        for row in usage.to_dict("records")
    ]
    return Table(
        "bots",
        "Replies and tokens",
        usage,
        ["Bot", "Model", "Replies", "Cut short, %", *headings.values()],
        shown,
        "Every stored reply counts, whether or not its dialogue was analysed. Tokens are as the "
        "model's server counted them, and leave out requests that failed.",
        text_columns=(0, 1),
    )


def _prompts(prompts: dict[str, str]) -> Table:
    return Table(
        "prompts",
        "System prompts",
        pd.DataFrame(prompts.items(), columns=["bot", "system_prompt"]),
        ["Bot", "System prompt"],
        [[bot, prompt or ABSENT] for bot, prompt in prompts.items()],
        "As the study file gives them, before a task's context or a persona is filled in.",
        text_columns=(0, 1),
        prose_column=1,
    )
