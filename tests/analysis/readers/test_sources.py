"""Several sources in one dataset."""

import pytest

from analysis.api import build_report, load
from analysis.records import Question
from chatbots.errors import UserError
from tests.analysis.exporting import write_export
from tests.analysis.made_up import dataset, dialogue, study_record
from tests.analysis.readers.seen import account, ratings


def export(tmp_path, name, **changes):
    study = study_record().model_copy(update={"name": name} | changes)
    chats = [dialogue(1, "a", f"{name}-rater", {"engagingness": 3})]
    return write_export(dataset(study, chats), "jsonl", tmp_path / f"{name}.jsonl")[0]


def test_each_keeps_its_name_and_its_raters_and_they_share_bots(write):
    march = write("march.csv", "bot,rater,wit\nkite,r1,2\nwren,r1,3\n")
    april = write("april.csv", "arm,rater,Wit\nWren,r1,4\nowl,r1,5\n")
    found = load(march, april, bot_column="arm")
    assert ratings(found) == [
        ("kite", "march.csv/r1", {"wit": 2}),
        ("wren", "march.csv/r1", {"wit": 3}),
        ("wren", "april.csv/r1", {"wit": 4}),
        ("owl", "april.csv/r1", {"wit": 5}),
    ]
    assert [view.trial.source for view in found.views()] == ["march.csv"] * 2 + ["april.csv"] * 2
    assert len({dialogue.id for dialogue in found.dialogues}) == 4
    with pytest.raises(UserError, match="None of the sources has a column 'person'"):
        load(march, april, bot_column="arm", rater_column="person")


def test_sources_without_a_question_in_common_are_not_said_to_be_compared(write):
    files = [write(f"{name}.csv", f"bot,{name}\nkite,1\nwren,2\n") for name in ("wit", "tact")]
    report = build_report(load(*files))
    assert report.findings["Sources"][-1].startswith("No question is in two of the sources")
    assert "term for the source" not in " ".join(report.methods)


def test_files_of_one_name_are_told_apart_by_their_paths(write):
    paths = [write(f"{month}/a.csv", f"bot,wit\nkite,{len(month)}\n") for month in ("may", "june")]
    assert {dialogue.source for dialogue in load(*paths).dialogues} == set(map(str, paths))


def test_nothing_counts_twice_unseen(write, tmp_path):
    first = write("first.csv", "bot,rater,wit\nkite,r1,2\n")
    later = write("later.csv", "bot,rater,wit\nkite,r1,2\nkite,r2,3\n")
    assert "Every rating in first.csv is also in later.csv" in account(load(first, later))
    with pytest.raises(UserError, match="named twice"):
        load(first, str(first))
    copy = write("copy.jsonl", export(tmp_path, "one").read_text())
    with pytest.raises(UserError, match="holds every rating of"):
        load(copy, tmp_path / "one.jsonl")


def test_ratings_on_other_scales_are_not_pooled_unseen(write, tmp_path):
    scales = [(Question(name="engagingness", min=1, max=top),) for top in (5, 7)]
    found = load(*(export(tmp_path, f"s{n}", questions=each) for n, each in enumerate(scales)))
    assert [list(answers) for *_, answers in ratings(found)] == [
        ["engagingness"],
        ["engagingness_s1"],
    ]
    files = [write(f"{top}.csv", f"bot,wit\nkite,1\nkite,{top}\n") for top in (5, 100)]
    assert "wit runs from 1 to 5 in 5.csv and 1 to 100 in 100.csv" in account(load(*files))
