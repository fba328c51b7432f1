"""Means adjusted for how lenient each rater is."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import log, nan, sqrt
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from analysis.statistics.cells import Cells
from analysis.statistics.clusters import clusterings, error_of_sum
from analysis.statistics.estimate import NEGLIGIBLE, Estimate, t_estimate

Status = Literal["fitted", "no repeats", "one rater", "constant", "no noise", "not converged"]

LOG_RATIO_BOUNDS = (-14.0, 12.0)  # Of the raters' variance to the residual variance.


@dataclass(frozen=True)
class _Solution:
    shifts: np.ndarray  # Adjusted less raw mean, per group.
    shrinkage: np.ndarray  # Per rater, whose V⁻¹ is I - shrinkage · 11ᵀ.
    information: np.ndarray  # Xᵀ V⁻¹ X, in units of the residual variance.
    residual_variance: float
    deviance: float


class LeniencyModel:
    """rating = group's mean + rater's leniency + noise, with leniency drawn from a normal.

    Fitted by restricted maximum likelihood (Patterson and Thompson 1971). With one random
    intercept the likelihood depends on a single variance ratio, so a line search finds it.
    Only the `status` "fitted" has intervals. With "no noise" the ratio grows without bound, and
    the means are its limit. With "not converged" there are no means. With any other there was
    no leniency to estimate, and the raw means stand.

        LeniencyModel(frame, "fluency").mean("new").value
    """

    def __init__(self, frame: pd.DataFrame, value: str) -> None:
        self.cells = Cells.from_frame(frame, value, "bot")
        self._clusters = clusterings(frame, self.cells.present)
        self.rater_variance = self.residual_variance = nan
        self._means = self.cells.means
        self.status: Status = self._obstacle() or self._fit()

    def mean(self, group: Any) -> Estimate:
        return self.contrast({group: 1})

    def contrast(self, weights: Mapping[Any, float]) -> Estimate:
        selected = self.cells.select(weights)
        if selected is None or self.status == "not converged":
            return Estimate()
        columns, coefficients = selected
        value = float(self._means[columns] @ coefficients)
        if self.status != "fitted" or not self._has_two_clusters[columns].all():
            return Estimate(value)
        # A sandwich, since bots near the end of a scale vary less than the model assumes.
        cells = self.cells
        direction = self._inverse_information[:, columns] @ coefficients
        totals = cells.counts @ direction
        loadings = direction[cells.columns] - (self._shrinkage * totals)[cells.rows]
        # Each rater's information is shared out over their ratings.
        information = cells.counts @ direction**2 - self._shrinkage * totals**2
        squares = np.maximum(np.bincount(cells.rows, loadings**2), np.finfo(float).tiny)
        shares = loadings**2 / squares[cells.rows] * information[cells.rows]
        error, freedom = error_of_sum(loadings * self._residuals, self._clusters, shares)
        if error <= NEGLIGIBLE * np.abs(self._means[columns]).max():
            return Estimate(value)
        return t_estimate(value, error, freedom)

    @property
    def rater_share(self) -> float:
        """The share of the variance within a group that is due to who rated."""
        return self.rater_variance / (self.rater_variance + self.residual_variance)

    def _obstacle(self) -> Status | None:
        counts = self.cells.counts
        if len(counts) == 1:
            return "one rater"
        if counts.sum() == len(counts):
            return "no repeats"
        spread = sqrt(self.cells.squares.sum() / counts.sum())
        return "constant" if spread <= NEGLIGIBLE * np.abs(self.cells.means).max() else None

    def _fit(self) -> Status:
        def deviance(log_ratio: float) -> float:
            return self._solve(np.exp(log_ratio)).deviance

        # A coarse grid first, since the likelihood can have two peaks.
        grid = np.linspace(*LOG_RATIO_BOUNDS, num=14)
        deviances = np.array([deviance(point) for point in grid])
        best = int(deviances.argmin())
        if np.ptp(deviances) < 1e-3:
            return "not converged"  # Raters cannot be told from groups.
        if best == len(grid) - 1:
            self._means = self.cells.means + self._solve(np.exp(grid[best])).shifts
            return "no noise"
        search = minimize_scalar(deviance, bounds=(grid[max(best - 1, 0)], grid[best + 1]))
        if not search.success:
            return "not converged"

        ratio = float(np.exp(search.x))
        solution = self._solve(ratio)
        self.residual_variance = solution.residual_variance
        self.rater_variance = ratio * solution.residual_variance
        self._means = self.cells.means + solution.shifts
        self._inverse_information = np.linalg.inv(solution.information)
        self._shrinkage = solution.shrinkage
        self._residuals = self.cells.deviations - solution.shifts[self.cells.columns]
        by_group = pd.DataFrame(np.transpose(self._clusters)).groupby(self.cells.columns)
        self._has_two_clusters = (by_group.nunique() > 1).all(axis=1).to_numpy()
        return "fitted"

    def _solve(self, ratio: float) -> _Solution:
        """Generalised least squares on the deviations from the raw means."""
        counts = self.cells.counts
        sizes, totals = counts.sum(axis=1), self.cells.residuals.sum(axis=1)
        shrinkage = ratio / (1 + ratio * sizes)
        information = np.diag(counts.sum(axis=0)) - (counts.T * shrinkage) @ counts
        pull = -counts.T @ (shrinkage * totals)
        shifts = np.linalg.solve(information, pull)

        freedom = sizes.sum() - len(shifts)
        total = self.cells.squares.sum()
        squares = max(total - shrinkage @ totals**2 - pull @ shifts, NEGLIGIBLE * total)
        deviance = (
            freedom * log(squares)
            + np.log1p(ratio * sizes).sum()
            + np.linalg.slogdet(information)[1]
        )
        return _Solution(shifts, shrinkage, information, float(squares / freedom), float(deviance))
