"""A mean of people's ratings, made surer by a judge that also scored what nobody rated."""

from dataclasses import dataclass
from math import nan, sqrt

import numpy as np
import pandas as pd
from scipy import special

from analysis.statistics.clusters import ITEM, clusterings, error_of_sum
from analysis.statistics.estimate import NEGLIGIBLE, Estimate, t_estimate
from analysis.statistics.means import one_rater_as_independent

FEWEST_UNITS = 5  # Of those that both scored, and of those that only the judge did.


@dataclass(frozen=True)
class Powered:
    estimate: Estimate
    weight: float = 0.0  # PPI++'s lambda. At 0 the estimate is people's alone.
    unlike_p: float = nan  # Of "the judge scores rated and unrated units alike".


def prediction_powered(
    rated: pd.DataFrame, unrated: pd.DataFrame, alone: Estimate, *, is_share: bool = False
) -> Powered:
    """PPI++ (Angelopoulos, Duchi and Zrnic 2023), with errors clustered by rater and by item.

    estimate = people's mean + weight × (the judge's mean on unrated - its mean on rated units)

    The judge's bias cancels in that difference, provided that the rated units are a random sample.
    `rated` has a row for each rating, with `value`, `judge` (NaN where it gave none), `unit`,
    `rater` and optionally an item. `unrated` has a row for each other unit, with `judge` and the
    same item. `alone` is the estimate from people only, which is kept unless this one is surer.

    The weight may pass 1, since a judge may use a narrower scale than people do.
    """
    both = rated[rated["judge"].notna()]
    if min(both["unit"].nunique(), len(unrated)) < FEWEST_UNITS:
        return Powered(alone)
    seen, unseen = both["judge"].to_numpy(float), unrated["judge"].to_numpy(float)
    pooled = np.append(seen, unseen)
    if pooled.std() <= NEGLIGIBLE * np.abs(pooled).max():
        return Powered(alone)
    shares = both["unit"].value_counts(normalize=True).to_numpy()
    # The number of equally rated units that would be as precise.
    units = 1 / float(shares @ shares)
    covariance = float(np.cov(both["value"].to_numpy(float), seen, bias=True)[0, 1])
    weight = max(covariance / ((1 + units / len(unseen)) * pooled.var(ddof=1)), 0)

    # Each row's share of the error in people's mean, and in the difference of the judge's means.
    values, scores = rated["value"].to_numpy(float), rated["judge"].to_numpy(float)
    of_people = np.append((values - values.mean()) / len(values), np.zeros(len(unseen)))
    of_shift = np.append(
        np.nan_to_num(seen.mean() - scores) / len(seen),
        (unseen - unseen.mean()) / sqrt(len(unseen) * (len(unseen) - 1)),
    )
    clusters, is_rated = _clusters(rated, unrated), np.arange(len(of_shift)) < len(values)
    shift = float(unseen.mean() - seen.mean())
    unlike = t_estimate(shift, *error_of_sum(of_shift, clusters, is_rated * 1.0))
    error, freedom = error_of_sum(of_people + weight * of_shift, clusters, is_rated * 1.0)
    # The weight was fitted to these same units, which flatters the residuals and adds noise.
    error *= sqrt(1 + 2 / max(units - 2, 1))
    found = t_estimate(float(values.mean()) + weight * shift, error, freedom)
    if is_share:
        found = _within_bounds(found)
    is_surer = weight > 0 and found.high - found.low < alone.high - alone.low
    return Powered(found, weight, unlike.p) if is_surer else Powered(alone, 0.0, unlike.p)


def _within_bounds(share: Estimate) -> Estimate:
    """Symmetric in log-odds, since a share near 0 or 1 can only be far off on one side."""
    if not 0 < share.value < 1:
        return Estimate(share.value)
    margin = (share.high - share.value) / (share.value * (1 - share.value))
    low, high = special.expit(special.logit(share.value) + np.array([-margin, margin]))
    return Estimate(share.value, float(low), float(high))


def _clusters(rated: pd.DataFrame, unrated: pd.DataFrame) -> list[np.ndarray]:
    """An unrated unit has no rater, but may share its task with rated ones."""
    raters = pd.factorize(one_rater_as_independent(rated)["rater"])[0]
    frame = pd.DataFrame({"rater": np.append(raters, len(raters) + np.arange(len(unrated)))})
    if ITEM in rated:
        frame[ITEM] = np.append(rated[ITEM], unrated[ITEM])
    return clusterings(frame)
