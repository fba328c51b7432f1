"""Exports carry trials, votes, tasks, workers' answers and URL parameters, and are streamed."""

import csv
import errno
from collections import defaultdict
from io import StringIO

import pytest

from analysis import records
from analysis.api import build_report, load
from analysis.dataset import Dataset
from analysis.exports import FORMATS
from analysis.exports.files import Spooled
from analysis.exports.records import Records
from analysis.readers.database import read_study
from chatbots.errors import UserError
from tests.analysis.exporting import WholeRecords, write_export
from tests.analysis.made_up import dataset, dialogue, plain_study, sitting, stored, trial
from tests.support.sitting import Worker
from tests.support.studies import make_study

STUDY = plain_study(
    reason="scale",
    faults={"type": "checklist", "options": ["rude", "wrong"]},
    better={"type": "vote", "about": "turn"},
    age={"type": "choice", "about": "worker", "options": ["young", "old"]},
)


@pytest.fixture
def data():
    chats = [stored(f"{bot}{n}", bot, task=f"task {n}") for n in (0, 1) for bot in STUDY.bots]
    trials = [
        trial(
            n,
            f"r{n}",
            {f"beta{n % 2}": {"reason": n, "faults": ["rude", "wrong"]}, f"alpha{n % 2}": {}},
            {"better": {"value": vote, "turn": 1, "reason": "Kinder"}},
            sitting=str(n),
            origin="pilot",
        )
        for n, vote in enumerate(["a", "a", "both_bad", "b"])
    ]
    known = {"answers": [{"question": "age", "value": "old"}], "parameters": {"wave": "2"}}
    return Dataset(
        STUDY,
        chats,
        [sitting(n, f"r{n}", origin="pilot", **known) for n in range(4)],
        trials=trials,
    )


def texts(data, format_name):
    files = defaultdict(str)
    for name, piece in FORMATS[format_name].pieces(WholeRecords(data)):
        files[name] += piece
    return files


def sheets(data):
    return {name: list(csv.DictReader(StringIO(text))) for name, text in texts(data, "csv").items()}


def test_the_csv_files_carry_everything_under_distinct_headings(data):
    files = sheets(data)
    first = files["dialogues.csv"][0]
    expected = {"reason": "0", "reason_of_dialogue": "", "faults": "rude | wrong", "side": "A"}
    assert expected.items() <= first.items() and first["faults: rude"] == "1"
    assert (first["origin"], files["messages.csv"][0]["origin"]) == ("pilot", "")
    for name in ("dialogues.csv", "messages.csv", "answers.csv", "votes.csv"):
        assert files[name][0]["task"] == files[name][0]["item"] == "task 0", name
    vote = files["votes.csv"][0]
    assert [vote[key] for key in ("model_a", "winner", "turn", "reason")] == [
        "beta",
        "model_a",
        "1",
        "Kinder",
    ]
    assert {row["question"] for row in files["answers.csv"]} == {q.name for q in STUDY.questions}
    assert {"age": "old", "url: wave": "2"}.items() <= files["sittings.csv"][0].items()


def test_the_complete_export_and_the_votes_give_the_same_leaderboard(data, tmp_path):
    (path,) = write_export(data, "jsonl", tmp_path / "all.jsonl")
    again = load(path)
    assert (again.trials, again.dialogues, again.sittings) == (
        data.trials,
        data.dialogues,
        data.sittings,
    )
    write_export(data, "csv", tmp_path / "csv")
    direct, from_votes = (
        build_report(each).tables["leaderboard"]
        for each in (data, load(tmp_path / "csv" / "votes.csv"))
    )
    assert list(from_votes["strength"]) == pytest.approx(list(direct["strength"]))


def test_parlai_carries_the_task_the_votes_and_the_worker(data):
    (text,) = texts(data, "parlai").values()
    for part in (
        '"task": "task 0"',
        '"other_bot": "alpha"',
        '"age": "old"',
        '"wave": "2"',
        '"rude"',
    ):
        assert part in text.splitlines()[0]


def test_a_labelled_answer_of_an_unrated_chat_is_a_sound_pair_and_the_unjudged_are_counted():
    helped = {"answer_helped": {"value": "Yes", "message": 1}}
    chats = [
        dialogue(3, "alpha", "r3", helped, excluded_reason="Spam"),
        dialogue(1, "alpha", "r1", helped, task="t", rating={"outcome": "left"}),
        dialogue(2, "alpha", "r2", {}),
    ]
    source = WholeRecords(dataset(records.Study(name="s", bots=["alpha"]), chats))
    text = "".join(piece for _, piece in FORMATS["sound-pairs"].pieces(source))
    assert [(row["answer"], row["task"]) for row in csv.DictReader(StringIO(text))] == [
        ("Hi!", "t")
    ]
    assert source.remarks[0].startswith("Left out 1 answer without a label")


@pytest.mark.django_db
@pytest.mark.parametrize("origin", [None, "simulated"])
def test_a_study_read_in_batches_gives_the_same_bytes_as_one_read_whole(
    origin, tmp_path, monkeypatch
):
    monkeypatch.setattr("analysis.exports.records.BATCH", 2)
    study = make_study(dialogues_per_sitting=2)
    for each in ("pilot", "simulated"):
        Worker.entering(study, origin=each).complete()
    Worker.entering(study, origin="simulated").start().say("héllo there")
    whole = read_study(study).only(origin) if origin else read_study(study)
    for name in ("jsonl", "csv", "parlai"):
        paths = write_export(Records(study, origin), name, tmp_path / name)
        expected = write_export(whole, name, tmp_path / f"whole-{name}")
        assert [path.read_bytes() for path in paths] == [path.read_bytes() for path in expected]


def test_a_full_disk_leaves_earlier_files_whole_and_adds_none(data, tmp_path, monkeypatch):
    paths = write_export(data, "csv", tmp_path)
    paths[0].write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def copy_until_full(self, output):
        if self.name != "dialogues.csv":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Spooled, "copy_to", copy_until_full)
    for name, out in (("csv", tmp_path), ("jsonl", tmp_path / "new.jsonl")):
        with pytest.raises(UserError, match=r"No space left on device\. Nothing was changed"):
            write_export(data, name, out)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
