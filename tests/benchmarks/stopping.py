"""What stopping early saves, on ratings resampled from the systems of See et al. 2019.

python -m tests.benchmarks.stopping evaluation_logs.jsonl.gz [--studies N] [--looks N]

Each study compares every other system with a baseline, on engagingness. The fixed design is the
one that `plan` gives for 80% power, tested with Holm's method as the report does. The sequential
design has 8 looks by default, and both see the same ratings.

Without a file, it runs simulated experiments with an answer before and after the chat instead.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from rich.progress import track

import analysis.api
from analysis.planning import Design, plan
from analysis.rows import rating_rows
from analysis.statistics.estimate import ALPHA
from analysis.statistics.means import GroupMeans
from analysis.statistics.multiplicity import holm
from analysis.statistics.stopping import Rule
from chatbots.progress import STDERR
from tests.analysis.effect_simulation import stopped_studies
from tests.analysis.sequential import run_study, shuffled_among_equals

# The three baselines of their paper: beam search, greedy search, and repetition controlled.
BASELINES = ("baseline_model", "greedy_model", "repetition_model_setting35_settinginf")
DIFFERENCES = (0.3, 0.5)
EQUAL_BOTS = {"2 bots": (2, 200), "5 bots": (5, 120), "3 bots, 40 ratings each": (3, 40)}
EXPERIMENTS = {
    "30 an arm": (30, 1, {}),
    "30 an arm, skewed": (30, 1, {"skewed": True}),
    "30 an arm, three bots": (30, 3, {}),
    "150 an arm, shared tasks": (150, 1, {"tasks": 30}),
}


def read_ratings(path):
    dataset = analysis.api.load(path)
    rows = rating_rows(dataset.study, dataset.analysed())
    return rows.rename(columns={"enjoy": "rating"})[["bot", "rater", "rating"]].dropna()


def compare_designs(ratings, baseline, difference, studies, looks):
    pools = {bot: rows.to_numpy() for bot, rows in ratings.groupby("bot")["rating"]}
    others = [bot for bot in pools if bot != baseline]
    truth = np.array([pools[bot].mean() - pools[baseline].mean() for bot in others])
    sd = float(np.sqrt(np.mean([pool.var() for pool in pools.values()])))
    design = Design(sd=sd, bots=len(pools), comparisons=len(others))
    fixed = plan(design, difference=difference).dialogues_per_bot
    quota = plan(replace(design, looks=looks), difference=difference).dialogues_per_bot
    pairs, rng, rows = [(bot, baseline) for bot in others], np.random.default_rng(0), []
    for _ in track(range(studies), f"{baseline}, {difference}", console=STDERR):
        drawn = pd.DataFrame(
            {
                "bot": np.repeat(list(pools), quota),
                "number": np.tile(np.arange(quota), len(pools)),
                "rater": np.arange(quota * len(pools)),
                "rating": np.concatenate([rng.choice(pool, quota) for pool in pools.values()]),
            }
        )
        means = GroupMeans(drawn[drawn["number"] < fixed], "rating")
        tests = [means.contrast({bot: 1, baseline: -1}) for bot in others]
        by_fixed = (holm([test.p for test in tests]) < ALPHA) * np.sign([t.value for t in tests])
        verdicts, used = run_study(drawn, pairs, Rule(difference, looks), quota)
        by_looks = [(v.outcome == "different") * np.sign(v.difference) for v in verdicts]
        right = {"fixed": by_fixed == np.sign(truth), "sequential": by_looks == np.sign(truth)}
        matters = np.abs(truth) >= difference
        rows.append(
            {"cost": used / (fixed * len(pools))}
            | {f"power, {name}": found[matters].mean() for name, found in right.items()}
            | {f"any gap, {name}": found.mean() for name, found in right.items()}
        )
    return 100 * pd.DataFrame(rows).mean()


def false_findings(ratings, bots, quota, studies, looks):
    rng, found = np.random.default_rng(0), 0
    raters = [rows.to_numpy() for _, rows in ratings.groupby("rater")["rating"]]
    pairs = [(bot, 0) for bot in range(1, bots)]
    for _ in track(range(studies), f"{bots} equal bots", console=STDERR):
        drawn = shuffled_among_equals(raters, bots, quota, rng)
        # Nothing is ever ruled out at this difference, which is the worst case for false findings.
        verdicts, _ = run_study(drawn, pairs, Rule(1e-9, looks), quota)
        found += any(verdict.outcome == "different" for verdict in verdicts)
    return 100 * found / studies


def effects_with_stopping(studies):
    """From 30 people an arm, with the difference that each size has the planned power for."""
    for name, (size, arms, design) in EXPERIMENTS.items():
        planned = Design(sd=1, correlation=0.8, bots=arms + 1, comparisons=arms, looks=5)
        rule = Rule(plan(planned, dialogues=size).difference, planned.looks)
        (null_covered, false), (covered, power) = (
            stopped_studies(studies, size, dict.fromkeys("abc"[:arms], effect), rule, **design)
            for effect in (0, rule.smallest_difference)
        )
        figures = {"false finding": false, "covered, none": null_covered}
        yield name, figures | {"any finding, planned effect": power, "covered, planned": covered}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="?")
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--looks", type=int, default=8)
    options = parser.parse_args()
    if not options.logs:
        found = pd.DataFrame(dict(effects_with_stopping(options.studies))).T
        print((100 * found).to_string(float_format="{:.1f}".format))
        raise SystemExit
    ratings = read_ratings(options.logs)
    results = {
        (baseline, difference): compare_designs(
            ratings, baseline, difference, options.studies, options.looks
        )
        for baseline in BASELINES
        for difference in DIFFERENCES
    }
    print(f"Per cent, over {options.studies} studies each. Power is for gaps of the planned size")
    print("or more; 'any gap' is the share of all comparisons found in the right direction.")
    print(pd.DataFrame(results).T.to_string(float_format="{:.1f}".format))
    print(f"Per cent of {10 * options.studies} studies of equal bots with a finding")
    for name, (bots, quota) in EQUAL_BOTS.items():
        found = false_findings(ratings, bots, quota, 10 * options.studies, options.looks)
        print(f"  {name}: {found:.1f}")
