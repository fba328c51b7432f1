"""Which column is taken for what, and how the user corrects it."""

import random
from io import StringIO

import pytest
from django.core.management import call_command

from analysis.api import build_report
from analysis.readers.registry import READERS, log_reader, sheet_reader
from chatbots.errors import UserError
from chatbots.readers.layouts import flat_records
from chatbots.readers.layouts.logged import logged_dialogue
from tests.analysis.readers.seen import account, ratings

PLAIN = [("kite", "ann", {"wit": 2}), ("wren", "ann", {"wit": 5}), ("kite", "bo", {"wit": 1})]
ROWS = "kite,ann,2\nwren,ann,5\nkite,bo,1\n"


@pytest.mark.parametrize(
    "header",
    [
        "System,Labeler ID,wit",
        "model_name,PROLIFIC_PID,Wit",
        "Chat Bot,evaluator,wit",
        "LLM,pid,wit",
    ],
)
def test_the_usual_headings_are_known(read, header):
    assert ratings(read(f"{header}\n{ROWS}")) == PLAIN


@pytest.mark.parametrize(
    "heading", ["position", "Trial No", "latency_ms", "n_tokens", "age", "prompt", "User", "seed"]
)
def test_numbers_that_rate_nothing_are_left_out_and_shown(read, heading):
    found = read(f"bot,rater,wit,item,{heading}\nkite,ann,2,x,7\nwren,ann,5,y,1\nkite,bo,1,y,3\n")
    assert ratings(found) == PLAIN
    assert f"Left out {heading} (" in account(found)


def test_flags_name_any_column_in_any_case_and_spacing(read):
    text = "Round 2\n\nVariante;Prüfer In;Text-Nr;wit;size\nkite;ann;1;2;9\nwren;ann;2;5;8\n"
    found = read(
        text + "kite;bo;1;1;7\n",
        bot_column="VARIANTE",
        rater_column="prüfer_in",
        item_column="text nr",
        ratings=["Wit"],
    )
    assert ratings(found) == PLAIN
    assert [view.item for view in found.views()] == ["1", "2", "1"]


def test_a_named_rating_may_hold_commas_or_a_star(read):
    text = 'bot,"Kind, and clear",q_1,q_2,position\nkite,1,2,3,4\n'
    (found,) = ratings(read(text, ratings="Kind, and clear,Q_*,position"))
    assert list(found[2].values()) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("variant,who,wit\n" + ROWS, {}, "it could be variant, who.*--bot-column"),
        ("system,model,wit\n" + ROWS, {}, "could name the bot: system, model"),
        ("bot,labeller,coder,wit\na,x,p,1\na,y,p,2\n", {}, "labeller, coder. Choose with --rater"),
        ("bot,judge,wit\na,1,2\na,2,3\n", {}, "raters or their ratings"),
        ("bot,rater,wit\n" + ROWS, {"ratings": "tact"}, "no column 'tact'.* bot, rater, wit"),
        ("bot,rater,wit\n" + ROWS, {"ratings": "bot"}, "as a rating and as its bot, rater"),
        ("bot,wit\na,meh\nb,wow\n", {"ratings": "wit"}, "order is not known.*--scale"),
        ("rater,fluency,depth\nann,1,2\n", {}, "--wide.*--bot-column file"),
    ],
)
def test_where_it_cannot_tell_it_lists_the_candidates_and_the_flag(read, text, flags, message):
    with pytest.raises(UserError, match=message):
        read(text, **flags)


@pytest.mark.parametrize(
    ("cells", "flags", "values"),
    [
        ("Strongly disagree|agree|Neither agree nor disagree", {}, [1, 4, 3]),
        ("Somewhat agree|Strongly agree|Disagree|Somewhat disagree", {}, [5, 7, 2, 3]),
        ("4 - Agree|1 - Strongly disagree|3", {}, [4, 1, 3]),
        ("Good (4)|Awful (1)|N/A (no errors)", {}, [4, 1]),
        ("Very unnatural|Natural|Very natural", {}, [1, 4, 5]),
        ("Never|Often|Always", {}, [1, 4, 5]),
        ("gut|Schlecht|mittel", {"scale": "schlecht,mittel,gut"}, [3, 1, 2]),
        ("Agree|Disagree", {"scale": ["Disagree", "Agree"]}, [2, 1]),
    ],
)
def test_words_become_numbers_in_a_known_or_given_order(read, cells, flags, values):
    found = read("bot,wit\n" + "".join(f"a,{cell}\n" for cell in cells.split("|")), **flags)
    assert [answers["wit"] for _, _, answers in ratings(found)] == values


