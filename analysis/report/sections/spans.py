"""The parts of replies that raters marked, and the replies that they rewrote."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.sections.tools import about_intervals, in_per_cent, shown_estimate
from analysis.report.table import ABSENT, Table, count, heading, number
from analysis.results.spans import ANY, Marks
from analysis.statistics.proportions import share_of_total

MOST_PASSAGES = 20  # On the page, for each question.
LONGEST_PASSAGE = 300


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
                share = in_per_cent(share_of_total(own, "count", "total"))
                sums = (len(own), own["total"].sum(), own["count"].sum())
                records.append((each.question.name, label, bot, *sums, *share))
    columns = ["question", "label", "bot", "n", "characters", "marked", "pct", "low", "high"]
    return Table(
        "marked_text",
        "The share of text that was marked",
        pd.DataFrame(records, columns=columns),
        ["Question", "Label", "Bot", "n", "Marked, % [95% CI]"],
        [
            [heading(question), label or "Any", bot, count(n), shown_estimate(share)]
            for question, label, bot, n, _, _, *share in records
        ],
        "The per cent of characters. n counts each reply once for each of its raters. "
        + about_intervals(data, "replies"),
        text_columns=(0, 1, 2),
        is_grouped=True,
    )


def _agreement(marks: Sequence[Marks]) -> Table:
    records = [
        (each.question.name, label, each.shared_replies, alpha.value, alpha.low, alpha.high)
        for each in marks
        for label in (each.labels if each.shared_replies else ())
        if (alpha := each.alpha(label))
    ]
    columns = ["question", "label", "replies", "alpha", "alpha_low", "alpha_high"]
    return Table(
        "span_agreement",
        "Agreement on what to mark",
        pd.DataFrame(records, columns=columns),
        ["Question", "Label", "Replies", "Alpha [95% CI]"],
        [
            [heading(question), label or "Any", count(replies), shown_estimate(alpha, 2)]
            for question, label, replies, *alpha in records
        ],
        "Krippendorff's alpha on whether each character was marked, in the replies that at least "
        "two people read. It is 1 if raters always agree, and 0 if they agree only by chance.",
        text_columns=(0, 1),
        is_grouped=True,
    )


def _passages(marks: Sequence[Marks]) -> Table:
    parts = [each.passages() for each in marks]
    shown = [
        [heading(question), bot, f"{marked_by} of {raters}", labels or ABSENT, _cut(text)]
        for part in parts
        for question, bot, *_, text, labels, marked_by, raters in part.to_numpy()[:MOST_PASSAGES]
    ]
    return Table(
        "passages",
        "The most marked passages",
        pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(),
        ["Question", "Bot", "Marked by", "Labels", "Text"],
        shown,
        "Raters begin and end their marks in different places, so a passage is the part that most "
        "of its markers included. The CSV file has every passage, with its dialogue and place.",
        text_columns=(0, 1, 3, 4),
        is_grouped=True,
        prose_column=4,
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
            share = in_per_cent(share_of_total(own, "rewritten", "replies"))
            records.append((question.name, bot, *own[["replies", "rewritten"]].sum(), *share))
    return Table(
        "rewrites",
        "Replies that raters rewrote",
        pd.DataFrame(records, columns=["question", "bot", "n", "rewritten", "pct", "low", "high"]),
        ["Question", "Bot", "n", "Rewritten", "% [95% CI]"],
        [
            [heading(question), bot, count(n), count(rewritten), shown_estimate(share)]
            for question, bot, n, rewritten, *share in records
        ],
        "n counts each reply once for each of its raters. The export of preferences has the texts.",
        text_columns=(0, 1),
        is_grouped=True,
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
