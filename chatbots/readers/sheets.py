"""A CSV file or a workbook as a table, without the rows that people add around their data."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from chatbots.errors import UserError
from chatbots.files.delimited import HEADER_SEARCH_ROWS, HeaderTest, read_delimited
from chatbots.files.delimited import Row as Line
from chatbots.files.limits import MAX_ROWS, too_large
from chatbots.files.workbook import NO_VALUE, read_workbook
from chatbots.readers import likert
from chatbots.readers.cells import NUMBER
from chatbots.readers.cures import OtherFile
from chatbots.readers.headings import is_known
from chatbots.readers.table import Cleaner, Column, Row, Table, clean
from chatbots.tables import column_key

LEFT_OUT = {"excluded", "fallback", "left", "in_progress", "check"}  # In our own CSV files.
SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "average", "mean", "overall", "median"}


def read_sheet(path: Path, is_header: HeaderTest) -> Table:
    """`is_header` knows a header for certain, by a tool's headings or those that the user gave."""
    if path.suffix.lower() == ".xlsx":
        tabs, hidden = read_workbook(path)
    else:
        hidden = []
        tabs = {"": read_delimited(path, lambda cells: _rank(cells, is_header)[0] > 0, strict=True)}
    starts = {name: found for name, lines in tabs.items() if (found := _header(lines, is_header))}
    if not starts:
        raise OtherFile(
            f"{path} has no header row with several columns. Give it one with 'bot', "
            "optionally 'rater', and a column for each rating."
            + " Hidden sheets are not read."
            * bool(hidden)
        )
    best = max(certainty for certainty, _ in starts.values())
    title, *others = (name for name, (certainty, _) in starts.items() if certainty == best)
    place = f"{path}, sheet {title!r}, row" if title else f"{path}, line"
    table = _table(path, place, tabs[title][starts[title][1] :])
    if others:
        unread = ", ".join(map(repr, others))
        table.notes.append(f"Only the sheet {title!r} was read, not {unread}.")
    table.notes += [f"The hidden sheet {name!r} was not read." for name in hidden]
    for column in (column for column in table.columns if NO_VALUE in column.cells):
        raise UserError(
            f"{table.rows[column.cells.index(NO_VALUE)].place}: {column.heading} is a formula "
            "whose value was never stored. Open the workbook in a spreadsheet program and save it."
        )
    return table


def _rank(cells: Sequence[str], is_header: HeaderTest) -> tuple[int, int]:
    """How surely a row is the header, and then how much a guess speaks for it."""
    filled = [text for cell in cells if (text := clean(cell[:200]))]
    if len(filled) < 2:
        return -1, 0
    has_numbers = any(NUMBER.fullmatch(text) for text in filled)
    if is_header(filled):
        return 4, 0
    if "bot" in map(column_key, filled) and not has_numbers:
        return 3, 0
    if any(map(is_known, filled)):
        return (1 if has_numbers else 2), len(filled)
    return 0, 0 if has_numbers else len(filled)


def _header(lines: Sequence[Line], is_header: HeaderTest) -> tuple[int, int] | None:
    """The certainty and the position of the header, below any title."""
    ranks = [_rank(cells, is_header) for _, cells in lines[:HEADER_SEARCH_ROWS]]
    # A known word among numbers is more often a bot called `model` than a heading.
    ranks = [(0, 1) if rank[0] == 1 else rank for rank in ranks]
    best = max(ranks, default=(-1, 0))
    return None if best[0] < 0 else (best[0], ranks.index(best))


def _table(path: Path, place: str, lines: Sequence[Line]) -> Table:
    cleaned = Cleaner()
    (_, header), *body = ((n, list(map(cleaned.__getitem__, cells))) for n, cells in lines)
    body = [line for line in body if any(line[1])]
    if len(body) > MAX_ROWS:
        raise too_large(path, f"{MAX_ROWS:,} rows")
    leads = Counter(_lead(cells) for _, cells in body)
    totals = {word for word in SUMMARY_ROWS if leads[word] == 1}  # Else it is somebody's name.
    keys = list(map(column_key, header))
    reasons = [_reason_to_skip(keys, cells, totals) for _, cells in body]
    for (number, cells), reason in zip(body, reasons, strict=True):
        if any(cells[len(header) :]) and not reason:
            raise UserError(
                f"{place} {number}: the row has {len(cells)} cells, and the header has "
                f"{len(header)}. Put quotes around any value that holds the separator."
            )
    columns = [
        Column(heading, [cells[i] if i < len(cells) else "" for _, cells in body])
        for i, heading in enumerate(header)
        if heading
    ]
    rows = [Row(place=f"{place} {number}", path=path) for number, _ in body]
    table = Table(path, rows, columns, written=cleaned.written())
    table.drop(reasons)
    return table


def _lead(cells: list[str]) -> str:
    return next(cell for cell in cells if cell).lower().rstrip(":")


def _reason_to_skip(keys: list[str], cells: list[str], totals: set[str]) -> str | None:
    named = dict(zip(keys, cells, strict=False))
    if len(named) > 1 and all(column_key(cell) == key for key, cell in named.items()):
        return "a repeat of the header"
    if _lead(cells) in totals:
        return "a row of totals"
    if len(cells) - cells.count("") == 1 and not _is_answer(_lead(cells)):
        return "no bot" if "bot" in keys and not named.get("bot") else "not rated"
    standing = named.get("standing")
    return f"marked {standing}" if standing in LEFT_OUT else None


def _is_answer(text: str) -> bool:
    """A cell alone in its row is a footnote, unless it rates the one bot that somebody met."""
    on_a_scale = likert.plain(text) in likert.KNOWN_WORDS
    return bool(NUMBER.fullmatch(text) or likert.split_label(text) or on_a_scale)
