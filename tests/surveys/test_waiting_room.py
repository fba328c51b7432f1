from datetime import timedelta

import pytest
from django.db.models import F

from surveys.chat import room
from surveys.models import Dialogue, Participation
from surveys.sitting.entry import enter_preview
from surveys.sitting.leaving import leave
from surveys.studies.progress import progress
from surveys.views.work import step_name
from tests.support.sitting import Worker
from tests.support.studies import ECHO, RATING, make_study

pytestmark = pytest.mark.django_db


@pytest.fixture
def study():
    return make_study(bots={"a": ECHO, "people": {"kind": "human", "wait_seconds": 1000}})


def wait(seconds, field="waiting_since"):
    Participation.objects.update(**{field: F(field) - timedelta(seconds=seconds)})


def waiting_for(study, arm):
    return Worker(enter_preview(study, study.arms.get(name=arm))).start()


def pair(study):
    workers = [waiting_for(study, "people"), Worker.entering(study).start()]
    wait(250)
    workers[0].post()
    return sorted(workers, key=lambda worker: worker.seat.side)


def test_everyone_waits_and_the_page_does_not_say_for_whom(study):
    for_bot, for_person = waiting_for(study, "a"), waiting_for(study, "people")
    assert for_bot.status == for_person.status == "waiting"
    Participation.objects.update(persona=["I sing."], deadline=None)
    assert for_bot.page() == for_person.page()
    wait(250)
    for worker in (for_bot, for_person):
        worker.post()
    assert (for_bot.status, for_person.status) == ("chatting", "waiting")


def test_two_workers_chat_and_rate_each_other(study):
    first, second = pair(study)
    assert first.seat.dialogue == second.seat.dialogue
    assert second.seat.persona in first.seat.guess_options
    for turn in range(2):
        first.say(f"first speaking {turn}")
        second.say(f"second speaking {turn}")
    for worker in (first, second):
        room.finish_chat(worker.place)
        worker.answer()
    assert (first.status, second.status) == ("finished", "finished")
    assert [arm.done for arm in progress(study, "pilot")] == [0, 2]


def test_a_worker_with_no_partner_gets_a_bot_that_fills_no_quota(study):
    worker = waiting_for(study, "people")
    wait(1001)
    worker.post()
    worker.chat().answer()
    assert worker.status == "finished"
    assert Dialogue.objects.get().is_fallback
    assert [(arm.done, arm.fallbacks) for arm in progress(study, "pilot")] == [(0, 1), (0, 0)]


def test_nobody_is_paired_with_a_closed_tab(study):
    waiting_for(study, "people")
    wait(60, "seen_at")
    present = waiting_for(study, "people")
    wait(250)
    present.post()
    assert present.status == "waiting"


def test_a_worker_whose_partner_leaves_is_not_to_blame(study):
    first, second = pair(study)
    leave(first.participation, "abandoned", "timed_out_chatting")
    assert (second.status, second.participation.reason) == ("failed", "partner_left")
    assert "not your fault" in second.page()


def test_past_capacity_newcomers_queue_before_assignment(settings):
    settings.EVALSITE_CAPACITY = 1
    study = make_study()
    first, second, third = (Worker.entering(study).start() for _ in range(3))
    assert Dialogue.objects.count() == 1
    first.chat()
    third.post()
    second.post()
    assert (second.status, third.status) == ("chatting", "waiting")


def pause(worker):
    step = {"step": step_name(worker.participation)}
    answer = worker.client.post(worker.path, step, headers={"Accept": "application/json"})
    return answer.json()["pause"]


def test_the_back_of_a_queue_asks_seldom_once_it_has_waited(settings):
    settings.EVALSITE_CAPACITY = 1
    study = make_study()
    _, *queue = (Worker(enter_preview(study)).start() for _ in range(34))
    assert pause(queue[-1]) < 30
    wait(60)
    assert [pause(queue[ahead]) for ahead in (0, 10, 32)] == [1.5, 10, 30]


@pytest.mark.parametrize(("silence", "status"), [(31, "waiting"), (60, "chatting")])
def test_a_place_in_the_queue_outlasts_the_longest_pause_but_not_a_closed_tab(
    settings, silence, status
):
    settings.EVALSITE_CAPACITY = 1
    study = make_study()
    first, _, third = (Worker.entering(study).start() for _ in range(3))
    first.chat()
    wait(silence, "seen_at")
    third.post()
    assert third.status == status


@pytest.mark.parametrize("comments", [[], [{"name": "last", "text": "And?", "about": "sitting"}]])
def test_a_second_chat_that_finds_no_partner_is_explained_and_no_preference_is_asked(comments):
    questions = [RATING, {"type": "preference"}, *comments]
    bots = {"a": ECHO, "people": "human"}
    study = make_study(bots=bots, dialogues_per_sitting=2, questions=questions)
    worker = Worker.entering(study, arm=study.arms.get(name="a"), skips_delays=True)
    worker.start().chat().answer()
    worker.post()
    wait(200)
    worker.post()
    assert worker.status == ("closing" if comments else "finished")
    assert "fewer chats than we said" in worker.page()
    assert "rather talk to" not in worker.page()
