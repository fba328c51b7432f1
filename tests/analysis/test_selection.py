"""The rule that finds the best bot, and what `plan` says that it costs."""

import json
from math import sqrt

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError

from analysis.statistics.bradley_terry import BradleyTerry
from analysis.statistics.means import GroupMeans
from analysis.statistics.selection import BestRule, Gaps, fixed_size, gaps_of_means
from tests.analysis.selection import IndependentRatings, IndependentVotes, hardest, run_many
from tests.analysis.test_planning import run


def test_the_fixed_design_is_the_one_in_bechhofers_table():
    found = [sqrt(fixed_size(bots)) for bots in (2, 4, 10)]
    assert found == pytest.approx([2.3262, 2.9162, 3.4182], abs=2e-4)


@pytest.mark.parametrize(("bots", "best", "difference"), [(2, 0.6, 0.15), (5, 0.95, 0.1)])
def test_the_hardest_case_keeps_the_promise_for_less_than_the_fixed_design(bots, best, difference):
    rates = np.tile(hardest(bots, 1.0001 * difference, best), (3000, 1))
    shares = np.stack([1 - rates, rates], axis=-1)
    source = IndependentRatings(np.random.default_rng(0), np.arange(2.0), shares, 10)
    kept, _, sizes = run_many(BestRule(difference, bots, scale=1), source)
    assert 0.945 < kept.mean() < 0.985
    assert sizes.mean() < 0.8 * fixed_size(bots) * (rates * (1 - rates)).mean() / difference**2


def test_the_simulations_see_what_the_reports_estimators_see():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3, 12)) * [[1], [2], [3]]
    rows = pd.DataFrame({"bot": np.repeat(range(3), 12), "rater": range(36), "y": values.ravel()})
    votes = IndependentVotes(rng, np.array([[0, 0.3, 0.6]]), 400)
    quick = votes.gaps_at(1, np.arange(1), np.ones((1, 3), bool))
    pairs = [pair for pair, wins in np.ndenumerate(votes.wins[0]) for _ in range(round(wins))]
    cast = pd.DataFrame(pairs, columns=["a", "b"]).assign(won=1.0, rater=range(len(pairs)))
    apart = ~np.eye(3, dtype=bool)

    own = Gaps.from_model(GroupMeans(rows, "y"), range(3))
    means = gaps_of_means(values.mean(axis=1), values.var(axis=1, ddof=1), 12)
    assert all(np.allclose(own[part][apart], means[part][apart]) for part in range(3))
    own = Gaps.from_model(BradleyTerry(cast), range(3))
    assert all(np.allclose(own[part][apart], quick[part][0][apart], rtol=0.02) for part in range(2))


def test_one_bot_always_stays_and_none_leaves_without_evidence():
    rule, nan = BestRule(0.5, bots=3, scale=4), np.nan
    level = gaps_of_means(np.full(3, 3.0), np.ones(3), 5000)
    assert rule.survivors(9, level).tolist() == [True, False, False]
    unrated = gaps_of_means(np.array([1, 4, nan]), np.array([1, 1, nan]), 30)
    assert rule.survivors(3, unrated).tolist() == [False, True, True]
    few_that_agree = gaps_of_means(np.array([5, 4.9, 4.9]), np.array([0, 0.1, 0.1]), 10)
    assert rule.survivors(1, few_that_agree).all()


def test_plan_expects_what_the_rule_costs_on_other_data():
    figures = json.loads(run("--goal best --difference 0.15 --sd 0.5 --bots 4 --cost 2 --json"))
    rates = np.tile(hardest(4, 0.15, 0.6), (1000, 1))
    shares = np.stack([1 - rates, rates], axis=-1)
    source = IndependentRatings(np.random.default_rng(1), np.arange(2.0), shares, 10)
    sizes = run_many(BestRule(0.15, 4, scale=1), source)[2]
    assert figures["expected_cost"] == pytest.approx(2 * sizes.sum(axis=1).mean(), rel=0.08)
    assert figures["cost"] == 2 * 4 * figures["dialogues_per_bot"]
    assert (sizes.max(axis=1) <= figures["dialogues_per_bot"]).mean() > 0.93

    back = json.loads(
        run(f"--goal best --budget {figures['cost']} --sd .5 --bots 4 --cost 2 --json")
    )
    assert back["difference"] == pytest.approx(0.15, rel=0.01)
    assert "votes (costing" in run("--goal best --win-rate 0.7 --cost 1")
    assert "transcripts per bot" in run("--goal best --difference 1 --raters-per-transcript 2")
    with pytest.raises(CommandError, match="--power is for comparing bots"):
        run("--goal best --difference 0.3 --power 0.9")
