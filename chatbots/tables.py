"""Reading a table as people and spreadsheets save it."""

import re
from functools import lru_cache
from pathlib import Path

from chatbots.errors import UserError
from chatbots.files.delimited import HEADER_SEARCH_ROWS, HeaderTest, Row, read_delimited


def read_rows(
    path: str | Path, is_header: HeaderTest | None = None, keep_lines: bool = False
) -> list[Row]:
    """The rows that hold anything. A cell becomes one line, unless `keep_lines` is set."""
    tidy = str.strip if keep_lines else lambda cell: " ".join(cell.split())
    return [(line, list(map(tidy, cells))) for line, cells in read_delimited(path, is_header)]


@lru_cache(maxsize=4096)
def snake_case(heading: str) -> str:
    """`worker_id` for `WorkerId`, `Worker ID` and `worker-id`. Headings are compared so."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", heading)
    return re.sub(r"[\W_]+", "_", spaced).strip("_").casefold()


def column_key(heading: str) -> str:
    """The same without the breaks between words, on which `followup` and `Follow-up` disagree."""
    return snake_case(heading).replace("_", "")


def as_name(heading: str) -> str:
    """What a report calls a column, and so what a user may type for it. Its symbols stay."""
    return "_".join(heading.casefold().split())


def read_table(
    path: str | Path,
    required: tuple[str, ...],
    optional: tuple[str, ...] = (),
    keep_lines: bool = False,
) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and named cells. Titles above the header are skipped."""
    wanted = {column_key(name) for name in required}
    rows = read_rows(path, lambda cells: wanted <= set(map(column_key, cells)), keep_lines)
    found = [wanted & set(map(column_key, cells)) for _, cells in rows[:HEADER_SEARCH_ROWS]]
    if wanted not in found:
        best = max(found, key=len, default=set())
        missing = [name for name in required if column_key(name) not in best]
        raise UserError(
            f"{path} has no column {', '.join(missing)}. Its header needs {', '.join(required)}."
        )
    start = found.index(wanted)
    header = [column_key(cell) for cell in rows[start][1]]
    if twice := [name for name in (*required, *optional) if header.count(column_key(name)) > 1]:
        raise UserError(f"{path} has two columns called {twice[0]}. Remove one.")
    table = []
    for line, cells in rows[start + 1 :]:
        if any(cells[len(header) :]):
            raise UserError(
                f"{path}, line {line}, has more cells than the header. "
                "Put quotes around text that holds the separator."
            )
        if cells != rows[start][1]:
            row = dict(zip(header, cells, strict=False))
            table.append((line, {n: row.get(column_key(n), "") for n in (*required, *optional)}))
    return table