@pytest.mark.parametrize(
    ("header", "flags", "names"),
    [
        ("wit_kite,wit_wren,tact_kite,tact_wren", {"wide": "kite,wren"}, ("wit", "tact")),
        ("kite_fluency,wren_fluency,kite_depth,wren_depth", {}, ("fluency", "depth")),
        ("How witty? [kite],How witty? [wren],Tact [kite],Tact [wren]", {}, ("how_witty?", "tact")),
    ],
)
def test_a_column_for_each_bot(read, header, flags, names):
    found = read(f"rater,{header}\nann,1,2,3,4\n", **flags)
    assert ratings(found) == [
        ("kite", "ann", dict(zip(names, (1, 3), strict=True))),
        ("wren", "ann", dict(zip(names, (2, 4), strict=True))),
    ]


@pytest.mark.parametrize(
    ("header", "flags"),
    [("GPT-4,Llama 3", {}), ("kite,wren", {"bot_column": "kite,wren"})],
)
def test_a_wide_row_without_a_rater_is_one_person(read, header, flags):
    found = ratings(read(f"{header}\n4,2\n5,\n", **flags))
    first, second = header.split(",")
    assert [(bot, each["rating"]) for bot, _, each in found] == [
        (first, 4),
        (second, 2),
        (first, 5),
    ]
    assert found[0][1] == found[1][1] != found[2][1]


def test_the_order_of_columns_and_rows_changes_nothing(read):
    table = [line.split(",") for line in f"system,rater,wit\n{ROWS}".split()]
    for seed in range(10):
        shuffler = random.Random(seed)
        order, rows = shuffler.sample(range(3), 3), [table[0], *shuffler.sample(table[1:], 3)]
        separator = shuffler.choice(",;\t|")
        text = "\n".join(separator.join(row[column] for column in order) for row in rows)
        assert sorted(ratings(read(text)), key=str) == sorted(PLAIN, key=str)


def test_check_shows_what_was_taken_and_writes_nothing(write, tmp_path):
    path, out = write("a.csv", "system,rater,wit,position\nkite,ann,2,1\nwren,bo,5,2\n"), StringIO()
    call_command("report", str(path), "--check", "--out", str(tmp_path / "out"), stdout=out)
    assert out.getvalue().strip().splitlines() == [
        "a.csv: a spreadsheet, 2 rows",
        "  Bot       system: 2 bots (kite, wren)",
        "  Rater     rater: 2 raters",
        "  Item      none",
        "  Rating    wit: 2 values from 2 to 5",
        "  Left out  position (it gives a place in an order)",
    ]
    assert not (tmp_path / "out").exists()


def test_a_new_layout_of_log_is_one_line_of_the_table(read, monkeypatch):
    def read_record(record, default_id):
        answers = {"stars": len(record["stars"])}
        return logged_dialogue(id=default_id, bot=record["toy"], rater="", answers=answers)

    monkeypatch.setitem(READERS, "a toy log", log_reader(lambda r: "toy" in r, read_record))
    found = read([{"toy": "kite", "stars": "**"}, {"toy": "wren", "stars": "*****"}], "log.jsonl")
    assert flat_records.recognises({"toy": "kite", "stars": "**"})
    assert "log.jsonl: a toy log, 2 dialogues" in account(found)
    assert list(build_report(found).tables["table3"]["stars_mean"]) == [2, 5]


def test_a_new_tools_export_is_one_line_of_the_table(read, monkeypatch):
    def prepare(table):
        table.drop([None if text == "0" else "void" for text in table.get("toy void").cells])
        table.get("toy void").aside = "the toy's bookkeeping"
        table.get("toy hand").role = "rater"

    monkeypatch.setitem(READERS, "a toy", sheet_reader(lambda keys: "toyvoid" in keys, prepare))
    found = read("bot,Toy Hand,wit,Toy Void\n" + ROWS.replace("\n", ",0\n") + "kite,cy,5,1\n")
    assert ratings(found) == PLAIN
    assert "Skipped 1 row (void)" in account(found)
