"""From a file or a folder to tables: decode each file, recognise its layout, and read it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from chatbots.errors import UserError
from chatbots.files.json_records import read_json_records
from chatbots.files.limits import MAX_CELLS, too_large
from chatbots.files.text import suffix_of
from chatbots.readers.columns import Columns
from chatbots.readers.cures import OtherFile
from chatbots.readers.headings import is_known
from chatbots.readers.registry import Reader
from chatbots.readers.sheets import read_sheet
from chatbots.readers.table import Column, Table
from chatbots.tables import column_key

JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
SHEET_SUFFIXES = {".csv", ".tsv", ".xlsx"}
KNOWN_FORMATS = (
    "an evalsite export, a log of chats (.json or .jsonl), or ratings or votes in a .csv, .tsv "
    "or .xlsx file"
)
RECORDS_TO_RECOGNISE = 1000

Readers = Mapping[str, Reader]


@dataclass(frozen=True)
class Decoded:
    path: Path
    layout: str
    content: Any  # JSON records, or a sheet's table.


def decode_all(path: Path, readers: Readers, given: Columns) -> tuple[list[Decoded], list[str]]:
    """The file, or a folder's files, with a note on each that holds something else."""
    if not path.is_dir():
        return [decode(path, readers, given)], []
    files, notes = [], []
    for file in _files_in(path):
        try:
            files.append(decode(file, readers, given))
        except OtherFile:
            notes.append(f"{file.name} holds neither dialogues nor ratings, and was left out.")
    if not files:
        raise UserError(f"{path} holds nothing to read. It needs {KNOWN_FORMATS}.")
    return files, notes


def decode(path: Path, readers: Readers, given: Columns) -> Decoded:
    named = set(map(column_key, given.named))

    def is_header(cells: list[str]) -> bool:
        keys = set(map(column_key, cells))
        return bool(named and named <= keys) or bool(_layout(readers, "sheet", [keys], False))

    content: Any
    if suffix_of(path) in SHEET_SUFFIXES | {".txt", ".zip"}:
        content = read_sheet(path, is_header)
        opens, samples = "sheet", [set(map(column_key, content.headings))]
    elif suffix_of(path) in JSON_SUFFIXES | {""}:
        content = read_json_records(path)
        objects = (record for _, record in content if isinstance(record, dict))
        opens, samples = "json", list(islice(objects, RECORDS_TO_RECOGNISE))  # type: ignore[arg-type]
    else:
        raise UserError(f"{path} is not a kind of file that evalsite reads: {KNOWN_FORMATS}.")
    layout = _layout(readers, opens, samples, False) or _layout(readers, opens, samples, True)
    if layout is None:
        raise OtherFile(f"{path} holds no dialogues in a known layout: {KNOWN_FORMATS}.")
    return Decoded(path, layout, content)


def _layout(readers: Readers, opens: str, samples: Sequence[Any], is_fallback: bool) -> str | None:
    asked = [(n, r) for n, r in readers.items() if (r.opens, r.is_fallback) == (opens, is_fallback)]
    return next((name for each in samples for name, r in asked if r.recognises(each)), None)


def _files_in(folder: Path) -> list[Path]:
    """Its own files, and those in folders named like 2021_01_15, where ParlAI keeps its chats."""
    names = {file.name for file in folder.iterdir()}
    if "dialogues.csv" in names and names & {"answers.csv", "report.html"}:
        raise UserError(
            f"{folder} is a report or a CSV export, whose files must not be pooled. "
            f"Name the study, its jsonl export, or {folder / 'dialogues.csv'}."
        )
    own = [
        file
        for file in sorted(folder.iterdir())
        if file.is_file() and suffix_of(file) in JSON_SUFFIXES | SHEET_SUFFIXES
        if not file.name.startswith((".", "~$"))  # Hidden files, and Excel's locks.
    ]
    days = sorted(day for day in folder.glob("[0-9]*_[0-9]*_[0-9]*") if day.is_dir())
    return own + [file for day in days for file in sorted(day.glob("[!.]*.json"))]


def tables_of(path: Path, files: Sequence[Decoded], readers: Readers) -> list[Table]:
    """Batches of one kind become one table, so that their columns are judged on all their rows."""
    batches: list[list[Table]] = []
    for file in files:
        table = readers[file.layout].read(file.path, file.content)
        table.layout = file.layout
        if batch := next((each for each in batches if _are_alike(each[0], table)), None):
            batch.append(table)
        else:
            batches.append([table])
    tables = [_joined(path, batch) if batch[1:] else batch[0] for batch in batches]
    for table, batch in zip(tables, batches, strict=True):
        table.id_prefix = f"{batch[0].path.name}/" if tables[1:] else ""
    _keep_labels_apart([column for table in tables for column in table.columns])
    return tables


def _are_alike(*tables: Table) -> bool:
    """They name the bot, the rater and the item in the same way, and share something else."""
    if tables[0].layout != tables[1].layout:
        return False
    if all(len({row.place for row in t.rows}) < 2 and (t.has_chats or not t.rows) for t in tables):
        return True  # A file for each chat.
    first, second = (
        {column_key(c.heading): bool(c.role) or is_known(c.label) for c in table.columns}
        for table in tables
    )
    if any((first | second)[key] for key in first.keys() ^ second.keys()):
        return False
    return first == second or not all(first[key] for key in first.keys() & second.keys())


def _joined(folder: Path, tables: Sequence[Table]) -> Table:
    rows = [row for table in tables for row in table.rows]
    whole, start = Table(folder, rows, [], tables[0].layout), 0
    columns: dict[tuple[str, int], Column] = {}
    for table in tables:
        uses: dict[str, int] = defaultdict(int)  # One file may have a heading twice.
        for column in table.columns:
            uses[key := column_key(column.heading)] += 1
            if (key, uses[key]) not in columns:
                if len(columns) * len(rows) > MAX_CELLS:
                    raise too_large(folder, f"{MAX_CELLS:,} cells")
                columns[key, uses[key]] = replace(column, cells=[""] * len(rows))
            columns[key, uses[key]].cells[start : start + len(table.rows)] = column.cells
        start += len(table.rows)
        whole.skipped += table.skipped
        whole.notes += table.notes
    written = {text: cell for table in tables for text, cell in table.written.items()}
    return replace(whole, columns=list(columns.values()), written=written)


def _keep_labels_apart(columns: Sequence[Column]) -> None:
    """`own.wit` is called `wit`, unless any file also has another, such as `observer.wit`."""
    headings = defaultdict(set)
    for column in columns:
        if not column.aside:
            headings[column.name].add(column_key(column.heading))
    for column in columns:
        if "." in column.heading and len(headings[column.name] | {column_key(column.heading)}) > 1:
            column.label = column.heading
