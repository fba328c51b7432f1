"""Correlations, with intervals that allow for repeated raters and items."""

from math import atanh, sqrt, tanh
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from analysis.statistics.clusters import clusterings, combine, effective_freedom
from analysis.statistics.estimate import NEGLIGIBLE, USUAL_Z, Estimate, t_estimate

Method = Literal["pearson", "spearman"]
METHODS: tuple[Method, ...] = ("pearson", "spearman")

FEWEST_POINTS = 3
FEWEST_RATERS = 4
SPEARMAN_VARIANCE = 1.06  # Relative to Pearson's, on Fisher's scale (Fieller et al. 1957).


def correlation(frame: pd.DataFrame, x: str, y: str, method: Method) -> Estimate:
    """The correlation of two columns over the rows that have both.

    The interval comes from a jackknife on Fisher's scale that leaves out one `rater` at a time,
    and one item at a time if there are any.
    """
    values, rows = _complete_rows(frame, [x, y], method)
    return _jackknife(values, clusterings(frame, rows))


def partial_correlation(
    frame: pd.DataFrame, x: str, y: str, method: Method, *, group: str, covariate: str
) -> Estimate:
    """The correlation left once each group's mean and a straight line in `covariate` are removed.

    For Spearman's, all three columns are ranked first.
    """
    values, rows = _complete_rows(frame, [x, y, covariate], method)
    if len(values) < FEWEST_POINTS:
        return Estimate()
    groups = frame[group].to_numpy()[rows]
    centred = values - pd.DataFrame(values).groupby(groups).transform("mean").to_numpy()
    centred[:, ~_varies(centred, values)] = 0
    slopes, _, rank, _ = np.linalg.lstsq(centred[:, 2:], centred[:, :2], rcond=None)
    residuals = centred[:, :2] - centred[:, 2:] @ slopes
    fitted = len(set(groups)) - 1 + int(rank)
    if len(values) - fitted < FEWEST_POINTS or not _varies(residuals, values[:, :2]).all():
        return Estimate()
    return _jackknife(residuals, clusterings(frame, rows), fitted)


def independent_correlation(frame: pd.DataFrame, x: str, y: str, method: Method) -> Estimate:
    """The correlation over independent rows, such as bots' means, with Fisher's interval."""
    values, _ = _complete_rows(frame, [x, y], method)
    r = _pearson(values)
    if len(values) <= FEWEST_POINTS or not abs(r) < 1 - NEGLIGIBLE:
        return Estimate(r)
    error = sqrt((SPEARMAN_VARIANCE if method == "spearman" else 1) / (len(values) - 3))
    margin = USUAL_Z * error
    p = 2 * float(special.ndtr(-abs(atanh(r)) / error))
    return Estimate(r, tanh(atanh(r) - margin), tanh(atanh(r) + margin), p)


def _complete_rows(
    frame: pd.DataFrame, columns: list[str], method: Method
) -> tuple[np.ndarray, np.ndarray]:
    values = np.column_stack([frame[column].to_numpy(dtype=float) for column in columns])
    rows = ~np.isnan(values).any(axis=1)
    values = values[rows]
    return (pd.DataFrame(values).rank().to_numpy() if method == "spearman" else values), rows


def _varies(values: np.ndarray, originals: np.ndarray) -> np.ndarray:
    return values.std(axis=0) > NEGLIGIBLE * np.abs(originals).max(axis=0)


def _pearson(values: np.ndarray) -> float:
    if len(values) < FEWEST_POINTS or not _varies(values, values).all():
        return np.nan
    return float(np.corrcoef(values.T)[0, 1])


def _jackknife(values: np.ndarray, clusters: list[np.ndarray], fitted: int = 0) -> Estimate:
    r = _pearson(values)
    if not abs(r) < 1 - NEGLIGIBLE or any(codes.max() + 1 < FEWEST_RATERS for codes in clusters):
        return Estimate(r)

    x, y = ((values - values.mean(axis=0)) / values.std(axis=0)).T
    terms = (np.ones_like(x), x, y, x * x, y * y, x * y)
    spreads = []
    for codes in clusters:
        sums = np.array([np.bincount(codes, term) for term in terms])  # 6 × clusters
        n, sum_x, sum_y, sum_xx, sum_yy, sum_xy = sums.sum(axis=1, keepdims=True) - sums
        spread = (sum_xx - sum_x**2 / n) * (sum_yy - sum_y**2 / n)
        if (spread < NEGLIGIBLE).any():
            return Estimate(r)  # All the variation comes from one cluster.
        left_out = (sum_xy - sum_x * sum_y / n) / np.sqrt(spread)
        if (np.abs(left_out) > 1 - NEGLIGIBLE).any():
            return Estimate(r)
        variance = (len(n) - 1) * np.arctanh(left_out).var() * len(x) / (len(x) - fitted)
        spreads.append((variance, effective_freedom(sums[0])))
    z = t_estimate(atanh(r), *combine(spreads))
    return Estimate(r, tanh(z.low), tanh(z.high), z.p)
