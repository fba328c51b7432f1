"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
import math
from collections.abc import Iterable
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def csv_line(row: Iterable[Any]) -> str:
    """Numbers are unrounded, missing values are empty, and text never runs as a formula."""
    output = io.StringIO()
    csv.writer(output).writerow(map(_cell, row))
    return output.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        is_formula = value.lstrip().startswith(FORMULA_STARTS) or value.startswith(("\t", "\r"))
        return f"'{value}" if is_formula else value
    if isinstance(value, float):
        return "" if math.isnan(value) else int(value) if value.is_integer() else value
    return int(value) if isinstance(value, bool) else value
