"""The rows of each sheet of an Excel workbook."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from chatbots.errors import UserError
from chatbots.files.delimited import Row, within_limits
from chatbots.files.limits import MAX_BYTES, MAX_WORKBOOK_CELLS, check_markup, too_large

# A program that writes a formula does not calculate it, and leaves its value out.
_UNCALCULATED = re.compile(rb"</(?:\w+:)?f>\s*(<(?:\w+:)?v ?/>|<(?:\w+:)?v></|</)")
_SPAN = re.compile(rb"""<(?:\w+:)?(?:mergeCell|hyperlink)\s[^<>]*?ref=["']([\w:$]+)""")


NO_VALUE = "(a formula without a stored value)"


def read_workbook(path: Path) -> tuple[dict[str, list[Row]], list[str]]:
    """Each visible sheet's rows that hold anything, by its title, and the hidden sheets' titles."""
    workbook = _open(path)
    shown = [tab for tab in workbook.worksheets if tab.sheet_state == "visible"]
    hidden = [tab.title for tab in workbook.worksheets if tab not in shown]
    return {tab.title: within_limits(path, _rows(tab)) for tab in shown}, hidden


def _open(path: Path) -> Any:
    """A few bytes can declare billions of cells, and openpyxl would make every one."""
    import openpyxl
    from openpyxl.worksheet.cell_range import CellRange

    too_many = too_large(path, f"{MAX_WORKBOOK_CELLS:,} cells, empty ones included")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                raise too_large(path, f"{MAX_BYTES // 10**6} MB unpacked")
            markup = b"".join(map(archive.read, archive.namelist()))
        check_markup(path, path.stat().st_size, markup)
        spanned = sum(prod(CellRange(s.decode()).size.values()) for s in _SPAN.findall(markup))
        # Merging cells that hold nothing is slow, and costs a file no bytes.
        most_merged = min(MAX_WORKBOOK_CELLS, max(100_000, path.stat().st_size))
        if spanned > most_merged:
            raise (
                too_many
                if spanned > MAX_WORKBOOK_CELLS
                else too_large(path, f"{most_merged:,} merged cells")
            )
        workbook = openpyxl.load_workbook(path, data_only=True)
        if _UNCALCULATED.search(markup):
            _mark_uncalculated(workbook, openpyxl.load_workbook(path))
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, ParseError):
        raise UserError(f"{path} is not an Excel workbook. Save it again as .xlsx.") from None
    if sum(tab.max_row * tab.max_column for tab in workbook.worksheets) > MAX_WORKBOOK_CELLS:
        raise too_many
    return workbook


def _mark_uncalculated(values: Any, formulas: Any) -> None:
    for tab, written in zip(values.worksheets, formulas.worksheets, strict=True):
        for place in (place for place, cell in written._cells.items() if cell.data_type == "f"):
            cell = tab.cell(*place)
            if cell.value is None and cell.data_type == "n":  # Else it gave an empty text.
                cell.value = NO_VALUE


def _rows(tab: Any) -> Iterator[Row]:
    # Asking openpyxl for rows would make an object of every empty cell between the filled ones.
    values = {place: cell.value for place, cell in tab._cells.items() if cell.value is not None}
    for area in tab.merged_cells.ranges:  # A name merged down over several rows holds for each.
        if (value := values.get((area.min_row, area.min_col))) is not None:
            values |= {(row, area.min_col): value for row in range(area.min_row, area.max_row + 1)}
    rows: dict[int, list[str]] = {}
    width = max((column for _, column in values), default=0)
    for (number, column), value in values.items():
        if number not in rows:
            rows[number] = [""] * width
        whole = isinstance(value, float) and value.is_integer()
        rows[number][column - 1] = str(int(value) if whole else value)
    return ((number, cells) for number, cells in sorted(rows.items()) if any(map(str.strip, cells)))
