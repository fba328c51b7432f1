"""A table as data and as people read it, and how numbers are written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any

import pandas as pd

ABSENT = "–"


@dataclass(frozen=True)
class Table:
    name: str  # Of its files.
    title: str
    frame: pd.DataFrame  # Unrounded, for the CSV file and for notebooks.
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: Sequence[int] = (0,)  # Aligned left. The others hold numbers.
    is_grouped: bool = False  # The first column names runs of rows.
    prose_column: int | None = None  # May wrap over several lines.


def number(value: float, digits: int = 2, sign: str = "") -> str:
    return ABSENT if isnan(value) else f"{value:{sign}z,.{digits}f}".replace("-", "−")


def count(value: float) -> str:
    return number(value, 0)


def interval(low: float, high: float, digits: int = 2) -> str:
    return ABSENT if isnan(low) else f"[{number(low, digits)}, {number(high, digits)}]"


def with_interval(value: float, low: float, high: float, digits: int = 2) -> str:
    text = number(value, digits)
    return text if isnan(low) else f"{text} {interval(low, high, digits)}"


def with_sd(mean: float, sd: float, digits: int = 2) -> str:
    return ABSENT if isnan(mean) else f"{number(mean, digits)} ({number(sd, digits)})"


def rank_span(row: Mapping[Any, Any]) -> str:
    best, worst = row["rank_low"], row["rank_high"]
    return f"{best}" if best == worst else f"{best} to {worst}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, 3)


def p_clause(p: float) -> str:
    return "p > 0.99" if p > 0.99 else f"p {'' if p < 0.001 else '= '}{p_value(p)}"


def heading(name: str) -> str:
    """A question's name at the top of a column."""
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


def code_spans(sentence: str) -> list[str]:
    """Our sentences put commands in backticks. Those are the parts at the odd indices."""
    return re.split(r"`([^`\n]+)`", sentence)


def listed(names: Sequence[str], most: int = 12) -> str:
    names = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else names
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
