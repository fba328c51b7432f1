"""Questions about the worker, and the surveys that come before or after a study."""

import io
import re

import pytest
from bs4 import BeautifulSoup
from django.core.management import call_command
from django.test import Client

from surveys.models import Answer
from surveys.payments import payouts
from surveys.sitting.assignment import Places
from surveys.study_file.reading import StudyFileError
from tests.support.clock import pass_time
from tests.support.sitting import Worker
from tests.support.studies import RATING, make_study

AGE = {
    "name": "age",
    "about": "worker",
    "text": "How old are you?",
    "options": ["Under 18", "18 to 39", "40 or over"],
    "screen_out": "Under 18",
}
JOBS = {
    "name": "jobs",
    "type": "checklist",
    "about": "worker",
    "text": "Where have you worked?",
    "options": ["Shops", "AI research"],
    "screen_out": ["AI research"],
}
YEARS = {
    "name": "years",
    "type": "slider",
    "about": "worker",
    "text": "Years online?",
    "screen_out": {"below": 2, "above": 60},
}
QUESTIONS = [AGE, JOBS, YEARS, RATING]
PASSING = {"age": 1, "jobs": "none", "years": 2}
SURVEY = "https://survey.example/form?id={responseid}&who={rater}"


def at_the_questions(participation):
    worker = Worker(participation)
    worker.post(consent="yes")
    return worker


def link_on(page, name):
    link = BeautifulSoup(page, "html.parser").select_one(name)
    return link.attrs if link else None


def exported(study, tmp_path, kind):
    out = tmp_path / kind
    call_command("export", study.name, format=kind, out=out, stdout=io.StringIO())
    return "".join(path.read_text("utf-8") for path in ([out] if out.is_file() else out.iterdir()))


@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        ({}, ("briefing", "")),
        ({"age": 0}, ("screened_out", "answer_to_age")),
        ({"jobs": [0, 1]}, ("screened_out", "answer_to_jobs")),
        ({"years": 1}, ("screened_out", "answer_to_years")),
        ({"years": 61}, ("screened_out", "answer_to_years")),
        ({"age": ""}, ("screening", "")),
    ],
)
def test_each_kind_of_question_can_screen_out(db, answer, ending):
    worker = Worker.entering(make_study(questions=QUESTIONS))
    assert "How old" not in worker.page() and "it ends there" in worker.page()
    worker.post(consent="yes")
    worker.post(**PASSING | answer)
    assert (worker.status, worker.participation.reason) == ending
    assert Answer.objects.about_sitting().count() == (0 if ending[0] == "screening" else 3)


def test_a_place_is_held_during_the_questions_and_no_second_try_gets_past_them(db):
    study = make_study(questions=QUESTIONS, dialogues_per_bot=1, returning_workers=True)
    worker, slow = (at_the_questions(Worker.entering(study).participation) for _ in range(2))
    assert Places(study, "pilot").unpromised() == 0
    young = {"step": "screening.0.0", **PASSING, "age": 0}
    for _ in range(2):
        assert "already sent" not in worker.client.post(worker.path, young, follow=True).text
    assert "already sent" in worker.client.post(worker.path, young | PASSING, follow=True).text
    assert worker.status == "screened_out"
    with pytest.raises(Exception, match="already"):
        Worker.entering(study, worker_id=worker.participation.worker_id, session_id="again")
    pass_time(901)
    assert "no longer open" in slow.client.post(slow.path, young, follow=True).text
    assert Places(study, "pilot").unpromised() == 2


