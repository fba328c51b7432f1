"""Only a deliberate act sets an answer or leaves a page, and nothing typed is dropped unsaid."""

import pytest
from playwright.sync_api import expect

from surveys.models import Answer, Message, Participation
from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from tests.support import assert_accessible, bots
from tests.support.fake_openai import FakeOpenAI
from tests.support.sitting import Worker
from tests.support.studies import RATING, make_study

pytestmark = pytest.mark.django_db(transaction=True)

WARMTH = {"name": "warmth", "type": "slider", "text": "How warm?"}
UNDER_REPLY = {"name": "sense", "text": "Sensible?", "about": "reply", "min": 0, "max": 10}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def say(page, text):
    expect(page.locator("#send")).to_be_enabled()
    page.locator("#text").fill(text)
    page.keyboard.press("Enter")


def swipe(page, start, across, down):
    finger = page.context.new_cdp_session(page)
    for kind, share in [("touchStart", 0), *[("touchMove", n / 4) for n in range(1, 5)]]:
        point = {"x": start[0] + share * across, "y": start[1] + share * down}
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_scrolling_changes_no_answer_and_a_lone_reason_is_not_dropped(site, phone):
    optional = {**RATING, "name": "extra", "required": False, "reason": True}
    worker = Worker.entering(make_study(questions=[WARMTH, RATING, optional])).start().chat()
    phone.goto(site.url + worker.path)
    slider, number = phone.get_by_role("slider"), phone.get_by_role("spinbutton")

    def on_slider(share):
        slider.evaluate("(range) => range.scrollIntoView({ block: 'center' })")
        box = slider.bounding_box()
        return box["x"] + share * box["width"], box["y"] + box["height"] / 2

    swipe(phone, on_slider(0.2), 3, -40)
    expect(number).to_have_value("")
    swipe(phone, on_slider(0.5), 300, 3)
    expect(number).to_have_value("100")
    number.fill("88")
    number.hover()
    phone.mouse.wheel(0, 40)
    swipe(phone, on_slider(0.2), 3, -40)
    expect(slider).to_have_value("88")
    phone.get_by_label("4").first.click()
    phone.keyboard.press("ArrowDown")

    phone.get_by_label("Why?").fill("It was rude")
    press(phone, "Send my answers")
    expect(phone.get_by_text("or delete the reason")).to_be_in_viewport()
    phone.get_by_label("1").last.check()
    press(phone, "Send my answers")
    expect(phone.get_by_role("heading", name="Thank you!")).to_be_visible()
    stored = Answer.objects.values_list("value", "reason")
    assert list(stored) == [(88, ""), (4, ""), (1, "It was rude")]


def test_typing_in_the_chat_neither_rates_nor_leaves(site, page):
    why = {**UNDER_REPLY, "name": "tone", "text": "Polite?", "reason": True}
    chat = {"min_turns": 1, "max_turns": 2}
    slow = {"a": bots.plugin(bots.GatedBot)}
    worker = Worker.entering(make_study(questions=[RATING, UNDER_REPLY, why], chat=chat, bots=slow))
    page.goto(site.url + worker.start().path)
    box, polite = page.locator("#text"), page.get_by_role("group", name="Polite?").last
    bots.gate.set()
    say(page, "hello there")
    page.get_by_role("group", name="Sensible?").get_by_role("button").first.focus()
    page.keyboard.type("10\n")
    polite.get_by_role("button", name="7").click()
    page.keyboard.type("2 kids here")
    expect(box).to_have_value("2 kids here")
    press(page, "Finish the chat")
    expect(page.get_by_text("has not been sent")).to_be_visible()
    assert_accessible(page)

    bots.gate.clear()
    box.press("Enter")
    expect(box).to_have_value("")
    page.keyboard.type("and one")
    bots.gate.set()
    expect(page.locator("#hint")).to_have_text("The chat is complete.")
    page.keyboard.type(" dog\n")
    expect(box).to_be_focused()
    page.get_by_role("group", name="Sensible?").last.get_by_role("button", name="3").click()
    polite.get_by_role("button", name="5").click()
    press(page, "Go to the questions")
    press(page, "Go on without it")
    expect(page.get_by_text("How was your partner?")).to_be_visible()
    assert [answer.value for answer in Answer.objects.all()] == [10, 7, 3, 5]
    assert Message.objects.get(position=2).text == "2 kids here"


