import gzip
import json
import shutil

import pytest

from chatbots.errors import UserError
from chatbots.self_assessment.sources import read_labelled


def summary(path):
    return [(e.exchange.answer, e.problem, e.system) for e in read_labelled(path).examples]


def dbdc_dialogue(**votes):
    turns = [{"speaker": "U", "utterance": "Hi", "annotations": []}]
    for answer, marks in votes.items():
        annotations = [{"breakdown": mark} for mark in marks]
        turns += [{"speaker": "S", "utterance": answer, "annotations": annotations}, turns[0]]
    return json.dumps({"turns": turns})


def test_a_dbdc_turn_is_a_problem_when_x_outnumbers_o(tmp_path):
    (folder := tmp_path / "dev" / "eliza").mkdir(parents=True)
    (folder / "1.log.json").write_text(dbdc_dialogue(bad="XTTT", tie="XO", good="OOX", unseen=""))
    (folder / "._1.log.json").write_bytes(b"\0left by a Mac")
    archive = tmp_path / shutil.make_archive(str(tmp_path / "all"), "zip", tmp_path / "dev")

    expected = [("bad", True, "eliza"), ("tie", False, "eliza"), ("good", False, "eliza")]
    assert summary(tmp_path / "dev") == summary(archive) == expected


def test_a_convai2_thumb_down_is_a_problem(tmp_path):
    def message(sender, text, thumb=None):
        sender = "participant2" if sender == "Bot" else "participant1"
        return {"sender": sender, "text": text, "evaluation_score": thumb}

    hi = message("Human", "Hi")
    dialog = [hi, message("Bot", "a", 1), hi, message("Bot", "b"), message("Bot", "c", 0), hi]
    dialog += [message("Bot", "unrated"), hi, message("Bot", "no follow-up", 0)]
    log = [{"dialog": dialog, "participant2_id": {"class": "Bot", "user_id": "Bot 1"}}]
    (path := tmp_path / "log.json.gz").write_bytes(gzip.compress(json.dumps(log).encode()))
    assert summary(path) == [("a", False, "Bot 1"), ("b c", True, "Bot 1")]


def test_a_csv_as_a_spreadsheet_saves_it(tmp_path):
    (path := tmp_path / "labels.CSV").write_text(
        "\ufeffMy labels;;;;\n\nDialogue;Question;Answer;Follow-up;Problem\n"
        "1;Who, me?;first;So?;Yes\n;;;;\n1;So?;second;Bye;FALSE\n2;Why?;last;;1\n",
        encoding="utf-8",
    )
    data = read_labelled(path)
    assert summary(path) == [("first", True, ""), ("second", False, "")]
    assert data.examples[1].exchange.earlier == ("first",)
    assert data.notes == ["Rows left out for lack of a label or a text: 1."]


def test_a_csv_without_dialogues_carries_a_warning(tmp_path):
    (path := tmp_path / "a.csv").write_text("question,answer,follow_up,problem\na,b,c,1\nd,e,f,0")
    data = read_labelled(path)
    assert len({example.dialogue for example in data.examples}) == 2
    assert "too high" in data.notes[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "question,answer,problem\na,b,1", "no column follow_up"),
        ("a.csv", "question,answer,follow_up,problem\na,b,c,maybe", "line 2: problem is 'maybe'"),
        ("a.csv", "question,answer,follow_up,problem\na,b,b,c,1", "line 2, has more cells"),
        ("a.json", '{"turns": [1]}', "neither a DBDC"),
        ("a.json", "[]", "no labelled answer"),
        ("a.txt", "question,answer", "not JSON"),
        ("a.zip", "PK", "damaged"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=message):
        read_labelled(tmp_path / name)


def test_the_real_corpora_load(real_data):
    dbdc = read_labelled(real_data / "dbdc3/en_dev.zip").examples
    assert (len(dbdc), len({e.dialogue for e in dbdc})) == (3759, 415)
    assert len({example.system for example in dbdc}) == 4
    assert 300 < len(read_labelled(real_data / "convai2").examples) <= 439
