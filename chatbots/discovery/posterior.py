"""The exact posterior over which k facts of a pool are the human's (equations 2 to 7).

Every function takes a turns × facts array of log P(t | s, z = f), in nats.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from chatbots.errors import UserError

MAX_SUBSETS = 3_000_000
UNDERFLOW = -700  # Below this, exp gives zero or loses digits.


@lru_cache(maxsize=8)
def subsets(facts: int, k: int) -> np.ndarray:
    """Every choice of k facts, as an array [subsets, k] of indices."""
    if not 1 <= k <= facts:
        raise UserError(f"k is {k}, but must be from 1 to the size of the fact pool, {facts}.")
    if math.comb(facts, k) > MAX_SUBSETS:
        raise UserError(
            f"{k} of {facts} facts can be chosen in {math.comb(facts, k):,} ways, and the limit "
            f"is {MAX_SUBSETS:,}. Lower k or the size of the fact pool."
        )
    table = np.array(list(combinations(range(facts), k)), order="F")  # It is read by column.
    table.setflags(write=False)
    return table


def log_posterior(log_likelihoods: ArrayLike, k: int = 3, temperature: float = 1.0) -> np.ndarray:
    """log P(F | dialogue, |F| = k), for each row of `subsets`."""
    turns = _checked(log_likelihoods) / temperature
    members = subsets(turns.shape[1], k)
    total = np.zeros(len(members))
    for turn in turns:
        total += _log_subset_sums(turn, members)
    if np.isneginf(total).all():
        raise ValueError(f"No {k} facts can explain all of these turns.")
    return total - _log_sum_exp(total)


def _log_subset_sums(turn: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Equation 6, without its denominator, which is the same for all subsets and cancels."""
    shifted = turn - turn.max()
    if shifted.min() < UNDERFLOW:
        return _log_sum_exp(shifted[members.T])
    return np.log(np.exp(shifted).take(members.T).sum(axis=0))


def entropy(log_probabilities: np.ndarray) -> float:
    possible = log_probabilities[np.isfinite(log_probabilities)]
    return float(-(np.exp(possible) * possible).sum())


def discovery_score(log_likelihoods: ArrayLike, k: int = 3) -> float:
    """How far the dialogue lowered the entropy over personas, in nats (equation 2).

    >>> round(discovery_score([[0, -99, -99, -99]], k=1), 3)  # One of four facts: log 4
    1.386
    """
    if not np.size(log_likelihoods):
        return 0.0
    posterior = log_posterior(log_likelihoods, k)
    return max(0.0, math.log(len(posterior)) - entropy(posterior))


def follow_dialogue(log_likelihoods: np.ndarray, k: int) -> tuple[list[float], np.ndarray]:
    """DiscoveryScore before each turn and after the last, and each fact's final probability."""
    turns = _checked(log_likelihoods)
    members = subsets(turns.shape[1], k)
    scores, total, weights = [0.0], np.zeros(len(members)), np.ones(len(members))
    for turn in turns:
        total += _log_subset_sums(turn, members)  # Turns are independent given the persona.
        logs = (total - total.max()).clip(min=UNDERFLOW)
        weights = np.exp(logs)
        mean_log_p = weights @ logs / weights.sum() - math.log(weights.sum())
        scores.append(max(0.0, math.log(len(members)) + float(mean_log_p)))
    return scores, _by_fact(weights / weights.sum(), members)


def _by_fact(posterior: np.ndarray, members: np.ndarray) -> np.ndarray:
    weights = np.tile(posterior, members.shape[1])
    return np.bincount(members.T.ravel(), weights=weights).clip(max=1)


def fact_probabilities(
    log_likelihoods: ArrayLike, k: int = 3, temperature: float = 1.0
) -> np.ndarray:
    """For each fact, the probability that it is among the human's k. They sum to k."""
    if not temperature > 0:
        raise UserError(f"The temperature is {temperature}, but must be above 0.")
    posterior = np.exp(log_posterior(log_likelihoods, k, temperature))
    return _by_fact(posterior, subsets(np.shape(log_likelihoods)[1], k))


def fact_precision(log_likelihoods: ArrayLike, is_true: Sequence[bool], k: int = 3) -> float:
    """The share of the k likeliest facts that are true. Ties go by the order of the pool."""
    turns = log_likelihoods if np.size(log_likelihoods) else np.zeros((0, len(is_true)))
    return share_true(fact_probabilities(turns, k), is_true, k)


def share_true(probabilities: np.ndarray, is_true: Sequence[bool], k: int) -> float:
    """Of the k facts with the highest `probabilities`."""
    if len(probabilities) != len(is_true):
        raise ValueError(f"There are {len(probabilities)} facts but {len(is_true)} labels.")
    # Rounding error must not break a tie.
    likeliest = np.argsort(-probabilities.round(12), kind="stable")[:k]
    return float(np.asarray(is_true)[likeliest].mean())


def _checked(log_likelihoods: ArrayLike) -> np.ndarray:
    turns = np.asarray(log_likelihoods, dtype=np.float64)
    if turns.ndim != 2:
        raise ValueError(f"Expected an array of turns × facts, not the shape {turns.shape}.")
    if turns.size and not np.isfinite(turns.max(axis=1)).all():
        raise ValueError("Log-likelihoods must not be NaN, +inf, or -inf for a whole turn.")
    return turns


def _log_sum_exp(values: np.ndarray) -> np.ndarray:
    """Over the first axis. SciPy's takes longer to import than a report takes to use it."""
    peak = values.max(axis=0).clip(min=np.finfo(float).min)
    with np.errstate(divide="ignore"):
        return peak + np.log(np.exp(values - peak).sum(axis=0))
