"""The report as one self-contained HTML page."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil

from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.report.charts.canvas import Chart
from analysis.report.contents import Contents
from analysis.report.table import Table, code_spans

OPEN_ROWS = 36  # A longer table folds away all but its first group of rows.
OPEN_RANKS = 12  # The rest of a longer ranking is folded away.
UNBROKEN_ROWS = 20  # A table up to this long stays on one sheet of paper.
PRINTED_ROWS = 150  # A table up to this long unfolds in print.
PINNED_CHARACTERS = 27  # Names up to this long stay in view on a phone.
LINE_CHARACTERS = 120  # A wider table puts intervals and SDs on a second line.
MOST_ROWS = 4000  # A longer one is thinned on the page. Its files are always whole.
MOST_COMMENTS = 300

_templates = Environment(
    loader=PackageLoader("analysis.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Group:
    name: str
    rows: Sequence[Sequence[str]]
    total: int


def render_page(report: Contents) -> str:
    data = report.data
    return _templates.get_template("report.html.j2").render(
        report=report,
        opening=report.opening,
        name=data.study.name,
        origin_label=_origin_label(report),
        readings=data.dataset.readings,
        sections=[each for each in report.sections if each.summary or each.on_page],
        questions=[q for q in data.study.questions if q.text and q.text != q.name],
        is_table=lambda block: isinstance(block, Table),
        groups=_groups,
        layout=_layout,
        code_spans=code_spans,
        split_aside=_split_aside,
        split_evidence=_split_evidence,
        data_address=data_address,
        open_rows=OPEN_ROWS,
        open_ranks=OPEN_RANKS,
    )


def _origin_label(report: Contents) -> str:
    is_log = report.origin == "live" and not report.data.study.protocol
    return "Imported data" if is_log else f"{report.origin.capitalize()} data"


def _groups(table: Table) -> list[Group]:
    step = ceil(len(table.rows) / (MOST_COMMENTS if table.name == "comments" else MOST_ROWS))
    runs = [(name, list(rows)) for name, rows in groupby(table.rows, key=lambda row: row[0])]
    return [Group(name, rows[::step], len(rows)) for name, rows in runs]


def _layout(table: Table) -> str:
    width = sum(max(map(len, column)) + 2 for column in zip(*table.rows, strict=True))
    classes = {
        "short": len(table.rows) <= UNBROKEN_ROWS,
        "printed": len(table.rows) <= PRINTED_ROWS and table.name != "comments",
        "pinned": max(len(row[table.is_grouped]) for row in table.rows) <= PINNED_CHARACTERS,
        "wide": width > LINE_CHARACTERS,
    }
    return " ".join(name for name, applies in classes.items() if applies)


def _split_aside(cell: str) -> tuple[str, str]:
    """A number, and the SD or interval that follows it."""
    value, *aside = re.split(r" (?=[(\[])", cell, maxsplit=1)
    return value, "".join(aside)


def _split_evidence(sentence: str) -> list[str]:
    """A finding's words, with its figures in parentheses at every odd index."""
    return re.split(r"(\([^()]*95% CI[^()]*\)[.,]?)", sentence)


def data_address(chart: Chart) -> str:
    return f"data:image/svg+xml;base64,{b64encode(chart.render('svg')).decode()}"
