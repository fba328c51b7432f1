"""Files of prompts and replies, read as transcripts for people to rate."""

import pytest

from chatbots.errors import UserError
from chatbots.readers.transcripts import read_transcripts

PAIRS = [
    ("kite", "Name two.", ["Name two.", "- x²\n- y"]),
    ("wren", "Name two.", ["Name two.", "No."]),
    ("wren", "Why?", ["Why?", "Because."]),
    ("kite", "Why?", ["Why?", "Ask Ann."]),
]


def taken(path, **columns):
    found = read_transcripts(path, **columns).transcripts
    return [(each.bot, each.item, [turn.text for turn in each.turns]) for each in found]


@pytest.mark.parametrize("winner", ["", ",winner"])
def test_pairs_of_replies_are_read_as_written_whether_or_not_anyone_voted(write, winner):
    text = f"Question,model_a,model_b,response_a,response_b{winner}\n"
    text += f'Name two.,kite,wren,"- x²\n- y",No.{winner and ",a"}\n'
    text += "Why?,wren,kite,Because.,Ask Ann.\nWhy?,kite,wren,Ask Ann.,\n"
    assert taken(write("votes.csv", text)) == PAIRS


def test_a_transcript_that_is_left_out_keeps_its_number(write):
    path = write("log.csv", "model,prompt,response\nkite,Why?,So.\nwren,Why?,\nowl,Why?,No.\n")
    assert [each.id for each in read_transcripts(path).transcripts] == ["log-1", "log-3"]


def test_pairs_keep_their_author_and_need_their_bots(write):
    record = {"left": "kite", "right": "wren", "answer_a": "One\nTwo", "answer_b": "No"}
    first, second = read_transcripts(write("p.jsonl", [record | {"user_id": "u"}])).transcripts
    assert (first.turns[0].text, first.item, second.item) == ("One\nTwo", "row-1", "row-1")
    assert first.author == second.author == "u"
    path = write("p.csv", "prompt,old,new,response_a,response_b\nWhy?,kite,wren,So.,No.\n")
    with pytest.raises(UserError, match="needs a column that names the bot of each"):
        read_transcripts(path)
    assert [bot for bot, _, _ in taken(path, bot_column="old,new")] == ["kite", "wren"]


def test_a_sheet_may_hold_one_reply_or_one_chat_in_each_row(write):
    rows = "".join(f'{bot};{prompt};"{reply}"\n' for bot, _, (prompt, reply) in PAIRS)
    assert taken(write("replies.csv", f"Model;Question;Response\n{rows}")) == PAIRS
    chat = 'bot,transcript\nkite,"User: Hi\nBot: Hello\nUser: Bye"\n'
    assert taken(write("chats.csv", chat)) == [("kite", "", ["Hi", "Hello", "Bye"])]


def test_an_id_that_bots_share_is_the_item_if_their_users_said_the_same(read):
    def items(opening):
        records = [
            {"id": n, "model": bot, "wit": 3, "dialog": f"User: {opening(bot, n)}\nBot: Yes"}
            for bot in ("kite", "wren")
            for n in (1, 2)
        ]
        return [each.item for each in read(records, "log.jsonl").dialogues]

    assert items(lambda bot, n: f"Is it {n}?") == ["1", "2", "1", "2"]
    assert items(lambda bot, n: f"Is {bot} {n}?") == items(lambda bot, n: "Hi") == [""] * 4


def test_items_are_the_same_in_any_letter_case_unless_they_are_codes(read):
    found = read("bot,item,wit\na,refund,1\nb,Refund,2\nc,refund,3\nc,login,3\n")
    assert [each.item for each in found.dialogues] == ["refund"] * 3 + ["login"]
    assert "'Refund' as 'refund'" in found.notes[0]
    codes = read("bot,item,wit\na,aB3,1\nb,Ab3,2\n")
    assert [each.item for each in codes.dialogues] == ["aB3", "Ab3"]
