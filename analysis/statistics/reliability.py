"""Whether the items of a scale measure one thing."""

from math import atanh, nan, sqrt

import pandas as pd

CLEARLY_NEGATIVE = -2.33  # A z that chance passes once in a hundred times.


def cronbach_alpha(items: pd.DataFrame) -> float:
    """Cronbach's (1951) alpha, over the rows that have every item. Each item is a column."""
    whole, count = items.dropna(), items.shape[1]
    if count < 2 or not (total := whole.sum(axis=1).var()) > 0:
        return nan
    return float(count / (count - 1) * (1 - whole.var().sum() / total))


def contrary_items(items: pd.DataFrame) -> dict[str, float]:
    """The items that run against the sum of the others, with that correlation.

    One such item drags down the others' correlations too, so it is turned round before the next
    is looked for. Of two items that disagree, the second is named.
    """
    whole, found = items.dropna(), dict[str, float]()
    whole = whole.loc[:, whole.nunique() > 1]
    while len(whole) > 3 and 2 * len(found) < whole.shape[1] - 1:
        total = whole.sum(axis=1)
        with_rest = {
            name: round(whole[name].corr(rest), 9)
            for name in reversed(whole.columns)
            if name not in found and (rest := total - whole[name]).nunique() > 1
        }
        name = min(with_rest, key=with_rest.__getitem__, default=None)
        if name is None or _z(with_rest[name], len(whole)) > CLEARLY_NEGATIVE:
            break
        found[name] = with_rest[name]
        whole = whole.assign(**{name: -whole[name]})
    return found


def _z(correlation: float, size: int) -> float:
    return atanh(min(max(correlation, -0.999), 0.999)) * sqrt(size - 3)
