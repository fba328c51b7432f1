import json
import subprocess
import sys
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError, call_command
from statsmodels.stats.power import TTestIndPower, TTestPower

from analysis.planning import Design, plan
from analysis.planning.pilot import variances_from_pilot
from analysis.statistics.bradley_terry import BradleyTerry
from analysis.statistics.clusters import ITEM
from analysis.statistics.means import GroupMeans
from chatbots.errors import UserError
from tests.analysis.crossed_simulation import votes
from tests.analysis.effect_simulation import fixed_studies
from tests.analysis.made_up import dataset, dialogue, study_record
from tests.analysis.simulation import RATER_SHARE, latent


def run(arguments):
    output = StringIO()
    call_command("plan", *arguments.split(), stdout=output)
    return output.getvalue()


def test_independent_ratings_need_what_statsmodels_says():
    needed = TTestIndPower().solve_power(0.3 / 1.2, alpha=0.05, power=0.8)
    assert needed == pytest.approx(252, abs=0.5)
    assert f"You need {np.ceil(needed):.0f} dialogues per bot" in run("--difference 0.3 --sd 1.2")


def test_raters_who_meet_both_bots_need_what_the_paired_test_needs():
    result = plan(Design(sd=1.2, rater_share=0.36, bots_per_rater=2), difference=0.3)
    needed = TTestPower().solve_power(0.3 / (1.2 * np.sqrt(2 * 0.64)), alpha=0.05, power=0.8)
    assert result.dialogues_per_bot == result.raters == np.ceil(needed)


def test_the_reports_own_test_has_the_planned_power_when_raters_meet_some_bots():
    result = plan(Design(sd=1, rater_share=RATER_SHARE, bots=3, bots_per_rater=2), dialogues=40)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"rater": np.repeat(range(result.raters), 2), "bot": [0, 1, 2] * 40})
    found = []
    for _ in range(1000):
        frame["y"] = latent(rng, frame["rater"].to_numpy()) + result.difference * (
            frame["bot"] == 0
        )
        found.append(GroupMeans(frame, "y").contrast({0: 1, 1: -1}).p < 0.05)
    assert np.mean(found) == pytest.approx(0.8, abs=0.03)


def test_a_budget_gives_the_smallest_detectable_difference():
    result = json.loads(run("--budget 601 --cost 3 --json"))
    assert (result["dialogues_per_bot"], result["cost"]) == (100, 600)
    assert result["difference"] == pytest.approx(0.48, abs=0.005)


def test_a_pilot_gives_the_variances(tmp_path):
    raters = np.repeat(range(400), 3)
    ratings = 2 * latent(np.random.default_rng(0), raters) + np.tile([0, 1, 5], 400)
    frame = pd.DataFrame({"rater": raters, "bot": list("abc") * 400, "score": ratings})
    frame.to_csv(tmp_path / "pilot.csv", index=False)
    design = json.loads(run(f"--pilot {tmp_path}/pilot.csv --difference 1 --json"))["design"]
    assert design["bots"] == 3
    assert design["sd"] == pytest.approx(2, rel=0.05)
    assert design["rater_share"] == pytest.approx(RATER_SHARE, abs=0.07)


def test_a_study_gives_its_pay_but_a_rehearsal_gives_nothing():
    def pilot(origin):
        chats = [dialogue(i, "a", f"r{i}", {"engagingness": i}, origin=origin) for i in (1, 2, 3)]
        return variances_from_pilot(dataset(study_record(), chats))

    assert (pilot("pilot").sd, pilot("pilot").cost_per_dialogue) == (1, 2)
    with pytest.raises(UserError, match="rate at random"):
        pilot("simulated")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give --difference"),
        ("--difference 0", "must be above 0"),
        ("--difference nan", "must be above 0"),
        ("--difference 0.00001", "over 10,000,000"),
        ("--difference 1 --budget 5", "one of"),
        ("--difference 1 --power 80", "such as 0.8"),
        ("--difference 1 --bots-per-rater 3", "from 1 to 2 bots"),
        ("--budget 100", "--cost"),
        ("--win-rate 60", "such as 0.6"),
        ("--win-rate 0.6 --sd 1", "--sd is for ratings"),
        ("--votes 3", "That is 3 votes"),
        ("--difference 1 --raters-per-transcript 0", "from 1 to 100 raters"),
        ("--budget 5 --cost 3", "That is 0 per bot"),
        ("--dialogues 2 --comparisons 100000", "no plausible difference"),
    ],
)
def test_a_mistake_names_its_cure(arguments, message):
    with pytest.raises(CommandError, match=message):
        run(arguments)


def test_planned_votes_have_the_planned_power_in_the_reports_own_test():
    result = json.loads(run("--win-rate 0.65 --bots 4 --ties 0.16 --json"))
    rng, strengths = np.random.default_rng(0), np.array([result["difference"], 0, 0, 0])
    studies = (votes(rng, strengths, result["votes"], 10**4, 10**4, taste=0) for _ in range(300))
    plain = (frame.drop(columns=ITEM) for frame in studies)
    found = [BradleyTerry(frame).contrast({0: 1, 1: -1}).p < 0.05 for frame in plain]
    assert np.mean(found) == pytest.approx(0.8, abs=0.06)
    again = json.loads(run(f"--votes {result['votes']} --bots 4 --ties 0.16 --json"))
    assert again["win_rate"] == pytest.approx(0.65, abs=0.001)


def test_more_raters_are_weighed_against_more_transcripts():
    def options(extra=""):
        result = json.loads(run(f"--difference 0.3 --transcript-share 0.4 --cost 1 --json {extra}"))
        return {each["raters_per_transcript"]: each for each in result["alternatives"]}

    free, dear = options(), options("--transcript-cost 6")
    needed = TTestIndPower().solve_power(
        0.3 / (1.2 * np.sqrt(0.4 + 0.6 / 3)), alpha=0.05, power=0.8
    )
    assert free[3]["transcripts_per_bot"] == np.ceil(needed)
    assert [min(each, key=lambda k: each[k]["cost"]) for each in (free, dear)] == [1, 3]


def test_looks_give_the_expected_and_the_largest_cost():
    result = json.loads(run("--difference 0.3 --cost 2 --looks 5 --json"))
    assert result["expected_cost"] < 2 * 2 * 253 < result["cost"]


def test_a_plan_with_a_correlation_has_its_power_under_the_reports_adjustment():
    figures = json.loads(run("--difference 0.4 --sd 1 --correlation 0.8 --json"))
    _, power = fixed_studies(600, figures["dialogues_per_bot"], {"a": 0.4})
    assert power == pytest.approx(0.8, abs=0.04)
    assert "Without the answer before the chat, you would need 100" in run(
        "--difference 0.4 --sd 1 --correlation 0.8"
    )


def test_a_plan_without_a_pilot_loads_no_slow_library():
    script = (
        "import sys, django; django.setup(); from django.core.management import call_command; "
        "call_command('plan', difference=0.3); "
        "assert not {'pandas', 'scipy.stats', 'scipy.optimize'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
