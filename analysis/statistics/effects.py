"""Means after a treatment, adjusted for each person's value before it."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import hypot, nan
from typing import Any

import numpy as np
import pandas as pd

from analysis.statistics.clusters import Spread, clusterings, combine
from analysis.statistics.estimate import NEGLIGIBLE, Estimate, t_estimate
from analysis.statistics.means import GroupMeans, satterthwaite

BEFORE = "before"


@dataclass(frozen=True)
class _Line:
    """One group's regression, in an orthonormal basis of one or two columns."""

    rows: np.ndarray
    basis: np.ndarray  # rows × columns
    residuals: np.ndarray
    point: np.ndarray  # columns: the basis at the mean of everyone's values before
    mean: float  # The line's height there.
    slope: float


@dataclass(frozen=True)
class _Share:
    """What each cluster adds to the error of one group's mean."""

    terms: np.ndarray  # clusters
    own: np.ndarray  # clusters
    shared: np.ndarray  # clusters × columns


class AdjustedMeans:
    """Lin's (2013) regression adjustment: a line for each group, read at the overall mean.

    Errors are CR2 with Bell and McCaffrey's (2002) degrees of freedom, which is HC2 when no rows
    share a rater or an item. `frame` is as for `GroupMeans`, with the column `before`. A missing
    value there counts as the mean, and without any this gives the plain means.

        AdjustedMeans(frame, "attitude").contrast({"bot": 1, "control": -1}).p
    """

    def __init__(self, frame: pd.DataFrame, value: str) -> None:
        self._frame = frame = frame[frame[value].notna()]
        before = frame[BEFORE].astype(float)
        centred = (before - before.mean()).fillna(0).to_numpy()
        values = frame[value].to_numpy(dtype=float)
        codes, names = pd.factorize(frame["bot"].to_numpy())
        self.lines = {
            name: _fit(np.flatnonzero(codes == i), centred, values) for i, name in enumerate(names)
        }
        self._scale = np.abs(values).max(initial=0)
        groupings = clusterings(frame)
        self._is_clustered = len(set(groupings[0])) < len(frame)
        self._shares = [
            {name: _share(line, clusters) for name, line in self.lines.items()}
            for clusters in groupings
        ]

    def mean(self, group: Any) -> Estimate:
        """Unlike a difference, a mean is also unsure because the mean before is."""
        if (line := self.lines.get(group)) is None:
            return Estimate()
        error, freedom = self.uncertainty({group: 1})
        if line.slope:
            everyone = GroupMeans(self._frame.assign(bot=""), BEFORE)
            error = hypot(error, line.slope * everyone.uncertainty({"": 1})[0])
        return t_estimate(line.mean, error, freedom)

    def contrast(self, weights: Mapping[Any, float]) -> Estimate:
        if not all(name in self.lines for name in weights):
            return Estimate()
        value = sum(weight * self.lines[name].mean for name, weight in weights.items())
        return t_estimate(value, *self.uncertainty(weights))

    def uncertainty(self, weights: Mapping[Any, float]) -> tuple[float, float]:
        """A contrast's standard error and degrees of freedom."""
        spread = _clustered_spread if self._is_clustered else _spread
        error, freedom = combine([spread(shares, weights) for shares in self._shares])
        return (0.0 if error <= NEGLIGIBLE * self._scale else error), freedom

    def size(self, weights: Mapping[Any, float]) -> int:
        return sum(len(self.lines[name].rows) for name in weights if name in self.lines)


def _fit(rows: np.ndarray, before: np.ndarray, values: np.ndarray) -> _Line:
    x, y = before[rows], values[rows]
    design, point = [np.ones(len(rows))], [1.0]
    # A line through two people has no residual, and people who began alike show no slope.
    if len(rows) > 2 and np.ptp(x) > NEGLIGIBLE * np.abs(before).max():
        design.append(x - x.mean())
        point.append(-x.mean())
    norms = np.linalg.norm(design, axis=1)
    basis, at = np.transpose(design) / norms, point / norms
    fitted = y @ basis
    slope = fitted[1] / norms[1] if len(norms) > 1 else 0
    return _Line(rows, basis, y - basis @ fitted, at, float(fitted @ at), float(slope))


def _share(line: _Line, clusters: np.ndarray) -> _Share | None:
    """A cluster's block of the hat matrix has rank two, so CR2 needs only 2 × 2 matrices."""
    met, codes = np.unique(clusters[line.rows], return_inverse=True)
    if len(met) < 2:
        return None
    columns = line.basis.shape[1]
    leverage, scores = np.zeros((len(met), columns, columns)), np.zeros((len(met), columns))
    np.add.at(leverage, codes, line.basis[:, :, None] * line.basis[:, None, :])
    np.add.at(scores, codes, line.basis * line.residuals[:, None])
    held, axes = np.linalg.eigh(leverage)
    inflation = np.where(held < 1 - 1e-9, 1 - held, np.inf) ** -0.5
    loadings = np.einsum("gij,gj,gkj,k->gi", axes, inflation, axes, line.point)
    shared = np.einsum("gij,gj->gi", leverage, loadings)

    def placed(values: np.ndarray) -> np.ndarray:
        whole = np.zeros((clusters.max() + 1, *values.shape[1:]))
        whole[met] = values
        return whole

    terms, own = ((loadings * each).sum(axis=1) for each in (scores, shared))
    return _Share(placed(terms), placed(own), placed(shared))


def _spread(shares: Mapping[Any, _Share | None], weights: Mapping[Any, float]) -> Spread:
    parts = [(weight, share) for name, weight in weights.items() if (share := shares.get(name))]
    if len(parts) < len(weights):
        return nan, nan
    return satterthwaite(
        np.sum([weight * share.terms for weight, share in parts], axis=0),
        np.sum([weight**2 * share.own for weight, share in parts], axis=0),
        np.hstack([weight * share.shared for weight, share in parts]),
    )


def _clustered_spread(shares: Mapping[Any, _Share | None], weights: Mapping[Any, float]) -> Spread:
    """Bell and McCaffrey assume that the arms are equally noisy, and Welch does not.

    An arm with a few tasks is far noisier than a control group with none, so take the lower.
    """
    variance, freedom = _spread(shares, weights)
    own, freedoms = np.transpose([_spread(shares, {name: w}) for name, w in weights.items()])
    if not own.sum() > 0:
        return variance, freedom
    return variance, min(freedom, float(own.sum() ** 2 / (own**2 / freedoms).sum()))
