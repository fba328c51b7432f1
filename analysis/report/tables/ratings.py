"""Table 3 of Zemlyanskiy and Sha 2018, and the uncertainty that the paper leaves out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from analysis.records import Question
from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData, count_raters
from analysis.report.table import (
    Table,
    heading,
    interval,
    listed,
)
from analysis.statistics.estimate import Estimate
from analysis.statistics.means import GroupMeans
from analysis.statistics.multiplicity import holm
from analysis.statistics.proportions import proportion
from chatbots.bots.registry import PAPER_BOTS
from chatbots.words import in_words, plural

RATING_COLUMNS = ("n", "mean", "sd", "low", "high", "adjusted", "adjusted_low", "adjusted_high")
UNADJUSTED = ("no repeats", "one rater", "constant")
GUESS_COLUMNS = ("", "_n", "_low", "_high", "_p")
PAPER_LABELS = {
    "seq2seq": "seq2seq",
    "profile_memory": "ProfileMemory",
    "profile_memory_plus": "ProfileMemory+",
    "beam": "+ BeamSearch",
    "rerank": "+ BeamSearch + Re-ranking",
}


def rating_tables(data: ReportData) -> list[Table]:
    main = _table3(data)
    tables = [main]
    if data.bots and data.ratings:
        tables.append(_intervals(data))
    if data.bots and data.guess:
        tables.append(_persona_detection(data, main.frame))
    if flagged := int(data.rows["flagged"].sum()):
        kept = data.rows[data.rows["flagged"] == 0]
        table = _table3(replace(data, scored=replace(data.scored, frame=kept)))
        title = f"Table 3 without the {plural(flagged, 'flagged dialogue')}"
        note = "A quality flag is a suspicion. Every other table keeps flagged dialogues."
        tables.append(replace(table, name="table3_unflagged", title=title, note=note))
    return tables


def _table3(data: ReportData) -> Table:
    guesses = GroupMeans(data.sample, data.guess.name) if data.guess else None
    columns = [
        *("bot", "n", "raters"),
        *(f"{q.name}_{column}" for q in data.ratings for column in RATING_COLUMNS),
        *(f"persona_detection{column}" for column in GUESS_COLUMNS),
    ]
    records = []
    bots = tuple(bot for bot in data.study.bots if bot not in data.study.chatless)
    for bot in bots:
        rows = data.rows[data.rows["bot"] == bot]
        summaries = [cell for q in data.ratings for cell in _summary(data, rows, bot, q.name)]
        detection = proportion(guesses, bot) if guesses else Estimate()
        right, low, high = detection.ends(100)
        guessed = (right, rows[data.guess.name].count() if data.guess else nan, low, high)
        records.append([bot, len(rows), count_raters(rows), *summaries, *guessed, detection.p])
    frame = pd.DataFrame(records, columns=columns)

    labels = dict(zip(bots, _labels(bots), strict=True))
    shown = [
        col.Column("Bot", lambda row: labels[row["bot"]], "text"),
        *(col.with_sd(heading(q.name), f"{q.name}_mean", f"{q.name}_sd") for q in data.ratings),
        col.number("Persona detection, %", "persona_detection") if guesses else None,
        col.N,
    ]
    counted = "ratings" if data.dialogue_noun == "transcript" else "dialogues"
    note = f"Mean rating, with the sample standard deviation in parentheses; n counts {counted}."
    note = f"{note} {scale_ranges(data, data.ratings)}".strip()
    if len(data.sources) > 1:
        note += " These means pool the sources, whereas the comparisons adjust for them."
    if guesses:
        note += " Persona detection is how often raters picked the bot's persona out of two."
    for question in data.ratings:
        if question.about == "reply":
            note += f" {heading(question.name)} is first averaged over each dialogue's replies."
    return tabulate("table3", "Table 3. Human evaluation", frame, shown, note)


def scale_ranges(data: ReportData, questions: Sequence[Question]) -> str:
    """The ends of each scale. A file does not state them, so its lowest and highest answers do."""
    alike = defaultdict(list)
    for question in questions:
        values, is_stated = data.rows[question.name], question.max is not None
        ends = (question.min, question.max) if is_stated else (values.min(), values.max())
        if not pd.isna(ends[1]):
            key = is_stated, f"from {ends[0]:g} to {ends[1]:g}"
            alike[key].append(in_words(question.name))
    sentences = []
    for is_stated, opening in ((True, "The scale runs"), (False, "The answers ran")):
        spans = [
            span if len(alike) == 1 else f"{span} for {listed(names)}"
            for (stated, span), names in alike.items()
            if stated == is_stated
        ]
        sentences += [f"{opening} {'; '.join(spans)}."] * bool(spans)
    return " ".join(sentences)


def _labels(bots: tuple[str, ...]) -> list[str]:
    """The paper's own row labels, which only make sense in its order."""
    if bots != tuple(PAPER_BOTS):
        return list(bots)
    return [PAPER_LABELS[bot.rpartition("+")[2]] for bot in bots]


