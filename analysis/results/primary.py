"""The question that a study set out to answer, and the comparisons planned for it."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from math import comb

from analysis.dataset import Dataset
from analysis.records import Question, Study
from analysis.results.outcomes import Outcomes, can_compare_on, is_asked
from analysis.rows import DEFAULT_RATING, choose_rating
from analysis.statistics.comparisons import Contrast
from chatbots.errors import UserError
from chatbots.tables import as_name
from surveys.study_file.analysis import Analysis

CONTROL_NAMES = ("control", "placebo", "baseline", "none")


@dataclass(frozen=True)
class AnalysisPlan:
    question: Question | None  # The primary one if declared, and else the one that leads.
    baseline: str | None = None
    subgroups: tuple[str, ...] = ()
    is_declared: bool = False
    is_in_protocol: bool = False  # Whether the study file declared exactly this.


@dataclass(frozen=True)
class Difference:
    """In rating points, as a share from 0 to 1, or in log-odds. NaN where it is not yet known."""

    contrast: Contrast
    question: str
    n: int
    value: float
    standard_error: float
    degrees_of_freedom: float


def analysis_plan(
    study: Study, primary: str | None = None, baseline: str | None = None, rating: str | None = None
) -> AnalysisPlan:
    """The study file's `[analysis]`, unless `primary` or `baseline` says otherwise."""
    stated = study.protocol.analysis if study.protocol else Analysis()
    own = _question(study, stated.primary), stated.baseline
    has_plan = any(own)
    # A measure that was named for this report is what it is about, unless another question is.
    added = [each for each in study.measures if not each.is_in_protocol]
    primary = primary or (added[0].name if added and not rating else None)
    question = _question(study, primary) or own[0] or _leading(study, None if has_plan else rating)
    chosen = _bot(study, baseline) or own[1]
    if added:
        chosen, has_plan = chosen or _control(study), has_plan and question not in added
    has_answers = not (question and chosen) or is_asked(study, question, chosen)
    return AnalysisPlan(
        question,
        chosen if has_answers else None,
        stated.subgroups,
        is_declared=bool(question and (has_plan or primary or baseline)),
        is_in_protocol=has_plan and (question, chosen) == (own[0] or _leading(study), own[1]),
    )


def planned_contrasts(study: Study, plan: AnalysisPlan | None = None) -> list[Contrast]:
    """The study's own contrasts and each bot against the baseline; with neither, every pair."""
    plan = plan or analysis_plan(study)
    bots = [bot for bot in study.bots if not plan.question or is_asked(study, plan.question, bot)]
    baseline = plan.baseline
    named = [Contrast(each.name, each.first, each.second) for each in study.contrasts]
    named = [each for each in named if each.weights.keys() <= set(bots)]
    if baseline:
        pairs = [(bot, baseline) for bot in bots if bot != baseline]
    else:
        pairs = [] if named else list(combinations(bots, 2))
    taken = {frozenset((each.bots, each.against)) for each in named}
    return named + [Contrast("", (a,), (b,)) for a, b in pairs if {(a,), (b,)} not in taken]


def count_comparisons(study: Study) -> int:
    """How many ways the report divides the error rate for each comparison that matters most."""
    plan = analysis_plan(study)
    if plan.is_declared and plan.question:
        options = len(plan.question.options) if plan.question.holds == "options" else 1
        return max(1, options * len(planned_contrasts(study, plan)))
    questions = sum(question.is_rating or question.is_vote for question in study.questions)
    if study.contrasts:  # They get half of the error rate.
        return max(1, 2 * len(study.contrasts) * questions)
    preferences = sum(question.type == "preference" for question in study.questions)
    return max(1, comb(len(study.bots), 2) * (questions + preferences))


def primary_differences(dataset: Dataset) -> list[Difference]:
    """Each planned comparison as it stands now, for a dataset of one origin."""
    plan = analysis_plan(dataset.study)
    return [
        Difference(
            contrast,
            outcome.name,
            outcome.model.size(contrast.weights),
            outcome.model.contrast(contrast.weights).value,
            *outcome.model.uncertainty(contrast.weights),
        )
        for outcome in (Outcomes(dataset).compared(plan.question) if plan.question else ())
        for contrast in planned_contrasts(dataset.study, plan)
    ]


def _leading(study: Study, rating: str | None = None) -> Question | None:
    votes = (question for question in study.questions if question.is_vote and not rating)
    others = (q for q in study.questions if can_compare_on(q) and q.holds == "option")
    names = {question.name for question in study.questions if question.is_rating}
    usual = next((name for name in (DEFAULT_RATING, "overall") if name in names), None)
    if study.measures and not rating:
        return study.measures[0]
    return next(votes, None) or choose_rating(study, rating or usual) or next(others, None)


def _control(study: Study) -> str | None:
    named = [bot for bot in study.bots if bot.casefold() in CONTROL_NAMES]
    return named[0] if len(named) == 1 else None


def _question(study: Study, wanted: str | None) -> Question | None:
    if not wanted:
        return None
    usable = {q.name: q for q in (*study.measures, *study.questions) if can_compare_on(q)}
    if name := _matching(wanted, usable):
        return usable[name]
    cure = f"Choose one of {', '.join(usable)}." if usable else "It has no such question at all."
    raise UserError(f"{study.name} has no question {wanted!r} that bots can be compared on. {cure}")


def _bot(study: Study, wanted: str | None) -> str | None:
    if not wanted:
        return None
    if name := _matching(wanted, study.bots):
        return name
    raise UserError(
        f"{study.name} has no bot {wanted!r} to be the baseline. "
        f"Choose one of {', '.join(study.bots)}."
    )


def _matching(wanted: str, names: Collection[str]) -> str | None:
    """The exact name, or else one that differs only in case and spacing."""
    alike = (name for name in names if as_name(name) == as_name(wanted))
    return wanted if wanted in names else next(alike, None)
