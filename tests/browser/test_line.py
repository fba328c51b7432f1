"""What a newcomer's browser does while it waits in line."""

import time

import pytest
from playwright.sync_api import expect

from evalsite import line
from surveys.models import Participation
from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from surveys.sandbox.prolific import signing
from surveys.sandbox.server import SandboxServer
from tests.support.processes import wait_until
from tests.support.studies import make_study

pytestmark = pytest.mark.django_db(transaction=True)
AGREE = "I agree to take part"


class Door:
    """Nobody is let in until it opens."""

    def __init__(self, monkeypatch):
        from evalsite.asgi import pages

        self.monkeypatch, self.line = monkeypatch, pages.application.line
        monkeypatch.setattr(line, "NEWCOMERS_AT_ONCE", 0)
        monkeypatch.setattr(line, "FIRST_WAIT_SECONDS", 0.05)
        monkeypatch.setattr(line, "LATER_WAIT_SECONDS", 120)

    def holds(self, count):
        """The times of arrival of those whose requests are held."""
        wait_until(lambda: len(self.line._waiting) == count, f"{count} in line")
        return [arrived for arrived, _ in self.line._waiting]

    def open(self, site, page):
        self.monkeypatch.setattr(line, "NEWCOMERS_AT_ONCE", 1)
        page.request.get(f"{site.url}/work/nobody/")  # The line moves whenever a page is served.


@pytest.fixture
def door(site, monkeypatch):
    return Door(monkeypatch)


def test_a_reload_keeps_the_place_and_a_closed_tab_gives_it_up(site, phone, door):
    study = make_study(recruiting={"keep_parameters": ["group"]})
    url = post(propose(study, "link", 5, origin="pilot"), "ada").entry_url
    phone.goto(f"{url}?group=a%26b+é", wait_until="commit")
    [first] = door.holds(1)
    other = phone.context.new_page()
    other.goto(url, wait_until="commit")
    door.holds(2)
    turn = door.line._waiting[0][1]
    phone.context.new_cdp_session(phone).send("Page.reload")
    wait_until(lambda: door.line._waiting[0][1] is not turn, "the reload")
    assert door.holds(2)[0] == first
    other.close()
    assert door.holds(1) == [first]
    door.open(site, phone)
    expect(phone.get_by_role("button", name=AGREE)).to_be_visible()
    assert [each.arrival for each in Participation.objects.all()] == [{"group": "a&b é"}]


def test_a_hit_waits_in_its_frame(site, page, door):
    with SandboxServer() as sandbox:
        post(propose(make_study(pay={"reward": 2}), "mturk", 1, sandbox_url=sandbox.url), "ada")
        page.goto(sandbox.url)
        page.get_by_role("link", name="Preview").click()
        door.holds(1)
        page.get_by_role("button", name="Accept HIT").click()
        wait_until(lambda: page.wait_for_timeout(20) or "workerId" in page.frames[-1].url, "a HIT")
        door.holds(1)
        door.open(site, page)
        expect(page.frame_locator("iframe").get_by_role("button", name=AGREE)).to_be_visible()
    assert Participation.objects.get().source == "mturk"


def test_a_signed_address_does_not_expire_in_line(site, page, door, monkeypatch):
    study = make_study(pay={"reward": 2}, recruiting={"prolific": {"secure_url": True}})
    # The token has expired by the time of their turn, and was fresh when they came.
    monkeypatch.setattr(signing, "TOKEN_SECONDS", -200)
    then = time.time_ns() - 300 * 10**9
    monkeypatch.setattr(line, "time_ns", iter([then, *[time.time_ns()] * 9]).__next__)
    with SandboxServer() as sandbox:
        post(propose(study, "prolific", 1, sandbox_url=sandbox.url), "ada")
        page.goto(sandbox.url)
        page.get_by_role("button", name="Take part").click(no_wait_after=True)
        wait_until(lambda: page.wait_for_timeout(20) or "/join/" in page.url, "the line")
        door.holds(1)
        door.open(site, page)
        expect(page.get_by_role("heading", level=1)).not_to_have_text("One moment")
        assert page.get_by_role("button", name=AGREE).is_visible()
