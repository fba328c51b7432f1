"""How far people who rated the same thing agree."""

from dataclasses import dataclass
from math import exp, log, nan, sqrt
from statistics import harmonic_mean
from typing import Literal

import numpy as np
import pandas as pd

from analysis.statistics.clusters import ITEM, clusterings, combine, effective_freedom
from analysis.statistics.estimate import NEGLIGIBLE, Estimate, t_estimate

Level = Literal["nominal", "ordinal", "interval"]

FEWEST_UNITS = 3  # For an interval.
FEWEST_RATERS = 5  # For an interval that also allows for who the raters were.


@dataclass(frozen=True)
class Agreement:
    alpha: Estimate
    units: int = 0  # That have at least two ratings.
    per_unit: float = nan  # The harmonic mean of their numbers of ratings.


def agreement(
    frame: pd.DataFrame, value: str, level: Level, unit: str = "unit", weight: str | None = None
) -> Agreement:
    """Krippendorff's alpha over the units that were rated at least twice.

    At every level, the distance between two answers is a squared distance between points: the
    numbers, their mid-ranks, or the corners of a simplex. Alpha is then a ratio of sums of squares,
    which can be updated for each rater and item that a jackknife leaves out. At the nominal and
    interval levels, the column `weight` can say how many like units each one stands for.

        agreement(frame, "overall", "ordinal").alpha.value
    """
    frame = frame[frame[value].notna()]
    frame = frame[frame[unit].duplicated(keep=False)]
    if frame.empty:
        return Agreement(Estimate())
    units = pd.factorize(frame[unit].to_numpy())[0]
    points = _points(frame[value], level)
    moments = np.column_stack([np.ones(len(points)), (points**2).sum(axis=1), points])
    by_unit = _summed(moments, units)
    weights = np.ones((len(by_unit), 1))
    weights[units, 0] = frame[weight] if weight else 1
    per_unit = harmonic_mean(by_unit[:, 0].tolist(), weights[:, 0].tolist())
    alpha = float(_alpha((weights * _contribution(by_unit)).sum(axis=0, keepdims=True))[0])
    if len(by_unit) < FEWEST_UNITS or not alpha < 1 - NEGLIGIBLE:
        return Agreement(Estimate(alpha), len(by_unit), per_unit)

    spreads = []
    for codes in _clusters(frame, unit):
        left_out = _alpha_without(codes, units, moments, by_unit, weights)
        variance = (len(left_out) - 1) * float(left_out.var())
        spreads.append((variance, effective_freedom(np.bincount(codes))))
    error, freedom = combine(spreads)
    if len(spreads) == 3:
        # Leaving out raters counts each pair of ratings twice, so that variance is no lower bound.
        by_rater, by_item, by_both = (variance for variance, _ in spreads)
        error = sqrt(by_item + max(by_rater - by_both, 0))
    return Agreement(_interval(alpha, error, freedom, per_unit), len(by_unit), per_unit)


def reliability_of_mean(alpha: float, raters: float) -> float:
    """The Spearman-Brown formula. Agreement below chance gives a mean no reliability at all."""
    return 0.0 if alpha < 0 else raters * alpha / (1 + (raters - 1) * alpha)


def _clusters(frame: pd.DataFrame, unit: str) -> list[np.ndarray]:
    """Leaving out one of two raters would leave no pair, so a few raters count as fixed."""
    raters = frame["rater"] if frame["rater"].nunique() >= FEWEST_RATERS else range(len(frame))
    items = frame[ITEM] if ITEM in frame and frame[ITEM].nunique() >= FEWEST_UNITS else frame[unit]
    return clusterings(pd.DataFrame({"rater": np.array(raters), ITEM: np.array(items)}))


def _points(values: pd.Series, level: Level) -> np.ndarray:
    if level == "nominal":
        points = pd.get_dummies(values).to_numpy(dtype=float)
    else:
        numbers = values.astype(float)
        points = (numbers.rank() if level == "ordinal" else numbers).to_numpy()[:, None]
    points = points - points.mean(axis=0)
    is_constant = values.nunique() == 1
    return 0 * points if is_constant else points / np.sqrt((points**2).mean())


def _summed(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(codes, column) for column in rows.T])


def _squares(moments: np.ndarray) -> np.ndarray:
    """Moments are a count, a sum of squares, and the sum of the points."""
    return moments[:, 1] - (moments[:, 2:] ** 2).sum(axis=1) / np.maximum(moments[:, 0], 1)


def _contribution(by_unit: np.ndarray) -> np.ndarray:
    """Each unit's disagreement, and then its moments. A unit with one rating adds nothing."""
    counts = by_unit[:, 0]
    within = counts * _squares(by_unit) / np.maximum(counts - 1, 1)
    return np.column_stack([within, by_unit]) * (counts > 1)[:, None]


def _alpha(totals: np.ndarray) -> np.ndarray:
    within, count, squares = totals[:, 0], totals[:, 1], _squares(totals[:, 1:])
    return 1 - within * (count - 1) / np.where(squares > 1e-8, squares * count, nan)


def _alpha_without(
    clusters: np.ndarray,
    units: np.ndarray,
    moments: np.ndarray,
    by_unit: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    cells, keys = pd.factorize(clusters * len(by_unit) + units)
    cluster, unit = np.divmod(keys, len(by_unit))
    whole = weights * _contribution(by_unit)
    change = weights[unit] * _contribution(by_unit[unit] - _summed(moments, cells)) - whole[unit]
    return _alpha(whole.sum(axis=0) + _summed(change, cluster))


def _interval(alpha: float, error: float, freedom: float, per_unit: float) -> Estimate:
    """Symmetric in the log of the ratio of between to within variance, as Fisher's is."""
    ratio = (1 + (per_unit - 1) * alpha) / (1 - alpha)
    if ratio <= NEGLIGIBLE:
        return Estimate(alpha)
    z = t_estimate(log(ratio), error * per_unit / (ratio * (1 - alpha) ** 2), freedom)
    low, high = (1 - per_unit / (exp(min(end, 50)) + per_unit - 1) for end in (z.low, z.high))
    return Estimate(alpha, low, high, z.p)
