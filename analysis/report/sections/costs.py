"""Each bot's cost for a chat, beside its result."""

from math import isnan, nan

from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.table import ABSENT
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

    def money(heading: str, key: str) -> col.Column:
        return col.Column(
            heading, lambda row: ABSENT if isnan(row[key]) else show_cost(row[key], study.currency)
        )

    table = tabulate(
        "model_costs",
        "Each bot's cost beside its result",
        frame,
        [
            col.BOT,
            col.number(outcome.name + ", %" * (outcome.unit == 100), "result") if outcome else None,
            money("Cost a chat", "cost_per_chat"),
            col.count("Rated chats", "rated_chats"),
            col.count("Tokens read", "prompt_tokens"),
            col.count("Tokens written", "completion_tokens"),
            money("In all", "cost"),
        ],
        "The cost of a chat is the mean over the rated ones. The tokens and the total also hold "
        "unfinished chats. All include retries and reasoning, as the models' servers counted "
        "them, at the study file's prices. A call that was cut off without a count is taken at "
        "its limits.",
    )
    return Section("costs", "What the models cost", [table], summary, unfolded=[table.name])
