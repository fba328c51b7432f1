"""The batch results that Mechanical Turk's requester site downloads."""

import json
from collections import defaultdict

from chatbots.errors import UserError
from chatbots.readers.table import Column, Row, Table, table_of
from chatbots.tables import column_key

# The columns that MTurk adds. Any other without `Input.` or `Answer.` is the researcher's own.
BOOKKEEPING = set(
    """hitid hittypeid title description keywords reward creationtime maxassignments
    requesterannotation assignmentdurationinseconds autoapprovaldelayinseconds expiration
    numberofsimilarhits lifetimeinseconds assignmentid workerid assignmentstatus accepttime
    submittime autoapprovaltime approvaltime rejectiontime requesterfeedback worktimeinseconds
    lifetimeapprovalrate last30daysapprovalrate last7daysapprovalrate approve reject""".split()  # noqa: SIM905
)
ROLES = {"workerid": "rater", "hitid": "item"}


def recognises(header: set[str]) -> bool:
    has_answers = any(key.startswith("answer") for key in header)
    return "hitid" in header or ("workerid" in header and "assignmentid" in header and has_answers)


def prepare(table: Table) -> None:
    if status := table.get("AssignmentStatus"):
        table.drop(["rejected" if text.lower() == "rejected" else None for text in status.cells])
    if marks := table.get("Reject"):  # Filled in by the researcher, to be uploaded again.
        table.drop(["marked to be rejected" if text else None for text in marks.cells])
    _unpack_answers(table)
    _join_radio_buttons(table)
    for column in table.columns:
        kind, _, rest = column.heading.partition(".")
        if (key := column_key(column.heading)) in BOOKKEEPING:
            column.aside, column.is_bookkeeping = "MTurk's bookkeeping", True
            column.role = ROLES.get(key, "")
        elif kind.lower() == "input":
            column.label, column.aside = rest, "shown to the worker, not answered"
        elif kind.lower() == "answer":
            column.label, column.is_answer = rest.removesuffix(".label"), True


def _unpack_answers(table: Table) -> None:
    """A form built of crowd elements puts all its answers in one cell, as JSON."""
    if not (packed := table.get("Answer.taskAnswers")):
        return
    rows = []
    for row, text in zip(table.rows, packed.cells, strict=True):
        try:
            rows.append(Row({"Answer": json.loads(text or "{}")}))
        except (ValueError, RecursionError):
            raise UserError(f"{row.place}: {packed.heading} is not JSON. Mend the cell.") from None
    table.columns.remove(packed)
    table.columns += table_of(table.path, rows).columns


def _join_radio_buttons(table: Table) -> None:
    """Each option has a column of its own, such as `Answer.fluency.4`, which is true or false."""
    groups = defaultdict(list)
    for column in table.columns:
        question, _, option = column.heading.rpartition(".")
        is_ticked = {text.lower() for text in column.values} <= {"true", "false"}
        if question.lower().startswith("answer.") and is_ticked:
            groups[question].append((option, column))
    for question, options in groups.items():
        ticked = [
            [option for option, column in options if column.cells[row].lower() == "true"]
            for row in range(len(table.rows))
        ]
        if len(options) > 1 and all(len(row) < 2 for row in ticked):
            joined = [column for _, column in options]
            table.columns = [column for column in table.columns if column not in joined]
            table.columns.append(Column(question, ["".join(row) for row in ticked]))
