"""A report on one screen of a terminal."""

import textwrap
from dataclasses import replace

from analysis.report.charts.canvas import shorten
from analysis.report.contents import Contents
from analysis.report.formats import as_text
from analysis.report.table import Table
from chatbots.words import plural

COLUMNS, LINES = 100, 36
MOST_RANKS = 8


def screen(report: Contents, lines_used: int = 0) -> str:
    """The answer, the ranking and the warnings; then the notes and Tables 3 and 4 if they fit."""
    first = report.opening
    lines = _wrapped(first.headline, *first.sentences, *first.context)
    if first.ranking:
        lines += ["", *_top(first.ranking)]
    if first.effects:
        lines += ["", *_top(first.effects)]
    warnings = _wrapped(*(f"Warning: {warning}" for warning in report.warnings))
    room = LINES - lines_used - len(lines) - len(warnings) - 5

    notes: list[str] = []
    told = 0
    for note in report.notes:
        if len(more := _wrapped(f"Note: {note}")) > room:
            break
        notes, told, room = notes + more, told + 1, room - len(more)
    if untold := len(report.notes) - told:
        notes.append(
            f"The report has {plural(untold, 'more note' if told else 'note')} on the data."
        )
    for name in ("table3", "table4") if report.ratings else ():
        if (table := report.shown.get(name)) and table.rows:
            text = ["", *as_text(table).splitlines()]
            if len(text) <= room and max(map(len, text)) <= COLUMNS:
                lines, room = lines + text, room - len(text)
    return "\n".join([*lines, "", *warnings, *notes, str(report.stamp)])


def _wrapped(*paragraphs: str) -> list[str]:
    """A terminal must not act on control characters in a name."""
    printable = ("".join(filter(str.isprintable, text)) for text in paragraphs)
    return [line for text in printable for line in textwrap.wrap(text, COLUMNS)]


def _top(ranking: Table) -> list[str]:
    rest = len(ranking.rows) - MOST_RANKS
    kept = ranking.rows[:MOST_RANKS] if rest > 1 else ranking.rows
    rows = [[shorten(cell) for cell in row] for row in kept]
    return as_text(replace(ranking, rows=rows)).splitlines() + [f"and {rest} more"] * (rest > 1)
