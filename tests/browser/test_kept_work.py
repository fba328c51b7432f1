"""A worker on a phone, with a bad line and a wandering thumb, loses nothing."""

import pytest
from playwright.sync_api import expect

from evalsite.server import serve_in_thread
from surveys.models import Answer, Participation
from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from tests.support import assert_accessible
from tests.support.clock import pass_time
from tests.support.sitting import Worker
from tests.support.studies import RATING, make_study

pytestmark = pytest.mark.django_db(transaction=True)

WARMTH = {"name": "warmth", "type": "slider", "text": "How warm?"}
SENSE = {"name": "sense", "text": "Sensible?", "options": ["Yes", "No"], "about": "reply"}
COMMENTS = {"name": "comments", "type": "text", "text": "Anything else?", "about": "sitting"}
ONE_TURN = {"min_turns": 1, "max_turns": 1}


def press(page, name):
    page.get_by_role("button", name=name).click()


def sees(page, words):
    expect(page.get_by_text(words)).to_be_in_viewport()


def test_a_change_of_mind_a_double_click_and_a_closed_tab(site, phone):
    check = {"text": "Pick blue.", "options": ["Red", "Blue"], "answer": "Blue"}
    study = make_study(pay={"reward": 2}, comprehension_check=check, chat=ONE_TURN)
    link = post(propose(study, "link", 1), "ada").entry_url
    phone.goto(link)
    press(phone, "I do not agree")
    sees(phone, "no payment is due")
    assert_accessible(phone)
    press(phone, "Go back to the consent page")
    press(phone, "I agree to take part")
    start = phone.get_by_role("button", name="Start the chat")
    takes_clicks_at_first = """(button) => {
        const actions = button.parentElement;
        actions.replaceWith(actions);  // As on a page that has just appeared.
        const [animation] = actions.getAnimations();
        animation.currentTime = 450;
        return getComputedStyle(button).pointerEvents !== "none";
    }"""
    assert not start.evaluate(takes_clicks_at_first)
    phone.get_by_label("Red").check()
    start.click()
    sees(phone, "That was not the right answer")
    phone.get_by_label("Blue").check()
    start.click()
    expect(phone.get_by_role("button", name="Send")).to_be_enabled()
    phone.get_by_label("Your message").fill("half a thou")

    again = phone.context.new_page()
    phone.close()
    again.goto(link)
    sees(again, "Welcome back")
    expect(again.get_by_label("Your message")).to_have_value("half a thou")
    expect(again.get_by_label("Your message")).to_be_in_viewport()
    assert Participation.objects.count() == 1


def test_a_rating_and_the_finish_clicked_during_a_restart_arrive(phone):
    worker = Worker.entering(make_study(questions=[RATING, SENSE], chat=ONE_TURN)).start()
    with serve_in_thread() as url:
        phone.goto(url + worker.path)
        expect(phone.get_by_role("button", name="Send")).to_be_enabled()
        phone.get_by_label("Your message").fill("hello there")
        press(phone, "Send")
        expect(phone.get_by_role("button", name="Yes")).to_be_visible()
    sees(phone, "Connecting…")
    press(phone, "Yes")
    expect(phone.get_by_role("button", name="Yes")).to_have_attribute("aria-pressed", "true")
    press(phone, "Go to the questions")
    sees(phone, "we will send that")
    with serve_in_thread(int(url.rpartition(":")[2])):
        sees(phone, "How was your partner?")
    assert Answer.objects.get().value == "Yes"


def test_the_questions_survive_touch_enter_time_a_dead_line_and_a_second_tab(site, phone):
    story = {"name": "story", "type": "text", "text": "What happened?", "required": True}
    questions = [{**RATING, "reason": True}, WARMTH, story, COMMENTS]
    worker = Worker.entering(make_study(questions=questions, pay={"reward": 2})).start().chat()
    pass_time(845)
    phone.goto(site.url + worker.path)
    sees(phone, "Are you still there?")
    phone.get_by_label("4").check()
    expect(phone.get_by_text("Are you still there?")).to_be_hidden()
    assert worker.participation.seconds_left > 600

    phone.get_by_role("slider").tap()
    phone.reload()
    expect(phone.get_by_role("spinbutton")).to_have_value("50")
    phone.get_by_label("What happened?").first.fill(" ")
    posts = []
    phone.on("request", lambda request: posts.append(request.post_data or ""))
    phone.get_by_label("Why?").press("Enter")
    phone.get_by_role("spinbutton").press("Enter")
    assert not any("warmth" in body for body in posts)
    press(phone, "Send my answers")
    sees(phone, "Please answer this question.")
    long_story = "\n".join(["x" * 99] * 19 + ["x" * 95])
    phone.get_by_role("textbox", name="What happened?").fill(long_story)

    second = phone.context.new_page()
    second.goto(site.url + worker.path)
    second.get_by_label("2").check()
    phone.context.set_offline(True)
    press(phone, "Send my answers")
    sees(phone, "We cannot reach the site")
    phone.context.set_offline(False)
    phone.get_by_role("textbox", name="Anything else?").fill("Thanks")
    press(second, "Send my answers")
    sees(second, "did not store the ones")

    pass_time(901)
    phone.reload()
    sees(phone, "The reward of $2.00")
    expect(phone.get_by_role("textbox")).to_have_value("Thanks")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360
    press(phone, "Send my answers")
    sees(phone, "Your answers are saved")
    assert list(Answer.objects.values_list("value", flat=True)) == [4, 50, long_story, "Thanks"]
    phone.wait_for_load_state()
    assert phone.evaluate("localStorage.length") == 0
