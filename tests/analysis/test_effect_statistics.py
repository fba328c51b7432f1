"""Lin's adjustment, Lee's bounds and Cronbach's alpha, each against a second route."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from analysis.statistics.clusters import ITEM
from analysis.statistics.effects import AdjustedMeans
from analysis.statistics.means import GroupMeans
from analysis.statistics.reliability import contrary_items, cronbach_alpha
from analysis.statistics.trimming import lee_bounds
from tests.analysis.effect_simulation import EFFECT, experiment, fixed_studies

LIN = "value ~ C(bot, Treatment('control')) * center(before)"


def test_the_effect_and_its_hc2_error_equal_those_of_statsmodels():
    frame = experiment(np.random.default_rng(0), 25, {"a": 0.5, "b": 0}, slope_gap=0.4)
    fit, ours = smf.ols(LIN, frame).fit(cov_type="HC2"), AdjustedMeans(frame, "value")
    assert ours.contrast(EFFECT).value == pytest.approx(fit.params.iloc[1])
    assert ours.uncertainty(EFFECT)[0] == pytest.approx(fit.bse.iloc[1])


def test_the_clustered_error_and_its_freedom_equal_cr2_with_whole_matrices():
    frame = experiment(np.random.default_rng(1), 20, {"a": 0.5, "b": 0}, tasks=6)
    design = smf.ols(LIN, frame).exog
    residual_maker = np.eye(60) - design @ np.linalg.pinv(design)

    def cr2(coefficients):
        weights, terms = np.linalg.pinv(design)[coefficients].sum(axis=0), []
        for rows in frame.groupby(ITEM).indices.values():
            values, axes = np.linalg.eigh(residual_maker[np.ix_(rows, rows)])
            terms.append(residual_maker[:, rows] @ axes / np.sqrt(values) @ axes.T @ weights[rows])
        spectrum = np.linalg.eigvalsh(np.inner(terms, terms))
        return np.linalg.norm(np.dot(terms, frame["value"])), sum(spectrum) ** 2 / sum(spectrum**2)

    model, effect, arms = AdjustedMeans(frame, "value"), cr2([1]), [cr2([0, 1]), cr2([0])]
    assert model.uncertainty({"a": 1}) == pytest.approx(arms[0])
    welch = effect[0] ** 4 / sum(error**4 / freedom for error, freedom in arms)
    assert model.uncertainty(EFFECT) == pytest.approx((effect[0], min(effect[1], welch)))


@pytest.mark.parametrize("before", [np.nan, 3.0])
def test_without_differing_values_before_the_means_are_the_plain_ones(before):
    frame = experiment(np.random.default_rng(2), 12, {"a": 1}).assign(before=before)
    adjusted, plain = (kind(frame, "value") for kind in (AdjustedMeans, GroupMeans))
    assert vars(adjusted.contrast(EFFECT)) == pytest.approx(vars(plain.contrast(EFFECT)))
    assert vars(adjusted.mean("a")) == pytest.approx(vars(plain.mean("a")))


def test_an_arm_of_one_person_or_of_nobody_has_no_interval():
    frame = experiment(np.random.default_rng(3), 5, {"a": 1}).iloc[:6]
    lone = AdjustedMeans(frame, "value").contrast(EFFECT)
    assert np.isfinite(lone.value) and np.isnan(lone.low)
    assert np.isnan(AdjustedMeans(frame.iloc[:0], "value").contrast(EFFECT).value)


def test_intervals_cover_with_thirty_people_an_arm():
    covered, found = fixed_studies(600, 30, {"a": 0.0})
    assert 0.93 <= covered <= 0.97 and found <= 0.06


def test_lees_bounds_of_a_worked_example_in_both_directions():
    treated, control = np.array([1.0, 2, 3, 9]), np.array([1, 1, 1, np.nan])
    found, mirrored = lee_bounds(treated, control), lee_bounds(control, treated)
    assert (found.lower, found.upper) == pytest.approx((1, 11 / 3))
    assert (mirrored.lower, mirrored.high) == pytest.approx((-11 / 3, -found.low))


def test_the_bounds_cover_a_null_effect_that_leavers_have_faked():
    rng, misses, faked = np.random.default_rng(4), 0, []
    for _ in range(400):
        treated, control = rng.normal(size=(2, 200))
        treated[treated < -0.7] = np.nan  # The least convinced leave.
        found = lee_bounds(treated, control)
        misses += not found.low <= 0 <= found.high
        faked.append(np.nanmean(treated) - control.mean())
    assert np.mean(faked) > 0.35 and 0.005 <= misses / 400 <= 0.05


def scale(count, people=200):
    rng = np.random.default_rng(count)
    values = rng.normal(size=(people, 1)) + rng.normal(scale=0.6, size=(people, count))
    return pd.DataFrame(values, columns=list("abcdef")[:count])


def test_alpha_equals_its_form_in_mean_covariances():
    covariance = scale(4).cov().to_numpy()
    variance, shared = covariance.diagonal().mean(), covariance[np.triu_indices(4, 1)].mean()
    assert cronbach_alpha(scale(4)) == pytest.approx(4 * shared / (variance + 3 * shared))


@pytest.mark.parametrize(("count", "turned"), [(3, ""), (2, "b"), (3, "a"), (5, "bd"), (6, "f")])
def test_just_the_items_that_run_against_the_rest_are_named(count, turned):
    items = scale(count)
    assert set(contrary_items(items.assign(**{n: -items[n] for n in turned}))) == set(turned)