def _summary(data: ReportData, rows: pd.DataFrame, bot: str, question: str) -> list[Any]:
    fit, values = data.fits[question], rows[question]
    raw, adjusted = fit.raw.mean(bot), fit.adjusted.mean(bot)
    if fit.adjusted.status in UNADJUSTED:
        adjusted = raw
    return [values.count(), raw.value, values.std(), raw.low, raw.high, *adjusted.ends()]


def _intervals(data: ReportData) -> Table:
    records = []
    for question in (q.name for q in data.main_first):
        rated = data.rows[data.rows[question].notna()]
        for bot in data.bots:
            rows = rated[rated["bot"] == bot]
            records.append(
                [question, bot, count_raters(rows), *_summary(data, rows, bot, question)]
            )
    frame = pd.DataFrame(records, columns=["question", "bot", "raters", *RATING_COLUMNS])
    limits = {q.name: data.outcomes.of(q)[0].limits for q in data.ratings}

    def on_scale(low: str, high: str) -> col.Column:
        def cell(row: col.Row) -> str:
            return interval(*np.clip([row[low], row[high]], *limits[row["question"]]))

        return col.Column("95% CI", cell)

    columns = [
        col.name("Rating", "question", "group"),
        *(col.BOT, col.N, col.count("Raters")),
        *(col.number("Mean"), on_scale("low", "high")),
        *(col.number("Adjusted"), on_scale("adjusted_low", "adjusted_high")),
    ]
    cut = ", and stop at the ends of the scale" * bool(np.isfinite([*limits.values()]).any())
    adjusted = "come from a mixed model with a random intercept per rater"
    if all(fit.adjusted.status in UNADJUSTED for fit in data.fits.values()):
        adjusted = "equal the raw ones, because these ratings cannot show a rater's leniency"
    title = "Means with intervals, and adjusted for rater leniency"
    note = f"Intervals {data.allowing_for(data.sample)}{cut}. Adjusted means {adjusted}."
    return tabulate("intervals", title, frame, columns, note)


def _persona_detection(data: ReportData, table3: pd.DataFrame) -> Table:
    names = {f"persona_detection{column}": column[1:] for column in GUESS_COLUMNS[1:]}
    frame = table3.rename(columns={"n": "dialogues"}).rename(columns=names)
    frame = frame.loc[frame["dialogues"] > 0, ["bot", "n", "persona_detection", "low", "high", "p"]]
    frame = frame.assign(p_holm=holm(frame["p"])).reset_index(drop=True)
    right = (col.number("Right, %", "persona_detection", 1), col.interval(1))
    return tabulate(
        "persona_detection",
        "Persona detection against chance",
        frame,
        [col.BOT, col.N, *right, col.p_value("p against 50%", "p"), col.HOLM_P],
        f"Wilson's interval and an exact binomial test, which {data.allowing_for(data.sample)}. "
        "Holm's correction is over the bots.",
    )
