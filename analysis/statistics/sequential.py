"""Error-spending boundaries for equally spaced looks at accumulating data.

By the fraction t of the data, the share t² of an error rate has been spent (Lan and DeMets 1983;
Kim and DeMets 1987). Crossing probabilities come from the recursion of Armitage, McPherson and
Rowe 1969. Jennison and Turnbull 2000 cover all of it, in chapters 7, 9 and 19.

    boundaries(5, 0.05)  # 3.09, 2.71, 2.47, 2.28, 2.11
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import sqrt

import numpy as np
import scipy  # Its `optimize` loads on first use, which spares a simple plan that time.
from scipy.special import ndtr, ndtri

from analysis.statistics.estimate import ALPHA

SPENDING_EXPONENT = 2
_FINE, _COARSE = (np.polynomial.legendre.leggauss(nodes) for nodes in (128, 24))
_FAR = 9.0  # Standard deviations beyond which no probability is worth counting.
# Repeated p-values are interpolated between the boundaries for these fixed-sample critical values.
_CRITICAL_VALUES = np.arange(0.02, 7, 0.05)


@dataclass(frozen=True)
class _Paths:
    """The density of a sum of unit normals, over the paths that have crossed no boundary yet."""

    sums: np.ndarray
    mass: np.ndarray
    step: float = 0.0  # The mean of each term.

    @classmethod
    def start(cls, step: float = 0.0) -> "_Paths":
        return cls(np.zeros(1), np.ones(1), step)

    def above(self, bound: float) -> float:
        """The probability of getting this far, and then passing `bound` with the next term."""
        return float(ndtr(self.sums + self.step - bound) @ self.mass)

    def within(self, *ranges: tuple[float, float], is_fine: bool = True) -> "_Paths":
        """Add a term, and keep the paths that end in one of the ranges."""
        nodes, shares = _FINE if is_fine else _COARSE
        sums = np.concatenate([low + (high - low) * (nodes + 1) / 2 for low, high in ranges])
        weights = np.concatenate([(high - low) * shares / 2 for low, high in ranges])
        terms = sums[:, None] - self.sums - self.step
        density = np.exp(-(terms**2) / 2) @ self.mass / sqrt(2 * np.pi)
        return _Paths(sums, weights * density, self.step)


def spent(look: int, looks: int) -> float:
    """The share of an error rate that the first `look` looks use together."""
    return (look / looks) ** SPENDING_EXPONENT


@lru_cache(maxsize=4096)
def boundaries(looks: int, rate: float, sides: int = 2) -> tuple[float, ...]:
    """The critical z at each look, such that under the null one is crossed with chance `rate`."""
    paths, found = _Paths.start(), []
    for look in range(1, looks + 1):
        share = rate / sides * (spent(look, looks) - spent(look - 1, looks))
        scale = sqrt(look)
        bound = _bound_passed_by(paths, share, _FAR * scale)
        found.append(bound / scale)
        paths = paths.within((-bound if sides == 2 else -_FAR * scale, bound))
    return tuple(found)


def _bound_passed_by(paths: _Paths, share: float, reach: float) -> float:
    return float(
        scipy.optimize.brentq(lambda bound: paths.above(bound) / share - 1, -reach, 2 * reach)
    )


@lru_cache(maxsize=32)
def _boundary_table(looks: int) -> np.ndarray:
    return np.array([boundaries(looks, 2 * float(ndtr(-z))) for z in _CRITICAL_VALUES])


def repeated_p(z: float, look: int, looks: int) -> float:
    """The smallest two-sided error rate whose boundary `z` crosses at this look."""
    column = _boundary_table(looks)[:, look - 1]
    if abs(z) <= column[0]:
        return 1.0
    # Past the table, a boundary and its fixed-sample value rise almost in step.
    beyond = max(0.0, abs(z) - column[-1])
    return float(2 * ndtr(-np.interp(abs(z), column, _CRITICAL_VALUES) - beyond))


def chance_of_finding(drift: float, upper: Sequence[float], futility: Sequence[float]) -> float:
    """The power at the smallest difference that matters, whose z at the last look averages `drift`.

    A comparison ends with a finding at `upper`. It ends without one once its z lies at least
    `futility` below what that difference would give, on both sides of zero.
    """
    paths, power = _Paths.start(drift / sqrt(len(upper))), 0.0
    for look, (high, margin) in enumerate(zip(upper, futility, strict=True), start=1):
        bound = high * sqrt(look)
        power += paths.above(bound)
        inner = min(bound, max(0.0, paths.step * look - margin * sqrt(look)))
        paths = paths.within((-bound, -inner), (inner, bound))
    return power


def final_interval(
    z: float, look: int, smallest: float, upper: Sequence[float], futility: Sequence[float]
) -> tuple[float, float]:
    """The 95% interval for a comparison that ended at this look, in its standard errors.

    It holds the true differences under which the rule would end on a larger estimate than this
    one in 2.5 to 97.5% of studies (Emerson and Fleming 1990). `smallest` is in the same units.
    """
    mean, paths, parts = z / sqrt(look), _Paths.start(), []
    for number, (high, margin) in enumerate(zip(upper, futility, strict=True), start=1):
        bound = high * sqrt(number)
        inner = min(bound, max(0.0, smallest / sqrt(look) * number - margin * sqrt(number)))
        inner = bound if number == len(upper) else inner
        # The sums that end the comparison begin and end at these edges, by turns.
        edges = np.maximum([-np.inf, -bound, -inner, inner, bound], mean * number)
        terms = np.full(len(paths.sums), number - 1)
        parts.append((paths.sums, paths.mass, terms, paths.sums[:, None] - edges))
        paths = paths.within((-bound, -inner), (inner, bound), is_fine=False)
    sums, mass, terms, distances = map(np.concatenate, zip(*parts, strict=True))

    def surplus(true_z: float, share: float) -> float:
        step = true_z / sqrt(look)
        likelihood = np.exp(step * sums - terms * step**2 / 2)
        larger = float(mass * likelihood @ ndtr(distances + step) @ (1, -1, 1, -1, 1))
        return float(ndtri(min(max(larger, 1e-9), 1 - 1e-9)) - ndtri(share))  # Nearly linear.

    reach = 3 * sqrt(look)
    low, high = (
        scipy.optimize.brentq(surplus, z - reach, z + reach, (share,), xtol=1e-3)
        for share in (ALPHA / 2, 1 - ALPHA / 2)
    )
    return low, high


def inflation(looks: int, alpha: float, power: float) -> float:
    """How many times a fixed design's size the last look needs, to keep the same power."""
    upper, futility = boundaries(looks, alpha), boundaries(looks, 1 - power, 1)
    fixed = float(ndtri(1 - alpha / 2) + ndtri(power))
    drift = scipy.optimize.brentq(
        lambda each: chance_of_finding(each, upper, futility) - power, fixed, 2 * fixed
    )
    return float(drift / fixed) ** 2


