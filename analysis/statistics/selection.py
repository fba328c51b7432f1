"""Finds the best of several bots by dropping each one once it has fallen behind.

Every bot faces a sequential test of "this bot leads all the others by the smallest difference".
The evidence against that is the mean, over the other bots, of Wald's likelihood ratio for the gap
between the two. If the bot does lead, that mean reaches 20 in at most 5% of studies, however often
one looks (Ville's inequality). Only the best bot's test can go wrong, so the tests do not have to
share their error rate. The ratios are those of Paulson (1964) and Frazier (2014).

Arrays end in one or two axes of bots. Any axes before those hold separate studies.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import pi, sqrt
from typing import Any, NamedTuple

import numpy as np
import scipy  # Its `optimize` loads on first use.
from scipy.special import ndtr, ndtri

from analysis.statistics.estimate import ALPHA, Model

# How far below its supposed lead a bot may truly lie, in smallest differences, with the weight of
# each alternative. The near one ends a race between equals, and the far one drops poor bots soon.
ALTERNATIVES = {1.7: 0.8, 3.0: 0.2}
# Testing only at the looks leaves some of the error rate unspent. Most of that is used here, and
# the rest is kept as a margin for skewed answers.
TAKEN_BACK = 0.85


class Gaps(NamedTuple):
    """How far the bot of each row is behind the bot of each column. NaN is not yet known."""

    behind: np.ndarray
    errors: np.ndarray
    freedoms: np.ndarray
    sizes: np.ndarray  # Each bot's number of answers.

    @classmethod
    def from_model(cls, model: Model, bots: Sequence[Any]) -> "Gaps":
        behind, errors, freedoms = np.full((3, len(bots), len(bots)), np.nan)
        for i, j in combinations(range(len(bots)), 2):
            weights = {bots[j]: 1, bots[i]: -1}
            behind[i, j] = model.contrast(weights).value
            behind[j, i] = -behind[i, j]
            errors[i, j], freedoms[i, j] = errors[j, i], freedoms[j, i] = model.uncertainty(weights)
        return cls(behind, errors, freedoms, np.array([model.size({bot: 1}) for bot in bots]))


@dataclass(frozen=True)
class BestRule:
    """In 95% of studies, a bot within `smallest_difference` of the best is never dropped.

    BestRule(0.3, bots=8, scale=4).survivors(1, Gaps.from_model(means, names))
    """

    smallest_difference: float
    bots: int  # At the start of the study.
    scale: float = 0.0  # From the lowest possible answer to the highest, if there are such.

    def survivors(self, look: int, gaps: Gaps, running: np.ndarray | None = None) -> np.ndarray:
        """Which of the `running` bots go on after this look. The leader always does."""
        count = gaps.sizes.shape[-1]
        running = np.ones(count, bool) if running is None else running
        is_rival = running[..., None, :] & ~np.eye(count, dtype=bool)
        evidence = np.nansum(self._ratios(look, gaps), axis=-1, where=is_rival) / (self.bots - 1)
        behind = gaps.behind.round(9)
        # Of bots that are level, the first one counts as ahead.
        trails = is_rival & ((behind > 0) | ((behind == 0) & np.tri(count, dtype=bool)))
        return running & ~((evidence >= 1 / ALPHA) & trails.any(axis=-1))

    def _ratios(self, look: int, gaps: Gaps) -> np.ndarray:
        with np.errstate(all="ignore"):
            # Answers that happen to agree hide the rare one at the scale's other end, so the
            # variance never falls below what one such answer would bring.
            unseen = (self.scale / gaps.sizes) ** 2
            errors = np.sqrt(np.hypot(gaps.errors**2, unseen[..., None] + unseen[..., None, :]))
            z = _t_as_z((gaps.behind + self.smallest_difference) / errors, gaps.freedoms)
            ratios = np.zeros_like(z)
            for distance, weight in ALTERNATIVES.items():
                shift = distance * self.smallest_difference / errors
                unused = _overshoot(shift / sqrt(look)) ** TAKEN_BACK
                ratios += weight * unused * np.exp(shift * z - shift**2 / 2)
            return ratios


def _t_as_z(t: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The z with nearly the same p (Wallace 1959)."""
    size = np.sqrt(freedom * np.log1p(t**2 / freedom)) * (8 * freedom + 1) / (8 * freedom + 3)
    return np.sign(t) * size


def _overshoot(step: np.ndarray) -> np.ndarray:
    """How many times less often a ratio passes its threshold if it is seen only at the looks.

    `step` is the SD of the change in its logarithm between two looks (Siegmund 1985).
    """
    half = step / 2
    below, density = ndtr(half), np.exp(-(half**2) / 2) / sqrt(2 * pi)
    return half * (half * below + density) / (below - 0.5)


def selection_z(bots: int) -> float:
    """The critical z of intervals that hold for every bot at once, and so for the one chosen."""
    return float(ndtri(1 - ALPHA / 2 / bots))


def fixed_size(bots: int) -> float:
    """The smallest fixed design with the same promise (Bechhofer 1954).

    It is the answers for each bot, if their SD equals the smallest difference.
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)

    def surplus(lead: float) -> float:
        return float(ndtr(nodes + lead) ** (bots - 1) @ weights / weights.sum()) - (1 - ALPHA)

    return float(scipy.optimize.brentq(surplus, 0, 10)) ** 2


def run_studies(
    rule: BestRule, studies: int, looks: int, gaps_at: Callable[[int, np.ndarray, np.ndarray], Gaps]
) -> tuple[np.ndarray, np.ndarray]:
    """The bots that each simulated study has left, and the looks that each bot took part in.

    `gaps_at` takes a look, the numbers of the studies that go on, and their running bots.
    """
    running, taken = np.ones((studies, rule.bots), bool), np.zeros((studies, rule.bots), int)
    for look in range(1, looks + 1):
        if not len(going := np.flatnonzero(running.sum(axis=1) > 1)):
            break
        taken[going] += running[going]
        running[going] = rule.survivors(look, gaps_at(look, going, running[going]), running[going])
    return running, taken


def gaps_of_means(means: np.ndarray, variances: np.ndarray, size: float) -> Gaps:
    """What `GroupMeans` gives if every bot has `size` answers, all from different people."""
    first, second = variances[..., None], variances[..., None, :]
    freedoms = np.full((*means.shape, means.shape[-1]), 2.0 * (size - 1))
    errors = np.sqrt((first + second) / size)
    return Gaps(
        means[..., None, :] - means[..., None], errors, freedoms, np.full(means.shape, size)
    )
