"""The records of a JSON or JSON Lines file, with errors that name the line."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from chatbots.errors import UserError
from chatbots.files.limits import JSON_COSTS, MAX_LOG_BYTES, MAX_RECORDS, too_large
from chatbots.files.text import read_text

Located = tuple[str, Any]  # Where a record stands, as an error would name it, and the record.

_NOT_SPACE = re.compile(r"\S")


class BadRecord(ValueError):
    """Says what is wrong with a record. `faults_at` adds where it stands."""


@contextmanager
def faults_at(place: str) -> Iterator[None]:
    """Report a record of the wrong shape by its place and its first fault."""
    try:
        yield
    except BadRecord as error:
        raise UserError(f"{place}: {error}. Mend or remove the record.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"])) or "the record"
        problem = "should be a JSON object" if fault["type"] == "model_type" else fault["msg"]
        raise UserError(f"{place}: {key}: {problem}. Mend or remove the record.") from None


def as_object(record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise BadRecord("the record: should be a JSON object")
    return record


def read_json_records(path: Path) -> list[Located]:
    """The records of a file that holds one JSON array, or one JSON value after another."""
    records: list[Located] = []
    for line, value in read_json_values(path, MAX_LOG_BYTES):
        if not isinstance(value, list):
            records.append((f"{path}, line {line}", value))
        elif len(records) + len(value) > MAX_RECORDS:
            raise too_large(path, f"{MAX_RECORDS:,} records")
        else:
            records += [(f"{path}, record {n}", item) for n, item in enumerate(value, 1)]
    return records


def read_json_values(path: Path, limit: int) -> list[tuple[int, Any]]:
    """Each outermost value of the file, with the line on which it starts."""
    text, decoder = read_text(path, limit, JSON_COSTS), json.JSONDecoder()
    values: list[tuple[int, Any]] = []
    position, line = 0, 1
    while found := _NOT_SPACE.search(text, position):
        start = found.start()
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A record that was cut short only fails once the next line begins.
            is_array = not values and found[0] == "["
            place = f"line {error.lineno}, column {error.colno}" if is_array else f"line {line}"
            raise UserError(
                f"{path}, {place}: this is not valid JSON ({error.msg}). Mend or remove the record."
            ) from None
        except (RecursionError, ValueError):
            raise UserError(f"{path}, line {line}: this record is too large to read.") from None
        values.append((line, value))
        if len(values) > MAX_RECORDS:
            raise too_large(path, f"{MAX_RECORDS:,} records")
        line += text.count("\n", start, position)
    return values
