"""The parts of replies that raters marked, and the replies that they rewrote."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.sections.tools import about_intervals
from analysis.report.table import Table, count, number
from analysis.results.spans import ANY, Marks
from analysis.statistics.proportions import share_of_total

MOST_PASSAGES = 20  # On the page, for each question.
LONGEST_PASSAGE = 300
LABEL = col.text("Label", empty="Any")


def spans_section(data: ReportData) -> Section | None:
    asked = (Marks(data.outcomes, q) for q in data.study.questions if q.type == "span")
    marks = [each for each in asked if each.readings]
    shares, agreement, rewrites = _shares(data, marks), _agreement(marks), _rewrites(data)
    tables = [each for each in (shares, agreement, _passages(marks), rewrites) if each.rows]
    if not tables:
        return None
    return Section(
        "marks",
        "Marked and rewritten text" if rewrites.rows else "Marked text",
        tables,
        list(_summary(shares.frame, agreement.frame, rewrites.frame)),
        methods=["Agreement on marks is Krippendorff's alpha over characters."][
            : len(agreement.rows)
        ],
        unfolded=["marked_text", "rewrites"],
    )


def _shares(data: ReportData, marks: Sequence[Marks]) -> Table:
    records = []
    for each in marks:
        for label in each.labels:
            by_bot = dict(list(each.characters(label).groupby("bot")))
            for bot in filter(by_bot.__contains__, data.bots):
                own = by_bot[bot]
                share = share_of_total(own, "count", "total").ends(100)
                sums = (len(own), own["total"].sum(), own["count"].sum())
                records.append((each.question.name, label, bot, *sums, *share))
    columns = ["question", "label", "bot", "n", "characters", "marked", "pct", "low", "high"]
    return tabulate(
        "marked_text",
        "The share of text that was marked",
        pd.DataFrame(records, columns=columns),
        [col.QUESTION, LABEL, col.BOT, col.N, col.estimate("Marked, % [95% CI]", "pct", 1)],
        "The per cent of characters. n counts each reply once for each of its raters. "
        + about_intervals(data, "replies"),
    )


def _agreement(marks: Sequence[Marks]) -> Table:
    records = [
        (each.question.name, label, each.shared_replies, *each.alpha(label).ends())
        for each in marks
        for label in (each.labels if each.shared_replies else ())
    ]
    columns = ["question", "label", "replies", "alpha", "alpha_low", "alpha_high"]
    return tabulate(
        "span_agreement",
        "Agreement on what to mark",
        pd.DataFrame(records, columns=columns),
        [col.QUESTION, LABEL, col.count("Replies"), col.estimate("Alpha [95% CI]", "alpha")],
        "Krippendorff's alpha on whether each character was marked, in the replies that at least "
        "two people read. It is 1 if raters always agree, and 0 if they agree only by chance.",
    )


def _passages(marks: Sequence[Marks]) -> Table:
    parts = [each.passages() for each in marks]
    marked_by = col.Column("Marked by", lambda row: f"{row['marked_by']} of {row['raters']}")
    text = col.Column("Text", lambda row: _cut(row["text"]), "prose")
    return tabulate(
        "passages",
        "The most marked passages",
        pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(),
        [col.QUESTION, col.BOT, marked_by, col.text("Labels"), text],
        "Raters begin and end their marks in different places, so a passage is the part that most "
        "of its markers included. The CSV file has every passage, with its dialogue and place.",
        [row for part in parts for row in part[:MOST_PASSAGES].to_dict("records")],
    )


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_PASSAGE else f"{text[:LONGEST_PASSAGE]}…"


def _rewrites(data: ReportData) -> Table:
    records: list[Any] = []
    views = data.outcomes.views
    for question in (q for q in data.study.questions if q.type == "rewrite" and views):
        frame = data.outcomes.clusters.assign(
            rewritten=[len(view.answers_to(question.name)) for view in views],
            replies=[sum(bool(reply.text) for reply in view.replies) for view in views],
        )
        for bot in (bot for bot in data.bots if data.asks(question, bot)):
            own = frame[frame["bot"] == bot]
            ends = share_of_total(own, "rewritten", "replies").ends(100)
            records.append((question.name, bot, *own[["replies", "rewritten"]].sum(), *ends))
    share = col.estimate("% [95% CI]", "pct", 1)
    return tabulate(
        "rewrites",
        "Replies that raters rewrote",
        pd.DataFrame(records, columns=["question", "bot", "n", "rewritten", "pct", "low", "high"]),
        [col.QUESTION, col.BOT, col.N, col.count("Rewritten"), share],
        "n counts each reply once for each of its raters. The export of preferences has the texts.",
    )


def _summary(shares: pd.DataFrame, alphas: pd.DataFrame, rewrites: pd.DataFrame) -> Iterator[str]:
    for question, own in shares[shares["label"] == ANY].groupby("question", sort=False):
        ends = own.sort_values("pct").iloc[[0, -1]].drop_duplicates("bot").to_dict("records")
        span = " to ".join(f"{number(row['pct'], 1)}% for {row['bot']}" for row in ends)
        label = str(question).replace("_", " ")
        yield f"On {label}, the share of marked text {'ran from' if ends[1:] else 'was'} {span}."
        agreed = alphas[(alphas["question"] == question) & (alphas["label"] == ANY)]
        for alpha in agreed["alpha"].dropna():
            yield f"Raters agreed on what to mark with a Krippendorff's alpha of {number(alpha)}."
    for question, own in rewrites.groupby("question", sort=False):
        yield (
            f"On {str(question).replace('_', ' ')}, raters rewrote {count(own['rewritten'].sum())} "
            f"of the {count(own['n'].sum())} replies that they read."
        )
