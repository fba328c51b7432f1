"""What a log says about each chat beside its messages: its ids, and how it came out."""

import json
import re
from typing import Any

from chatbots.readers.account import Taken
from chatbots.readers.table import Column, Table
from chatbots.tables import snake_case

# A person's id is not among these, since exports hold only pseudonyms.
SOURCE_ID = re.compile(
    r"id|uuid|trial|(trace|session|thread|conversation|dialog(ue)?|chat|task|run|request|response"
    r"|example|sample|item|instance|ticket|transcript)_ids?"
)
OUTCOME = re.compile(r"reward|outcome|(is_|task_)?(success(ful)?|succeeded|resolved|solved|passed)")
SUCCESS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "success", "pass", "passed", "resolved"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "failure", "fail", "failed", "unresolved"), False),
}
EXPECTED = re.compile(r"expected(_(output|answer|result|outcome|response))?")


def source_ids(table: Table) -> list[dict[str, str]]:
    """For each row, by their headings. One that lies inside an object may be anybody's."""
    columns = [
        column
        for column in table.columns
        if SOURCE_ID.fullmatch(snake_case(column.heading).removeprefix("metadata_"))
        if column.role != "rater"
    ]
    return [{c.heading: c.cells[n] for c in columns if c.cells[n]} for n in range(len(table.rows))]


def outcome_column(table: Table) -> Column | None:
    """The log's own verdict on a chat, if it is always a success or a failure."""
    headed = (c for c in table.columns if OUTCOME.fullmatch(snake_case(c.heading.split(".")[-1])))
    verdicts = (c for c in headed if c.values and {*map(str.lower, c.values)} <= SUCCESS.keys())
    # Tracing tools keep a program's verdicts among their `scores`, where the rest hold people's.
    own = (c for c in verdicts if "scores." in c.heading or not (c.is_answer or c.role))
    return min(own, key=lambda column: column.heading.count("."), default=None)


def outcomes(table: Table, column: Column | None) -> list[dict[str, bool]]:
    if column is None:
        return [{} for _ in table.rows]
    name = column.heading.split(".")[-1]
    return [{name: SUCCESS[text.lower()]} if text else {} for text in column.cells]


def outcome_taken(column: Column) -> Taken:
    verdicts = [SUCCESS[text.lower()] for text in column.cells if text]
    return Taken("outcome", (column.heading,), f"{sum(verdicts):,} of {len(verdicts):,} succeeded")


def with_expected_as_text(record: dict[str, Any]) -> dict[str, Any]:
    """An object or a list, such as the calls that would be right, is shown as a block of JSON."""
    return record | {
        key: f"```json\n{json.dumps(value, ensure_ascii=False, indent=1)}\n```"
        for key, value in record.items()
        if isinstance(value, dict | list) and value and EXPECTED.fullmatch(snake_case(key))
    }


def expected_column(table: Table) -> Column | None:
    return next((c for c in table.columns if EXPECTED.fullmatch(snake_case(c.label))), None)
