"""More people arrive than the site can let in at once."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from evalsite import line
from evalsite.pages import Pages
from surveys.models import Participation
from surveys.rehearsal.run import simulated_places
from tests.support.processes import wait_until
from tests.support.sitting import Worker
from tests.support.studies import make_study


@pytest.fixture
def http(site):
    with httpx.Client(base_url=site.url, trust_env=False, timeout=120) as client:
        yield client


@pytest.fixture
def jammed_door(monkeypatch):
    """One newcomer is let in at a time, and the first of them not until this is set."""
    opened, respond = threading.Event(), Pages._respond

    def respond_slowly(self, request):
        if request.path.startswith("/join/"):
            opened.is_reached = True
            opened.wait(120)
        return respond(self, request)

    opened.is_reached = False
    monkeypatch.setattr(Pages, "_respond", respond_slowly)
    monkeypatch.setattr(line, "NEWCOMERS_AT_ONCE", 1)
    monkeypatch.setattr(line, "FIRST_WAIT_SECONDS", 0.05)
    monkeypatch.setattr(line, "LATER_WAIT_SECONDS", 120)
    yield opened
    opened.set()


def test_newcomers_wait_in_order_and_are_told_so(site, http, jammed_door):
    from evalsite.asgi import pages

    study = make_study(personas="none", recruiting={"keep_parameters": ["group"]})
    inside = Worker.entering(study, worker_id="inside")
    with simulated_places(study, 5, site.url, "link", "ada") as route, ThreadPoolExecutor() as pool:
        first = pool.submit(http.get, f"{route.entry_url}?worker=first")
        wait_until(lambda: jammed_door.is_reached, "the first newcomer")
        told = [http.get(f"{route.entry_url}?worker={name}&group=é 1") for name in ("b", "c")]
        assert all(each.status_code == 503 and "number 1 in line" in each.text for each in told)
        assert "frame-ancestors https://www.mturk" in told[0].headers["Content-Security-Policy"]
        assert http.get(inside.path).status_code == http.get("/static/site.css").status_code == 200

        # They ask again in the opposite order, and a forged ticket gains nothing.
        b, c = (each.headers["Refresh"].removeprefix("0; url=") for each in told)
        asking = [pool.submit(http.get, address) for address in (c, b)]
        wait_until(lambda: len(pages.application.line._waiting) == 2, "both to ask again")
        forged = re.sub(r"line=\d+", "line=1", b.replace("worker=b", "worker=d"))
        assert "number 3 in line" in http.get(forged).text

        jammed_door.set()
        assert [each.result().status_code for each in (first, *asking)] == [302] * 3
    entered = Participation.objects.order_by("pk").values_list("worker_id", "arrival")
    assert list(entered)[1:] == [("first", {}), ("b", {"group": "é 1"}), ("c", {"group": "é 1"})]


def test_waiting_requests_take_no_threads(site, http, jammed_door):
    before = threading.active_count()
    with ThreadPoolExecutor(31) as pool:
        pool.submit(http.get, "/join/nothing/")
        wait_until(lambda: jammed_door.is_reached, "the first newcomer")
        statuses = set(pool.map(lambda _: http.get("/join/nothing/").status_code, range(30)))
        started = threading.active_count() - before - len(pool._threads)
        jammed_door.set()
    assert statuses == {503} and started < 15


def test_static_files_are_served_as_browsers_expect(http):
    script = http.get("/static/surveys/page.js")
    assert script.headers["Content-Type"].startswith("text/javascript") and script.text
    assert script.headers["X-Content-Type-Options"] == "nosniff"
    again = http.get(script.url, headers={"If-None-Match": script.headers["ETag"]})
    assert (again.status_code, again.content) == (304, b"")
    assert http.get("/static/%2e%2e/settings.py").status_code == 404