def test_a_network_that_blocks_sockets_is_found_out_before_consent(site, page):
    worker, is_blocking = Worker.entering(make_study()), [True]
    page.route_web_socket(
        "**/*", lambda socket: socket.close() if is_blocking else socket.connect_to_server()
    )
    page.goto(site.url + worker.path)
    expect(page.get_by_text("WebSockets")).to_be_visible()
    press(page, "I agree to take part")
    expect(page.get_by_text("WebSockets")).to_be_focused()
    assert worker.participation.consented_at is None

    is_blocking.clear()
    press(page, "I agree to take part")
    expect(page.get_by_role("button", name="Start the chat")).to_be_visible()
    is_blocking.append(True)
    press(page, "Start the chat")
    expect(page.locator("#chat-blocked")).to_be_visible()


def test_a_worker_who_types_on_while_offline_is_still_warned(site, page):
    worker, sockets = Worker.entering(make_study(chat={"message_seconds": 59})).start(), []
    page.route_web_socket(
        "**/*", lambda new: new.close() if sockets else sockets.append(new.connect_to_server())
    )
    page.goto(site.url + worker.path)
    expect(page.locator("#send")).to_be_enabled()
    page.context.set_offline(True)
    sockets[0].close()
    expect(page.locator("#hint")).to_contain_text("Connecting")
    page.locator("#text").press_sequentially("still here")
    expect(page.locator("#time-warning")).to_contain_text("We cannot reach the site")
    expect(page.get_by_role("timer")).to_be_visible()


def test_three_tabs_of_a_plain_link_give_a_browser_one_sitting(site, page):
    address = post(propose(make_study(), "link"), "ada").entry_url
    tabs = [page, page.context.new_page(), page.context.new_page()]
    for tab in tabs:
        tab.goto(address)
    buttons = ["I agree to take part"] * 2 + ["I do not agree"]
    for tab, button, said in zip(
        tabs, buttons, ["How it works", "Welcome back", "already agreed"], strict=True
    ):
        press(tab, button)
        expect(tab.get_by_text(said)).to_be_visible()
    assert Participation.objects.exclude(consented_at=None).count() == 1


def test_side_by_side_a_stream_breaks_off_and_the_last_reply_is_filtered(site, phone):
    with FakeOpenAI() as first, FakeOpenAI() as second:
        first.seconds_between_lines, half = 0.02, "You can return the kettle if you " * 4
        first.script({"content": half, "finish_reason": "error"}, "Within 14 days.")
        first.script({"content": half, "finish_reason": "content_filter"})
        model = {"kind": "openai", "model": "m", "starts_in_reasoning": False}
        study = make_study(
            side_by_side=True,
            bots={"a": model | {"base_url": first.url}, "b": model | {"base_url": second.url}},
            questions=[{"type": "vote", "about": "turn"}],
            chat={"markdown": True, "stream": True, "stream_speed": 1000},
        )
        phone.goto(site.url + Worker.entering(study).start().path)
        for turn, said in enumerate(["Within 14 days.", "A content filter stopped this reply."]):
            say(phone, "Can I return it?")
            expect(phone.locator("#messages").get_by_text(said)).to_be_visible()
            expect(phone.get_by_text("it was started again")).to_be_visible(visible=not turn)
            press(phone, "It is a tie")
        press(phone, "Continue")
        expect(phone.get_by_role("heading", name="Thank you!")).to_be_visible()
    assert len(first.requests) == 3 and not Message.objects.filter(text__contains="kettle")
