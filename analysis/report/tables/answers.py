"""The rows themselves, and the answers that are not ratings: choices and free text."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from math import nan
from statistics import fmean
from typing import Any

import pandas as pd

from analysis.records import Answer, Question
from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.table import ABSENT, Table, heading, number

WHOLE_SITTING = "(whole sitting)"
WORKER = "(worker)"
NO_PREFERENCE = "No preference"
# Asked by the site rather than by the study file.
FOLLOW_UP = Question(name="answer_helped", type="choice", about="reply")


def answer_tables(data: ReportData) -> list[Table]:
    optional = (_choices(data), _comments(data))
    return [_dialogues(data), *(table for table in optional if table.rows)]


def _dialogues(data: ReportData) -> Table:
    numeric = [question.name for question in data.ratings]
    numeric += [name for name in ("discovery_score", "fact_precision") if name in data.metrics]
    shown = [
        [row["dialogue"][:12], row["bot"], row["rater"][:13] or ABSENT]
        + [number(row[name]).removesuffix(".00") for name in numeric]
        for row in data.rows.to_dict("records")
    ]
    header = ["Dialogue", "Bot", "Rater", *map(heading, numeric)]
    note = "One row per rater's view of a dialogue. The CSV file has whole ids and more columns."
    return Table("dialogues", "Dialogues", data.rows, header, shown, note, (0, 1, 2))


def _answers(data: ReportData) -> Iterator[tuple[str, str, Answer]]:
    """Each answer in the report, with the bot and the dialogue that it is about."""
    met = defaultdict(list)
    for view in data.analysed:
        met[view.trial.sitting].append(view.dialogue.bot)
        yield from ((view.dialogue.bot, view.dialogue.id, answer) for answer in view.answers)
    preferences = {q.name for q in data.study.questions if q.type == "preference"}
    of_worker = {q.name for q in data.study.questions if q.about == "worker"}
    for sitting in data.dataset.sittings:
        bots = met.get(sitting.id, [])
        for answer in sitting.answers if sitting.id in data.people else ():
            # A preference compares dialogues, so it leaves the report when they do.
            is_comparison = len(bots) > 1 and (not answer.value or answer.value in bots)
            if answer.when == "after" and sitting.bot:  # By then their arm may have changed it.
                yield sitting.bot, "", answer
            elif answer.question not in preferences or is_comparison:
                yield WORKER if answer.question in of_worker else WHOLE_SITTING, "", answer


def _reasons_for_votes(data: ReportData) -> Iterator[tuple[str, str, Answer]]:
    for views in data.outcomes.trials:
        for answer in views[0].trial.answers:
            if answer.reason and all(view.standing == "analysed" for view in views):
                chosen = dict(zip("ab", views, strict=False)).get(str(answer.value))
                yield (
                    (chosen.dialogue.bot, chosen.dialogue.id, answer)
                    if chosen
                    else (NO_PREFERENCE, "", answer)
                )


def _choices(data: ReportData) -> Table:
    given: dict[tuple[str, str], list[Any]] = defaultdict(list)
    for bot, _, answer in _answers(data):
        if answer.value is not None:
            given[answer.question, bot].append(answer.value)
    records: list[tuple[str, str, str, int, float]] = []
    for question in (*data.study.questions, FOLLOW_UP):
        if question.is_rating or question.holds == "text" or question.type == "persona_guess":
            continue
        if question.about == "step" or question.type in ("span", "rewrite"):
            continue  # These have sections of their own.
        for bot in (WORKER, *data.study.bots, WHOLE_SITTING):
            if not (values := given[question.name, bot]):
                continue
            if question.type == "slider":
                mean = f"mean {number(fmean(map(float, values)))}"
                records.append((question.name, bot, mean, len(values), nan))
                continue
            each = (
                one for value in values for one in (value if isinstance(value, tuple) else [value])
            )
            tally = Counter(str(value) or NO_PREFERENCE for value in each)
            records += [
                (question.name, bot, option, tally[option], 100 * tally[option] / len(values))
                for option in dict.fromkeys([*question.options, *sorted(tally)])
            ]
    return tabulate(
        "choices",
        "Choices, and questions about the sitting or the worker",
        pd.DataFrame(records, columns=["question", "bot", "answer", "n", "pct"]),
        [col.QUESTION, col.BOT, col.text("Answer"), col.N, col.number("%", "pct", 1)],
        f"{WORKER} has everyone's first answers, and an arm has its own later ones."
        * any(question.when == "both" for question in data.study.questions),
    )


def _comments(data: ReportData) -> Table:
    questions = {question.name: question for question in data.study.questions}
    records = []
    for bot, dialogue, answer in chain(_answers(data), _reasons_for_votes(data)):
        if question := questions.get(answer.question):
            if question.type == "preference":
                bot = str(answer.value or NO_PREFERENCE)
            rating = answer.value if question.is_numeric else None
            text = answer.value if question.holds == "text" else answer.reason
            if text:
                records.append((question.name, bot, dialogue, rating, str(text)))
    places = {name: i for i, name in enumerate(data.study.bots)}
    records.sort(key=lambda row: (list(questions).index(row[0]), places.get(row[1], len(places))))
    return Table(
        "comments",
        "Raters' own words",
        pd.DataFrame(records, columns=["question", "bot", "dialogue", "rating", "text"]),
        ["Question", "Bot", "Rating", "Text"],
        [
            [heading(question), bot, ABSENT if rating is None else str(rating), text]
            for question, bot, _, rating, text in records
        ],
        "Free text, and the reasons given for answers. For a vote or a preference, the bot is the "
        "one that was chosen. Check for personal details before sharing.",
        text_columns=(0, 1, 3),
        is_grouped=True,
        prose_column=3,
    )
