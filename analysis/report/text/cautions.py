"""Warnings about the study, and notes on what the data could not give."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import isnan

import pandas as pd

from analysis.metrics import METRICS
from analysis.report.data import ReportData
from analysis.report.table import count, listed, p_clause
from analysis.report.text.answer import nothing_to_analyse
from analysis.report.text.cost import is_running
from analysis.statistics.correlation import FEWEST_RATERS
from analysis.statistics.estimate import ALPHA
from analysis.statistics.proportions import rates_differ
from chatbots.bots.spec import BaseSpec
from chatbots.networks.config import ENCODER_LISTENERS
from chatbots.readers.layouts.logged import UNNAMED_BOT
from chatbots.words import in_words, plural

FEW_RATERS = 10
NO_ADJUSTMENT = {
    "no repeats": "Nobody gave {names} twice, as far as the source says, so leniency cannot be "
    "estimated and the adjusted means equal the raw ones.",
    "one rater": "One rater gave every rating of {names}, so there is nothing to adjust.",
    "constant": "Within each bot, every rating of {names} is the same. Without spread there is "
    "no interval, test or adjustment.",
    "no noise": "The mixed model for {names} did not converge, because bot and rater explain "
    "every rating exactly. The adjusted means are its limit, and have no intervals.",
    "not converged": "The mixed model for {names} did not converge, so there are no adjusted "
    "means: these data cannot separate the raters' leniency from the bots and from noise.",
}


def warnings(data: ReportData, by_bot: pd.DataFrame | None) -> list[str]:
    """What could make the comparisons mislead."""
    found = list(_uneven_rates(data, by_bot)) if by_bot is not None else []
    found += filter(None, [data.scored.scores.warning])
    circular = _bots_that_optimised_the_scorer(data)
    if circular and "discovery_score" in data.metrics:
        found.append(
            f"{listed(circular)} chose replies to raise DiscoveryScore under the same model of the "
            "human that scores this report. A higher DiscoveryScore there is expected by "
            "construction, and is no independent evidence."
        )
    return [*found, *_peeking(data)]


def _peeking(data: ReportData) -> Iterator[str]:
    has_rule = bool(data.study.protocol and data.study.protocol.stopping)
    if has_rule and not (data.stopping or data.leading_race):
        yield (
            "This study had a stopping rule for other comparisons than the ones chosen here. "
            "These intervals and p-values do not allow for its looks."
        )
    elif not has_rule and len({*data.bots, *data.arms}) > 1 and is_running(data):
        yield (
            "This study is still running, and has no stopping rule. Do not stop it because of "
            "what this report shows: stopping at a good moment turns chance into findings. "
            "The intervals and p-values hold for a study that runs to its planned size."
        )


def _uneven_rates(data: ReportData, by_bot: pd.DataFrame) -> Iterator[str]:
    ended = by_bot["started"] - by_bot["in_progress"] - by_bot.get("withdrawn", 0)
    late = (
        by_bot["late_dialogues"],
        by_bot["timed_dialogues"],
        "The share of dialogues with a late reply differs",
        "Waiting may have lowered ratings, or shown raters which bot they had.",
    )
    left = by_bot["left"], ended, "Drop-out differs", "The raters who stayed may not be comparable."
    # With measures, the section on attrition tests the losses of every arm.
    for events, totals, claim, consequence in [late] if data.effects else [left, late]:
        if (p := rates_differ(list(events), list(totals))) < ALPHA:
            rates = 100 * events / totals
            low, high = (
                f"{count(rates[i])}% for {by_bot['bot'][i]}"
                for i in (rates.idxmin(), rates.idxmax())
            )
            yield f"{claim} between bots, from {low} to {high} ({p_clause(p)}). {consequence}"


def _bots_that_optimised_the_scorer(data: ReportData) -> list[str]:
    scorers = {name := data.study.scoring.human_model}
    if (encoder := ENCODER_LISTENERS.get(name)) and encoder.network:
        scorers.add(encoder.network)  # Its evidence is part of the score.
    return [
        bot
        for bot, own in data.study.bot_settings.items()
        if bot in data.bots and isinstance(own, BaseSpec)
        if own.rerank and own.rerank.human_model in scorers
    ]


def notes(data: ReportData) -> list[str]:
    """Why a cell is empty, or a table missing."""
    if not (data.bots or data.arms):
        return [f"{nothing_to_analyse(data)} The tables fill as raters finish."]
    found = [
        *(() if data.leads_with_effects else _sample_notes(data)),
        *_design_notes(data),
        *_rating_notes(data),
        *_metric_notes(data),
    ]
    if skipped := data.dataset.skipped:
        reasons = "; ".join(f"{reason}: {count(n)}" for reason, n in skipped.most_common())
        found.append(f"Skipped {plural(skipped.total(), 'record')} ({reasons}).")
    return [*found, *data.dataset.notes]


def _sample_notes(data: ReportData) -> Iterator[str]:
    names = [view.trial.rater for view in data.analysed if not view.position]
    noun = "rating" if data.dialogue_noun == "transcript" else "dialogue"
    noun = noun if len(names) == len(data.analysed) else "vote"
    if len(data.analysed) == 1:
        yield "With one dialogue, a rating has no standard deviation, interval or correlation."
    elif unnamed := names.count(""):
        scope = f"any {noun}" if unnamed == len(names) else plural(unnamed, noun)
        yield (
            f"The source names no rater for {scope}, so each counts as a different person's. "
            "If people rated more than once, the intervals are too narrow."
        )
    elif (raters := len(set(names))) == 1:
        yield "There is only one rater. Intervals and tests describe that person, and nobody else."
    elif raters < FEW_RATERS:
        yield f"There are only {raters} raters, so intervals are wide and approximate."
        if raters < FEWEST_RATERS and data.metrics and data.ratings:
            yield f"A correlation has no interval with fewer than {FEWEST_RATERS} raters."
    if UNNAMED_BOT in data.bots:
        yield f'"{UNNAMED_BOT}" pools the records that name no bot, so it may be several systems.'
    if len(data.bots) == 1:
        yield "Only one bot has been rated, so there is nothing to compare it with."
    absent = [bot for bot in data.study.bots if bot not in (*data.bots, *data.study.chatless)]
    excluded = {view.dialogue.bot for view in data.views if view.standing == "excluded"}
    if emptied := [bot for bot in absent if bot in excluded]:
        yield f"After the exclusions, no dialogue is left to analyse for {listed(emptied)}."
    if waiting := [bot for bot in absent if bot not in excluded]:
        yield f"There is no dialogue to analyse yet for {listed(waiting)}."
    if not data.compared:
        yield "The source holds no numeric ratings, so the bots are not compared."


def _design_notes(data: ReportData) -> Iterator[str]:
    if few := data.items.too_few:
        yield f"With only {few}, the results say nothing about others."
    for outcome in () if data.leads_with_effects else data.leading:
        groups = data.ranking(outcome).groupby("group")["bot"]
        if len(groups) > 1:
            link = "vote" if outcome.measure == "vote" else "bot that two sources share"
            members = "; ".join(listed(list(bots), 4) for _, bots in list(groups)[:6])
            yield (
                f"On {outcome.label}, no {link} links these groups, so they cannot be compared "
                f"with each other: {members}{'; and others' * (len(groups) > 6)}."
            )


def _rating_notes(data: ReportData) -> Iterator[str]:
    if len(data.rows) == 1:
        return
    by_status, bare = defaultdict(list), defaultdict(list)
    for name, fit in data.fits.items():
        label, bots = in_words(name), [bot for bot in data.bots if bot in fit.raw.cells.groups]
        if not bots:
            yield f"Nobody has answered {label}."
            continue
        # The model is given a lone rater's answers as if each were another person's.
        is_lone = data.raters == 1 and fit.adjusted.status == "no repeats"
        by_status["one rater" if is_lone else fit.adjusted.status].append(label)
        if missing := [bot for bot in bots if isnan(fit.raw.mean(bot).low)]:
            bare[listed(missing)].append(label)
    for status, names in by_status.items():
        if status in NO_ADJUSTMENT:
            yield NO_ADJUSTMENT[status].format(names=listed(names))
    if bare:
        which = "; ".join(f"{bots} on {listed(labels)}" for bots, labels in bare.items())
        yield (
            f"An interval is missing for {which}: "
            "one needs two raters, two items if any are named, and ratings that are not all alike."
        )


def _metric_notes(data: ReportData) -> Iterator[str]:
    rows, scores = data.rows, data.scored.scores.each
    if data.metrics and data.ratings and len(rows) > 1:
        labels = {name: f"“{METRICS[name].label}”" for name in data.metrics}
        labels |= {name: in_words(name) for name in data.fits}
        if flat := [label for name, label in labels.items() if rows[name].nunique() == 1]:
            yield f"No correlation is given for {listed(flat)}, which never varied."
    sizes = Counter(score.pool_size for score in scores if score)
    if sizes and (unscored := len(scores) - sizes.total() - data.scored.scores.withheld):
        yield f"No DiscoveryScore for {plural(unscored, 'dialogue')}: the rater had no persona."
    wanted = data.study.scoring.pool_size
    if small := sum(n for size, n in sizes.items() if size < wanted):
        yield (
            f"The personas hold too few facts to fill a pool of {wanted} for "
            f"{plural(small, 'dialogue')}. A small pool lowers the score and raises precision."
        )
    if silent := sum(len(score.by_turn) == 1 for score in scores if score):
        yield f"The rater wrote nothing in {plural(silent, 'dialogue')}, whose DiscoveryScore is 0."
