"""A table as CSV, Markdown and LaTeX. Whatever users wrote stays text in each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pandas as pd

from analysis.records import SIMULATED_NOTICE, Origin
from analysis.report.safe_csv import csv_line
from analysis.report.table import Table, code_spans

ROWS_ON_A_PAGE = 40
LATEX_LINE = 86  # Characters of small type on a line of the article class.
# Only where Markdown would act on it, so that names such as profile_memory stay readable.
MARKDOWN_SYNTAX = re.compile(r"[\\|*`~$&#]|(?<![^\W_])_|_(?![^\W_])|<(?! )|(?<=\])[(\[]")
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # Else options of the \\ before.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar\allowbreak{}",
        "−": "$-$",
        "–": "--",
    }
)


@dataclass(frozen=True)
class Stamp:
    """What every output says about where it came from."""

    origin: Origin
    signature: str

    @property
    def notice(self) -> str:
        return SIMULATED_NOTICE if self.origin == "simulated" else ""

    def __str__(self) -> str:
        return f"{self.notice} Origin: {self.origin}. {self.signature}".strip()

    def applied_to(self, frame: pd.DataFrame) -> pd.DataFrame:
        stamped = frame.assign(origin=self.origin, signature=self.signature)
        return stamped.assign(notice=self.notice) if self.notice else stamped


def as_csv(table: Table, stamp: Stamp) -> str:
    frame = stamp.applied_to(table.frame)
    rows: Any = frame.itertuples(index=False, name=None)
    return "".join(map(csv_line, [frame.columns, *rows]))


def as_text(table: Table) -> str:
    """For a terminal, which must not act on control characters in a name."""
    grid = [
        ["".join(filter(str.isprintable, cell)) for cell in row]
        for row in (table.header, *table.rows)
    ]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    aligned = [
        [
            cell.ljust(widths[i]) if i in table.text_columns else cell.rjust(widths[i])
            for i, cell in enumerate(row)
        ]
        for row in grid
    ]
    return "\n".join([table.title, *("  ".join(row) for row in aligned)])


def markdown_text(text: str) -> str:
    return _markdown_escaped(" ".join(text.split()))


def _markdown_escaped(text: str) -> str:
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", text)


def _with_code(note: str, escaped: Callable[[str], str], code: Callable[[str], str]) -> str:
    parts = code_spans(" ".join(note.split()))
    return "".join((code if i % 2 else escaped)(part) for i, part in enumerate(parts))


def as_markdown(table: Table, stamp: Stamp) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    rule = [":--" if i in table.text_columns else "--:" for i in range(len(table.header))]
    grid = "\n".join(map(line, [table.header, rule, *table.rows]))
    note = _with_code(table.note, _markdown_escaped, "`{}`".format)
    blocks = (f"**{markdown_text(table.title)}**", grid, note)
    signature = stamp.signature.replace("`", "'")
    footer = f"{stamp.notice} Origin: {stamp.origin}. `{signature}`".strip()
    return "\n\n".join(filter(None, (*blocks, footer))) + "\n"


def latex_text(text: str) -> str:
    return _latex_escaped(" ".join(text.split()))


def _latex_escaped(text: str) -> str:
    return "".join(character for character in text if character >= " ").translate(LATEX_ESCAPES)


def as_latex(table: Table, stamp: Stamp) -> str:
    title = re.sub(r"^Table \d\. ", "", table.title)  # LaTeX numbers tables itself.
    note = _with_code(table.note, _latex_escaped, lambda code: rf"\texttt{{{latex_text(code)}}}")
    caption = rf"\caption{{{f'{latex_text(title)}. {note}'.strip()}}}\label{{tab:{table.name}}}"
    footer = rf"\par\smallskip{{\scriptsize\raggedright {latex_text(str(stamp))}\par}}"
    is_long = len(table.rows) > ROWS_ON_A_PAGE or table.prose_column is not None
    return "\n".join((_longtable if is_long else _float)(table, caption, footer)) + "\n"


def _float(table: Table, caption: str, footer: str) -> list[str]:
    """It shrinks if it is wider than the line."""
    columns = "".join("l" if i in table.text_columns else "r" for i in range(len(table.header)))
    return [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}[htbp]\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        *(rf"\begin{{tabular}}{{{columns}}}", r"\toprule", _latex_row(table.header), r"\midrule"),
        *map(_latex_row, table.rows),
        *(r"\bottomrule", r"\end{tabular}}", caption, footer, r"\end{table}"),
    ]


def _longtable(table: Table, caption: str, footer: str) -> list[str]:
    """It cannot shrink, so groups become headings, text wraps and wide headings are turned."""
    first = int(table.is_grouped)
    turned = _turned_columns(table, first)
    headings = [
        rf"\rotatebox{{90}}{{{latex_text(name)}}}" if i in turned else latex_text(name)
        for i, name in enumerate(table.header)
    ]
    head = [r"\toprule", " & ".join(headings[first:]) + r" \\", r"\midrule"]
    body = []
    for name, rows in groupby(table.rows, key=lambda row: row[:first]):
        span = len(table.header) - first
        body += [rf"\multicolumn{{{span}}}{{l}}{{\bfseries {latex_text(n)}}} \\*" for n in name]
        body += [_latex_row(row[first:]) for row in rows]
    return [
        r"% Needs \usepackage{array,booktabs,graphicx,longtable}",
        r"\begingroup\scriptsize\setlength{\tabcolsep}{3pt}",
        r"\let\plainunderscore\_\def\_{\plainunderscore\allowbreak}",
        rf"\begin{{longtable}}{{{_wrapping_columns(table, first, turned)}}}",
        *(rf"{caption} \\", *head, r"\endfirsthead", *head, r"\endhead", *body),
        *(r"\bottomrule", r"\end{longtable}", footer, r"\endgroup"),
    ]


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(latex_text, cells)) + r" \\"


def _columns(table: Table, first: int) -> dict[int, tuple[str, ...]]:
    return dict(list(enumerate(zip(table.header, *table.rows, strict=True)))[first:])


def _narrowest(cells: Sequence[str]) -> int:
    return min(25, max(map(len, re.split(r"[\s_]", " ".join(cells))))) + 1


def _turned_columns(table: Table, first: int) -> set[int]:
    """If the line is too short, the columns of numbers whose headings make them wide."""
    columns = _columns(table, first)
    numbers = {i: cells for i, cells in columns.items() if i not in table.text_columns}
    needed = sum(
        max(map(len, cells)) + 2 if i in numbers else _narrowest(cells) + 1
        for i, cells in columns.items()
    )
    wide = {i for i, (name, *cells) in numbers.items() if all(len(c) < len(name) for c in cells)}
    return wide if needed > LATEX_LINE else set()


def _wrapping_columns(table: Table, first: int, turned: set[int]) -> str:
    """Text shares what the numbers leave of the line, but is never narrower than its words."""
    columns = {i: cells[i in turned :] for i, cells in _columns(table, first).items()}
    widths = {i: min(60, max(map(len, cells), default=0)) + 1 for i, cells in columns.items()}
    least = {i: _narrowest(columns[i]) if i in table.text_columns else widths[i] for i in columns}
    spare = max(0, LATEX_LINE - sum(least.values()) - len(columns))
    granted = min(1, spare / max(1, sum(widths.values()) - sum(least.values())))
    specification = ""
    for i in columns:
        share = (least[i] + granted * (widths[i] - least[i])) / LATEX_LINE
        wrapped = rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"
        specification += wrapped if i in table.text_columns else "r"
    return specification


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
