"""Ratings summed by rater and group, which is all that the estimators of means need."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Cells:
    groups: dict[Any, int]  # Each group's column.
    counts: np.ndarray  # raters × groups
    residuals: np.ndarray  # raters × groups: summed deviations from the group's mean
    means: np.ndarray  # groups
    squares: np.ndarray  # groups: summed squared deviations from the group's mean
    present: np.ndarray  # The frame's rows that have a value.
    rows: np.ndarray  # Each of those ratings' row here,
    columns: np.ndarray  # its column,
    deviations: np.ndarray  # and its distance from the mean.

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, value: str, group: str) -> "Cells":
        """Needs a `rater` column. Rows without a value are left out."""
        values = frame[value].to_numpy(dtype=float)
        present = np.flatnonzero(~np.isnan(values))
        values = values[present]
        rows = pd.factorize(frame["rater"].to_numpy()[present])[0]
        columns, names = pd.factorize(frame[group].to_numpy()[present])
        groups = {name: i for i, name in enumerate(names)}

        means = np.bincount(columns, values) / np.bincount(columns)
        deviations = values - means[columns]
        squares = np.bincount(columns, deviations**2)
        counts, residuals = _sums(rows, columns, deviations)
        return cls(groups, counts, residuals, means, squares, present, rows, columns, deviations)

    def regrouped(self, rows: np.ndarray) -> "Cells":
        """The same ratings, summed over other clusters than the raters."""
        if np.array_equal(rows, self.rows):
            return self
        counts, residuals = _sums(rows, self.columns, self.deviations)
        return replace(self, counts=counts, residuals=residuals, rows=rows)

    def select(self, weights: Mapping[Any, float]) -> tuple[list[int], np.ndarray] | None:
        """A contrast's columns and weights, or None if one of its groups has no rating."""
        if not all(name in self.groups for name in weights):
            return None
        return [self.groups[name] for name in weights], np.array(list(weights.values()), float)


def _sums(
    rows: np.ndarray, columns: np.ndarray, deviations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # A contrast reads a few whole columns, so they are stored column by column.
    counts = np.zeros((rows.max(initial=-1) + 1, columns.max(initial=-1) + 1), order="F")
    residuals = np.zeros_like(counts)
    np.add.at(counts, (rows, columns), 1)
    np.add.at(residuals, (rows, columns), deviations)
    return counts, residuals
