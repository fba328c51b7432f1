import json

import pytest

from analysis.readers.files import read_path
from chatbots.bots.base import Turn
from chatbots.errors import UserError
from tests.analysis.exporting import write_export
from tests.analysis.made_up import dataset, dialogue, see_record, study_record, write_lines

PROFILES = {"user_profile": ["i keep bees."], "bot_profile": ["i drive a tram."]}


def convai2(*senders, **fields):
    turns = [{"sender": f"participant{who}", "text": f"line {i}"} for i, who in enumerate(senders)]
    return {"dialog": turns, **PROFILES, "eval_score": 4, "profile_match": "", **fields}


def answers(view):
    return {
        (a.question, a.message): a.correct if a.value is None else a.value for a in view.answers
    }


def test_see_et_al_logs_count_what_they_skip(tmp_path):
    unrated = see_record(3) | {"evaluation_results": None}
    silent = see_record(4) | {"dialog": []}
    records = [see_record(1, enjoy=2), see_record(1, enjoy=2), unrated, silent]
    found = read_path(write_lines(tmp_path / "log.jsonl", records))
    (view,) = found.views()
    assert answers(view) == {("enjoy", None): 2, ("persona_guess", None): True}
    assert "\n".join(view.seat.persona) == records[0]["human_persona"]
    assert found.skipped == {"not rated": 1, "no messages": 1, "a copy of an earlier record": 1}


def test_a_folder_pools_both_convai2_layouts(tmp_path):
    named = convai2(
        1,
        2,
        participant1_id={"class": "Bot", "user_id": "Bot 9"},
        participant2_id={"class": "User", "user_id": "User 1"},
        profile_match=0,
    )
    named["dialog"][0]["evaluation_score"] = 1
    (tmp_path / "a.json").write_text(json.dumps([named, convai2(1, 2, eval_score=None)]))
    (tmp_path / "b.json").write_text(json.dumps([convai2(2, 2, 1, dialog_id="0x1")], indent=2))
    (tmp_path / "settings.json").write_text('{"seed": 1}')
    found = read_path(tmp_path)
    first, second = found.views()
    assert (first.dialogue.bot, first.trial.rater) == ("Bot 9", "User 1")
    assert first.transcript == [Turn("bot", "line 0"), Turn("human", "line 1")]
    assert answers(first) == {
        ("eval_score", None): 4,
        ("persona_guess", None): False,
        ("thumbs_up", 0): 1,
    }
    assert [turn.speaker for turn in second.transcript] == ["bot", "bot", "human"]
    assert found.skipped == {"not rated": 1}
    assert "settings.json" in found.notes[0]


def test_parlai_conversations_with_personas_in_the_context(tmp_path):
    record = {
        "context": [
            {"id": "context", "text": "your persona: i drive a tram."},
            {"id": "context", "text": "your persona: i keep bees.\nyour persona: i sing."},
        ],
        "dialog": [[{"id": "blender", "text": "Hi"}, {"id": "localHuman", "text": "Hello"}]],
        "engagingness": 4,
        "seed": 7,
    }
    (view,) = read_path(write_lines(tmp_path / "chats.jsonl", [record])).views()
    assert view.dialogue.bot == "blender"
    assert view.seat.persona == ("i keep bees.", "i sing.")
    assert view.transcript == [Turn("bot", "Hi"), Turn("human", "Hello")]
    assert answers(view) == {("engagingness", None): 4}


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ('{"dialog": [', "line 3: this is not valid JSON"),
        ("[" * 100_000, "line 3: this record is too large"),
        ("17", "line 3: the record: should be a JSON object"),
        (json.dumps(see_record(2) | {"dialog": [{"speaker": "model"}]}), "line 3: dialog.0.text"),
        (json.dumps(see_record(2, enjoy="lots")), "line 3: evaluation_results.enjoy"),
    ],
    ids=["cut short", "nested", "a number", "no text", "a word for a rating"],
)
def test_a_broken_log_names_the_line(tmp_path, bad, message):
    good = json.dumps(see_record(1))
    (tmp_path / "log.jsonl").write_text(f"{good}\n\n{bad}\n{good}\n")
    with pytest.raises(UserError, match=message):
        read_path(tmp_path / "log.jsonl")


@pytest.fixture
def export_lines(tmp_path):
    study = dataset(study_record(), [dialogue(1, "a", "r1", {"engagingness": 3})])
    (path,) = write_export(study, "jsonl", tmp_path / "export.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_an_export_from_a_newer_release_is_refused(tmp_path, export_lines):
    export_lines[0]["version"] += 1
    with pytest.raises(UserError, match=r"line 1: .* Upgrade evalsite"):
        read_path(write_lines(tmp_path / "export.jsonl", export_lines))


def test_two_exports_are_never_pooled(tmp_path, export_lines):
    with pytest.raises(UserError, match="line 5: an export has one study record"):
        read_path(write_lines(tmp_path / "both.jsonl", export_lines * 2))
    write_lines(tmp_path / "both.jsonl", export_lines)
    with pytest.raises(UserError, match="never pooled"):
        read_path(tmp_path)


def test_the_real_logs_are_read_whole(real_data):
    see = read_path(real_data / "see2019" / "evaluation_logs.jsonl.gz")
    raters = {view.trial.rater for view in see.views()}
    assert (len(see.dialogues), len(see.study.bots), len(raters)) == (1663, 29, 378)
    challenge = read_path(real_data / "convai2")
    assert (len(challenge.dialogues), challenge.skipped) == (902, {"not rated": 112})
