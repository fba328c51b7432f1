"""How often each bot got each answer to a choice or a checklist."""

import pandas as pd

from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.section import Section

OPEN_ROWS = 12


def rates_section(data: ReportData) -> Section | None:
    records, frames = [], []
    for outcome in data.rate_outcomes(every_option=True):
        frames.append(outcome.frame)
        rates = outcome.means(outcome.frame, "value")
        for bot in data.bots:
            if size := rates.size({bot: 1}):
                shares = rates.mean(bot).ends(100)
                records.append((outcome.question.name, outcome.option, bot, size, *shares))
    if not records:
        return None
    note = (
        "The per cent of dialogues that got the answer. For a question under each reply, each "
        "dialogue counts with the share of its answered replies. Intervals are Wilson's, and "
        f"{data.allowing_for(*frames)}."
    )
    frame = pd.DataFrame(records, columns=["question", "answer", "bot", "n", "pct", "low", "high"])
    figures = (col.N, col.number("%", "pct", 1), col.interval(1))
    columns = [col.QUESTION, col.text("Answer"), col.BOT, *figures]
    table = tabulate("rates", "Rates of each answer", frame, columns, note)
    effective = ", on the sample size that clustering leaves" * bool(data.cluster_nouns(*frames))
    return Section(
        "shares",
        "Rates",
        [table],
        methods=[f"Rates have Wilson's intervals{effective}."],
        unfolded=["rates"] if len(records) <= OPEN_ROWS else [],
    )
