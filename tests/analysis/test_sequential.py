"""The stopping rule's boundaries and decisions, against gsdesign and against simulation."""

import io
from math import inf, sqrt

import numpy as np
import pytest
from django.core.management import call_command
from gsdesign import h1, hupdate

from analysis.statistics.sequential import boundaries, final_interval, inflation, repeated_p
from analysis.statistics.stopping import Evidence, Rule

GRID = 60


def crossed_by_each_look(bounds, sides):
    """The chance of having crossed under the null, by gsdesign's own integration."""
    crossed, grid = [], None
    for look, bound in enumerate(bounds, start=1):
        low = -bound if sides == 2 else -inf
        if grid is None:
            grid = h1(GRID, 0, look, low, bound)
        else:
            grid = hupdate(GRID, 0, look, low, bound, 0, look - 1, grid)
        crossed.append(1 - grid[2].sum())
    return crossed


@pytest.mark.parametrize(("looks", "rate", "sides"), [(2, 0.05, 2), (8, 0.01, 2), (5, 0.2, 1)])
def test_each_boundary_spends_the_square_of_the_share_of_data(looks, rate, sides):
    wanted = [rate * (look / looks) ** 2 for look in range(1, looks + 1)]
    found = crossed_by_each_look(boundaries(looks, rate, sides), sides)
    assert found == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize("rate", [0.2, 0.05, 0.001])
def test_a_repeated_p_is_the_rate_whose_boundary_is_just_reached(rate):
    found = [repeated_p(z, look, 6) for look, z in enumerate(boundaries(6, rate), start=1)]
    assert found == pytest.approx([rate] * 6, rel=0.01)


def outcomes(rule, drift, studies):
    """Of comparisons whose z at the last look averages `drift`."""
    error = rule.smallest_difference / (2.8016 * sqrt(inflation(rule.looks, 0.05, rule.power)))
    steps = np.random.default_rng(0).normal(size=(studies, rule.looks)) * error * sqrt(rule.looks)
    for means in steps.cumsum(axis=1) / np.arange(1, rule.looks + 1) + drift:
        verdicts = ()
        for look, mean in enumerate(means, start=1):
            evidence = Evidence(mean, error * sqrt(rule.looks / look), 1e6)
            verdicts = rule.judge(look, [evidence], verdicts)
        yield verdicts[0]


def test_the_planned_size_has_its_power_and_equal_bots_keep_the_error_rate():
    rule = Rule(0.3, looks=4)
    real, equal = (list(outcomes(rule, drift, 1200)) for drift in (0.3, 0))
    assert np.mean([each.outcome == "different" for each in real]) == pytest.approx(0.8, abs=0.03)
    assert 0.03 < np.mean([each.outcome == "different" for each in equal]) < 0.06
    for truth, run in ((0.3, real), (0, equal)):
        assert 0.93 < np.mean([each.low <= truth <= each.high for each in run]) < 0.97
    assert all(each.low * each.high > 0 for each in real + equal if each.outcome == "different")
    assert max(np.mean([each.look for each in run]) for run in (real, equal)) < 3.2


def test_a_rule_that_cannot_end_early_gives_the_usual_interval():
    assert final_interval(1.0, 2, 0.0, (9, 1.96), (9, 9)) == pytest.approx((-0.96, 2.96), abs=0.01)


def test_a_comparison_that_has_ended_keeps_its_verdict():
    rule, unknown = Rule(0.5, looks=2), Evidence(np.nan, np.nan, np.nan)
    first = rule.judge(1, [Evidence(1.2, 0.2, 50), unknown])
    second = rule.judge(2, [Evidence(0, 0.1, 100), unknown], first)
    assert [each.outcome for each in second] == ["different", "undecided"] and second[0] == first[0]


def test_plan_shows_the_expected_and_the_largest_cost():
    call_command(
        "plan", "--difference", 0.3, "--looks", 5, "--cost", 2, stdout=(out := io.StringIO())
    )
    assert "at most" in out.getvalue() and "the expected size is" in out.getvalue()
