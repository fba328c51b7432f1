"""The power of the report's test between two bots."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Layout:
    """Each rater meets `bots_per_rater` of the bots, once each, and every pair equally often."""

    sd: float  # Of one bot's ratings, over all raters.
    rater_share: float  # Of that variance.
    bots: int
    bots_per_rater: int
    correlation: float = 0.0  # Of the answers before and after the chat, within an arm.

    @property
    def variance(self) -> float:
        """What one answer adds to a difference between two bots.

        A rater who meets both adds no leniency, and Lin's adjustment removes what the answer
        before the chat explains.
        """
        return self.sd**2 * (1 - self.rater_share * self._overlap) * (1 - self.correlation**2)

    def standard_error(self, per_bot: float) -> float:
        return sqrt(2 * self.variance / per_bot)

    def degrees_of_freedom(self, per_bot: float) -> float:
        """From 2(n - 1) when no rater is shared to n - 1 when all are, as the report's test has."""
        return 2 * (per_bot - 1 - bool(self.correlation)) / (1 + self._overlap)

    @property
    def _overlap(self) -> float:
        return (self.bots_per_rater - 1) / (self.bots - 1)

    def power(self, difference: float, per_bot: float, alpha: float) -> float:
        freedom = self.degrees_of_freedom(per_bot)
        if freedom <= 0:
            return 0.0
        shift = abs(difference) / self.standard_error(per_bot)
        critical = -special.stdtrit(freedom, alpha / 2)
        # Only a finding in the right direction counts. SciPy gives NaN far out in the tails.
        return float(
            1 - np.nan_to_num(special.nctdtr(freedom, shift, critical), nan=shift < critical)
        )
