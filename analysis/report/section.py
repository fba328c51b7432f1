"""One part of a report, under one heading."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from analysis.report.charts.canvas import Chart
from analysis.report.table import Table


@dataclass(frozen=True)
class Section:
    name: str  # Its anchor in the page.
    title: str
    # Tables and figures are folded away, and each is also saved as files. A text is a paragraph.
    blocks: Sequence[Table | Chart | str] = ()
    summary: Sequence[str] = ()  # Its findings, which stand above the blocks.
    warnings: Sequence[str] = ()  # These join the opening.
    notes: Sequence[str] = ()  # These join the notes on the data.
    methods: Sequence[str] = ()  # These join the paragraph on the analysis.
    unfolded: Collection[str] = ()  # The tables and figures that are open from the start.
    unlisted: Collection[str] = ()  # The names of the tables that are only saved as files.
    table3_columns: pd.DataFrame | None = None  # More columns for table3.csv, indexed by bot.

    @property
    def on_page(self) -> list[Table | Chart | str]:
        return [
            block
            for block in self.blocks
            if not isinstance(block, Table) or (block.rows and block.name not in self.unlisted)
        ]
