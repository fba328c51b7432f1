"""Shares of yes-or-no outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf, isnan, sqrt
from typing import Any

import numpy as np
import pandas as pd
import scipy  # Its `stats` loads on first use, which spares most reports a second.
from scipy import special

from analysis.statistics.clusters import clusterings, error_of_sum
from analysis.statistics.estimate import NEGLIGIBLE, USUAL_Z, Estimate, t_quantile
from analysis.statistics.means import GroupMeans

SIMULATED_TABLES = 9_999


def proportion(outcomes: GroupMeans, group: Any) -> Estimate:
    """A group's share of ones, with Wilson's interval and an exact binomial test against a half.

    Repeated raters and items shrink the sample to its effective size (Korn and Graubard 1998).
    When nobody answers twice, both are the textbook versions.
    """
    if group not in outcomes.cells.groups:
        return Estimate()
    share = float(outcomes.cells.means[outcomes.cells.groups[group]])
    return _wilson(share, _effective_size(outcomes, group, share))


def share_of_total(frame: pd.DataFrame, part: str, total: str) -> Estimate:
    """The sum of `part` over that of `total`, with Wilson's interval on the effective size.

    Each row counts some events, which are alike within a row, a `rater` and an item.
    """
    frame = frame[frame[total] > 0]
    if frame.empty:
        return Estimate()
    parts, totals = (frame[name].to_numpy(dtype=float) for name in (part, total))
    share, clusters = float(parts.sum() / totals.sum()), clusterings(frame)
    error, freedom = error_of_sum((parts - share * totals) / totals.sum(), clusters, totals)
    if not error > NEGLIGIBLE:  # No spread to learn from: assume that each cluster is all alike.
        sizes = (np.bincount(codes, totals) for codes in clusters)
        return _wilson(share, min(float(each.sum() ** 2 / (each @ each)) for each in sizes))
    few_clusters = (t_quantile(totals.sum() - 1) / t_quantile(freedom)) ** 2
    return _wilson(share, min(totals.sum(), share * (1 - share) / error**2 * few_clusters))


def _wilson(share: float, size: float) -> Estimate:
    z = USUAL_Z
    centre = (share * size + z**2 / 2) / (size + z**2)
    margin = z * sqrt(share * (1 - share) * size + z**2 / 4) / (size + z**2)
    commoner = max(share, 1 - share) * size
    tail = float(special.betainc(commoner, size - commoner + 1, 0.5))
    low = 0.0 if share == 0 else centre - margin
    high = 1.0 if share == 1 else centre + margin
    return Estimate(share, low, high, min(1.0, 2 * tail))


def _effective_size(outcomes: GroupMeans, group: Any, share: float) -> float:
    column = outcomes.cells.groups[group]
    per_cluster = [cells.counts[:, column] for cells in outcomes.clustered]
    size = float(outcomes.sizes[column])
    # A value between 0 and 1 is the share of a dialogue's replies, which varies less than a coin.
    is_binary = outcomes.cells.squares[column] >= size * share * (1 - share) - 1e-9
    if is_binary and all(counts.max() == 1 for counts in per_cluster):
        return size
    error, freedom = GroupMeans.uncertainty(outcomes, {group: 1})
    if not error > 0:  # No spread to learn from: assume that each cluster always answers alike.
        return min(size**2 / float(counts @ counts) for counts in per_cluster)
    independent = share * (1 - share) / (size - 1)
    few_clusters = (t_quantile(size - 1) / t_quantile(freedom)) ** 2
    return size * min(1.0 if is_binary else inf, independent / error**2 * few_clusters)


class Rates(GroupMeans):
    """Shares of ones in each group, with Wilson's intervals, and differences between them."""

    def mean(self, group: Any) -> Estimate:
        return proportion(self, group)

    def contrast(self, weights: Mapping[Any, float]) -> Estimate:
        found = super().contrast(weights)
        lowest, highest = (sum(pick(w, 0) for w in weights.values()) for pick in (min, max))
        low, high = np.clip([found.low, found.high], lowest, highest).tolist()
        return replace(found, low=low, high=high)

    def uncertainty(self, weights: Mapping[Any, float]) -> tuple[float, float]:
        """A share of 0 or 1 shows no spread, so it gets that of Agresti and Caffo (2000)."""
        error, freedom = super().uncertainty(weights)
        variance = error**2
        for group, weight in weights.items():
            if not isnan(error) and (share := self.cells.means[self.cells.groups[group]]) in (0, 1):
                size = _effective_size(self, group, share) + 2
                variance += weight**2 * (size - 1) / size**3
        return sqrt(variance), freedom


def rates_differ(events: Sequence[int], totals: Sequence[int]) -> float:
    """The p of "every group has the same rate": Pearson's χ² against seeded random tables.

    Valid for small counts too. Groups with a total of zero are ignored.
    """
    table = np.array([events, np.subtract(totals, events)])
    table = table[:, table.sum(axis=0) > 0]
    if table.shape[1] < 2 or not table.sum(axis=1).all():
        return 1.0
    expected = scipy.stats.contingency.expected_freq(table)
    tables = scipy.stats.random_table(table.sum(axis=1), table.sum(axis=0)).rvs(
        SIMULATED_TABLES, random_state=np.random.default_rng(0)
    )
    observed = ((table - expected) ** 2 / expected).sum()
    simulated = ((tables - expected) ** 2 / expected).sum(axis=(1, 2))
    return float((1 + (simulated >= observed - 1e-9).sum()) / (1 + SIMULATED_TABLES))
