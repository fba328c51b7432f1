"""The bots in order on one outcome."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from analysis.results.outcomes import Outcome
from analysis.statistics.estimate import USUAL_Z
from analysis.statistics.ranks import rank_range


def ranking(
    outcome: Outcome, bots: Sequence[str], critical_z: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """A row for each bot that has data, highest first, with rates in per cent.

    Bots are ranked within their `group`, because nothing links one group to another.
    `critical_z` widens a bot's interval and range of ranks, to allow for a stopping rule's looks.
    """
    model = outcome.model
    bots = [bot for bot in bots if model.size({bot: 1})]
    means = [model.mean(bot) for bot in bots]
    values, lows, highs = (
        np.array([getattr(mean, part) for mean in means], float)
        for part in ("value", "low", "high")
    )
    z = np.array([(critical_z or {}).get(bot, USUAL_Z) for bot in bots], float)
    groups = pd.factorize(np.array([outcome.group_of(bot) for bot in bots], int))[0] + 1

    p = np.full((len(bots), len(bots)), np.nan)
    for i, j in combinations(range(len(bots)), 2):
        p[i, j] = p[j, i] = model.contrast({bots[i]: 1, bots[j]: -1}).p
    ranges = []
    for i in range(len(bots)):
        others = (groups == groups[i]) & (np.arange(len(bots)) != i)
        ranges.append(rank_range(values[i], values[others], p[i, others], 2 * special.ndtr(-z[i])))

    shown = np.clip(values, *outcome.limits)  # Adjusting for the source can pass the scale's end.
    low, high = (
        np.clip(shown + (end - values) * z / USUAL_Z, *outcome.limits) for end in (lows, highs)
    )
    frame = pd.DataFrame(
        {
            "question": outcome.name,
            "bot": pd.Series(bots, dtype=object),
            "n": [model.size({bot: 1}) for bot in bots],
            "value": outcome.unit * shown,
            "low": outcome.unit * low,
            "high": outcome.unit * high,
            "rank": ranks(values, groups),
            "rank_low": [best for best, _ in ranges],
            "rank_high": [worst for _, worst in ranges],
            "group": groups,
        }
    )
    return frame.sort_values(["group", "rank"], kind="stable").reset_index(drop=True)


def ranks(values: np.ndarray, groups: np.ndarray) -> pd.Series:
    """Values that differ only by rounding error share a rank."""
    return pd.Series(values).round(9).groupby(groups).rank(method="min", ascending=False)
