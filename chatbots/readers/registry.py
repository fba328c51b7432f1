"""The kinds of reader, and the layouts that can hold transcripts. The first that fits is used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from chatbots.files.json_records import Located, as_object, faults_at
from chatbots.files.limits import MAX_RECORDS, too_large
from chatbots.files.text import stem_of
from chatbots.readers.layouts import (
    chats,
    convai2,
    export,
    flat_records,
    langfuse,
    logged,
    message_lists,
    model_chat,
    opentelemetry,
    parlai,
    see2019,
    tau_bench,
)
from chatbots.readers.particulars import with_expected_as_text
from chatbots.readers.table import Row, Table, table_of

Recognises = Callable[[Any], bool]
Prepare = Callable[[Table], None]
EXPORT = "an evalsite export"


@dataclass(frozen=True)
class Reader:
    opens: Literal["json", "sheet"]
    # Is given a JSON record, or the set of a sheet's headings in lower case without spaces.
    recognises: Recognises
    read: Callable[[Path, Any], Table]  # Is given the file's records, or its sheet as a table.
    is_fallback: bool = False  # It is asked only if no other reader knows the file.


def sheet_reader(recognises: Recognises, prepare: Prepare, is_fallback: bool = False) -> Reader:
    """For a tool's CSV or Excel export. `prepare` marks its columns and drops its rows."""

    def read(path: Path, table: Table) -> Table:
        prepare(table)
        return table

    return Reader("sheet", recognises, read, is_fallback)


def record_reader(
    recognises: Recognises,
    rows_of: Callable[[dict[str, Any]], list[Row] | str],
    prepare: Prepare = lambda table: None,
    is_fallback: bool = False,
) -> Reader:
    """For JSON whose fields each writer names. A record gives rows, or the reason for none."""
    return _json_reader(
        recognises, lambda record, _: rows_of(with_expected_as_text(record)), prepare, is_fallback
    )


def log_reader(recognises: Recognises, read_record: Callable[[Any, str], Row | str]) -> Reader:
    """For a layout that fixes where everything is. A record gives a `logged_dialogue`."""

    def rows_of(record: dict[str, Any], default_id: str) -> list[Row] | str:
        if isinstance(row := read_record(record, default_id), str):
            return row
        row.fields = {**record, "dialog": None, **row.fields}  # So that flags can name any field.
        return [row]

    return _json_reader(recognises, rows_of, logged.prepare)


def _json_reader(
    recognises: Recognises,
    rows_of: Callable[[dict[str, Any], str], list[Row] | str],
    prepare: Prepare,
    is_fallback: bool = False,
) -> Reader:
    def read(path: Path, records: Sequence[Located]) -> Table:
        rows, skipped, stem = [], [], stem_of(path)
        for number, (place, record) in enumerate(records, 1):
            with faults_at(place):
                found = rows_of(as_object(record), f"{stem}-{number}")
            if isinstance(found, str):
                skipped.append(found)
                continue
            for row in found:
                row.place, row.path = place, path
            rows += found
            if len(rows) > MAX_RECORDS:
                raise too_large(path, f"{MAX_RECORDS:,} ratings")
        table = table_of(path, rows)
        table.skipped.update(skipped)
        prepare(table)
        return table

    return Reader("json", recognises, read, is_fallback)


LOG_READERS: dict[str, Reader] = {
    EXPORT: Reader("json", export.recognises, export.read),
    "ParlAI Conversations": log_reader(parlai.recognises, parlai.read_record),
    "ParlAI model chats": log_reader(model_chat.recognises, model_chat.read_record),
    "See et al.'s logs": log_reader(see2019.recognises, see2019.read_record),
    "ConvAI2's logs": log_reader(convai2.recognises, convai2.read_record),
    "τ-bench results": record_reader(tau_bench.recognises, tau_bench.rows_of, tau_bench.prepare),
    "OpenTelemetry spans": Reader("json", opentelemetry.recognises, opentelemetry.read),
    "a Langfuse export": Reader("json", langfuse.recognises, langfuse.read),
    "a list of messages": Reader("json", message_lists.recognises, message_lists.read),
    "a chat log": record_reader(chats.recognises, chats.rows_of, chats.prepare),
    "JSON records": record_reader(flat_records.recognises, flat_records.rows_of, is_fallback=True),
    "a spreadsheet": sheet_reader(lambda header: True, lambda table: None, is_fallback=True),
}
