"""How often each bot got each answer to a choice or a checklist."""

import pandas as pd

from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.table import Table, count, heading, interval, number

OPEN_ROWS = 12


def rates_section(data: ReportData) -> Section | None:
    records, frames = [], []
    for outcome in data.rate_outcomes(every_option=True):
        frames.append(outcome.frame)
        rates = outcome.means(outcome.frame, "value")
        for bot in data.bots:
            if size := rates.size({bot: 1}):
                rate = rates.mean(bot)
                shares = (100 * rate.value, 100 * rate.low, 100 * rate.high)
                records.append((outcome.question.name, outcome.option, bot, size, *shares))
    if not records:
        return None
    note = (
        "The per cent of dialogues that got the answer. For a question under each reply, each "
        "dialogue counts with the share of its answered replies. Intervals are Wilson's, and "
        f"{data.allowing_for(*frames)}."
    )
    table = Table(
        "rates",
        "Rates of each answer",
        pd.DataFrame(records, columns=["question", "answer", "bot", "n", "pct", "low", "high"]),
        ["Question", "Answer", "Bot", "n", "%", "95% CI"],
        [
            [heading(question), answer, bot, count(n), number(pct, 1), interval(low, high, 1)]
            for question, answer, bot, n, pct, low, high in records
        ],
        note,
        text_columns=(0, 1, 2),
        is_grouped=True,
    )
    effective = ", on the sample size that clustering leaves" * bool(data.cluster_nouns(*frames))
    return Section(
        "shares",
        "Rates",
        [table],
        methods=[f"Rates have Wilson's intervals{effective}."],
        unfolded=["rates"] if len(records) <= OPEN_ROWS else [],
    )
