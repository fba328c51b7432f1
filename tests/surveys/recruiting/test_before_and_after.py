"""Nothing is used up before consent, and every last page says what is owed."""

import pytest
from django.test import Client

from surveys.entry import link_limits
from surveys.marketplaces.link import LinkRecruiter
from surveys.models import Participation
from surveys.payments import review
from surveys.recruiting import posting
from surveys.sitting.entry import worker_path
from tests.support.clock import pass_time

SCANNER = "192.0.2.9"


def agree(browser, url):
    path = browser.get(url).url
    return browser.post(path, {"step": "entered.0.0", "consent": "yes"}, follow=True).text


def last_page(person):
    return Client().get(worker_path(person.participation)).text


def test_visits_take_no_place_and_no_allowance_but_consent_does(new_world):
    world = new_world("link", pay={"budget": 2})
    url = world.post(1).entry_url
    paths = [Client().get(url).url for _ in range(5)]
    assert world.books().committed == 200
    assert "How it works" in agree(Client(), url)
    late = Client().post(paths[0], {"step": "entered.0.0", "consent": "yes"}, follow=True).text
    assert "places in this study are taken" in late
    pass_time(901)
    assert "Before you begin" in Client().post(paths[0], {"reopen": "yes"}, follow=True).text


def test_a_link_takes_nobody_whom_its_budget_could_not_pay(new_world):
    world = new_world("link", pay={"budget": 2})
    url = world.post(1).entry_url
    first, second = (world.person().enter(url) for _ in range(2))
    first.consent().leave("failed", "bot_failed")
    assert second.consent().participation.status == "turned_away"


def test_personal_links_survive_a_mail_scanner(new_world):
    url = new_world("link").post(10).entry_url
    links = [f"{url}?worker=w{number}" for number in range(4)]
    for link in links:
        Client(REMOTE_ADDR=SCANNER).get(link)
    pass_time(901)
    for number, link in enumerate(links):
        assert "How it works" in agree(Client(REMOTE_ADDR=f"198.51.100.{number}"), link)
    assert Participation.objects.count() == 4


def test_opening_many_consent_pages_first_does_not_get_round_the_allowance(new_world, monkeypatch):
    monkeypatch.setattr(link_limits, "OPEN_VISITS_PER_NETWORK", 3)
    url = new_world("link").post(10).entry_url
    paths = [Client().get(url).url for _ in range(3)]
    assert Client().get(url).status_code == 403
    for path in paths:
        page = Client().post(path, {"step": "entered.0.0", "consent": "yes"}, follow=True).text
    assert "from your network today" in page


def test_a_stopped_link_takes_no_consent_from_a_page_left_open(new_world):
    world = new_world("link")
    person = world.person().enter(world.post(3).entry_url)
    posting.stop(world.recruitment, "ada")
    assert "has closed" in last_page(person.consent())


def test_a_plain_link_resumes_by_cookie_and_works_without(new_world):
    url, browser = new_world("link").post(1).entry_url, Client()
    browser.get(url)
    assert not browser.cookies
    agree(browser, url)
    assert "Welcome back" in browser.get(url, follow=True).text  # Although the link is now full.
    for other in ("?new=1", "?worker=kim"):
        assert browser.get(url + other).status_code == 409
    browser.cookies["sitting"] = "damaged"
    assert browser.get(url).status_code == 409


@pytest.mark.parametrize("via", ["prolific", "mturk"])
def test_a_refusal_can_be_undone_until_the_place_is_given_back(new_world, via):
    world = new_world(via)
    world.post(2)
    unsure, gone = (world.person().accept().enter().consent(agreed=False) for _ in range(2))
    assert unsure.enter().participation.status == "declined"
    gone.give_back()
    world.sync()
    for person in (unsure, gone):
        Client().post(worker_path(person.participation), {"reopen": "yes"})
    assert unsure.finish().participation.status == "finished"
    if via == "prolific":  # Mechanical Turk does not report a return.
        assert gone.participation.status == "declined"


@pytest.mark.parametrize("via", ["link", "prolific", "mturk"])
def test_every_ending_says_what_is_owed_and_only_earners_get_a_code(new_world, via):
    world = new_world(via, recruiting={"link": {"entries_per_address": 10}})
    url = world.post(10).entry_url

    def arrive():
        return world.person().enter(url) if via == "link" else world.person().accept().enter()

    unpaid = [
        arrive().consent(agreed=False),
        arrive().consent().leave("screened_out", "comprehension_check"),
        arrive().consent().leave("abandoned", "timed_out_briefing"),
    ]
    for page in map(last_page, unpaid):
        assert "payment is due" in page
        assert "code" not in page
        assert ("Please return" in page) == (via != "link")
    failed, finished = arrive().consent().leave("failed", "bot_failed"), arrive().finish()
    assert "The full reward of $2.00 is due to you" in last_page(failed)
    assert "$2.00 is paid once the researcher has reviewed" in last_page(finished)
    assert all("Your completion code" in last_page(each) for each in (failed, finished))
    if via == "link":
        review.reject(finished.submission, "No effort.", "low_effort", "ada")
        assert "has not approved the reward" in last_page(finished)


def test_two_tabs_of_a_plain_link_share_one_sitting(new_world):
    url, browser = new_world("link").post(3).entry_url, Client()
    first, second = (browser.get(url).url for _ in range(2))
    for path in (first, second):
        page = browser.post(path, {"step": "entered.0.0", "consent": "yes"}, follow=True).text
    assert "Welcome back" in page and "How it works" in page
    assert Participation.objects.exclude(consented_at=None).count() == 1
    assert "Welcome back" not in agree(browser, f"{url}?new=1")
    assert Participation.objects.exclude(consented_at=None).count() == 2


def test_a_worker_whose_other_request_overtakes_this_one_gets_one_sitting(new_world, monkeypatch):
    url = f"{new_world('link').post(3).entry_url}?worker=kim"

    def overtake(*_):
        monkeypatch.undo()
        Client().get(url)

    monkeypatch.setattr(LinkRecruiter, "verify", overtake)
    assert "Before you begin" in Client().get(url, follow=True).text
    assert Participation.objects.count() == 1
