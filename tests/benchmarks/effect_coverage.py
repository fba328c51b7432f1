"""How often an effect's 95% interval holds the truth, and how often equal arms give a finding.

python -m tests.benchmarks.effect_coverage [--studies N]
"""

import argparse
import sys
from functools import partial

from analysis.statistics.stopping import Rule
from tests.analysis.effect_simulation import fixed_studies, stopped_studies

THREE_LOOKS = partial(stopped_studies, rule=Rule(0.45, looks=3))
FIVE_LOOKS = partial(stopped_studies, rule=Rule(0.25, looks=5))
EQUAL, THREE_EQUAL = {"a": 0}, dict.fromkeys("abc", 0)
DESIGNS = {
    "30 an arm": (fixed_studies, 30, EQUAL, {}),
    "30 an arm, four arms, skewed": (fixed_studies, 30, THREE_EQUAL, {"skewed": True}),
    "30 an arm, an effect that varies": (fixed_studies, 30, {"a": 0.4}, {"slope_gap": -0.3}),
    "30 an arm, six shared tasks": (fixed_studies, 30, EQUAL, {"tasks": 6}),
    "Up to 30 an arm, three looks": (THREE_LOOKS, 30, EQUAL, {}),
    "The same, with an effect": (THREE_LOOKS, 30, {"a": 0.45}, {}),
    "Up to 100 an arm, five looks": (FIVE_LOOKS, 100, EQUAL, {}),
    "The same, with the effect planned for": (FIVE_LOOKS, 100, {"a": 0.25}, {}),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies, has_missed = parser.parse_args().studies, False
    print(f"Per cent of {studies:,} studies: intervals that cover, and studies with a finding")
    for name, (simulate, size, effects, design) in DESIGNS.items():
        covered, found = simulate(studies, size, effects, **design)
        print(f"{name:40}{100 * covered:6.1f}{100 * found:6.1f}", flush=True)
        has_missed |= not 0.93 <= covered <= 0.97 or (found > 0.06 and not any(effects.values()))
    sys.exit(bool(has_missed))  # Even numpy's False would count as a failure.
