"""Raters judge an agent's steps, and mark and correct its replies."""

import json

import pytest
from playwright.sync_api import expect

from analysis.api import build_report, load
from surveys.models import Answer, Message
from surveys.study_file.reading import preset_text
from tests.browser.test_trials import rehearse_aside
from tests.support import assert_accessible
from tests.support.sitting import Worker
from tests.support.studies import RATING, make_study

pytestmark = pytest.mark.django_db(transaction=True)
STEP = {"name": "step_ok", "about": "step", "text": "Was this right?", "options": ["Yes", "No"]}
REPLY = "👨‍👩‍👧 The **tower is** 330 m \\* high.\n\n"
REPLY += "1. 1 fact: 北京是中国的首都\n2. See [it](http://a.test) or $x^2$"
PLACE_OF = """(bubble, [word, edge]) => {
    const walker = document.createTreeWalker(bubble, NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(word));
    const [range, at] = [new Range(), walker.currentNode.data.indexOf(word)];
    range.setStart(walker.currentNode, at);
    range.setEnd(walker.currentNode, at + word.length);
    const box = range.getBoundingClientRect();
    return [box.left + 1 + edge * (box.width - 2), box.top + box.height / 2];
}"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def test_the_chats_of_tau_bench_are_rated_step_by_step(site, phone, real_data):
    log = str(real_data / "tau-bench/gpt-4o-airline.json.gz")
    keys = {"transcripts": log, "bot_column": "file", "dialogues_per_sitting": 2}
    study = make_study(bots={}, questions=[RATING, STEP], chat={"markdown": True}, **keys)
    worker = Worker.entering(study).start()
    phone.goto(site.url + worker.path)
    wanted = []
    for number in (1, 2):
        expect(phone.get_by_text(f"Page {number} of 2")).to_be_visible()
        calls = [
            (message.pk, at, step)
            for message in worker.seat.dialogue.messages.all()
            for at, step in enumerate(message.steps)
            if step["kind"] == "tool"
        ]
        steps = phone.locator(".step")
        expect(steps.locator("summary code")).to_have_text([step["name"] for *_, step in calls])
        for step in steps.all()[:1]:
            expect(step.locator("dd.result")).to_be_hidden()
            step.locator("summary").click()
            expect(step.locator("dd.result")).to_be_visible()
        for order, (pk, at, _step) in enumerate(calls):
            wanted.append((pk, at, ["Yes", "No"][order % 2]))
            phone.get_by_role("group", name="Was this right?").nth(order).get_by_label(
                wanted[-1][2]
            ).check()
        assert phone.evaluate("document.documentElement.scrollWidth") <= 360
        phone.get_by_role("radio", name="4").check()
        press(phone, "Send my answers")
    expect(phone.get_by_role("heading", name="Thank you!")).to_be_visible()
    given = Answer.objects.filter(question="step_ok").values_list("message", "step", "value")
    assert wanted and list(given) == wanted


def test_a_reply_is_marked_by_mouse_touch_and_keyboard_and_then_corrected(site, phone, tmp_path):
    said = [{"role": "user", "content": "Tell me"}, {"role": "assistant", "content": REPLY}]
    (tmp_path / "log.jsonl").write_text(json.dumps({"model": "m", "messages": said}))
    span = {"name": "wrong", "type": "span", "labels": ["False", "Vague"]}
    keys = {"transcripts": str(tmp_path / "log.jsonl"), "chat": {"markdown": True}}
    study = make_study(bots={}, questions=[RATING, span, {"type": "rewrite"}], **keys)
    phone.goto(site.url + Worker.entering(study).start().path)
    bubble = phone.locator(".markable")

    def place(word, edge=0.5):
        bubble.evaluate("(bubble) => bubble.scrollIntoView({ block: 'center' })")
        return bubble.evaluate(PLACE_OF, [word, edge])

    start, end = place("is", 0), place("330", 1)
    phone.mouse.move(*start)
    phone.mouse.down()
    phone.mouse.move(*end, steps=3)
    phone.mouse.up()
    press(phone, "False")
    for word in ("北京", "中国"):
        phone.touchscreen.tap(*place(word))
    phone.get_by_role("button", name="Vague").tap()
    for keys in (["Home", "Shift+ArrowRight"], ["End"], ["ArrowLeft"]):
        for key in (*keys, "Enter", "Enter"):
            phone.keyboard.press(key)
    phone.get_by_role("listitem").filter(has_text="or").last.get_by_role("button").click()

    press(phone, "Edit this reply")
    expect(phone.get_by_role("textbox")).to_have_value(REPLY)
    phone.get_by_role("textbox").fill("It is 330 m high.")
    phone.reload()
    expect(phone.locator(".marks li")).to_have_count(4)
    expect(bubble.locator(".marked").first).to_have_text("👨‍👩‍👧 The")
    assert_accessible(phone)
    phone.get_by_role("radio", name="4").check()
    press(phone, "Send my answers")
    expect(phone.get_by_role("heading", name="Thank you!")).to_be_visible()
    text = Message.objects.get(position=1).text
    marks = [(text[m["start"] : m["end"]], m["label"]) for m in Answer.objects.first().value]
    assert marks == [
        ("👨‍👩‍👧 The", "False"),
        ("is** 330", "False"),
        ("北京是中国", "Vague"),
        ("$x^2$", "False"),
    ]
    assert Answer.objects.get(question="rewrite").value == "It is 330 m high."


def test_the_preset_agent_is_rehearsed_and_reported(site):
    rehearse_aside(make_study(preset_text("agent")), 2, site)
    asked = set(Answer.objects.values_list("question", flat=True))
    assert asked == {"success", "overall", "step_quality", "claims", "rewrite"}
    report = build_report(load("agent"), origin="simulated")
    assert {"tool_calls", "step_labels", "marked_text"} <= report.tables.keys()
    assert "a majority for yes on success" in report.findings["The log's outcome"][0]
