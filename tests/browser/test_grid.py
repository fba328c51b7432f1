"""Items on one scale are a grid, which a keyboard and a thumb can both fill in."""

import pytest
from playwright.sync_api import expect

from surveys.study_file.reading import preset_text
from tests.support import assert_accessible
from tests.support.sitting import Worker
from tests.support.studies import make_study

pytestmark = pytest.mark.django_db(transaction=True)


def items(worker, page_name):
    given = worker.participation.answers.filter(page=page_name).exclude(question="reason")
    return list(given.values_list("value", flat=True))


def test_a_control_worker_answers_by_keyboard_and_then_on_a_phone(site, page, phone):
    study = make_study(preset_text("effect"))
    worker = Worker.entering(study, arm=study.arms.get(name="control"))
    worker.post(consent="yes")
    page.goto(site.url + worker.path)
    expect(page.locator(".item-grid-head").get_by_text("Strongly agree")).to_be_visible()
    headings = page.locator(".item-grid-head > span")
    for point in (0, 6):
        heading = headings.nth(point).bounding_box()
        for row in page.locator(".item-grid .question").all():
            button = row.get_by_role("radio").nth(point).bounding_box()
            assert heading["x"] < button["x"] < heading["x"] + heading["width"]
    assert_accessible(page)
    page.get_by_role("radio", name="1 Strongly disagree").first.focus()
    for key in ["ArrowRight", "Tab", "Space", "Tab", "ArrowRight", "ArrowRight", "Tab"]:
        page.keyboard.press(key)
    page.keyboard.type("It would help parents.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Chance decides")).to_be_visible()
    assert items(worker, "screening") == [2, 1, 3]

    worker.post()
    phone.goto(site.url + worker.path)
    assert phone.evaluate("document.documentElement.scrollWidth <= innerWidth")
    rows = phone.locator(".item-grid .question")
    expect(rows.last.get_by_text("Strongly agree")).to_be_visible()
    for row in (rows.first, rows.last):
        row.locator(".option").last.tap()
    phone.get_by_role("button", name="Continue").tap()
    expect(rows.nth(1).get_by_role("radio").first).to_be_focused()
    assert_accessible(phone)
    rows.nth(1).locator(".option").first.tap()
    phone.get_by_role("button", name="Continue").tap()
    expect(phone.get_by_text("Your answers are saved.")).to_be_visible()
    assert items(worker, "after") == [7, 1, 7]