@pytest.mark.parametrize("via", ["link", "prolific", "mturk"])
def test_the_screened_out_are_told_beforehand_get_no_code_and_cost_no_place(new_world, via):
    world = new_world(via, questions=QUESTIONS, recruiting={"next_url": "https://survey.example"})
    world.post(1)
    person = world.arrive() if via == "link" else world.person().accept().enter()
    assert "No payment is due in that case" in Worker(person.participation).page()
    worker = at_the_questions(person.participation)
    worker.post(**PASSING | {"age": 0})
    page = worker.page()
    assert "different group of people" in page and "No payment is due" in page
    assert "completion code" not in page and "survey.example" not in page
    if via != "link":
        person.submit()
        world.sync()
    if via == "prolific":
        assert person.submission.return_requested
        person.give_back()
        world.sync()
        payouts.pay(payouts.plan_bonus([person.submission], 20, "For your time."), "ada")
        assert person.earned == 20
    assert not world.owed() and world.books().balanced
    following = world.arrive() if via == "link" else world.person().accept().enter()
    assert following.consent().participation.is_on("screening")


def test_named_parameters_are_kept_exported_handed_on_and_erased(new_world, tmp_path):
    recruiting = {"keep_parameters": ["ResponseID", "wave"], "next_url": SURVEY}
    world = new_world("link", recruiting=recruiting)
    url = world.post(2).entry_url
    Client().get(f"{url}?worker=kim&ResponseID=scanned")
    worker = Worker.at(f"{url}?worker=kim&responseid=R_7%26x%3D1&email=kim@example.org")
    assert "details from the link" in worker.page()
    worker.complete()
    Client().get(f"{url}?worker=kim&ResponseID=later")
    assert worker.participation.arrival == {"ResponseID": "R_7&x=1"}

    onward, rater = link_on(worker.page(), "#hand-on"), worker.participation.rater
    assert onward["href"] == f"https://survey.example/form?id=R_7%26x%3D1&who={rater}"
    assert onward["target"] == "_blank" and "completion code" in worker.page()
    for kind in ("jsonl", "csv"):
        assert "R_7&x=1" in exported(world.study, tmp_path, kind)
    call_command("erase", world.study.name, "kim", "--yes", "--unpaid", stdout=io.StringIO())
    assert worker.participation.arrival == {}


def test_someone_else_at_the_same_browser_keeps_their_own_parameters(new_world):
    url = new_world("link", recruiting={"keep_parameters": "rid"}).post(2).entry_url
    first = Worker.at(f"{url}?rid=1")
    first.post(consent="yes")
    page = first.client.get(f"{url}?rid=2", follow=True).text
    second = Worker.at(link_on(page, ".notice a")["href"])
    assert (first.participation.arrival, second.participation.arrival) == (
        {"rid": "1"},
        {"rid": "2"},
    )


@pytest.mark.parametrize("via", ["prolific", "mturk"])
def test_a_site_that_gets_the_code_hands_back_except_from_a_hit(new_world, via):
    world = new_world(via, recruiting={"next_url": "https://survey.example/?c={code}&p={worker}"})
    world.post(1)
    person = world.person().accept().enter().finish()
    page = Worker(person.participation).page()
    assert re.search(rf"\?c=\w+&p={person.id}$", link_on(page, "#hand-on")["href"])
    assert bool(link_on(page, "#hand-back")) == (via == "mturk")


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"questions": [{**AGE, "about": "sitting"}, RATING]}, 'about = "worker" can screen'),
        ({"questions": [{**AGE, "screen_out": "under 18"}, RATING]}, "is not an option"),
        ({"questions": [{**AGE, "screen_out": AGE["options"]}, RATING]}, "nobody could pass"),
        ({"questions": [{**AGE, "required": False}, RATING]}, "could skip this"),
        ({"recruiting": {"keep_parameters": "PROLIFIC_PID"}}, "identifies a worker"),
        ({"recruiting": {"keep_parameters": "a, b"}}, "give each name by itself"),
        ({"recruiting": {"next_url": SURVEY}}, "{responseid}, which nothing fills"),
        ({"recruiting": {"next_url": "survey.example/form"}}, "starts with https://"),
        ({"recruiting": {"next_url": "https://{worker}.example/"}}, "choose the site"),
    ],
)
def test_a_mistake_in_the_file_is_named(keys, fault):
    with pytest.raises(StudyFileError, match=re.escape(fault)):
        make_study(**keys)
