"""A study of effects, from its workers' pages to its report, exports and stopping rule."""

import random

import pandas as pd
import pytest
import statsmodels.formula.api as smf

from analysis import records
from analysis.api import build_report, load
from analysis.dataset import Dataset
from analysis.exports import write_export
from analysis.exports.records import Records
from analysis.results.looks import take_due_looks
from analysis.results.primary import planned_contrasts
from surveys.payments import review
from surveys.studies.preregistration import preregistration
from tests.analysis.made_up import dialogue, sitting, study_record
from tests.analysis.test_prose import check_form
from tests.support.clock import pass_time
from tests.support.sitting import Worker
from tests.support.studies import RATING
from tests.surveys.test_effects import EFFECT, HARMFUL, SUPPORT, assigned, effect_study

pytestmark = pytest.mark.usefixtures("no_figures")
LIN = "attitude_after ~ C(bot, Treatment('control')) * center(attitude_before)"
AGE = {"name": "age", "text": "Age?", "about": "worker", "options": ["young", "old"]}


def take_part(study, arm, before, after):
    worker = assigned(study, arm, support=before, harmful=6 - before, reason="Well.")
    if arm != "control":
        worker.chat()
    worker.answer(support=after, harmful=6 - after)
    return worker


def finishers(study):
    moves = {"control": [(1, 1), (2, 3), (3, 3), (4, 4)], "a": [(1, 4), (2, 4), (2, 5), (3, 5)]}
    return [take_part(study, arm, *move) for arm in moves for move in moves[arm]]


@pytest.mark.django_db
def test_everyone_is_followed_from_assignment_into_the_report_and_the_exports(tmp_path):
    study = effect_study()
    finishers(study)
    spam = take_part(study, "control", 5, 1)
    review.exclude(spam.participation.trials.get(), "Spam", "ada")
    assigned(study, "a", support=1, harmful=5, reason="No.")
    Worker.entering(study)
    pass_time(5000)
    assigned(study, "control", support=1, harmful=5, reason="Still here.")

    report = build_report(load("trial"))
    text = check_form(report)
    assert report.opening.headline == "a raised attitude, compared with control."
    assert "control (no chat)" in text and "Of 11 participants in 2 arms, we analysed 8" in text
    counts = report.tables["attrition"].set_index("bot")
    columns = ["assigned", "finished", "left_pct", "in_progress", "excluded"]
    assert counts[columns].T.to_dict("list") == {"control": [6, 5, 0, 1, 1], "a": [5, 4, 20, 0, 0]}
    assert report.tables["comments"]["text"].tolist() == ["Well."] * 8

    write_export(Records(study), "csv", tmp_path)
    people = pd.read_csv(tmp_path / "sittings.csv")
    assert len(people) == 12 and people.loc[1, ["support_before", "support_after"]].tolist() == [
        2,
        3,
    ]
    fit = smf.ols(
        LIN, people[people["excluded_reason"].isna()].dropna(subset="attitude_after")
    ).fit()
    effect = report.tables["effects"].iloc[0]
    assert [effect["effect"], effect["effect_se"]] == pytest.approx(
        [fit.params.iloc[1], fit.HC2_se.iloc[1]]
    )

    (export,) = write_export(Records(study), "jsonl", tmp_path / "all.jsonl")
    [note] = [note for note in load("trial", export).notes if "left out" in note]
    assert note.startswith("Effects are not pooled over sources")
    flags = {"measure": "attitude=attitude_after", "before": "attitude_before"}
    for again in (load(export), load(tmp_path / "sittings.csv", **flags)):
        tables = build_report(again).tables
        assert tables["effects"]["effect"][0] == pytest.approx(effect["effect"])
        assert (
            tables["attrition"].set_index("bot").loc[counts.index, columns].equals(counts[columns])
        )

    wrong = build_report(load("trial", measure="attitude=support,harmful"))
    assert "may be after the data were seen" in wrong.answer
    assert "name it as `-harmful`" in wrong.warnings[-1]
    plan = preregistration(study)
    assert "(Lin, 2013)" in plan and "the mean of support, harmful (reversed)" in plan


@pytest.mark.parametrize(
    ("before", "after", "dropped"),
    [
        ("1 2 3", "4 5 -99", "-99"),
        ("-3 0 3", "-2 1 -99", "-99"),
        ("0 50 100", "20 80 -99", "-99"),
        ("0 50 100", "-5 80 -99", ""),
        ("-40 50 100", "20 80 -99", ""),
        ("-40 50 100", "-99 100 -999", "-999"),
    ],
)
def test_a_code_for_no_answer_is_no_value_unless_the_scale_has_it(tmp_path, before, after, dropped):
    rows = map(",".join, zip(["control", "a", "a"], before.split(), after.split(), strict=True))
    (path := tmp_path / "people.csv").write_text("\n".join(["arm,pre,post", *rows]))
    data = load(path, measure="post", before="pre")
    read = [a.value for each in data.sittings for a in each.answers if a.when == "after"]
    assert read == [int(each) for each in after.split() if each != dropped]
    note = f"Under post, {dropped} was taken to mean no answer, in 1 row."
    assert (note in data.notes) == bool(dropped)


