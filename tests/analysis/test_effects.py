"""Effects on people, from a file: the numbers, the words, and what goes wrong in such files."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from django.core.management import call_command

from analysis.api import build_report, load
from chatbots.errors import UserError
from tests.analysis.effect_simulation import experiment
from tests.analysis.test_prose import check_form

pytestmark = pytest.mark.usefixtures("no_figures")
FLAGS = {"measure": "attitude=post_1,-post_2,post_3", "before": "attitude=pre_1,-pre_2,pre_3"}


def survey(effects, size=60, **design):
    """Three items from 0 to 100 before and after, of which the second is worded the other way."""
    rng = np.random.default_rng(0)
    people = experiment(rng, size, effects, **design)
    table = pd.DataFrame({"Condition": people["bot"]})
    for when, column in (("pre", "before"), ("post", "value")):
        for item, sign in ((1, 1), (2, -1), (3, 1)):
            noisy = people[column] + rng.normal(scale=0.3, size=len(people))
            table[f"{when}_{item}"] = (50 + 15 * sign * noisy).round().clip(0, 100)
    return table


@pytest.fixture
def report_on(tmp_path):
    def build(table, flags=FLAGS, **choices):
        table.to_csv(tmp_path / "survey.csv", index=False)
        report = build_report(load(tmp_path / "survey.csv", **flags), **choices)
        check_form(report)
        return report

    return build


def test_the_real_experiment_gives_the_figures_of_statsmodels(real_data, tmp_path):
    flags = [f"--{name}={value}" for name, value in FLAGS.items()]
    call_command("report", str(real_data / "persuasion" / "study2.csv.gz"), *flags, out=tmp_path)
    effects, attrition, reliability = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("effects", "attrition", "reliability")
    )
    expected = {
        "gpt-3.5": [8.294, 0.482, 0.980],
        "gpt-4.5": [11.387, 0.477, 0.948],
        "gpt-4o": [8.388, 0.471, 0.978],
        "llama-3-1-405b": [8.747, 0.253, 0.721],
        "llama-3-1-8b": [7.644, 0.290, 0.764],
    }
    found = effects.set_index("bot")[["effect", "effect_se", "unadjusted_se"]].round(3)
    assert found.T.to_dict("list") == expected and set(effects["baseline"]) == {"control"}
    assert attrition["left_pct"].round(1).tolist() == [7.9, 10.1, 11.1, 10.1, 9.8, 10.5]
    assert attrition["assigned"].sum() == 30_652 and round(reliability["alpha"][0], 3) == 0.939


@pytest.mark.parametrize(
    ("effects", "headline"),
    [
        ({"a": 0.8}, "a raised attitude, compared with control."),
        ({"a": 0.8, "b": -0.8, "c": 0}, "a raised attitude, and b lowered it, compared with"),
        ({"a": 0, "b": 0}, "had no detectable effect on attitude, compared with control."),
    ],
)
def test_the_effects_open_the_report_with_one_figure(report_on, effects, headline):
    report = report_on(survey(effects))
    assert headline in report.opening.headline and not report.warnings
    assert next(iter(report.tables)) == report.charts[0].name == "effects"
    assert "table3" not in report.tables and "rater" not in report.answer


def test_those_who_leave_can_fake_an_effect_and_the_bounds_say_so(report_on):
    table = survey({"a": 0}, size=400)
    unconvinced = (table["Condition"] == "a") & (table["post_1"] < table["pre_1"] - 4)
    table.loc[unconvinced, ["post_1", "post_2", "post_3"]] = None
    report = report_on(table)
    assert report.tables["effects"]["p"][0] < 0.001
    assert report.tables["attrition"]["left"].tolist() == [unconvinced.sum(), 0]
    assert "can fake an effect" in report.warnings[0]
    bounds = report.tables["bounds"].iloc[0]
    assert bounds["low"] < 0 < bounds["effect"] < bounds["upper"]


@pytest.mark.parametrize(
    ("items", "warning"),
    [("post_1,post_2,post_3", "name it as `-post_2`"), ("post_1,-post_2,-post_3", "as `post_3`")],
)
def test_an_item_that_looks_reversed_by_mistake_is_named(report_on, items, warning):
    report = report_on(survey({"a": 0.5}), {"measure": f"attitude={items}"})
    assert len(report.warnings) == 1 and warning in report.warnings[0]
    assert "are not adjusted" in " ".join(report.notes)


def test_shared_items_are_clusters(report_on):
    table = survey({"a": 0.5}).assign(topic=np.arange(120) % 12)
    table["post_1"] += 10 * (table["topic"] % 2) * (table["Condition"] == "a")
    flags = {"measure": "post_1", "before": "pre_1"}
    plain, shared = (report_on(table, flags | {"item_column": name}) for name in ("none", "topic"))
    lin = smf.ols("post_1 ~ I(Condition == 'a') * center(pre_1)", table)
    clustered = lin.fit(cov_type="cluster", cov_kwds={"groups": table["topic"]}).bse.iloc[1]
    assert plain.tables["effects"]["effect_se"][0] == pytest.approx(lin.fit().HC2_se.iloc[1])
    assert shared.tables["effects"]["effect_se"][0] == pytest.approx(clustered, rel=0.05)
    assert "allow for repeated items" in shared.shown["effects"].note


def test_without_a_baseline_every_pair_is_compared_and_a_second_measure_is_exploratory(report_on):
    table = survey({"a": 1, "b": 0}).replace("control", "leaflet")
    flags = {"measure": ["one=post_1", "three=post_3"], "before": "one=pre_1"}
    pairs = report_on(table, flags)
    assert len(pairs.tables["effects"]) == 6 and "no baseline" in " ".join(pairs.notes)
    effects = report_on(table, flags, baseline="Leaflet", primary="three").tables["effects"]
    assert effects["measure"].tolist() == ["three", "three", "one", "one"]
    assert effects["role"].tolist() == ["primary"] * 2 + ["exploratory"] * 2


def test_a_qualtrics_export_in_words_keeps_those_who_did_not_finish(report_on):
    words = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
    rows = [(n % 2 > 0, words[n % 3], words[n % 3 + 2 * (n % 2)], "True") for n in range(12)]
    table = pd.DataFrame(
        [*rows, (True, words[0], "", "False")], columns=["chat", "Q1", "Q2", "Finished"]
    )
    table = table.assign(StartDate="2026-01-05 10:00", ResponseId=table.index)
    flags = {"measure": "view=Q2", "before": "view=Q1", "bot_column": "chat"}
    tables = report_on(table, flags, baseline="False").tables
    assert tables["effects"]["effect"][0] == pytest.approx(2)
    assert tables["attrition"][["assigned", "finished"]].to_numpy().tolist() == [[6, 6], [7, 6]]


@pytest.mark.parametrize("rows", [[0], [0, 1], [0, 60], [0, 1, 60, 61], [0, 1, 2, 60, 61, 62]])
def test_a_handful_of_people_gives_a_sensible_report(report_on, rows):
    report = report_on(survey({"a": 0}).iloc[rows])
    assert report.tables["attrition"]["assigned"].sum() == len(rows)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"measure": "m=post_9"}, "has no column 'post_9'"),
        ({"measure": "m="}, "--measure attitude=support,-harmful"),
        ({"measure": "post_1,post_2"}, "needs its own name"),
        ({"measure": "m=post_1,-post_1"}, "each of its items once"),
        ({"measure": "m=Condition"}, "whose order is not known"),
        ({"before": "m=pre_1"}, "has only values before"),
        ({"measure": "m=post_1", "before": "m=post_1"}, "both before and after"),
        ({"measure": "m=post_1", "ratings": "pre_1"}, "without ratings"),
    ],
)
def test_a_mistake_in_a_measure_is_named(report_on, flags, cause):
    with pytest.raises(UserError, match=cause):
        report_on(survey({"a": 0}, size=3), flags)
