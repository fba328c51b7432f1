"""Strengths of bots from votes between two of them at a time."""

from collections.abc import Mapping
from math import isnan, nan, sqrt
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from analysis.statistics.clusters import clusterings, linked_groups
from analysis.statistics.estimate import NEGLIGIBLE, Estimate, t_estimate, t_quantile
from analysis.statistics.sandwich import Sandwich, indicators, information_matrix

MOST_STEPS = 50
LARGEST_EFFECT = 30.0  # In log-odds. A covariate that passes it predicts the votes perfectly.


class BradleyTerry:
    """log-odds that A wins = strength of A - strength of B (Bradley and Terry 1952).

    `frame` has a row per vote: the bots `a` and `b`, `won` (1 if A won, 0 if B did, and 0.5 for a
    tie), `rater` and optionally an item. Strengths have a mean of zero within each `group` of bots
    that votes link, and bots of different groups cannot be compared. `covariate` names a column
    whose effect on A's log-odds is held fixed.

    If some bots never lost to the others, or never beat them, the likelihood has no maximum. Each
    pair that met across such a divide is then given one tie, and is listed in `one_sided`.

        BradleyTerry(frame).contrast({"new": 1, "old": -1}).p
    """

    def __init__(self, frame: pd.DataFrame, covariate: str | None = None) -> None:
        usable = (frame["a"] != frame["b"]) & frame[covariate or "won"].notna()
        frame = frame[usable]
        codes, names = pd.factorize(np.concatenate([frame["a"].to_numpy(), frame["b"].to_numpy()]))
        first, second = np.split(codes, 2)
        won, size = frame["won"].to_numpy(dtype=float), len(names)
        self.bots = {name: i for i, name in enumerate(names)}
        self.sizes = np.bincount(codes, minlength=size)
        self.one_sided: list[tuple[Any, Any]] = []  # The bot that always won, and the other.
        self.is_fitted = False
        if not size:
            return
        self.group = linked_groups(first, second, size)
        ties = _one_sided_pairs(first, second, won, size)
        self.one_sided = [(names[winner], names[loser]) for winner, loser in ties]

        design = indicators(np.append(first, ties[:, 0]), size)
        design -= indicators(np.append(second, ties[:, 1]), size)
        if covariate:
            extra = np.append(frame[covariate].to_numpy(dtype=float), np.zeros(len(ties)))
            design = sparse.csr_array(sparse.hstack([design, sparse.csr_array(extra[:, None])]))
            rank = np.linalg.matrix_rank(information_matrix(design, np.ones(len(extra))))
            if rank <= size - len(set(self.group)):
                return  # The covariate cannot be told from the strengths.
        won = np.append(won, np.full(len(ties), 0.5))
        if (values := _maximise(design, won)) is None:
            return
        chance = special.expit(design @ values)
        clusters = [np.append(c, c.max() + 1 + np.arange(len(ties))) for c in clusterings(frame)]
        self._values, self.is_fitted = values, True
        self._sandwich = Sandwich(design, chance * (1 - chance), won - chance, clusters)
        self._votes = len(won)
        squares = information_matrix(design, (won - chance) ** 2)
        self._if_independent = self._sandwich.inverse @ squares @ self._sandwich.inverse

    def mean(self, bot: Any) -> Estimate:
        """The bot's strength."""
        if not self.is_fitted or bot not in self.bots:
            return Estimate()
        return self._estimate(self._vector({bot: 1}), [self.bots[bot]])

    def contrast(self, weights: Mapping[Any, float]) -> Estimate:
        if not self.can_compare(weights):
            return Estimate()
        return self._estimate(self._vector(weights), [self.bots[bot] for bot in weights])

    def uncertainty(self, weights: Mapping[Any, float]) -> tuple[float, float]:
        """A contrast's standard error and degrees of freedom."""
        if not self.can_compare(weights):
            return nan, nan
        return self._uncertainty(self._vector(weights), [self.bots[bot] for bot in weights])

    def can_compare(self, weights: Mapping[Any, float]) -> bool:
        if not self.is_fitted or not all(bot in self.bots for bot in weights):
            return False
        return len({self.group[self.bots[bot]] for bot in weights}) == 1

    def size(self, weights: Mapping[Any, float]) -> int:
        return int(sum(self.sizes[self.bots[bot]] for bot in weights if bot in self.bots))

    @property
    def effect(self) -> Estimate:
        """The covariate's coefficient."""
        if not self.is_fitted:
            return Estimate()
        return self._estimate(np.eye(len(self._values))[-1], [-1])

    def _vector(self, weights: Mapping[Any, float]) -> np.ndarray:
        vector = np.zeros(len(self._values))
        vector[[self.bots[bot] for bot in weights]] = list(weights.values())
        return vector

    def _estimate(self, vector: np.ndarray, needed: list[int]) -> Estimate:
        return t_estimate(float(vector @ self._values), *self._uncertainty(vector, needed))

    def _uncertainty(self, vector: np.ndarray, needed: list[int]) -> tuple[float, float]:
        error, freedom = self._sandwich.uncertainty(vector, needed)
        if isnan(error):
            return nan, nan
        if self.one_sided:
            # Votes that all agree have no spread, so the sandwich would take them for certain.
            error = max(error, sqrt(vector @ self._sandwich.inverse @ vector))
        # A few raters can agree by luck, so no interval is narrower than independent votes give.
        least = sqrt(max(vector @ self._if_independent @ vector, 0))
        if error * t_quantile(freedom) < least * t_quantile(self._votes - 1):
            error, freedom = least, self._votes - 1
        return (0 if error < NEGLIGIBLE else error), freedom


def _one_sided_pairs(
    first: np.ndarray, second: np.ndarray, won: np.ndarray, size: int
) -> np.ndarray:
    """(winner, loser) for each pair that no chain of wins and ties leads back across."""
    winners = np.append(first[won > 0], second[won < 1])
    losers = np.append(second[won > 0], first[won < 1])
    wins = sparse.coo_array((np.ones(len(winners)), (winners, losers)), shape=(size, size))
    tier = connected_components(wins, connection="strong")[1]
    return np.unique(np.column_stack([winners, losers])[tier[winners] != tier[losers]], axis=0)


def _maximise(design: sparse.csr_array, won: np.ndarray) -> np.ndarray | None:
    """Newton's method. The pseudo-inverse keeps each group's strengths at a mean of zero."""
    values, ranks = np.zeros(design.shape[1]), set()
    for _ in range(MOST_STEPS):
        chance = special.expit(design @ values)
        information = information_matrix(design, chance * (1 - chance))
        # A covariate that predicts some votes perfectly grows until its information is lost.
        ranks.add(np.linalg.matrix_rank(information, 1e-10 * information.max(), hermitian=True))
        if len(ranks) > 1:
            return None
        step = np.linalg.pinv(information, 1e-11, hermitian=True) @ (design.T @ (won - chance))
        # A full step from far away can overshoot the maximum.
        values += step / max(1, np.abs(design @ step).max() / 2)
        if np.abs(design @ values).max() > LARGEST_EFFECT:
            return None
        if np.abs(step).max() < 1e-9:
            return values
    return None
