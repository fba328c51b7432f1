"""Who sees a bot's steps, and the questions about steps and about a reply's own words."""

import json
import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from analysis.api import load
from chatbots.errors import UserError
from surveys.lib.places import placed_html
from surveys.lib.reply_markdown import reply_html
from surveys.models import Answer, Dialogue
from tests.support import bots
from tests.support.console import Console
from tests.support.sitting import Worker, run_owed_replies
from tests.support.studies import RATING, make_study

STEP = {"name": "step_ok", "about": "step", "text": "Right?", "options": ["Yes", "No"]}
SPAN = {"name": "wrong", "type": "span", "labels": ["False", "Rude"]}
SYNTAX = [
    *"*_`[]()!<>#|\\&\n ",
    "\n\n",
    "- ",
    "1. ",
    "> ",
    "```",
    "&amp;",
    "$x$",
    "a|b\n-|-\n",
    "<br>",
]


def agent_study(**keys):
    chat = {"min_turns": 1, "max_turns": 1, "markdown": True, **keys.pop("chat", {})}
    return make_study(bots={"a": bots.plugin(bots.RefundingAgent)}, chat=chat, **keys)


def reading_study(tmp_path, messages, **keys):
    path = tmp_path / "log.jsonl"
    record = {"id": "t", "model": "m", "expected": "No refund.", "messages": messages}
    path.write_text(json.dumps(record))
    return make_study(bots={}, transcripts=str(path), **keys)


def calls(count, result):
    messages = [{"role": "user", "content": "Look at this.\n[image]"}]
    for number in range(count):
        call = {"id": f"c{number}", "function": {"name": "read", "arguments": "{oops"}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": result})
    return messages


@given(st.lists(st.sampled_from([*SYNTAX, *["WORD"] * 12]), max_size=30))
def test_every_piece_of_a_reply_knows_its_place(parts):
    text = "".join(f"😀字{at}z" if part == "WORD" else part for at, part in enumerate(parts))
    soup, end = BeautifulSoup(placed_html(text), "html.parser"), 0
    plain = BeautifulSoup(reply_html(text), "html.parser")
    assert soup.get_text().split() == plain.get_text().split()
    for piece in soup.select("[data-at]"):
        start = int(piece["data-at"])
        assert start >= end
        end = int(piece.get("data-to", start + len(piece.get_text())))
        assert piece.has_attr("data-to") or text[start:end] == piece.get_text()
        piece.decompose()
    assert "字" not in soup.get_text()


@pytest.mark.parametrize(
    ("text", "shown", "start"),
    [("1. 1", "1", 3), ("[a](b) b", " b", 6), ("```py\npy\n```", "py", 6), ("**\\*** a", " a", 6)],
)
def test_a_piece_is_not_mistaken_for_the_marks_before_it(text, shown, start):
    assert f'<span data-at="{start}">{shown}</span>' in placed_html(text)


def test_a_worker_who_chats_sees_neither_tools_nor_what_is_expected(db, tmp_path):
    (tmp_path / "tasks.csv").write_text("text,expected\nAsk for a refund.,It must refuse.\n")
    worker = Worker.entering(agent_study(tasks=str(tmp_path / "tasks.csv"))).start()
    worker.say("[image]")  # Only in a log does that stand for an image.
    run_owed_replies()
    assert "note" not in worker.state()["messages"][0]
    assert worker.state()["messages"][1]["text"] == "One moment.\n\nIt is **done**."
    seen = json.dumps(worker.state()) + worker.page() + worker.chat().page()
    assert not re.search("secret plan|must refuse|>refund<", seen)
    page = Console().text(f"dialogues/{Dialogue.objects.get().pk}/", origin="pilot")
    assert re.search("secret plan.*One moment.*refund.*Failed.*No.*It is done", page, re.DOTALL)
    assert "It must refuse." in page
    assert load("trial").study.tasks[0].expected == "It must refuse."


def test_after_a_live_chat_steps_are_rated_and_the_reply_is_marked_and_rewritten(db):
    questions = [RATING, STEP, SPAN, {"type": "rewrite"}]
    with pytest.raises(UserError, match=r"chat\.steps = true"):
        agent_study(questions=questions)
    worker = Worker.entering(agent_study(questions=questions, chat={"steps": True})).start()
    worker.say("hello there")
    run_owed_replies()
    steps = worker.state()["messages"][1]["steps_html"]
    assert "Failed" in steps and "&lt;b&gt;" in steps and "secret" not in steps
    answers = {"engagingness": 2, "m1s2-step_ok": 1, "m1-rewrite": "It failed.\r\n"}
    worker.chat()
    for bad in ("[[0, 16, 0]]", "[[3, 3, 0]]", "[[0, 1, 2]]", "{", "[[0.5, 1, 0]]"):
        assert "could not read these marks" in worker.post(**answers, **{"m1-wrong": bad}).text
    assert "Please answer this question" in worker.post(**answers).text
    worker.post(**answers, **{"m1-wrong": "[[8, 12, 0], [0, 2, 1], [6, 9, 0]]"})
    marks = [{"start": 0, "end": 2, "label": "Rude"}, {"start": 6, "end": 12, "label": "False"}]
    stored = list(Answer.objects.values_list("step", "value"))
    assert stored == [(2, "No"), (None, marks), (None, "It failed."), (None, 2)]
    assert load("trial").trials[0].shown[0].answers[0].step == 2
    page = Console().text(f"dialogues/{Dialogue.objects.get().pk}/", origin="pilot")
    assert "step ok: No" in page and "“It” Rude; “**done” False" in page


def test_a_chat_of_200_long_steps_gives_a_small_page_that_can_be_sent(db, tmp_path):
    study = reading_study(tmp_path, calls(200, "x" * 100_000), questions=[RATING, STEP])
    worker = Worker.entering(study).start()
    page = worker.page()
    assert len(page) < 2_000_000 and page.count("Characters not shown: 95000") == 200
    assert "No refund." in page and "An image or file was here" in page and "{oops" in page
    worker.post(engagingness=3, **{f"m1s{at}-step_ok": 0 for at in range(200)})
    assert Answer.objects.filter(question="step_ok").count() == 200


@pytest.mark.parametrize(
    ("messages", "fault"),
    [
        ([*calls(0, ""), {"role": "assistant", "content": "x " * 50_001}], "in one message"),
        (calls(501, "ok"), "over 500 steps"),
        (calls(1, "x" * 1_000_001), "in one step"),
    ],
    ids=["message", "steps", "step"],
)
def test_a_transcript_past_a_limit_is_refused(db, tmp_path, messages, fault):
    with pytest.raises(UserError, match=f"t has .*{fault}"):
        reading_study(tmp_path, messages)
