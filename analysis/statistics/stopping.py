"""What one look at the data decides about each planned comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import Literal, NamedTuple

from scipy.special import ndtr, ndtri, stdtr, stdtrit

from analysis.statistics.estimate import ALPHA, CONFIDENCE
from analysis.statistics.multiplicity import holm
from analysis.statistics.sequential import boundaries, final_interval, repeated_p

Outcome = Literal["open", "different", "ruled_out", "undecided"]


class Evidence(NamedTuple):
    """A comparison's estimate from the data so far. What cannot be estimated yet is NaN."""

    difference: float
    standard_error: float
    degrees_of_freedom: float


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome = "open"
    look: int = 0  # The last one that the comparison took part in.
    difference: float = nan
    # While the comparison is open, this is a repeated confidence interval, which holds whenever
    # one stops. Once the rule has ended it, the interval need only allow for that rule.
    low: float = nan
    high: float = nan
    standard_error: float = nan
    own_p: float = nan  # Allows for the looks.
    p: float = nan  # Allows for the looks and for the other comparisons.


@dataclass(frozen=True)
class Rule:
    """Ends a comparison when it is decided, or when `smallest_difference` is ruled out.

    The comparisons share 5% by Holm's method on their repeated p-values, which holds the
    familywise error rate (Maurer and Bretz 2013). Ruling out spends 1 - `power` in the same way,
    and frees no error rate for findings. A t statistic counts as the z with the same p.

        Rule(0.5, looks=4).judge(1, [Evidence(1.1, 0.25, 48)])[0].outcome  # "different"
    """

    smallest_difference: float
    looks: int = 5
    power: float = 0.8

    def judge(
        self, look: int, evidence: Sequence[Evidence], earlier: Sequence[Verdict] = ()
    ) -> list[Verdict]:
        """A verdict for each comparison. One that has ended keeps the verdict that ended it."""
        earlier = earlier or [Verdict()] * len(evidence)
        verdicts = [
            self._measure(look, now) if before.outcome == "open" else before
            for now, before in zip(evidence, earlier, strict=True)
        ]
        # A comparison without a test yet still holds its share of the error rate.
        adjusted = holm([each.own_p if each.own_p >= 0 else 1.0 for each in verdicts])
        rate = ALPHA / max(1, sum(each.outcome != "different" for each in verdicts))
        return [
            self._conclude(verdict, now, float(p), rate) if verdict.outcome == "open" else verdict
            for verdict, now, p in zip(verdicts, evidence, adjusted, strict=True)
        ]

    def _measure(self, look: int, evidence: Evidence) -> Verdict:
        difference, error, freedom = evidence
        if not (error > 0 and freedom > 0):
            return Verdict("open", look, difference)
        margin = _margin(evidence, boundaries(self.looks, 1 - CONFIDENCE)[look - 1])
        z = ndtri(max(stdtr(freedom, -abs(difference) / error), 1e-300))
        own_p = repeated_p(float(z), look, self.looks)
        ends = (difference - margin, difference + margin)
        return Verdict("open", look, difference, *ends, error, own_p)

    def _conclude(self, verdict: Verdict, evidence: Evidence, p: float, rate: float) -> Verdict:
        unresolved: Outcome = "undecided" if verdict.look == self.looks else "open"
        if not verdict.own_p >= 0:
            return replace(verdict, outcome=unresolved)
        futility = boundaries(self.looks, 1 - self.power, 1)
        reach = abs(verdict.difference) + _margin(evidence, futility[verdict.look - 1])
        small: Outcome = "ruled_out" if reach < self.smallest_difference else unresolved
        verdict = replace(verdict, outcome="different" if p < ALPHA else small, p=p)
        if verdict.outcome == "open":
            return verdict
        difference, error, _ = evidence
        z, smallest = difference / error, self.smallest_difference / error
        ends = final_interval(z, verdict.look, smallest, boundaries(self.looks, rate), futility)
        low, high = (difference + _margin(evidence, end - z) for end in ends)
        # The final interval is kept inside the repeated one, so a finding's interval never includes
        # zero.
        return replace(verdict, low=max(low, verdict.low), high=min(high, verdict.high))


def _margin(evidence: Evidence, critical_z: float) -> float:
    return -float(stdtrit(evidence.degrees_of_freedom, ndtr(-critical_z))) * evidence.standard_error
