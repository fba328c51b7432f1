"""Qualtrics' CSV and Excel exports, with one, two or three header rows."""

import re

from chatbots.readers.table import Table
from chatbots.tables import column_key

BOOKKEEPING = re.compile(
    r"startdate|enddate|status|ipaddress|progress|durationinseconds|finished|recordeddate"
    r"|response(id|set)|recipient.*|external(data)?reference|location(latitude|longitude|accuracy)"
    r"|distributionchannel|userlanguage|sc\d+|q(recaptcha|relevantid|ballotbox|duplicate|total).*"
    r"|.*(firstclick|lastclick|pagesubmit|clickcount|npsgroup)"
)
DISPLAY_ORDER = re.compile(r".*_DO(_.*)?")
# A response's status is a code or its words, as the export's options have it.
STATUSES = {
    **dict.fromkeys(("1", "17", "surveypreview", "offlinepreview"), "a preview"),
    **dict.fromkeys(("2", "surveytest"), "a test response"),
    **dict.fromkeys(("8", "9", "12", "spam", "previewspam", "importedspam"), "marked as spam"),
}
SEEN_BUT_UNANSWERED = "-99"


def recognises(header: set[str]) -> bool:
    return len(header & {"startdate", "responseid", "recordeddate", "durationinseconds"}) > 1


def prepare(table: Table) -> None:
    _take_header_rows(table)
    for column in table.columns:
        if BOOKKEEPING.fullmatch(column_key(column.heading)):
            column.aside, column.is_bookkeeping = "Qualtrics' bookkeeping", True
        elif DISPLAY_ORDER.fullmatch(column.heading):
            column.aside, column.is_bookkeeping = "the order of display", True
        elif column.heading.endswith("_TEXT"):
            column.aside = "text"
        column.holds_codes = True
        column.cells = ["" if text == SEEN_BUT_UNANSWERED else text for text in column.cells]
    for heading, reasons in (
        ("Status", STATUSES),
        ("DistributionChannel", {"preview": "a preview", "test": "a test response"}),
        ("Finished", dict.fromkeys(("0", "false"), "unfinished")),
    ):
        if marks := table.get(heading):
            table.drop([reasons.get(column_key(text.removesuffix(".0"))) for text in marks.cells])


def _take_header_rows(table: Table) -> None:
    """The second row has each question's text, and the third its import id."""
    top = [[column.cells[row] for column in table.columns] for row in range(len(table.rows))[:2]]
    has_ids = [any("importid" in text.lower() for text in cells) for cells in top]
    dated = table.get("StartDate") or table.get("RecordedDate") or table.get("Duration in seconds")
    assert dated is not None  # Two of four headings were recognised, and only one is no number.
    is_header = ["importid" in t.lower() or bool(re.fullmatch(r"\D+", t)) for t in dated.cells]
    if any(has_ids):
        is_header[: has_ids.index(True) + 1] = [True] * (has_ids.index(True) + 1)
    if is_header and is_header[0] and not has_ids[0]:
        for column in table.columns:
            column.text = column.cells[0] if column.cells[0] != column.heading else ""
    table.drop(["header" if each else None for each in is_header])
    del table.skipped["header"]
