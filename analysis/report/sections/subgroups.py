"""The results by task, by kind of worker and by source."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any

import pandas as pd

from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.table import (
    Table,
    count,
    heading,
    listed,
    p_clause,
    with_interval,
)
from analysis.results.outcomes import Outcome
from analysis.results.subgroups import Breakdown, break_down, subgroup_names
from analysis.statistics.estimate import ALPHA
from analysis.statistics.multiplicity import holm
from chatbots.words import plural

MOST_BOT_COLUMNS = 7  # With more, each bot gets a row instead of a column.
UNITS = {"rating": "mean", "rate": "%", "vote": "% of votes won", "effect": "adjusted mean"}

Breakdowns = Mapping[tuple[Outcome, str], Breakdown]


def subgroups_section(data: ReportData) -> Section | None:
    yes_or_no = [each for each in data.rate_outcomes() if each.is_yes]
    declared = data.plan.subgroups
    found = {
        (outcome, name): break_down(data.dataset, outcome, name, data.control)
        for name in subgroup_names(data.dataset, declared)
        for outcome in dict.fromkeys([*data.leading, *yes_or_no])
    }
    found = {key: each for key, each in found.items() if each.levels > (key[1] not in declared)}
    notes = [
        f"No analysed rater has a value for the subgroup {name}."
        for name in declared
        if (data.bots or data.arms) and not any(name == own for _, own in found)
    ]
    if not found:
        return Section("groups", "Subgroups", notes=notes)
    by_task = {key: each for key, each in found.items() if key[1] == "task"}
    others = {key: each for key, each in found.items() if key[1] != "task"}
    tables = [
        _estimates(data, name, title, part, "These estimates are exploratory.")
        for name, title, part in (
            ("tasks", "Results by task", by_task),
            ("subgroups", "Results by subgroup", others),
        )
        if part
    ]
    tests, has_rivals = _interactions(found), len({*data.bots, *data.arms}) > 1
    return Section(
        "groups",
        "Subgroups" if others else "Tasks",
        [*tables, _interaction_table(tests)] if has_rivals else tables,
        _sentences(data, tests) if has_rivals else [],
        notes=notes,
        methods=[f"Results by {listed(list(tests['subgroup'].unique()))} are exploratory."],
    )


def _share_a_question(data: ReportData) -> bool:
    asked = {
        (answer.question, view.trial.source)
        for view in data.dataset.analysed()
        for answer in (*view.answers, *view.trial.answers)
    }
    return len({question for question, _ in asked}) < len(asked)


def sources_section(data: ReportData) -> Section | None:
    if len(data.sources) < 2:
        return None
    found = {(each, "source"): break_down(data.dataset, each, "source") for each in data.compared}
    found = {key: each for key, each in found.items() if each.levels}
    note = "Each source on its own, with no adjustment."
    met = Counter(bot for bots in data.sources.values() for bot in bots)
    shared = [bot for bot in data.bots if met[bot] > 1]
    if shared and not _share_a_question(data):
        shared, sentence = [], "No question is in two of the sources, so they cannot be compared."
    elif shared:
        sentence = (
            f"Comparisons across the sources go through {listed(shared)}, which "
            f"{'was' if len(shared) == 1 else 'were'} rated in more than one. They assume that a "
            "source moves all of its bots' ratings alike."
        )
    else:
        sentence = (
            f"{listed(list(data.sources))} have no bot in common, so they cannot be compared."
        )
    return Section(
        "origins",
        "Sources",
        [_estimates(data, "sources", "Results by source", found, note)] if found else [],
        [f"{name} has {listed(bots, 6)}." for name, bots in data.sources.items()] + [sentence],
        methods=["Ratings from different sources were compared with a fixed term for the source."]
        * bool(shared and (data.ratings or data.rate_outcomes())),
    )


def _estimates(data: ReportData, name: str, title: str, found: Breakdowns, note: str) -> Table:
    frame = pd.concat([each.estimates for each in found.values()], ignore_index=True)
    bots = sorted(frame["bot"].unique(), key=lambda bot: not bot.startswith("("))
    is_wide, shown = len(bots) <= MOST_BOT_COLUMNS, []
    for (outcome, subgroup), each in found.items():
        unit = UNITS[outcome.measure]
        if outcome.measure == "effect" and data.control:
            unit = f"effect against {data.control}"
        group = f"{heading(outcome.label)} by {subgroup.replace('_', ' ')}, {unit}"
        digits = 0 if outcome.measure in ("rate", "vote") else 2
        for level, rows in each.estimates.groupby("level", sort=False):
            cells = {row["bot"]: _cell(row, digits) for row in rows.to_dict("records")}
            if is_wide:
                shown.append([group, str(level), *(cells.get(bot, "–") for bot in bots)])
            else:
                shown += [[group, str(level), bot, cell] for bot, cell in cells.items()]
    first = {"tasks": "Task", "sources": "Source"}.get(name, "Subgroup")
    header = ["Question", first, *(bots if is_wide else ["Bot", "Estimate"])]
    note = f"Each estimate has its 95% interval, and then its number of answers. {note}"
    return Table(name, title, frame, header, shown, note, (0, 1) if is_wide else (0, 1, 2), True)


def _cell(row: Mapping[Any, Any], digits: int) -> str:
    return f"{with_interval(row['value'], row['low'], row['high'], digits)} ({count(row['n'])})"


def _interactions(found: Breakdowns) -> pd.DataFrame:
    records = [
        (outcome.name, subgroup, each.levels, each.interaction_p)
        for (outcome, subgroup), each in found.items()
    ]
    frame = pd.DataFrame(records, columns=["question", "subgroup", "levels", "p"])
    return frame.assign(p_holm=holm(frame["p"]), role="exploratory")


def _interaction_table(tests: pd.DataFrame) -> Table:
    levels = (col.name("Subgroup"), col.count("Levels"))
    return tabulate(
        "interactions",
        "Whether the differences between bots depend on the subgroup",
        tests,
        [col.name("Question"), *levels, col.p_value("p", "p"), col.HOLM_P],
        "Exploratory tests of interaction, corrected over this table. A test uses the levels in "
        "which every bot has at least two raters, and needs two such levels.",
    )


def _sentences(data: ReportData, tests: pd.DataFrame) -> Sequence[str]:
    sentences = []
    for row in tests.to_dict("records"):
        question, subgroup = (row[name].replace("_", " ") for name in ("question", "subgroup"))
        if not (row["p_holm"] < ALPHA or row["question"] == tests["question"].iloc[0]):
            continue
        subject = f"the differences between bots in {question}"
        if any(row["question"] == outcome.name for outcome in data.effects):
            subject = f"the effects on {question}"
        if isnan(row["p"]):
            sentences.append(
                f"There are too few answers at each of {plural(row['levels'], 'level')} of "
                f"{subgroup} to test whether {subject} depend on it."
            )
        else:
            verb = "depend" if row["p_holm"] < ALPHA else "do not detectably depend"
            evidence = f"Holm {p_clause(row['p_holm'])}, exploratory"
            sentences.append(f"T{subject[1:]} {verb} on {subgroup} ({evidence}).")
    return sentences