@pytest.mark.django_db
def test_our_own_exports_have_no_code_for_no_answer(tmp_path):
    slider = {"type": "slider", "min": -100, "max": 100}
    study = effect_study(questions=[SUPPORT | slider, RATING | slider], measures={})
    for value in (-99, 5):
        worker = assigned(study, "a", support=1).chat()
        worker.answer(support=value)
        worker.answer(engagingness=value)
    write_export(Records(study), "csv", tmp_path)
    people = load(tmp_path / "sittings.csv", measure="support_after").sittings
    assert [each.answers[0].value for each in people] == [-99, 5]
    for name in ("dialogues.csv", "answers.csv"):
        assert -99 in [a.value for view in load(tmp_path / name).views() for a in view.answers]


@pytest.mark.django_db
def test_a_stopping_rule_decides_on_the_same_effect():
    rule = {"smallest_difference": 1, "looks": 2}
    study = effect_study(dialogues_per_bot=4, analysis={"primary": "attitude"}, stopping=rule)
    finishers(study)
    take_due_looks(study, "pilot")
    data = load("trial")
    plain = data.study.model_copy(
        update={"protocol": study.protocol.model_copy(update={"stopping": None})}
    )
    stopped = build_report(data)
    check_form(stopped)
    ruled, fixed = (
        each.tables["effects"].iloc[0]
        for each in (stopped, build_report(Dataset(plain, [], data.sittings)))
    )
    assert ruled["look"] == 2 and ruled["p"] > fixed["p"]
    assert [ruled["effect"], ruled["effect_se"]] == pytest.approx(
        [fixed["effect"], fixed["effect_se"]]
    )


def made_up_study(size, tasks=0, **keys):
    """The bot moves only the old, by two points."""
    questions = [{**SUPPORT, "max": 9}, {**HARMFUL, "max": 9}, AGE, RATING]
    data, rng = (
        Dataset(study_record(**EFFECT | {"questions": questions} | keys), []),
        random.Random(0),
    )
    for n in range(size):
        arm, age, before = ("control", "a")[n % 2], AGE["options"][n // 2 % 2], rng.randint(2, 6)
        after = before + rng.choice([-1, 0, 1]) + 2 * (arm == "a" and age == "old")
        given = [
            records.Answer(question=name, when=when, value=value)
            for when, level in (("before", before), ("after", after))
            for name, value in (("support", level), ("harmful", 10 - level))
        ]
        given.append(records.Answer(question="age", when="before", value=age))
        data.sittings.append(sitting(n, f"r{n}", bot=arm, answers=given))
        if arm == "a":
            task = f"task {n // 4 % tasks}" if tasks else ""
            data.dialogues.append(dialogue(n, arm, f"r{n}", {"engagingness": 1 + n % 5}, task=task))
            data.trials.append(data.dialogues[-1].trial)
    return data


def test_subgroups_and_shared_tasks_use_the_adjusted_effect():
    report = build_report(made_up_study(240, tasks=6))
    assert "allow for repeated tasks" in report.shown["effects"].note
    by_age = report.tables["subgroups"].set_index("level")
    assert (
        by_age.loc["young", "low"] < 0 < by_age.loc["young", "high"] < 1 < by_age.loc["old", "low"]
    )
    assert report.tables["tasks"]["value"].between(0.5, 1.5).tolist() == [True] * 6
    by_task, age = report.findings["Subgroups"]
    assert "do not detectably depend on task" in by_task and "on attitude depend on age" in age
    assert "control" not in set(report.tables["table3"]["bot"])
    check_form(report)


@pytest.mark.parametrize("primary", ["attitude", "engagingness"])
@pytest.mark.parametrize("size", [0, 1, 2, 5, 12])
def test_a_small_study_says_nothing_of_its_control_groups_chats(size, primary):
    report = build_report(made_up_study(size, tasks=2, analysis={"primary": primary}))
    text = check_form(report)
    assert "yet for control" not in text and "control on engagingness" not in text
    assert ("effects" in report.tables) == (size > 1)


def test_a_rating_is_compared_only_between_the_arms_that_give_it():
    questions = [SUPPORT, HARMFUL, {**RATING, "bots": ["a", "b"]}]
    keys = {"bots": {"control": "none", **dict.fromkeys("abc", "echo")}, "questions": questions}
    study = study_record(**EFFECT | keys, analysis={"primary": "engagingness"})
    assert [each.weights for each in planned_contrasts(study)] == [{"a": 1, "b": -1}]
