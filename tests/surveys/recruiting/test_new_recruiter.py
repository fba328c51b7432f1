"""Follows the recipe for a recruiter in docs/programming/development.md."""

import pytest

from evalsite.console.paying.recruiting import PostForm
from surveys.marketplaces.interface import Arrival, BadArrival, HandBack, Outcome, Recruiter
from surveys.marketplaces.recruiters import RECRUITERS
from surveys.models import Recruitment
from surveys.views.exits import hand_back
from tests.surveys.recruiting.world import TurnedAway


class PanelRecruiter(Recruiter):
    endpoints = {Recruitment.Endpoint.MANUAL: "Our department's panel"}

    def identify(self, query):
        if not query.get("member", "").isdigit():
            raise BadArrival("Please open the study from the panel.")
        return Arrival(self.recruitment.postings.latest("pk"), query["member"], "")

    def hand_back(self, submission, outcome):
        if outcome != Outcome.FINISHED:
            return HandBack("You can close this page.")
        return HandBack(url=f"https://panel.example/done?code={submission.code}")


def test_a_new_recruiter_is_one_class_and_one_line(new_world, monkeypatch):
    monkeypatch.setitem(RECRUITERS, "panel", f"{__name__}.PanelRecruiter")
    world = new_world("panel")
    assert PostForm({"way": "panel manual live"}).is_valid()
    posted = world.recruit("post", "--via", "panel", "--places", 2, "--yes", "--no-preflight")
    url = world.recruitment.entry_url
    assert url in posted and "Panel (paid by hand)" in posted
    with pytest.raises(TurnedAway, match="from the panel"):
        world.person().enter(url)
    person = world.person().enter(f"{url}?member=17").finish()
    assert hand_back(person.participation, person.submission).url.endswith(person.submission.code)
    world.recruit("pay", "--yes")
    assert f"{person.submission.code},17,reward,2.00,USD" in world.recruit("lists")
    world.recruit("settle", "--batch", 1, "--paid")
    assert (world.books().paid, world.books().balanced) == (200, True)
