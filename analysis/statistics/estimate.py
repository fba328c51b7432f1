"""What every estimator returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan
from typing import Any, Protocol

from scipy import special

CONFIDENCE = 0.95
ALPHA = 0.05
USUAL_Z = float(special.ndtri((1 + CONFIDENCE) / 2))  # Of a 95% interval.
NEGLIGIBLE = 1e-10  # A spread below this share of the values' size is rounding error.


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval and two-sided p. What the data cannot give is NaN."""

    value: float = nan
    low: float = nan
    high: float = nan
    p: float = nan

    def ends(self, unit: float = 1) -> tuple[float, float, float]:
        """The value and its interval, as a row of a table has them."""
        return unit * self.value, unit * self.low, unit * self.high


class Model(Protocol):
    """Compares bots by weighted sums of their levels."""

    def contrast(self, weights: Mapping[Any, float]) -> Estimate: ...

    def uncertainty(self, weights: Mapping[Any, float]) -> tuple[float, float]: ...

    def size(self, weights: Mapping[Any, float]) -> int: ...


def t_quantile(degrees_of_freedom: float) -> float:
    return float(special.stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))


def t_estimate(value: float, standard_error: float, degrees_of_freedom: float) -> Estimate:
    """Student's interval and test against zero; the bare value if its error is unknown."""
    if not (standard_error > 0 and degrees_of_freedom > 0):
        return Estimate(value)
    margin = t_quantile(degrees_of_freedom) * standard_error
    p = 2 * float(special.stdtr(degrees_of_freedom, -abs(value) / standard_error))
    return Estimate(value, value - margin, value + margin, p)
