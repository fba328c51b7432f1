"""The sections of a report, in the order of the page. Each gives None if it has nothing to say."""

from collections.abc import Callable

from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.sections import (
    agreement,
    attrition,
    basic,
    bots,
    costs,
    effects,
    judge,
    leaderboard,
    log_outcome,
    rates,
    spans,
    subgroups,
    tools,
)

SECTIONS: list[Callable[[ReportData], Section | None]] = [
    effects.effects_section,
    attrition.attrition_section,
    basic.ratings_section,
    leaderboard.leaderboard_section,
    rates.rates_section,
    tools.tools_section,
    log_outcome.log_outcome_section,
    spans.spans_section,
    basic.comparisons_section,
    subgroups.sources_section,
    subgroups.subgroups_section,
    agreement.agreement_section,
    judge.judge_section,
    basic.metrics_section,
    basic.answers_section,
    costs.costs_section,
    bots.bots_section,
    basic.accounting_section,
]
