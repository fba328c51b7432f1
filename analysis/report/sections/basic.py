"""The sections that only arrange the tables and figures of other modules."""

from analysis.metrics import METRICS
from analysis.report.charts.canvas import Chart
from analysis.report.charts.ratings import discovery_charts, rating_charts
from analysis.report.data import ReportData
from analysis.report.findings import comparison_findings
from analysis.report.section import Section
from analysis.report.table import Table
from analysis.report.tables.accounting import accounting_tables
from analysis.report.tables.answers import answer_tables
from analysis.report.tables.comparisons import comparison_tables, run_comparisons
from analysis.report.tables.correlations import correlation_findings, correlation_tables
from analysis.report.tables.metrics import metric_tables, why_no_table4
from analysis.report.tables.ratings import rating_tables


def ratings_section(data: ReportData) -> Section | None:
    if not data.has_chats:
        return None
    tables = rating_tables(data)
    charts = rating_charts(data, {table.name: table.frame for table in tables})
    unlisted = () if data.ratings or data.guess else ("table3", "table3_unflagged")
    return Section("ratings", "Ratings", [*tables, *charts], unfolded=["table3"], unlisted=unlisted)


def comparisons_section(data: ReportData) -> Section:
    tests = data.once(run_comparisons)
    findings = comparison_findings(tests[tests["role"] != "primary"])
    return Section(
        "differences",
        "Comparisons",
        comparison_tables(tests),
        [sentence for sentences in findings.values() for sentence in sentences],
    )


def metrics_section(data: ReportData) -> Section | None:
    if not data.has_chats:
        return None
    correlations = correlation_tables(data)
    tables = [*metric_tables(data), *correlations]
    charts = discovery_charts(data, {table.name: table.frame for table in tables})
    blocks: list[Table | Chart | str] = [*_about_table4(data), *tables, *charts]
    blocks += [
        f"There is no column “{METRICS[name].label}”. {reason}"
        for name, reason in data.scored.caveats.items()
        if name not in data.scored.metrics
    ]
    return Section(
        "automatic",
        "Automatic metrics",
        blocks,
        correlation_findings(data, correlations),
        unfolded=["table4"],
        unlisted=["discovery_by_turn"],
    )


def _about_table4(data: ReportData) -> list[str]:
    if reason := why_no_table4(data):
        return [reason] if data.ratings or data.has_transcripts else []
    if not data.bots:
        return ["Table 4, DiscoveryScore by rating, appears with the first analysed dialogue."]
    return [
        "DiscoveryScore says how much surer a model became about the rater's persona, from what "
        "the rater wrote. It does not say whether the model was right: fact precision does."
    ]


def answers_section(data: ReportData) -> Section | None:
    if not (data.has_chats or data.study.questions):
        return None
    return Section("answers", "Other answers", answer_tables(data), unlisted=["dialogues"])


def accounting_section(data: ReportData) -> Section | None:
    if not (data.has_chats or data.study.protocol):
        return None
    return Section("people", "Accounting", accounting_tables(data.dataset))
