"""Putting a report together, and writing it to a folder."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from analysis.dataset import Dataset
from analysis.readers.naming import question_called, with_pseudonyms
from analysis.report.charts.canvas import Chart
from analysis.report.contents import PAGE, Contents
from analysis.report.data import ReportData
from analysis.report.findings import comparison_findings
from analysis.report.formats import FORMATS, markdown_text
from analysis.report.opening import opening
from analysis.report.page import render_page
from analysis.report.section import Section
from analysis.report.sections import SECTIONS
from analysis.report.sections.datasheet import datasheet_table
from analysis.report.table import Table, listed
from analysis.report.tables.comparisons import run_comparisons
from analysis.report.tables.metrics import with_caveats
from analysis.report.text import cautions
from analysis.report.text.best import unequal_runs
from analysis.report.text.methods import methods
from analysis.results.primary import analysis_plan
from analysis.rows import choose_rating, scored_rows
from chatbots.errors import UserError
from chatbots.files.saving import all_or_none

# A report lists its files in its page, so that the next one in that folder can remove them.
FILE_LIST = re.compile(r'<meta name="evalsite-files" content="([\w. ]+)">')


class Report(Contents):
    """A report's tables, figures and sentences, with the ways to save them."""

    def html(self) -> str:
        """One page that needs no other file, and runs no script."""
        return render_page(self)

    def files(self) -> Iterator[tuple[str, bytes]]:
        paragraphs = map(markdown_text, [*self.methods, str(self.stamp)])
        yield PAGE, _encoded(self.html())
        yield "methods.md", _encoded("\n\n".join(paragraphs) + "\n")
        for name, table in self.shown.items():
            for suffix, write in FORMATS.items():
                yield f"{name}.{suffix}", _encoded(write(table, self.stamp))
        for chart in self.charts:
            for suffix in ("svg", "pdf"):
                yield f"{chart.name}.{suffix}", chart.render(suffix)

    def write(self, folder: str | Path) -> list[Path]:
        """Replaces an earlier report in the folder, and leaves other files alone."""
        folder = Path(folder)
        if folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file, and a report is a folder. Name another.")
        earlier = _earlier_files(folder)
        with all_or_none(folder) as draft:
            for name, content in self.files():
                draft(folder / name).write_bytes(content)
        for name in earlier - set(self.file_names):
            (folder / name).unlink(missing_ok=True)
        return [folder / name for name in self.file_names]


def build_report(
    dataset: Dataset,
    origin: str | None = None,
    rating: str | None = None,
    *,
    primary: str | None = None,
    baseline: str | None = None,
) -> Report:
    """Score and analyse one origin: by default the first of live, pilot and simulated.

    `primary` names the question whose comparisons get the error rate, and `baseline` the bot that
    the others are compared with. Both default to the study file's. `rating` groups Table 4, and
    defaults to the primary question, else to engagingness, else to the first rating.
    """
    dataset = with_pseudonyms(dataset)
    primary, rating = question_called(dataset, primary), question_called(dataset, rating)
    chosen = dataset.choose_origin(origin)
    plan = analysis_plan(dataset.study, primary, baseline, rating)
    leading = plan.question.name if plan.question and plan.question.is_rating else None
    main, part = choose_rating(dataset.study, rating or leading), dataset.only(chosen)
    data = ReportData(part, chosen, scored_rows(part), main, plan)

    sections = _sections(data)
    paragraphs = methods(data, [line for section in sections for line in section.methods])
    datasheet = datasheet_table(data, paragraphs[-1])
    sections.append(Section("methods", "Methods", [*paragraphs, datasheet]))
    first = data.once(opening)
    blocks = [first.effects, first.ranking, first.primary, first.chart]
    blocks += [
        block for section in sections for block in section.blocks if not isinstance(block, str)
    ]
    shown = {block.name: block for block in blocks if isinstance(block, Table)}

    by_bot = shown["accounting_by_bot"].frame if "accounting_by_bot" in shown else None
    notes = cautions.notes(data) + [note for section in sections for note in section.notes]
    if others := [other for other in dataset.origins if other != chosen]:
        notes.append(f"Only {chosen} data is used. The {listed(others)} data is reported apart.")
    return Report(
        data=data,
        stamp=data.stamp,
        shown=shown,
        charts=[block for block in blocks if isinstance(block, Chart)],
        findings=_findings(data, sections),
        warnings=cautions.warnings(data, by_bot) + [w for each in sections for w in each.warnings],
        notes=notes,
        methods=paragraphs,
        sections=sections,
    )


def _sections(data: ReportData) -> list[Section]:
    sections = [section for make in SECTIONS if (section := make(data))]
    added = [each.table3_columns for each in sections if each.table3_columns is not None]

    def finished(table: Table) -> Table:
        for columns in added if table.name == "table3" else ():
            table = replace(table, frame=table.frame.join(columns, on="bot"))
        return unequal_runs(data, with_caveats(table, data))

    return [
        replace(each, blocks=[finished(b) if isinstance(b, Table) else b for b in each.blocks])
        for each in sections
    ]


def _findings(data: ReportData, sections: Sequence[Section]) -> dict[str, list[str]]:
    tests = data.once(run_comparisons)
    is_primary = tests["role"] == "primary"
    findings = (
        {"Primary question": data.once(opening).sentences}
        if is_primary.any() or data.leading_race
        else {}
    )
    findings |= comparison_findings(tests[~is_primary])
    others = (section for section in sections if section.name != "differences")
    return findings | {
        section.title: list(section.summary) for section in others if section.summary
    }


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")  # A log may hold half of an emoji.


def _earlier_files(folder: Path) -> set[str]:
    page = folder / PAGE
    match = FILE_LIST.search(page.read_text("utf-8", "replace")) if page.is_file() else None
    return {name for name in match[1].split() if (folder / name).is_file()} if match else set()
