"""Each bot's cost for a chat, beside its result."""

from math import isnan, nan

from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.table import ABSENT, Table, count, number
from analysis.results.model_costs import chat_costs, cost_of_judge, cost_outside_chats
from surveys.marketplaces.money import show_cost


def costs_section(data: ReportData) -> Section | None:
    study, frame = data.study, chat_costs(data.study, data.origin)
    others = {
        "The judge": cost_of_judge(study),
        "Checks, self-chats and the Playground": cost_outside_chats(study),
    }
    summary = [
        f"{what} cost {show_cost(cost, study.currency)}, over all the study's data."
        for what, cost in others.items()
        if cost
    ]
    if frame.empty:
        return Section("costs", "What the models cost", summary=summary) if summary else None
    outcome = data.leading[0] if len(data.leading) == 1 else None
    results = data.ranking(outcome).set_index("bot")["value"] if outcome else {}
    frame.insert(1, "result", [results.get(bot, nan) for bot in frame["bot"]])

    def money(amount: float) -> str:
        return ABSENT if isnan(amount) else show_cost(amount, study.currency)

    shown = [
        [
            row["bot"],
            *([number(row["result"])] if outcome else []),
            money(row["cost_per_chat"]),
            *(count(row[name]) for name in ("rated_chats", "prompt_tokens", "completion_tokens")),
            money(row["cost"]),
        ]
        for row in frame.to_dict("records")
    ]
    result = [outcome.name + ", %" * (outcome.unit == 100)] if outcome else []
    table = Table(
        "model_costs",
        "Each bot's cost beside its result",
        frame,
        ["Bot", *result, "Cost a chat", "Rated chats", "Tokens read", "Tokens written", "In all"],
        shown,
        "The cost of a chat is the mean over the rated ones. The tokens and the total also hold "
        "unfinished chats. All include retries and reasoning, as the models' servers counted "
        "them, at the study file's prices.",
    )
    return Section("costs", "What the models cost", [table], summary, unfolded=[table.name])
