"""Table 3 of Zemlyanskiy and Sha 2018, and the uncertainty that the paper leaves out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from analysis.records import Question
from analysis.report.data import ReportData, count_raters
from analysis.report.table import (
    Table,
    count,
    heading,
    interval,
    listed,
    number,
    p_value,
    with_sd,
)
from analysis.statistics.estimate import Estimate
from analysis.statistics.means import GroupMeans
from analysis.statistics.multiplicity import holm
from analysis.statistics.proportions import proportion
from chatbots.bots.registry import PAPER_BOTS
from chatbots.words import plural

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
        summaries = [_summary(data, rows, bot, q.name) for q in data.ratings]
        detection = proportion(guesses, bot) if guesses else Estimate()
        guessed = rows[data.guess.name].count() if data.guess else nan
        records.append(
            [
                bot,
                len(rows),
                count_raters(rows),
                *(cell for row in summaries for cell in row),
                100 * detection.value,
                guessed,
                100 * detection.low,
                100 * detection.high,
                detection.p,
            ]
        )
    frame = pd.DataFrame(records, columns=columns)

    header = ["Bot", *(heading(question.name) for question in data.ratings)]
    header += ["Persona detection, %"] * bool(guesses) + ["n"]
    shown = [
        [label, *(with_sd(row[f"{q.name}_mean"], row[f"{q.name}_sd"]) for q in data.ratings)]
        + [number(row["persona_detection"])] * bool(guesses)
        + [count(row["n"])]
        for label, row in zip(_labels(bots), frame.to_dict("records"), strict=True)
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
    return Table("table3", "Table 3. Human evaluation", frame, header, shown, note)


def scale_ranges(data: ReportData, questions: Sequence[Question]) -> str:
    """The ends of each scale. A file does not state them, so its lowest and highest answers do."""
    alike = defaultdict(list)
    for question in questions:
        values, is_stated = data.rows[question.name], question.max is not None
        ends = (question.min, question.max) if is_stated else (values.min(), values.max())
        if not pd.isna(ends[1]):
            key = is_stated, f"from {ends[0]:g} to {ends[1]:g}"
            alike[key].append(question.name.replace("_", " "))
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
    return [
        *(values.count(), raw.value, values.std(), raw.low, raw.high),
        *(adjusted.value, adjusted.low, adjusted.high),
    ]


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

    def on_scale(row: Mapping[Any, Any], prefix: str) -> str:
        return interval(
            *np.clip([row[f"{prefix}low"], row[f"{prefix}high"]], *limits[row["question"]])
        )

    shown = [
        [
            heading(row["question"]),
            row["bot"],
            count(row["n"]),
            count(row["raters"]),
            number(row["mean"]),
            on_scale(row, ""),
            number(row["adjusted"]),
            on_scale(row, "adjusted_"),
        ]
        for row in frame.to_dict("records")
    ]
    cut = ", and stop at the ends of the scale" * bool(np.isfinite([*limits.values()]).any())
    adjusted = "come from a mixed model with a random intercept per rater"
    if all(fit.adjusted.status in UNADJUSTED for fit in data.fits.values()):
        adjusted = "equal the raw ones, because these ratings cannot show a rater's leniency"
    return Table(
        "intervals",
        "Means with intervals, and adjusted for rater leniency",
        frame,
        ["Rating", "Bot", "n", "Raters", "Mean", "95% CI", "Adjusted", "95% CI"],
        shown,
        f"Intervals {data.allowing_for(data.sample)}{cut}. Adjusted means {adjusted}.",
        text_columns=(0, 1),
        is_grouped=True,
    )


def _persona_detection(data: ReportData, table3: pd.DataFrame) -> Table:
    names = {f"persona_detection{column}": column[1:] for column in GUESS_COLUMNS[1:]}
    frame = table3.rename(columns={"n": "dialogues"}).rename(columns=names)
    frame = frame.loc[frame["dialogues"] > 0, ["bot", "n", "persona_detection", "low", "high", "p"]]
    frame = frame.assign(p_holm=holm(frame["p"])).reset_index(drop=True)
    shown = [
        [
            row["bot"],
            count(row["n"]),
            number(row["persona_detection"], 1),
            interval(row["low"], row["high"], 1),
            p_value(row["p"]),
            p_value(row["p_holm"]),
        ]
        for row in frame.to_dict("records")
    ]
    return Table(
        "persona_detection",
        "Persona detection against chance",
        frame,
        ["Bot", "n", "Right, %", "95% CI", "p against 50%", "Holm p"],
        shown,
        f"Wilson's interval and an exact binomial test, which {data.allowing_for(data.sample)}. "
        "Holm's correction is over the bots.",
    )
