"""Old tabs, double clicks and interruptions lose nothing, and pages keep up with the truth."""

import re
from datetime import timedelta

from django.contrib.sessions.models import Session
from django.utils import timezone
from playwright.sync_api import expect

from surveys.entry.admission import admit
from surveys.models import Heartbeat, Message, Study
from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from surveys.studies import set_status
from surveys.wizard import desk
from tests.browser.test_console import PHONE, assert_usable, open_tab
from tests.support.console import PASSWORD, log_in
from tests.support.processes import wait_until
from tests.support.sitting import Worker
from tests.support.studies import make_study, study_text

STUDY = "/console/studies/trial/"
# Headless Chromium never hides a page.
HIDE = """Object.defineProperty(document, "hidden", {value: true});
document.dispatchEvent(new Event("visibilitychange"))"""


def test_the_editor_keeps_its_text_and_an_old_tab_undoes_nothing(site, page):
    make_study()
    page.set_viewport_size(PHONE)
    log_in(page, site.url)
    page.goto(f"{site.url}{STUDY}settings/")
    editor, mine = page.get_by_label("Study file"), study_text(dialogues_per_bot=7)
    editor.fill(mine)
    page.get_by_role("button", name="Check it").click()
    expect(page.get_by_text("The file is valid")).to_be_visible()
    open_tab(page, "Overview")
    page.go_back()
    expect(editor).to_have_value(mine)

    newer = page.context.new_page()
    newer.goto(page.url)
    newer.get_by_label("Study file").fill(study_text(title="The newer title"))
    newer.get_by_role("button", name="Save").click()
    expect(newer.get_by_text("Saved. The earlier version")).to_be_visible()
    expect(newer.get_by_text("your unsaved text")).to_be_hidden()

    Session.objects.all().delete()
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Name", exact=True).fill("researcher")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_text("your unsaved text")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".difference")).to_contain_text('-title = "The newer title"')
    expect(page.locator("#editor .error li")).to_have_text([re.compile("^title was")])
    expect(editor).to_have_value(mine)
    assert Study.objects.get(name="trial").protocol.title == "The newer title"
    assert_usable(page)

    page.get_by_role("button", name="Overwrite with my text").click()
    expect(page.get_by_text("Saved. The earlier version")).to_be_visible()
    assert Study.objects.get(name="trial").source == mine
    editor.fill("oops")
    page.reload()
    page.get_by_role("button", name="Discard it").click()
    expect(editor).to_have_value(mine)


def test_the_overview_and_the_playground_show_how_things_stand(site, page):
    study = make_study()
    log_in(page, site.url)
    page.goto(site.url + STUDY)
    expect(page.get_by_text("Nobody has entered yet")).to_be_visible()
    Worker.entering(study, origin="live").complete()
    # What a server leaves behind when it stops in the middle of a rehearsal.
    places = post(propose(study, "link", 1, endpoint="manual", origin="simulated"), "researcher")
    Worker(admit(places, {})).start()
    set_status(study, "paused")
    expect(page.locator(".tiles dd").first).to_have_text("1 of 200")
    expect(page.get_by_text("Live data")).to_be_visible()
    expect(page.get_by_role("button", name="Resume study")).to_be_visible()

    page.get_by_role("link", name="Simulated").click()
    expect(page.get_by_text("Workers: 1 under way")).to_be_visible()
    long_ago = timezone.now() - timedelta(minutes=1)
    study.recruitments.update(created_at=long_ago)
    Heartbeat.objects.create(kind="rehearsal", subject=study.pk, seen_at=long_ago)
    expect(page.get_by_text("because the server had stopped")).to_be_visible()
    expect(page.get_by_text("Workers: 1 abandoned")).to_be_visible()
    assert study.recruitments.get().status == "stopped"

    page.get_by_role("link", name="Playground").click()
    page.get_by_role("combobox", name="Bot").select_option("echo")
    expect(page.get_by_role("heading", name="echo")).to_be_visible()


def test_the_desk_answers_only_the_question_that_was_read(site, page):
    arm = {"kind": "wizard", "scenario": "everest", "problem_rate": 0, "wait_seconds": 180}
    study = make_study(personas="none", bots={"everest": arm})
    Worker.entering(study, origin="live")  # So that the labels open on live data by default.
    log_in(page, site.url)
    page.goto(f"{site.url}{STUDY}wizard/live/")
    expect(page.get_by_text("Waiting for a question")).to_be_visible()
    for _ in range(3):
        Worker.entering(study).start().say("How tall is it?")
    _, second, third = desk.waiting_jobs(study)

    def on_show(job):
        return page.get_by_role("heading", name=f"dialogue {job.dialogue_id}")

    button = page.get_by_role("button", name="Send as correct").first
    button.hover()
    button.click()
    page.wait_for_timeout(450)
    page.mouse.down()
    page.mouse.up()
    expect(on_show(second)).to_be_visible()
    page.get_by_label("Or write your own").fill("It is rather t")
    assert desk.waiting_jobs(study) == [second, third]

    second.dialogue.jobs.update(leased_until=timezone.now())
    expect(on_show(third)).to_be_visible()
    expect(page.get_by_text("The time ran out")).to_be_visible()
    expect(page.get_by_text("Not sent:")).to_contain_text("It is rather t")
    expect(page.get_by_label("Or write your own")).to_be_empty()

    with page.expect_response(re.compile("/poll/")):  # So that none is on its way.
        pass
    page.evaluate(HIDE)
    wait_until(lambda: Message.objects.filter(position=1).count() == 3, "the answers", 60)
    assert not Heartbeat.objects.alive(Heartbeat.Kind.DESK).exists()

    page.get_by_role("link", name="Leave the desk").click()
    expect(page.get_by_text("Pilot data")).to_be_visible()
    page.get_by_role("button", name="Problem").first.click()
    counts = page.get_by_role("navigation", name="Answers to show")
    expect(counts).to_have_text(
        "All 3 Sound 2 Problem 1 Not in the bank 0 Corrected 1", use_inner_text=True
    )
