"""What a report says of a search for the best bot, on made-up studies with a drifting crowd."""

import random
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from analysis.api import build_report
from analysis.dataset import Dataset
from analysis.records import Decision
from analysis.results.best import decide_best
from analysis.results.outcomes import Outcomes
from analysis.results.primary import analysis_plan
from surveys.study_file.reading import StudyFileError
from tests.analysis.generated_studies import SOLVED, VOTE
from tests.analysis.made_up import START, dialogue, sitting, study_record, trial
from tests.analysis.test_prose import check_form
from tests.support.studies import RATING

pytestmark = pytest.mark.usefixtures("no_figures")

SLIDER = {"name": "liking", "type": "slider", "text": "Well?", "min": 0, "max": 100}


def record(bots, primary, difference, quota=100, **rule):
    return study_record(
        personas="none",
        bots=dict.fromkeys(bots, "echo"),
        questions=[SLIDER, SOLVED, *[VOTE] * (primary == "better")],
        side_by_side=primary == "better",
        dialogues_per_bot=quota,
        analysis={"primary": primary},
        stopping={"goal": "best", "smallest_difference": difference, **rule},
    )


def race(levels, primary, difference, *, drift=0, most_looks=None, **keys):
    """Each bot's level is in SDs. The crowd's answers move by `drift` points after each look."""
    study, rng = record(levels, primary, difference, **keys), random.Random(1)
    protocol, data = study.protocol, Dataset(study, [])
    decisions = [Decision(first=(bot,), second=(bot,), look=0, outcome="open") for bot in levels]
    for look in range(1, 1 + (protocol.looks if most_looks is None else most_looks)):
        running, now = (
            [d.first[0] for d in decisions if d.outcome == "open"],
            START + timedelta(look),
        )
        for bot in running * (5 if protocol.side_by_side else 10):
            n, others = len(data.trials), [each for each in running if each != bot]
            shown, likings = {}, []
            for each in [bot, *rng.sample(others, int(protocol.side_by_side))]:
                likings.append(liking := rng.gauss(levels[each], 1))
                given = {"liking": round(50 + 10 * liking + drift * (look - 1))}
                shown[f"{n}{each}"] = given | {"solved": "Yes" if liking > 0 else "No"}
                data.dialogues.append(dialogue(f"{n}{each}", each, f"r{n}", {}))
            votes = {"better": "ab"[likings[0] < likings[-1]]} if protocol.side_by_side else {}
            data.trials.append(trial(n, f"r{n}", shown, votes, sitting=str(n), ended_at=now))
            data.sittings.append(sitting(n, f"r{n}"))
        [outcome] = Outcomes(data).compared(analysis_plan(study).question)
        made = decide_best(outcome, protocol.stopping, decisions, look, look == protocol.looks)
        decisions = [
            d.model_copy(update={"data_until": now}) if d.look == look else d for d in made
        ]
        if all(each.outcome != "open" for each in decisions):
            break
    return replace(data, study=study.model_copy(update={"decisions": tuple(decisions)}))


LEVELS = {"poor": -1.5, "good": 0.9, "fair": 0.2}


@pytest.mark.parametrize(
    ("primary", "difference", "promised"),
    [
        ("liking", 5, "5"),
        ("solved", 0.15, "15 percentage points"),
        ("better", 0.6, "0.6 in log-odds"),
    ],
)
def test_the_report_opens_with_the_winner_the_promise_and_the_saving(primary, difference, promised):
    data = race(LEVELS, primary, difference)
    report = build_report(data)
    assert report.opening.headline.startswith("good is the winner")
    assert f"the bot that this rule names is within {promised} of the best" in report.answer
    assert f"took {len(data.dialogues)} of the 300 dialogues" in report.answer
    each = 2 * len(data.sittings) / len(data.dialogues)
    assert f"which saved ${each * (300 - len(data.dialogues)):.2f}" in report.answer
    assert report.tables["ranking"]["bot"].tolist() == ["good", "fair", "poor"]
    assert "planned comparison" not in check_form(report)


def test_bots_are_compared_only_on_the_time_when_both_ran():
    data = race({"poor": 2.5, "good": 4, "fair": 3.7}, "liking", 5, drift=-12, quota=200)
    report = build_report(data)
    ranking = report.tables["ranking"].set_index("bot")
    assert ranking.loc["poor", "value"] > ranking.loc["good", "value"], "The crowd grew harsher."
    assert ranking.index.tolist() == ["good", "fair", "poor"]
    test = report.tables["comparisons"].query("bot == 'poor' and against == 'good'").iloc[0]
    assert test["difference"] == pytest.approx(ranking.loc["poor", "from_leader"])
    assert test["low"] < -15 < test["high"] < 0 and test["n"] == 2 * ranking.loc["poor", "n"]
    assert all("unequal runs" in report.shown[name].note for name in ("table3", "comparisons"))


def test_the_winners_interval_is_wider_for_its_having_been_chosen():
    data = race(LEVELS, "liking", 5)
    ranking = build_report(data).tables["ranking"].set_index("bot")
    plain = build_report(replace(data, study=data.study.model_copy(update={"protocol": None})))
    usual = plain.tables["ranking"].set_index("bot").loc["good"]
    assert usual["value"] == ranking.loc["good", "value"]
    assert usual["high"] < ranking.loc["good", "high"]


@pytest.mark.parametrize(
    ("keys", "headline"),
    [
        ({"quota": 30}, r"The quota ended without a winner: (a and b|b and a) could still be best"),
        ({"most_looks": 1}, "There is no winner yet: any of the 3 bots could"),
        ({"lower_is_better": True}, "c is the winner on liking, where lower is better"),
    ],
)
def test_the_headline_says_only_what_the_rule_decided(keys, headline):
    report = build_report(race({"a": 0, "b": 0, "c": -3}, "liking", 3, **keys))
    assert re.match(headline, report.opening.headline)
    check_form(report)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"stopping": {"goal": "best", "power": 0.9}}, "remove power"),
        ({"stopping": {"lower_is_better": True}}, 'only for goal = "best"'),
        ({"stopping": {"looks": 50}}, "from 2 to 20"),
        ({"side_by_side": True, "questions": [RATING, VOTE]}, "remove analysis.baseline"),
        ({"questions": [SOLVED | {"name": "engagingness", "type": "checklist"}]}, "is a checklist"),
    ],
)
def test_keys_that_do_not_suit_the_goal_are_refused(keys, message):
    rule = {"smallest_difference": 0.5} | keys.get("stopping", {"Goal": "Best"})
    plan = {"primary": "engagingness", "baseline": "a"}
    with pytest.raises(StudyFileError, match=message):
        study_record(bots={"a": "echo", "b": "echo"}, analysis=plan, **keys | {"stopping": rule})
