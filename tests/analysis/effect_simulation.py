"""Simulated experiments with a measure before and after, whose true effects are known."""

import numpy as np
import pandas as pd

from analysis.statistics.clusters import ITEM
from analysis.statistics.effects import AdjustedMeans
from analysis.statistics.multiplicity import holm
from analysis.statistics.stopping import Evidence

EFFECT = {"a": 1, "control": -1}


def experiment(rng, size, effects, *, slope_gap=0.0, tasks=0, skewed=False):
    """Values correlate 0.8 over time. The control group has no task, as it has no chat."""
    arms = {"control": 0.0} | effects
    bots, total = np.repeat(list(arms), size), size * len(arms)
    is_treated, before = bots != "control", rng.normal(size=total)
    noise = rng.exponential(size=total) - 1 if skewed else rng.normal(size=total)
    change = np.repeat(list(arms.values()), size) + slope_gap * before * is_treated
    frame = pd.DataFrame({"bot": bots, "rater": range(total), "before": before})
    if tasks:
        task = np.tile(np.arange(size) % tasks, len(arms))
        change += rng.normal(scale=0.3, size=tasks)[task] * is_treated
        frame[ITEM] = np.where(is_treated, task, tasks + np.arange(total))
    return frame.assign(value=0.8 * before + 0.6 * noise + change)


def fixed_studies(studies, size, effects, **design):
    """The share of intervals that cover, and of studies with a finding."""
    rng, covered, found = np.random.default_rng(0), [], []
    for _ in range(studies):
        model = AdjustedMeans(experiment(rng, size, effects, **design), "value")
        results = {bot: model.contrast({bot: 1, "control": -1}) for bot in effects}
        covered += [each.low <= effects[bot] <= each.high for bot, each in results.items()]
        found.append(min(holm([each.p for each in results.values()])) < 0.05)
    return np.mean(covered), np.mean(found)


def stopped_studies(studies, size, effects, rule, **design):
    """The same, for the interval at the look that ended each comparison."""
    rng, covered, found = np.random.default_rng(0), [], []
    for _ in range(studies):
        frame, verdicts = experiment(rng, size, effects, **design), []
        for look in range(1, rule.looks + 1):
            model = AdjustedMeans(frame[frame.index % size < size * look // rule.looks], "value")
            weights = [{bot: 1, "control": -1} for bot in effects]
            evidence = [Evidence(model.contrast(w).value, *model.uncertainty(w)) for w in weights]
            verdicts = rule.judge(look, evidence, verdicts)
            if all(each.outcome != "open" for each in verdicts):
                break
        covered += [
            v.low <= true <= v.high for v, true in zip(verdicts, effects.values(), strict=True)
        ]
        found.append(any(each.outcome == "different" for each in verdicts))
    return np.mean(covered), np.mean(found)