def expected_share(
    gaps: Sequence[float], pairs: Sequence[tuple[int, int]], looks: int, alpha: float, power: float
) -> float:
    """The share of the largest study that is run on average, from seeded simulations.

    `gaps` are the bots' true means in units of the smallest difference that matters. Each of the
    `pairs` is tested at `alpha`, and a bot runs until the last of its comparisons has ended.
    """
    upper = np.array(boundaries(looks, alpha))
    futility = np.array(boundaries(looks, 1 - power, 1))
    drift = (ndtri(1 - alpha / 2) + ndtri(power)) * sqrt(inflation(looks, alpha, power))
    roots = np.sqrt(np.arange(1, looks + 1))
    smallest = drift * roots / sqrt(looks)  # Its mean z at each look.
    studies = int(np.clip(100_000 // len(pairs), 50, 20_000))
    noise = np.random.default_rng(0).normal(size=(len(gaps), studies, looks)).cumsum(axis=2)
    z_of_bots = noise / (roots * sqrt(2)) + np.multiply.outer(gaps, smallest)[:, None]
    last_look = np.zeros((len(gaps), studies))
    for first, second in pairs:
        z = np.abs(z_of_bots[first] - z_of_bots[second])
        has_ended = (z >= upper) | (z + futility < smallest)
        has_ended[:, -1] = True
        both = [first, second]
        last_look[both] = np.maximum(last_look[both], has_ended.argmax(axis=1) + 1)
    return float(last_look.mean() / looks)
