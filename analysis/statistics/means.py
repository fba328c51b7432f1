"""Means and differences of means, with intervals that allow for repeated raters and items."""

from collections.abc import Mapping
from math import nan, sqrt
from typing import Any

import numpy as np
import pandas as pd

from analysis.statistics.cells import Cells
from analysis.statistics.clusters import Spread, clusterings, combine
from analysis.statistics.estimate import NEGLIGIBLE, Estimate, t_estimate


def one_rater_as_independent(frame: pd.DataFrame) -> pd.DataFrame:
    """A lone rater gives no spread between raters, so describe that person's ratings instead."""
    return frame.assign(rater=range(len(frame))) if frame["rater"].nunique() == 1 else frame


def satterthwaite(terms: np.ndarray, own: np.ndarray, shared: np.ndarray) -> Spread:
    """The clusters' terms have covariance diag(own) - shared sharedᵀ. Match its two moments."""
    overlap = (shared**2).sum(axis=1)
    squares = own @ own - 2 * own @ overlap + ((shared.T @ shared) ** 2).sum()
    if not squares > 0:
        return nan, nan
    return float(terms @ terms), float((own - overlap).sum() ** 2 / squares)


class GroupMeans:
    """Raw means per group, with standard errors clustered by rater and by item.

    Each variance is the bias-reduced sandwich (CR2) with Satterthwaite's degrees of freedom, both
    from Bell and McCaffrey 2002. With one indicator per group as the only regressors, each
    cluster's block of the hat matrix is constant within a group, so both have a closed form.
    When nobody rates twice this is the one-sample t interval, and Welch's error for a difference.

    `frame` has the columns `value`, `group`, `rater` and optionally `clusters.ITEM`. A group needs
    two raters and two items for an interval.

        GroupMeans(frame, "fluency").contrast({"new": 1, "old": -1}).p
    """

    def __init__(self, frame: pd.DataFrame, value: str, group: str = "bot") -> None:
        self.cells = Cells.from_frame(frame, value, group)
        self.sizes = self.cells.counts.sum(axis=0)
        self.clustered = [
            self.cells.regrouped(codes) for codes in clusterings(frame, self.cells.present)
        ]

    def mean(self, group: Any) -> Estimate:
        return self.contrast({group: 1})

    def contrast(self, weights: Mapping[Any, float]) -> Estimate:
        """The weighted sum of the groups' means."""
        if (selected := self.cells.select(weights)) is None:
            return Estimate()
        columns, coefficients = selected
        value = float(self.cells.means[columns] @ coefficients)
        return t_estimate(value, *self.uncertainty(weights))

    def uncertainty(self, weights: Mapping[Any, float]) -> tuple[float, float]:
        """A contrast's standard error and degrees of freedom."""
        if (selected := self.cells.select(weights)) is None:
            return nan, nan
        error, freedom = combine([self._spread(cells, *selected) for cells in self.clustered])
        is_rounding = error <= NEGLIGIBLE * np.abs(self.cells.means[selected[0]]).max()
        return (0.0 if is_rounding else error), freedom

    def size(self, weights: Mapping[Any, float]) -> int:
        groups = self.cells.groups
        return int(sum(self.sizes[groups[name]] for name in weights if name in groups))

    def _spread(self, cells: Cells, columns: list[int], coefficients: np.ndarray) -> Spread:
        counts, sizes = cells.counts[:, columns], self.sizes[columns]
        remainder = 1 - counts / sizes
        if not remainder.all():
            return nan, nan  # One cluster holds a whole group.
        loadings = coefficients / (sizes * np.sqrt(remainder))  # clusters × groups
        terms = (loadings * cells.residuals[:, columns]).sum(axis=1)
        own = (loadings**2 * counts).sum(axis=1)
        return satterthwaite(terms, own, loadings * counts / np.sqrt(sizes))

    def effect_size(self, weights: Mapping[Any, float]) -> float:
        """Hedges' g: the contrast in units of its groups' pooled SD, corrected for small n."""
        if (selected := self.cells.select(weights)) is None:
            return nan
        columns, coefficients = selected
        means = self.cells.means[columns]
        freedom = self.sizes[columns].sum() - len(columns)
        spread = sqrt(self.cells.squares[columns].sum() / freedom) if freedom > 1 else 0
        if spread <= NEGLIGIBLE * np.abs(means).max():
            return nan
        return float(means @ coefficients / spread * (1 - 3 / (4 * freedom - 1)))
