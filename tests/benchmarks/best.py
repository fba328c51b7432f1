"""What `[stopping] goal = "best"` costs, and how often it keeps its promise.

python -m tests.benchmarks.best evaluation_logs.jsonl.gz crowd-comparisons.csv.gz [--only PART]

Each study of the part "cost" takes a random set of the systems that See et al. (2019) or LLMFAO
compared, looks after every ten answers for each bot, and runs until the rule names a winner. Its
cost is a share of Bechhofer's fixed design, which is given the true SD. In the hardest case, every
other bot is exactly the smallest difference behind the best.
"""

import argparse

import numpy as np
import pandas as pd

from analysis.statistics.bradley_terry import BradleyTerry
from analysis.statistics.selection import BestRule, fixed_size
from tests.analysis.selection import (
    Crowd,
    IndependentRatings,
    IndependentVotes,
    hardest,
    is_good,
    run_many,
)
from tests.benchmarks.stopping import read_ratings

STEP, SEED, LEAST_KEPT = 10, 2027, 0.94
VALUES = np.arange(1.0, 5)
# The cost of Kim and Nelson's (2001) procedure, but Frazier's (2014) for 9 bots at 0.2.
MOST_COST = {
    ("ratings", 0.2): {4: 0.47, 9: 0.33, 20: 0.28},
    ("ratings", 0.3): {4: 0.59, 9: 0.50, 20: 0.38},
    ("votes", 0.2): {6: 0.61, 20: 0.40, 59: 0.31},
    ("votes", 0.3): {6: 0.82, 20: 0.52, 59: 0.39},
}
CROWDS = {  # The bots, the smallest difference, and the best one's level.
    "repeated raters": (Crowd(raters=60), 5, 0.3, 0),
    "shared tasks": (Crowd(tasks=40), 5, 0.3, 0),
    "a drifting crowd": (Crowd(drift=1), 5, 0.3, 0),
    "all three": (Crowd(raters=60, tasks=40, drift=1), 5, 0.3, 0),
    "rates, all three": (Crowd("rate", raters=60, tasks=40, drift=0.5), 4, 0.15, 0.7),
    "votes, repeated raters and tasks": (Crowd("vote", raters=60, tasks=40), 4, 0.6, 0),
}


def read_shares(path):
    """How often each system got each rating."""
    ratings = read_ratings(path)
    return pd.crosstab(ratings["bot"], ratings["rating"], normalize="index").to_numpy()


def read_strengths(path):
    votes = pd.read_csv(path).rename(columns={"left": "a", "right": "b", "worker": "rater"})
    model = BradleyTerry(votes.assign(won=votes["winner"].map({"left": 1, "right": 0, "tie": 0.5})))
    return np.array([model.mean(bot).value for bot in model.bots])


def measure(kind, population, difference, rng):
    """`population` has a row of bots for each study."""
    bots = population.shape[1]
    if kind == "votes":
        source, scale = IndependentVotes(rng, population, STEP), 0
        variance = 4 * (bots - 1) / bots  # Among equal bots, which is the least that it can be.
    else:
        source, scale = IndependentRatings(rng, VALUES, population, STEP), np.ptp(VALUES)
        variance = (population @ VALUES**2 - source.truth**2).mean()
    kept, winners, sizes = run_many(BestRule(difference, bots, scale), source)
    found = {"cost": sizes.mean() / (fixed_size(bots) * variance / difference**2)}
    if kind == "ratings":
        found["winner's interval"] = source.covered()[np.arange(len(winners)), winners].mean()
    return found | {"kept": kept.mean()}


def costs(systems, studies):
    for (kind, difference), targets in MOST_COST.items():
        for bots, most in targets.items():
            rng, own = np.random.default_rng(SEED), systems[kind]
            count = studies if kind == "ratings" else min(studies, studies * 6 // bots)
            chosen = rng.random((count, len(own))).argsort(axis=1)[:, :bots]
            found = measure(kind, own[chosen], difference, rng)
            yield f"{kind}, {bots} bots, {difference}", found | {"most cost": most}


def hardest_cases(systems, studies):
    """The real ratings' shape, tilted so that each bot's mean is where the case needs it."""
    pooled, tilts = systems["ratings"].mean(axis=0), np.linspace(-1, 1, 2001)
    tilted = pooled * np.exp(np.outer(tilts, VALUES))
    means = tilted @ VALUES / tilted.sum(axis=1)
    for (kind, difference), targets in MOST_COST.items():
        for bots in list(targets)[: 3 if kind == "ratings" else 1]:
            levels = hardest(bots, difference)
            if kind == "ratings":
                tilt = np.interp(pooled @ VALUES + levels * 1.0001, means, tilts)
                weights = pooled * np.exp(np.outer(tilt, VALUES))
                levels = weights / weights.sum(axis=1, keepdims=True)
            population = np.stack([levels] * studies)
            found = measure(kind, population, difference, np.random.default_rng(SEED))
            yield f"{kind}, {bots} bots, {difference}", found


def crowds(systems, studies):
    """The quota is 200 answers for each bot. A study that reaches it names several bots."""
    for name, (crowd, bots, difference, best) in CROWDS.items():
        rule = BestRule(difference, bots, {"rating": 4, "rate": 1, "vote": 0}[crowd.measure])
        rng, truth = np.random.default_rng(SEED), hardest(bots, difference, best)
        left = np.array([crowd.run(rule, truth, rng)[0] for _ in range(studies)])
        named = (left.sum(axis=1) == 1).mean()
        yield name, {"kept": is_good(truth, left, rule).mean(), "named one bot": named}


if __name__ == "__main__":
    parts = {"cost": costs, "hardest": hardest_cases, "crowds": crowds}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings")
    parser.add_argument("votes")
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    systems = {"ratings": read_shares(options.ratings), "votes": read_strengths(options.votes)}
    missed = []
    for part in [options.only] if options.only else parts:
        rows = pd.DataFrame(dict(parts[part](systems, options.studies))).T
        print(f"\n{part}, in per cent\n{(100 * rows).to_string(float_format='{:.1f}'.format)}")
        missed += list(rows.index[rows["kept"] < LEAST_KEPT])
        if "most cost" in rows:
            missed += list(rows.index[rows["cost"] > rows["most cost"]])
    raise SystemExit(f"Missed: {'; '.join(missed)}" if missed else 0)
