"""Trials, and the seats that stood for them in version 1."""

import json

import pytest

from analysis.api import load
from analysis.dataset import Dataset
from analysis.records import Question, Trial
from chatbots.errors import UserError
from tests.analysis import made_up
from tests.analysis.exporting import write_export
from tests.analysis.made_up import stored, trial


def rated_transcripts():
    study = made_up.plain_study(quality="scale", better="vote")
    trials = [
        trial(1, "ann", {"t1": {"quality": 4}}),
        trial(2, "bob", {"t1": {"quality": 2}}, origin="pilot"),
        trial(3, "bob", {"t2": {"quality": 1}}, is_check=True),
        trial(4, "cat", {"t2": {"quality": 1}}, excluded_reason="rushed"),
        trial(5, "model", {"t2": {"quality": 5}}, is_judge=True),
        trial(6, "cat", {"t2": {"quality": 3}, "t1": {"quality": 5}}, {"better": "b"}),
    ]
    return Dataset(study, [stored("t1", "alpha"), stored("t2", "beta")], trials=trials)


def ratings(views):
    return [(view.trial.rater, view.dialogue.bot, view.answers[0].value) for view in views]


def test_checks_exclusions_judges_and_other_origins_stay_out_of_the_rows():
    data = rated_transcripts()
    assert data.origins == ["live", "pilot"]
    live = data.only("live")
    assert ratings(live.analysed()) == [
        ("ann", "alpha", 4),
        ("cat", "beta", 3),
        ("cat", "alpha", 5),
    ]
    assert ratings(live.analysed(judges=True)) == [("model", "beta", 5)]
    assert ratings(data.only("pilot").analysed()) == [("bob", "alpha", 2)]
    assert [view.trial.rater for view in live.analysed()] == ["ann", "cat", "cat"]


def test_an_export_gives_back_every_trial(tmp_path):
    data = rated_transcripts()
    write_export(data, "jsonl", tmp_path / "all.jsonl")
    again = load(tmp_path / "all.jsonl")
    assert sorted(again.trials, key=lambda each: each.id) == data.trials
    assert again.dialogues == data.dialogues


def test_an_export_repeats_ratings_on_seats_and_those_stand_in_for_missing_trials(tmp_path):
    chats = [made_up.dialogue(n, "alpha", f"r{n}", {"quality": n}) for n in (1, 2)]
    data = made_up.dataset(made_up.plain_study(quality="scale"), chats)
    data.trials.append(trial(9, "model", {"1": {"quality": 5}}, is_judge=True))
    (path,) = write_export(data, "jsonl", tmp_path / "all.jsonl")
    expected = [("r1", "alpha", 1), ("r2", "alpha", 2)]
    assert ratings(load(path).views()) == expected
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    kept = [line for line in lines if line["record"] != "trial" or line["is_judge"]]
    again = load(made_up.write_lines(path, kept))
    assert ratings(again.views()) == expected and len(again.trials) == 3


def test_an_export_whose_study_file_is_not_understood_still_gives_its_ratings(tmp_path):
    chats = [made_up.dialogue(1, "a", "ann", {"engagingness": 2})]
    (path,) = write_export(made_up.dataset(made_up.study_record(), chats), "jsonl", tmp_path / "a")
    assert load(path).study.protocol.bots["a"].kind == "echo"
    path.write_text(path.read_text().replace('"kind": "echo"', '"kind": "oracle"'))
    found = load(path)
    assert ratings(found.views()) == [("ann", "a", 2)] and "(bots.a)" in found.notes[0]


def test_a_vote_needs_no_transcript():
    vote = Trial(id="1", shown=[{"bot": "alpha"}, {"bot": "beta"}])
    ((first, second),) = Dataset(made_up.plain_study(), [], trials=[vote]).views_by_trial()
    assert (first.dialogue.bot, second.dialogue.bot, first.replies) == ("alpha", "beta", [])


def test_a_new_type_of_question_says_what_its_answers_hold():
    assert Question(name="stars", type="stars", value_kind="number").is_rating
    assert Question(name="sketch", type="sketch").holds == "text"
    assert not Question(name="age", about="worker").is_rating


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"value": "b"', '"value": "left"', "better must be one of a, b, tie, both_bad"),
        ('"value": 4', '"value": "good"', "quality must be a number"),
        ('"message": null', '"message": 9', "message 9, which is missing"),
    ],
)
def test_a_broken_trial_is_named(tmp_path, old, new, cause):
    path = tmp_path / "all.jsonl"
    write_export(rated_transcripts(), "jsonl", path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UserError, match=rf"line \d+: .*{cause}"):
        load(path)


def test_deleting_a_dialogue_from_an_export_drops_its_trials(tmp_path):
    path = tmp_path / "all.jsonl"
    write_export(rated_transcripts(), "jsonl", path)
    lines = map(json.loads, path.read_text().splitlines())
    data = load(made_up.write_lines(path, [line for line in lines if line.get("id") != "t2"]))
    assert [each.id for each in data.trials] == ["1", "2"]
    assert data.skipped.total() == 4


def test_records_share_their_sets_of_given_fields_and_a_copy_changes_none():
    first, second = Question(name="a"), Question(name="b")
    assert first.model_fields_set is second.model_fields_set
    for deep in (False, True):
        changed = first.model_copy(update={"text": "Well?"}, deep=deep)
        assert changed.model_dump(exclude_unset=True) == {"name": "a", "text": "Well?"}
    assert Question(name="c").model_dump(exclude_unset=True) == {"name": "c"}
