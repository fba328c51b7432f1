"""Everything that a report says, apart from how it is laid out and saved."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from analysis.records import Origin
from analysis.report.charts.canvas import Chart
from analysis.report.data import ReportData
from analysis.report.formats import FORMATS, Stamp
from analysis.report.opening import Opening, opening
from analysis.report.section import Section
from analysis.report.table import Table

PAGE = "report.html"


@dataclass(frozen=True)
class Contents:
    data: ReportData
    stamp: Stamp
    shown: dict[str, Table]
    charts: list[Chart]
    findings: dict[str, list[str]]  # Sentences, under their headings.
    warnings: list[str]
    notes: list[str]
    methods: list[str]
    sections: Sequence[Section] = ()

    @property
    def opening(self) -> Opening:
        return self.data.once(opening)

    @property
    def answer(self) -> str:
        """The first screen's words."""
        first = self.opening
        return " ".join([first.headline, *first.sentences, *first.context])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table by the name of its files, with the columns of its CSV file."""
        return {name: self.stamp.applied_to(table.frame) for name, table in self.shown.items()}

    @property
    def origin(self) -> Origin:
        return self.stamp.origin

    @property
    def signature(self) -> str:
        return self.stamp.signature

    @property
    def rating(self) -> str | None:
        return self.data.rating.name if self.data.rating else None

    @property
    def ratings(self) -> list[str]:
        return [question.name for question in self.data.ratings]

    @property
    def file_names(self) -> list[str]:
        tables = [f"{name}.{suffix}" for name in self.shown for suffix in FORMATS]
        figures = [f"{chart.name}.{suffix}" for chart in self.charts for suffix in ("svg", "pdf")]
        return [PAGE, "methods.md", *tables, *figures]
