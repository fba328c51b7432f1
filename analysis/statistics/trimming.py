"""Bounds on an effect, when more people left one arm than the other."""

from dataclasses import dataclass
from math import nan, sqrt

import numpy as np

from analysis.statistics.estimate import USUAL_Z


@dataclass(frozen=True)
class Bounds:
    lower: float = nan
    upper: float = nan
    low: float = nan  # These two also allow for sampling error.
    high: float = nan


def lee_bounds(treated: np.ndarray, control: np.ndarray) -> Bounds:
    """Lee's (2009) bounds on the effect among those who would have stayed in either arm.

    Each array has a value for everyone assigned, which is NaN if they left. The arm that kept more
    people loses its highest or its lowest values, until both have kept the same share. This
    assumes that an arm only ever makes people more likely to leave, or only less.

        lee_bounds(np.array([1, 2, 3, 9]), np.array([1, 1, 1, np.nan]))  # From 1 to 3.67.
    """
    kept = [np.sort(arm[~np.isnan(arm)]) for arm in (treated, control)]
    if min(map(len, kept)) < 2:
        return Bounds()
    rates = len(kept[0]) / len(treated), len(kept[1]) / len(control)
    if rates[0] < rates[1]:
        mirrored = lee_bounds(control, treated)
        return Bounds(-mirrored.upper, -mirrored.lower, -mirrored.high, -mirrored.low)
    # The squared relative error of the share that is kept, from Lee's Proposition 3.
    noise = sum((1 - rate) / len(values) for rate, values in zip(rates, kept, strict=True))
    ends = []
    for values, side in ((kept[0], -1), (kept[0][::-1], 1)):
        mean, variance = _trimmed(values, rates[1] / rates[0], noise)
        bound = mean - float(kept[1].mean())
        margin = USUAL_Z * sqrt(variance + kept[1].var(ddof=1) / len(kept[1]))
        ends.append((bound, bound + side * margin))
    (lower, low), (upper, high) = ends
    return Bounds(lower, upper, low, high)


def _trimmed(ordered: np.ndarray, share: float, noise: float) -> tuple[float, float]:
    """The mean of the first `share` of the values, and its variance."""
    size = share * len(ordered)
    weights = np.clip(size - np.arange(len(ordered)), 0, 1)
    mean = float(weights @ ordered / size)
    spread = weights @ (ordered - mean) ** 2 / size
    reach = (ordered[weights > 0][-1] - mean) ** 2
    return mean, float((spread + (1 - share) * reach) / size + reach * noise)
