"""A new kind of page takes one module and one line."""

import pytest

from surveys.sitting.pages import sequence
from tests.support.clock import pass_time
from tests.support.sitting import Worker
from tests.support.studies import make_study
from tests.surveys.toy_page import Mood

pytestmark = pytest.mark.django_db


@pytest.fixture
def worker(monkeypatch):
    monkeypatch.setattr(sequence, "PAGES", [*sequence.PAGES, Mood])
    worker = Worker.entering(make_study())
    worker.post(consent="yes")
    return worker


def test_it_is_shown_checked_and_stored_once(worker):
    assert "How do you feel now?" in worker.page()
    assert "Please answer this question" in worker.post().text
    worker.post(mood=1)
    assert worker.post(step="mood.0.0", mood=1).url == worker.path
    assert worker.post(step="mood.0.0", mood=0).url.endswith("answered_before")
    assert worker.complete().status == "finished"
    stored = worker.participation.answers.values_list("page", "question", "value")
    assert list(stored) == [("mood", "mood", "Cross"), ("rating", "engagingness", 1)]


def test_it_has_a_time_limit(worker):
    pass_time(1000)
    assert (worker.status, worker.participation.reason) == ("abandoned", "timed_out_mood")
