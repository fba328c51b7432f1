"""The sentences of the methods that say how the data was analysed."""

from collections.abc import Iterator
from pathlib import Path

from analysis.report.data import ReportData
from analysis.report.tables.comparisons import run_comparisons
from analysis.report.text.best import best_methods
from chatbots.words import plural


def analysis_methods(data: ReportData) -> Iterator[str]:
    yield from _intervals(data)
    if any(fit.adjusted.status == "fitted" for fit in data.fits.values()):
        yield "Adjusted means come from a mixed model with a random intercept per rater (REML)."
    if data.leading_race:
        yield from best_methods(data, data.leading_race)
    elif any(len(data.bots_of(outcome)) > 1 for outcome in data.compared):
        yield from _declared(data) if data.plan.is_declared else _undeclared(data)
    if "discovery_score" in data.metrics:
        scoring = data.study.scoring
        tempered = f", at a temperature of {scoring.temperature:g}" * (scoring.temperature != 1)
        own = scoring.k == "persona"
        which = "" if own else f"{scoring.k} "
        yield (
            "DiscoveryScore (Zemlyanskiy and Sha, 2018) is the fall in entropy, in nats, of the "
            f"exact posterior over which {which}of {scoring.pool_size} facts are the rater's, "
            f"{'given their number, ' * own}"
            f"with {Path(scoring.human_model).name} as the model of the human{tempered}."
        )
    if data.metrics and data.ratings:
        yield "Intervals of correlations come from a jackknife."


def _intervals(data: ReportData) -> Iterator[str]:
    if not (frames := [each.frame for each in data.compared if len(each.frame)]):
        return
    if nouns := data.cluster_nouns(*frames):
        source = " (Cameron, Gelbach and Miller, 2011)" * (len(nouns) > 1)
        clusters = f"clustered by {' and by '.join(nouns)}{source}"
        yield f"The 95% intervals come from standard errors {clusters}."
    else:
        yield "The 95% intervals treat the answers as independent."
    if data.ratings:
        yield (
            f"Means and their differences use {'CR2' if nouns else 'HC2'} errors with "
            "Satterthwaite's degrees of freedom (Bell and McCaffrey, 2002)."
        )


def _undeclared(data: ReportData) -> Iterator[str]:
    planned = ", with half of the 5% error rate kept for the planned contrasts"
    yield (
        "Tests between bots are two-sided and corrected together, over all ratings and votes, by "
        f"Holm's method{planned if data.study.contrasts else ''}."
    )
    if data.rate_outcomes():
        yield "Tests of rates are exploratory, and are corrected among themselves."


def _declared(data: ReportData) -> Iterator[str]:
    assert data.plan.question
    size = (data.once(run_comparisons)["role"] == "primary").sum()
    tests, shared = plural(size, "planned comparison"), ", shared by Holm's method" * int(size > 1)
    when = "in the study's protocol" if data.plan.is_in_protocol else "at the time of analysis"
    baseline = f", with {data.plan.baseline} as the baseline" if data.plan.baseline else ""
    yield (
        f"The primary {'measure' if data.leads_with_effects else 'question'}, "
        f"named {when}, was {data.plan.question.name.replace('_', ' ')}"
        f"{baseline}. Its {tests} had a two-sided error rate of 5%{shared}. All "
        "other tests between bots are exploratory, and are corrected among themselves."
    )
    if rule := data.stopping:
        looks = max((decision.look for decision in data.decisions), default=0)
        yield (
            f"An error-spending rule (Lan and DeMets, 1983) allowed {rule.looks} looks and took "
            f"{looks}. A comparison ends once it is decided, or once a difference of "
            f"{rule.smallest_difference:g} is ruled out. The planned comparisons have repeated "
            "p-values. Their intervals are Emerson and Fleming's (1990) once they have ended, and "
            "repeated confidence intervals until then. All of these allow for the looks."
        )
