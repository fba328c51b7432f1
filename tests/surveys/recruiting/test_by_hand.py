"""A plain link, and Prolific without a token."""

import re

import pytest
from django.core.management import CommandError
from django.test import Client

from surveys.payments import review
from surveys.recruiting import posting
from surveys.views.exits import describe_pay, hand_back
from tests.surveys.recruiting.world import TurnedAway


@pytest.fixture
def link(new_world):
    return new_world("link")


def follow(world, query=""):
    return world.person().enter(world.recruitment.entry_url + query)


def test_a_link_gives_each_worker_a_code_that_the_payment_list_repeats(link):
    link.post(20)
    anonymous, named = follow(link).finish(), follow(link, "?worker=kim@lab.test").finish()
    follow(link).consent(agreed=False)
    codes = [
        hand_back(person.participation, person.submission).code for person in (anonymous, named)
    ]
    assert codes[0] != codes[1]
    assert "2 listed for you to pay by hand" in link.recruit("pay", "--yes")
    listing = link.recruit("lists")
    assert f",{codes[0]},,reward,2.00,USD\n" in listing
    assert f",{codes[1]},kim@lab.test,reward,2.00,USD\n" in listing
    link.recruit("settle", "--through", re.search(r"--through (\d+)", listing)[1], "--paid")
    assert (link.books().paid, link.books().balanced) == (400, True)
    with pytest.raises(CommandError, match="Nothing is listed"):
        link.recruit("lists")


def test_volunteers_are_promised_and_owed_nothing(new_world):
    world = new_world("link", pay={"reward": 0})
    world.post(1)
    follow(world).finish()
    world.pay()
    assert (describe_pay(world.study), world.owed(), world.books().balanced) == ("", [], True)


def test_a_named_worker_resumes_and_a_formula_is_no_name(link):
    link.post(3)
    assert follow(link, "?worker=w1").participation == follow(link, "?worker=w1").participation
    with pytest.raises(TurnedAway, match="damaged"):
        follow(link, "?worker=-1")


def test_a_link_keeps_to_its_places_and_says_why_it_refuses(link):
    recruitment = link.post(1)
    first = follow(link).consent()
    with pytest.raises(TurnedAway, match="places in this study are taken"):
        follow(link)
    first.leave("abandoned", "timed_out_briefing")
    for change, words in [(posting.pause, "is paused"), (posting.stop, "has closed")]:
        change(recruitment, "ada")
        with pytest.raises(TurnedAway, match=words):
            follow(link)
    assert link.person().visit("/join/wrong/").status_code == 404


def test_one_network_cannot_drain_a_link(link):
    url = link.post(10).entry_url
    addresses = ["2001:db8::1", "2001:db8::2", "2001:db8::3", "2001:db8:0:1::1", "192.0.2.1"]
    statuses = []
    for address in addresses:
        browser = Client(REMOTE_ADDR=address)
        response = browser.get(url)
        statuses.append(response.status_code)
        if response.status_code == 302:
            browser.post(response.url, {"step": "entered.0.0", "consent": "yes"})
    assert statuses == [302, 302, 403, 302, 302]


def test_prolific_without_a_token_gets_a_url_codes_and_bulk_lists(new_world, tmp_path):
    world = new_world("prolific", recruiting={"prolific": {"study_id": "abc"}})
    told = world.recruit(
        "post", "--via=prolific", "--endpoint=manual", "--places=5", "--yes", "--no-preflight"
    )
    template = re.search(r"URL: (\S+)", told)[1]

    def arrive(participant, study="abc"):
        ids = {"PROLIFIC_PID": participant, "STUDY_ID": study, "SESSION_ID": f"s{participant}"}
        return world.person().enter(re.sub(r"\{\{%(\w+)%\}\}", lambda it: ids[it[1]], template))

    good, bad = arrive("p1").finish(), arrive("p2").finish()
    with pytest.raises(TurnedAway, match="another study"):
        arrive("p3", study="xyz")
    way = hand_back(good.participation, good.submission)
    assert way.url == f"https://app.prolific.com/submissions/complete?cc={way.code}"
    assert f"{way.code} (finished)" in told

    review.reject(bad.submission, "No effort at all. " * 6, "low_effort", "ada")
    world.recruit("pay", "--yes")
    world.recruit("bonus", good.submission.pk, "--amount=0.3", "--reason=Thanks", "--yes")
    world.recruit("lists", "--out", tmp_path)
    assert (tmp_path / "prolific-approve.txt").read_text() == "p1\n"
    assert (tmp_path / "prolific-bonuses.txt").read_text() == "p1,0.30\n"
    assert world.sandbox.faults.calls == 0
