"""A table's columns. Each says once what it is headed, what it shows and how it is aligned.

A `key` names a column of the table's frame. By default it is the heading in lower case.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

import pandas as pd

from analysis.report import table
from analysis.report.table import ABSENT, Table

Row = Mapping[Any, Any]
Kind = Literal["number", "text", "group", "prose"]
Digits = int | Callable[[Row], int]


class Column(NamedTuple):
    heading: str
    cell: Callable[[Row], str]
    kind: Kind = "number"


def tabulate(
    name: str,
    title: str,
    frame: pd.DataFrame,
    columns: Iterable[Column | None],
    note: str = "",
    shown: Iterable[Row] | None = None,
) -> Table:
    """`shown` has the rows that people read, if those are not the frame's."""
    used = [column for column in columns if column]
    kinds = [column.kind for column in used]
    rows = frame.to_dict("records") if shown is None else shown
    return Table(
        name,
        title,
        frame,
        [column.heading for column in used],
        [[column.cell(row) for column in used] for row in rows],
        note,
        [index for index, kind in enumerate(kinds) if kind != "number"],
        kinds[0] == "group",
        kinds.index("prose") if "prose" in kinds else None,
    )


def _of(heading: str, key: str, write: Callable[[Any], str], kind: Kind = "number") -> Column:
    return Column(heading, lambda row: write(row[key or heading.lower()]), kind)


def text(heading: str, key: str = "", kind: Kind = "text", empty: str = ABSENT) -> Column:
    return _of(heading, key, lambda value: value or empty, kind)


def name(heading: str, key: str = "", kind: Kind = "text") -> Column:
    """Such as a question's, which people read with spaces and a capital."""
    return _of(heading, key, table.heading, kind)


def count(heading: str, key: str = "") -> Column:
    return _of(heading, key, table.count)


def number(heading: str, key: str = "", digits: int = 2, sign: str = "") -> Column:
    return _of(heading, key, lambda value: table.number(value, digits, sign))


def interval(digits: int = 2) -> Column:
    return Column("95% CI", lambda row: table.interval(row["low"], row["high"], digits))


def estimate(heading: str, key: str, digits: Digits = 2, stem: str = "") -> Column:
    """With its interval: `KEY_low` and `KEY_high`, those of `stem`, or else `low` and `high`."""

    def cell(row: Row) -> str:
        low, high = (row.get(f"{stem or key}_{end}", row.get(end)) for end in ("low", "high"))
        return table.with_interval(row[key], low, high, digits(row) if callable(digits) else digits)

    return Column(heading, cell)


def with_sd(heading: str, mean: str, sd: str, digits: int = 2) -> Column:
    return Column(heading, lambda row: table.with_sd(row[mean], row[sd], digits))


def p_value(heading: str, key: str) -> Column:
    return _of(heading, key, table.p_value)


QUESTION, BOT, N = name("Question", kind="group"), text("Bot"), count("n")
HOLM_P = p_value("Holm p", "p_holm")
