"""Logs with transcripts, and a study that has people rate them."""

import pytest

from analysis.api import load
from chatbots.errors import UserError
from chatbots.readers.transcripts import read_transcripts
from tests.analysis.exporting import write_export
from tests.analysis.made_up import dataset, dialogue, study_record
from tests.analysis.readers.seen import account, ratings, said

SAID = [("human", "Hi"), ("bot", "Hello.\n\n- Ask me.")]
(_, HI), (_, HELLO) = SAID


def messages(*turns):
    return [{"role": role, "content": content} for role, content in turns]


@pytest.mark.parametrize(
    "chat",
    [
        {"messages": messages(("system", "Be brief."), ("user", HI), ("assistant", HELLO))},
        {
            "messages": messages(
                ("developer", "Be brief."),
                ("user", [{"type": "text", "text": HI}]),
                ("assistant", None),
                ("tool", "{}"),
                ("assistant", HELLO),
            )
        },
        {"conversations": [{"from": "human", "value": HI}, {"from": "gpt", "value": HELLO}]},
        {"context": f"User: {HI}\nSystem: {HELLO}"},
        {"context": f"User: {HI}", "response": f"System: {HELLO}"},
        {"prompt": HI, "response": HELLO},
    ],
    ids=["OpenAI", "parts and tools", "ShareGPT", "FED", "FED's turns", "one exchange"],
)
def test_each_layout_gives_the_same_dialogue(read, chat):
    found = read([{"model": "kite", "meta": {"worker": "ann", "wit": 4}, **chat}], "log.jsonl")
    assert said(found) == [SAID]
    assert ratings(found) == [("kite", "ann", {"wit": 4})]


def test_a_log_without_bots_is_named_after_its_file(read):
    found = read([{"messages": messages(("user", HI), ("assistant", HELLO))}], "kite.jsonl")
    assert found.study.bots == ("kite",)


def test_an_unknown_speaker_names_the_line(read):
    chat = messages(("user", HI), ("assistant", HELLO), ("owl", "Hoo"))
    with pytest.raises(UserError, match="line 1: the speaker 'owl'"):
        read([{"model": "kite", "messages": chat}], "log.jsonl")


def test_several_ratings_of_a_dialogue_share_one_transcript(read):
    scores = {"Overall": [1, 2, 4], "Error recovery": ["N/A (no errors)", 2]}
    record = {"system": "kite", "context": f"User: {HI}\nSystem: Yes", "annotations": scores}
    found = read([record], "fed.json")
    assert [answers for *_, answers in ratings(found)] == [
        {"overall": 1},
        {"overall": 2, "error_recovery": 2},
        {"overall": 4},
    ]
    assert len(found.dialogues) == len({view.item for view in found.views()}) == 1


def test_the_real_fed_dialogues(real_data):
    found = load(real_data / "fed" / "fed_human_annotations.json.gz")
    assert (len(found.dialogues), len(found.trials), len(found.study.questions)) == (125, 625, 11)
    assert found.study.bots == ("Human", "Meena", "Mitsuku")


def model_chat(bot, rating, violation=None):
    reply = {"agent_idx": 1, "text": HELLO, "final_rating": rating, "problem_data": {"rude": False}}
    return {
        "dialog": [{"agent_idx": 0, "id": "Speaker 1", "text": HI}, reply],
        "workers": ["W1"],
        "acceptability_violations": [violation],
        "task_description": {"model_nickname": bot, "model_opt": {"beam_size": 10}},
        "personas": None,
    }


def test_parlais_model_chat_folder(write, tmp_path):
    write("chats/2026_01_05/20260105_0900_1_live.json", model_chat("kite", "2"))
    write("chats/2026_01_06/20260106_0900_2_live.json", model_chat("wren", 5))
    write("chats/2026_01_06/20260106_0910_3_live.json", model_chat("wren", 1, "all_caps"))
    found = load(tmp_path / "chats")
    assert ratings(found) == [
        ("kite", "W1", {"final_rating": 2, "rude": 0}),
        ("wren", "W1", {"final_rating": 5, "rude": 0}),
    ]
    assert len(found.readings) == 1
    assert "Skipped 1 record (failed ParlAI's check" in account(found)


def test_self_chats_in_a_folder_are_a_bot_for_each_file(write, tmp_path):
    exchange = [{"id": "TransformerGenerator_1", "text": HI}, {"id": "Gen_2", "text": HELLO}]
    for name in ("big", "small"):
        write(f"chats/{name}.jsonl", [{"dialog": [exchange]}] * 2)
    assert load(tmp_path / "chats").study.bots == ("big", "small")
    assert load(tmp_path / "chats", bot_column="speaker").study.bots == ("Gen_2",)


def test_transcripts_alternate_and_count_once(write):
    chat = messages(("user", HI), ("assistant", "Hello."), ("assistant", "- Ask me."))
    record = {"id": "c1", "model": "kite", "task": "greet", "messages": chat}
    file = read_transcripts(write("log.jsonl", [record, record | {"id": "c2"}]), item_column="task")
    (transcript,) = file.transcripts
    assert [(turn.speaker, turn.text) for turn in transcript.turns] == SAID
    assert (transcript.id, transcript.item) == ("c1", "greet")
    assert file.account[-2:] == ["Took 1 transcript.", "Left out 1 word-for-word repeat."]


def test_an_exports_transcripts_name_their_authors(tmp_path, write):
    study = dataset(study_record(), [dialogue(1, "a", "r1", {"engagingness": 3})])
    (path,) = write_export(study, "jsonl", tmp_path / "export.jsonl")
    assert [(each.bot, each.author) for each in read_transcripts(path).transcripts] == [("a", "r1")]
    with pytest.raises(UserError, match="no transcript"):
        read_transcripts(write("ratings.csv", "bot,wit\na,1\n"))


def test_a_speaker_in_two_spellings_and_a_rating_that_is_missing(read):
    dialog = [
        [{"id": who, "text": HI}, {"id": "kite", "text": HELLO}] for who in ("Human ", "human")
    ]
    scores = [{"wit": 4, "tact": "N/A"}, {"wit": float("nan"), "tact": 2}]
    found = read([{"dialog": dialog, "ratings": each} for each in scores], "log.jsonl")
    assert ratings(found) == [("kite", "", {"wit": 4}), ("kite", "", {"tact": 2})]


def test_a_transcript_may_have_a_heading(read):
    record = {"system": "kite", "context": f"Chat 1\nUser: {HI}\nBot: {HELLO}", "wit": 2}
    assert said(read([record], "log.json")) == [[("human", HI), ("bot", HELLO)]]
