"""The presets of the newer kinds of trial, from posting to the report."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from playwright.sync_api import expect

from analysis.api import build_report, load
from surveys.models import Answer, Trial
from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from surveys.rehearsal.habits import Habits
from surveys.rehearsal.run import rehearse
from surveys.study_file.reading import preset_text
from surveys.study_file.wording import our_texts
from tests.support import assert_accessible
from tests.support.console import log_in
from tests.support.fake_openai import FakeOpenAI
from tests.support.studies import make_study

pytestmark = pytest.mark.django_db(transaction=True)
PHONE = {"width": 360, "height": 640}


def begin(page, study):
    page.set_viewport_size(PHONE)
    page.goto(post(propose(study, "link", 1, origin="pilot"), "ada").entry_url)


def press(page, name):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_role("button", name=name).click()


def say(page, text, send="Send"):
    expect(page.get_by_role("button", name=send, exact=True)).to_be_enabled()
    page.locator("#text").fill(text)
    page.get_by_role("button", name=send, exact=True).click()


def rehearse_aside(study, workers, site):
    """In a thread, since the browser holds this one's event loop."""
    with ThreadPoolExecutor(1) as pool:
        rehearsal = pool.submit(rehearse, study, workers, [site.url], habits=Habits()).result()
        pool.submit(connections.close_all)
    assert rehearsal.finished == workers


def pay_and_open_report(page, site, name):
    log_in(page, site.url)
    page.goto(f"{site.url}/console/studies/{name}/review/")
    page.locator("tbody a").first.click()
    assert_accessible(page)
    press(page, "Approve and pay")
    expect(page.get_by_text(re.compile(r"Submission \d+: "))).to_be_visible()
    # The first request for the report fails, and so does the first that asks about its progress.
    page.route("**/report/summary/**", lambda route: route.abort(), times=1)
    page.route(re.compile(r"/summary/.*asked="), lambda route: route.fulfill(status=502), times=1)
    page.goto(f"{site.url}/console/studies/{name}/report/")
    expect(page.locator("#answer")).to_be_visible()
    figure = page.locator("#answer img").bounding_box()
    assert figure["x"] + figure["width"] <= page.viewport_size["width"]


def test_the_preset_arena_gives_a_leaderboard_of_six_bots(site, page):
    study = make_study(
        preset_text("arena").replace("min_turns = 2", "min_turns = 1\ntyping_delay = 0")
    )
    begin(page, study)
    press(page, "I agree to take part")
    for _ in range(3):
        press(page, "Start the chat")
        say(page, "What do you do at weekends?")
        expect(page.locator("#messages .side")).to_have_count(2)
        page.reload()
        a, b = (page.locator("#messages .side").nth(n).bounding_box() for n in (0, 1))
        assert a["y"] == b["y"] and a["x"] + a["width"] <= b["x"]
        assert not any(bot in page.content() for bot in ("seq2seq", "memory"))
        press(page, "Finish the chat")
        page.get_by_label("B is better").check()
        assert_accessible(page)
        press(page, "Send my answers")
    expect(page.get_by_text("Your completion code")).to_be_visible()
    pay_and_open_report(page, site, "arena")
    winner = Trial.objects.first().dialogues()[1].arm.name
    expect(page.locator("#ranking")).to_contain_text(winner)

    rehearse_aside(study, 5, site)
    leaderboard = build_report(load("arena"), origin="simulated").tables["leaderboard"]
    assert set(leaderboard["bot"]) == set(study.protocol.bots) and leaderboard["n"].sum() == 30


def test_the_preset_transcripts_is_read_rated_and_reported(site, page):
    begin(page, make_study(preset_text("transcripts")))
    press(page, "I agree to take part")
    press(page, "Start reading")
    for number in range(1, 5):
        expect(page.get_by_text(f"Page {number} of 4")).to_be_visible()
        page.get_by_label("It is incorrect").first.check()
        page.get_by_role("radio", name="4").check()
        if number == 1:
            press(page, "Send my answers")
            expect(page.locator(".question.invalid")).to_be_in_viewport()
            expect(page.get_by_label("It is incorrect").first).to_be_checked()
            assert_accessible(page)
        page.get_by_label("None of these").last.check()
        press(page, "Send my answers")
    expect(page.get_by_text("Your completion code")).to_be_visible()
    assert [answer.value for answer in Answer.objects.all()[:3]] == [["It is incorrect"], [], 4]
    pay_and_open_report(page, site, "transcripts")
    expect(page.locator("#table3")).to_contain_text("4.00")


def test_four_prompts_are_compared_in_german_on_a_phone(site, page):
    english = {
        text for text, german in our_texts("de", with_study_texts=True).items() if text != german
    }

    def go_on(button):
        expect(page.get_by_role("button", name=button)).to_be_visible()
        shown = {line.strip() for line in page.locator("body").inner_text().splitlines()}
        assert not shown & english and not re.search(
            r"\b(the|you|your|and)\b", " ".join(shown), re.I
        )
        press(page, button)

    with FakeOpenAI() as server:
        server.outage = "Gern:\n\n1. **Erstens**\n2. Zweitens"
        bots = "".join(
            f'{name} = {{ kind = "openai", model = "m", base_url = "{server.url}", '
            f'system_prompt = "Antworte {name}. {{context}}" }}\n'
            for name in ("knapp", "warm", "formell", "genau")
        )
        text = re.sub(r"first = .*\nsecond = .*\n", bots, preset_text("assistant"))
        text = text.replace('language = "en"', 'language = "de"').replace("[2, 4]", "0")
        text = text.replace("max_turns = 8", "max_turns = 3")
        assert len(text.splitlines()) < 40
        study = make_study(text)
        begin(page, study)
        go_on("Ich stimme der Teilnahme zu")
        page.get_by_label("35 bis 54").check()
        go_on("Weiter")
        for _ in range(2):
            go_on("Chat beginnen")
            expect(page.get_by_role("heading", name="Ihre Aufgabe")).to_be_visible()
            for line in ("Können Sie mir helfen?", "Danke, und dann?"):
                say(page, line, "Senden")
            expect(page.locator("#messages strong")).to_have_count(2)
            go_on("Chat beenden")
            page.get_by_label("Ja", exact=True).check()
            page.get_by_role("radio", name="4").check()
            go_on("Antworten senden")
        expect(page.locator("#completion-code")).to_be_visible()
        assert page.locator("html").get_attribute("lang") == "de"
        rehearse_aside(study, 8, site)

    tables = build_report(load("assistant"), origin="simulated").tables
    assert list(tables["ranking"]["n"]) == [4] * 4
    for table, subgroup in (("tasks", "task"), ("subgroups", "age_group")):
        assert set(tables[table].query("question == 'success'")["subgroup"]) == {subgroup}
