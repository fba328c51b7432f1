"""The calls that each bot made, how many failed, and what raters said of them."""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import Any

import pandas as pd

from analysis.records import Question
from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.table import Table, count, number
from analysis.results.steps import ALL_TOOLS, call_counts, chats_of, step_answers
from analysis.statistics.means import GroupMeans
from analysis.statistics.proportions import share_of_total
from chatbots.words import plural

OPEN_ROWS = 20
MOST_SENTENCES = 4
CALL_COLUMNS = [
    *("bot", "tool", "chats", "calls", "calls_per_chat", "calls_per_chat_low"),
    *("calls_per_chat_high", "failed", "failed_pct", "failed_low", "failed_high", "no_result"),
]
LABEL_COLUMNS = ["question", "bot", "tool", "answer", "n", "value", "low", "high"]
MEAN = "(mean)"


def tools_section(data: ReportData) -> Section | None:
    calls = _calls(data)
    if not calls.rows:
        return None
    tables = [table for table in (calls, _labels(data)) if table.rows]
    method = (
        "Shares of tool calls have Wilson's intervals, on the sample size that is left once calls "
        "in the same chat, on the same task or with the same person count as alike."
    )
    unfolded = [table.name for table in tables if len(table.rows) <= OPEN_ROWS]
    return Section(
        "tools", "Tools", tables, _summary(calls.frame), methods=[method], unfolded=unfolded
    )


def about_intervals(data: ReportData, parts: str) -> str:
    nouns = [f"{noun}s" for noun in data.cluster_nouns(data.outcomes.clusters)]
    repeats = f", and for repeated {' and '.join(nouns)}" if nouns else ""
    return f"Intervals allow for the {parts} of one chat being alike{repeats}."


def _by_bot(data: ReportData, records: Sequence[Any], columns: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(records, columns=columns)
    place = {bot: index for index, bot in enumerate(data.study.bots)}
    return frame.sort_values("bot", key=lambda bots: bots.map(place), kind="stable")


def _calls(data: ReportData) -> Table:
    records = []
    for tool, chats in call_counts(chats_of(data.outcomes)):
        means = GroupMeans(chats, "calls")
        for bot, own in chats.groupby("bot", sort=False):
            if (calls := own["calls"].sum()) or tool == ALL_TOOLS:
                each, failed = means.mean(bot), share_of_total(own, "failed", "calls")
                made = (len(own), calls, each.value, max(each.low, 0), each.high)
                went = (own["failed"].sum(), *failed.ends(100), own["unanswered"].sum())
                records.append((bot, tool, *made, *went))
    frame = _by_bot(data, records, CALL_COLUMNS).reset_index(drop=True)
    columns = [
        col.text("Bot", kind="group"),
        col.text("Tool"),
        col.count("Calls"),
        col.count("Failed"),
        col.estimate("Failed, % [95% CI]", "failed_pct", 1, stem="failed"),
        col.estimate("Calls per chat [95% CI]", "calls_per_chat"),
        col.count("No result", "no_result") if frame["no_result"].any() else None,
    ]
    note = (
        "A call failed if its result was marked as an error. A stored transcript counts once, "
        "however many people rated it."
    )
    return tabulate("tool_calls", "Calls to each tool", frame, columns, note)


def _summary(frame: pd.DataFrame) -> list[str]:
    totals = frame[frame["tool"] == ALL_TOOLS].to_dict("records")
    if len(totals) > MOST_SENTENCES:
        calls, failed = (sum(row[name] for row in totals) for name in ("calls", "failed"))
        return [f"The bots made {plural(calls, 'call')}, of which {count(failed)} failed."]
    return [_sentence(row) for row in totals]


def _sentence(row: dict[Any, Any]) -> str:
    if not row["calls"]:
        return f"{row['bot']} called no tool in {plural(row['chats'], 'chat')}."
    share, low, high = (number(row[f"failed_{end}"], 1) for end in ("pct", "low", "high"))
    ends = "" if isnan(row["failed_low"]) else f"; 95% CI {low} to {high}%"
    return (
        f"{row['bot']} made {plural(row['calls'], 'call')} in {plural(row['chats'], 'chat')}, of "
        f"which {count(row['failed'])} failed ({share}%{ends})."
    )


def _labels(data: ReportData) -> Table:
    asked = [question for question in data.study.questions if question.about == "step"]
    parts = [_by_bot(data, list(_label_records(data, each)), LABEL_COLUMNS) for each in asked]
    rows = [row for part in parts for row in part.itertuples(index=False, name=None)]
    value = col.estimate("% or mean [95% CI]", "value", lambda row: 1 + (row["answer"] == MEAN))
    columns = [col.QUESTION, col.BOT, col.text("Tool"), col.text("Answer"), col.N, value]
    note = (
        "The per cent of answers that gave each label, or the mean of a scale. n counts the "
        f"answers, so a call counts once for each of its raters. {about_intervals(data, 'calls')}"
    )
    frame = pd.DataFrame(rows, columns=LABEL_COLUMNS)
    return tabulate("step_labels", "What raters said of each tool's calls", frame, columns, note)


def _label_records(data: ReportData, question: Question) -> Iterator[tuple[Any, ...]]:
    for tool, answers in step_answers(data.outcomes, question):
        for bot, own in answers.groupby("bot", sort=False):
            about = (question.name, bot, tool)
            if question.is_numeric:
                yield *about, MEAN, len(own), *GroupMeans(own, "value").mean(bot).ends()
            for option in question.options:
                chosen = [
                    option in v if isinstance(v, tuple) else v == option for v in own["value"]
                ]
                share = share_of_total(own.assign(chosen=chosen, answers=1), "chosen", "answers")
                yield *about, option, len(own), *share.ends(100)
