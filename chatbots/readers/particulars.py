"""What a log says about each chat beside its messages: its ids, and how it came out."""

import json
import re
from collections.abc import Iterator
from typing import Any

from chatbots.readers.account import Taken
from chatbots.readers.cells import is_missing
from chatbots.readers.table import Column, Table
from chatbots.tables import snake_case

# A person's id is not among these, since exports hold only pseudonyms.
SOURCE_ID = re.compile(
    r"id|uuid|trial|(trace|session|thread|conversation|dialog(ue)?|chat|task|run|request|response"
    r"|example|sample|item|instance|ticket|transcript)_ids?"
)
OUTCOME = re.compile(r"reward|outcome|(is_|task_)?(success(ful)?|succeeded|resolved|solved|passed)")
SUCCESS = {
    **dict.fromkeys(("1", "true", "yes", "success", "pass", "passed", "resolved"), True),
    **dict.fromkeys(("0", "false", "no", "failure", "fail", "failed", "unresolved"), False),
}
_ZEROS = re.compile(r"(?<=^[01])([.,]0+)?(e[-+]?0+)?$")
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
    """The log's own verdict on a chat, if it is always a success or a failure where it is given."""
    verdicts = (
        c for c in _named_as_outcomes(table) if _given(c) and None not in _given(c).values()
    )
    return min(verdicts, key=lambda column: column.heading.count("."), default=None)


def why_no_outcome(table: Table) -> Iterator[str]:
    for column in _named_as_outcomes(table):
        if odd := sorted(text for text, verdict in _given(column).items() if verdict is None):
            yield (
                f"{column.heading} was not taken as the log's outcome, since {odd[0][:40]!r} is "
                "neither 1 nor 0."
            )


def outcomes(table: Table, column: Column | None) -> list[dict[str, bool]]:
    if column is None:
        return [{} for _ in table.rows]
    name, given = column.heading.split(".")[-1], _given(column)
    return [{name: bool(given[text])} if text in given else {} for text in column.cells]


def outcome_taken(column: Column) -> Taken:
    given = _given(column)
    verdicts = [bool(given[text]) for text in column.cells if text in given]
    return Taken("outcome", (column.heading,), f"{sum(verdicts):,} of {len(verdicts):,} succeeded")


def _named_as_outcomes(table: Table) -> Iterator[Column]:
    headed = (c for c in table.columns if OUTCOME.fullmatch(snake_case(c.heading.split(".")[-1])))
    # Tracing tools keep a program's verdicts among their `scores`, where the rest hold people's.
    return (c for c in headed if "scores." in c.heading or not (c.is_answer or c.role))


def _given(column: Column) -> dict[str, bool | None]:
    """What each value says, which is None if it is no verdict. A sheet may write 1 as 1.00."""
    texts = (text for text in column.values if not is_missing(text))
    return {text: SUCCESS.get(_ZEROS.sub("", text.lower())) for text in texts}


def with_expected_as_text(record: dict[str, Any]) -> dict[str, Any]:
    """An object or a list, such as the calls that would be right, is shown as a block of JSON."""
    return record | {
        key: f"```json\n{json.dumps(value, ensure_ascii=False, indent=1)}\n```"
        for key, value in record.items()
        if isinstance(value, dict | list) and value and EXPECTED.fullmatch(snake_case(key))
    }


def expected_column(table: Table) -> Column | None:
    return next((c for c in table.columns if EXPECTED.fullmatch(snake_case(c.label))), None)
