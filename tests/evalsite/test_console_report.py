"""The Report tab: built by another process, kept, and rebuilt when the study changes."""

import pytest

from evalsite.console.reports import report_process
from surveys.models import Trial
from surveys.studies.erasure import erase, find_person
from surveys.studies.kept_reports import reports_folder
from tests.support.console import Console, soup_of, table_of, text_of
from tests.support.processes import wait_until
from tests.support.sitting import Worker
from tests.support.studies import ECHO, make_study

HTMX = {"HX-Request": "true"}


def rated_study(*ratings):
    study = make_study(bots={"a": ECHO}, personas="none")
    for rating in ratings:
        Worker.entering(study, worker_id=f"worker {rating}").complete(engagingness=rating)
    return study


def test_another_process_builds_it_while_the_page_shows_progress(transactional_db, monkeypatch):
    monkeypatch.setattr(report_process, "_work", lambda *_: pytest.fail("built in the server"))
    study, console = rated_study(2, 4), Console()
    first = console.client.get(f"{console.root}report/summary/", headers=HTMX)
    assert "s so far" in text_of(first)
    address = soup_of(first).select_one("[hx-get]")["hx-get"]

    def answered():
        page = console.client.get(address, headers=HTMX)
        return "Table 3" in page.text and page

    assert table_of(wait_until(answered, "the report"))[0][1].startswith("3.00")
    # The study goes on, and the page's link still leads to the report that the page showed.
    Worker.entering(study).complete(engagingness=5)
    page = answered()
    assert "as it was at" in page.text
    assert "3.00" in console.client.get(soup_of(page).select_one("a.primary")["href"]).text


def test_it_is_kept_until_the_study_changes_and_an_erasure_removes_it(db, monkeypatch):
    builds, run = [], report_process.run
    monkeypatch.setattr(report_process, "run", lambda *a, **k: builds.append(1) or run(*a, **k))
    study, console = rated_study(1, 2, 5), Console()

    def mean():
        return table_of(console.get("report/summary/"))[0][1][:4]

    assert (mean(), mean(), console.get("report/full/").status_code) == ("2.67", "2.67", 200)
    assert len(builds) == 1
    Trial.objects.filter(participation__worker_id="worker 1").update(excluded_reason="Spam")
    assert mean() == "3.50"
    erase(find_person(study, "worker 5"), "researcher")
    assert not reports_folder(study).exists()
    assert mean() == "2.00"


def test_a_process_that_dies_gives_a_message(transactional_db, monkeypatch):
    rated_study(3)
    console = Console()
    monkeypatch.setattr("sys.executable", "/bin/false")
    assert "could not be built" in console.text("report/summary/")
    assert "could not be built" in console.text("export/jsonl/")
