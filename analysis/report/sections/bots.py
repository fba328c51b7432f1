"""How each language model or agent was asked, which model answered, and how its replies ended."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import nan
from typing import Any

import pandas as pd

from analysis.records import Message
from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.table import ABSENT, Table, count, listed
from chatbots.bots.base import TOKENS
from chatbots.bots.placeholders import quoted
from chatbots.bots.spec import LanguageModelSpec
from chatbots.words import plural

MANY_CUT_PCT = 5
SETTINGS = ("temperature", "top_p", "max_tokens")
# The details that are false in a reply for which the request went without something.
LEFT_OUT = {"system_role": "The prompt went as the user's text", "seed": "No seed was sent"}
Replies = Mapping[str, Sequence[Message]]


def bots_section(data: ReportData) -> Section | None:
    settings = {
        b: s for b, s in data.study.bot_settings.items() if isinstance(s, LanguageModelSpec)
    }
    found: dict[str, list[Message]] = defaultdict(list)
    for dialogue in data.dataset.dialogues:
        of_bot = (m for m in dialogue.messages if dialogue.seats[m.seat].kind == "bot")
        found[dialogue.bot] += [m for m in of_bot if m.details.keys() & {"truncated", "filtered"}]
    replies = {bot: found[bot] for bot in data.study.bots if bot in settings or found[bot]}
    if not replies:
        return None
    usage = pd.DataFrame(
        {"bot": bot, "model": settings[bot].model if bot in settings else ""} | _usage(own)
        for bot, own in replies.items()
    )
    asked = [_requests(settings, replies), _prompts(settings)] if settings else []
    return Section(
        "systems",
        "Bots",
        [_usage_table(usage), *asked],
        warnings=[*_on_endings(usage), *_on_changes(replies)],
        unfolded=["bots"],
    )


def _usage(replies: Sequence[Message]) -> dict[str, float]:
    usage: dict[str, float] = {"replies": len(replies)}
    for column, detail in (("cut", "truncated"), ("filtered", "filtered")):
        usage[column] = sum(bool(reply.details.get(detail)) for reply in replies)
        usage[f"{column}_pct"] = 100 * usage[column] / (len(replies) or nan)
    for name in TOKENS:
        counts = [n for reply in replies if isinstance(n := reply.details.get(name), int)]
        usage[name] = sum(counts) if counts else nan
        usage[f"{name}_per_reply"] = usage[name] / (len(counts) or nan)
    return usage


def _on_endings(usage: pd.DataFrame) -> Iterator[str]:
    rows = usage.to_dict("records")
    if many := [row for row in rows if row["cut_pct"] >= MANY_CUT_PCT]:
        shares = [f"{count(row['cut_pct'])}% of {row['bot']}'s replies" for row in many]
        yield (
            f"Raters saw replies that were cut short: {listed(shares, 4)}. The ratings describe "
            "the bots with those limits (max_tokens and max_reply_chars)."
        )
    if stopped := [row for row in rows if row["filtered"]]:
        shares = [
            f"{count(row['filtered'])} of {row['bot']}'s {plural(row['replies'], 'turn')}"
            for row in stopped
        ]
        yield (
            f"A content filter stopped {listed(shares, 4)}. The worker was told and could go on, "
            "so the ratings describe each bot together with its filter."
        )


def _on_changes(replies: Replies) -> Iterator[str]:
    for bot, own in replies.items():
        if len(models := _models(own)) > 1:
            yield (
                f"The model behind {bot} changed during the study: {_with_turns(models)}. "
                "Its results mix them."
            )
        if 0 < (without := _left_out(own, "system_role")) < len(_answered(own)):
            yield (
                f"The server refused the system role in {count(without)} of {bot}'s "
                f"{plural(len(own), 'turn')}, so there its prompt went as the user's text."
            )


def _answered(replies: Sequence[Message]) -> list[Message]:
    """A filter that stops the request answers in the model's place."""
    return [reply for reply in replies if "model" in reply.details]


def _models(replies: Sequence[Message]) -> Counter[str]:
    return Counter(str(name) for reply in replies if (name := reply.details.get("model")))


def _with_turns(models: Counter[str]) -> str:
    return listed([f"{name} ({plural(turns, 'turn')})" for name, turns in models.items()], 4)


def _left_out(replies: Sequence[Message], detail: str) -> int:
    return sum(reply.details.get(detail) is False for reply in replies)


def _usage_table(usage: pd.DataFrame) -> Table:
    has_reasoning = usage["reasoning_tokens"].count()
    columns = [
        col.BOT,
        col.text("Model"),
        col.count("Replies"),
        col.number("Cut short, %", "cut_pct", 1),
        col.count("Filtered") if usage["filtered"].any() else None,
        col.count("Tokens read", "prompt_tokens"),
        col.count("Tokens written", "completion_tokens"),
        col.count("Of those, reasoning", "reasoning_tokens") if has_reasoning else None,
        col.count("Written per reply", "completion_tokens_per_reply"),
    ]
    note = (
        "Every reply counts, analysed or not, unless its worker withdrew. Tokens are as the "
        "model's server counted them, over all the attempts at those replies."
    )
    return tabulate("bots", "Replies and tokens", usage, columns, note)


def _requests(settings: Mapping[str, LanguageModelSpec], replies: Replies) -> Table:
    rows: list[dict[str, Any]] = []
    shown = []
    for bot, spec in settings.items():
        own, extra = replies.get(bot, ()), getattr(spec, "extra_body", {})
        sent = {name: getattr(spec, name) for name in SETTINGS} | extra
        sent = {name: value for name, value in sent.items() if value is not None}
        if "max_completion_tokens" in extra and "max_tokens" not in extra:
            del sent["max_tokens"]
        without = {detail: _left_out(own, detail) for detail in LEFT_OUT}
        models = _with_turns(_models(own))
        rows.append(
            {"bot": bot, "answered_by": models, "settings": quoted(sent)}
            | {f"without_{detail}": turns for detail, turns in without.items()}
        )
        told = [f"{LEFT_OUT[each]} in {plural(n, 'turn')}." for each, n in without.items() if n]
        stated = ", ".join(f"{name} = {quoted(value)}" for name, value in sent.items())
        shown.append([bot, models or ABSENT, " ".join([f"{stated}.", *told])])
    return Table(
        "requests",
        "How each model was asked",
        pd.DataFrame(rows),
        ["Bot", "Answered by", "Request"],
        shown,
        "Models are named as their servers named them. A setting that is not listed, such as "
        "the temperature, was left to the server or to the model's own files.",
        text_columns=(0, 1, 2),
        prose_column=2,
    )


def _prompts(settings: Mapping[str, LanguageModelSpec]) -> Table:
    prompts = [(bot, spec.system_prompt) for bot, spec in settings.items()]
    frame = pd.DataFrame(prompts, columns=["bot", "system_prompt"])
    columns = [col.BOT, col.text("System prompt", "system_prompt", "prose")]
    note = "As the study file gives them, before their placeholders are filled in."
    return tabulate("prompts", "System prompts", frame, columns, note)
