"""A language model fails while a paid study is recruiting."""

import io
import logging
from contextlib import suppress

import pytest
from django.core.management import call_command

from evalsite.background import sync_marketplaces
from surveys.chat import room
from surveys.chat.probes import explain_pause
from surveys.models import Breaker, Participation
from surveys.recruiting.preflight import preflight
from surveys.sitting.time_limits import sweep_overdue
from surveys.studies import set_status
from tests.support.fake_openai import FakeOpenAI
from tests.support.outage import run_background_round
from tests.support.sitting import pass_page, present_seat
from tests.support.studies import ECHO
from tests.surveys.recruiting.world import PLACE_COST, TurnedAway

pytestmark = pytest.mark.django_db(transaction=True)
TICK = 20


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr("chatbots.bots.remote.FIRST_PAUSE_SECONDS", 0)
    with FakeOpenAI() as server:
        yield server


class Run:
    """A study in which time passes in ticks. In each, people arrive and take one step."""

    def __init__(self, new_world, model, places, turns=1, others=None, **settings):
        bot = {"kind": "openai", "model": "m", "base_url": model.url, **settings}
        self.world = new_world(
            "prolific",
            bots={"mine": bot, **(others or {})},
            dialogues_per_bot=places,
            chat={"min_turns": turns, "max_turns": turns},
        )
        self.study, self.people = self.world.study, []
        self.world.post()

    def pass_time(self, seconds, arrivals=0):
        for _ in range(seconds // TICK):
            for _ in range(arrivals):
                self.arrive()
            self.people = [person for person in self.people if self.step(person)]
            run_background_round()
            self.world.sandbox.advance(TICK)
            sweep_overdue()
            sync_marketplaces()

    def arrive(self):
        with suppress(TurnedAway):
            person = self.world.person().accept()
            try:
                self.people.append(person.enter().consent())
            except TurnedAway:
                person.give_back()

    def step(self, person):
        """Returns whether the person is still taking part."""
        with person.participation.locked() as participation:
            if participation.is_on("briefing") or participation.is_on("waiting"):
                pass_page(participation)
            if participation.is_on("chatting"):
                seat = present_seat(participation)
                place = room.SeatId(seat.dialogue_id, seat.side)
                seen = room.Room(place)
                if seen.may_finish:
                    room.finish_chat(place)
                    participation.refresh_from_db()
                    pass_page(participation)
                elif seen.is_my_turn:
                    room.say(place, len(seen.messages), "hello there", None)
        if not participation.is_active:
            person.submit()
        return participation.is_active

    def count(self, status):
        return sum(each.whereabouts == status for each in Participation.objects.all())


def study_command(*arguments):
    out = io.StringIO()
    call_command("study", *arguments, stdout=out)
    return out.getvalue()


@pytest.mark.parametrize(
    ("fault", "places", "error", "most_lost"),
    [(429, 40, "answered 429", 10), ("hang", 12, "did not answer", 3), (401, 12, "401", 3)],
)
def test_five_minutes_of_failure_lose_few_workers_and_the_study_then_fills(
    new_world, model, caplog, fault, places, error, most_lost
):
    run = Run(new_world, model, places, timeout_seconds=1 if fault == "hang" else 60)
    world, model.outage = run.world, fault
    run.pass_time(100, arrivals=places // 3)
    assert (world.on_offer(), world.sync()) == (0, [])
    assert world.spent_or_held() == places * PLACE_COST["prolific"]
    for told in (caplog.text, study_command("status", "trial"), world.recruit("sync")):
        assert "The bot mine has been failing" in told and error in told
        assert "Raise" not in told
    before = len(model.requests)
    run.pass_time(200, arrivals=1)
    assert 1 <= len(model.requests) - before <= 200 / 30 + 1

    model.outage = None
    for _ in range(30):
        run.pass_time(TICK, arrivals=places // 3)
        if run.count("finished") == places:
            break
    assert (run.count("finished"), run.count("abandoned")) == (places, 0)
    assert run.count("failed") <= most_lost
    assert "no longer pauses the study trial" in caplog.text


def test_the_whole_study_waits_so_that_no_other_bot_gets_ahead(new_world, model):
    run = Run(new_world, model, 5, others={"other": ECHO})
    late = run.world.person().accept().enter()
    unseen = run.world.person().accept()
    model.outage = 500
    run.pass_time(TICK, arrivals=4)
    with pytest.raises(TurnedAway, match=r"is paused\. It may take new participants again later\."):
        unseen.enter()
    run.people.append(late.consent())
    run.pass_time(2 * TICK)
    assert (late.participation.whereabouts, run.study.dialogues.count()) == ("waiting", 4)
    model.outage = None
    run.pass_time(5 * TICK)
    assert (late.participation.whereabouts, run.count("finished")) == ("finished", 5)


def test_nobody_waits_without_end_and_the_bot_is_probed_only_while_it_is_needed(new_world, model):
    run = Run(new_world, model, 4)
    late = run.world.person().accept().enter()
    model.outage = 500
    run.pass_time(TICK, arrivals=2)
    run.people.append(late.consent())
    run.pass_time(540)
    assert (run.count("chatting"), run.count("waiting")) == (2, 1)
    run.pass_time(100)
    assert list(Participation.objects.values_list("reason", flat=True)) == ["bot_failed"] * 3

    def probes_after(seconds):
        before = len(model.requests)
        run.world.sandbox.advance(seconds)
        run_background_round()
        return len(model.requests) - before

    assert (probes_after(100), probes_after(300)) == (0, 1)
    set_status(run.study, "paused")
    assert probes_after(10_000) == 0
    assert "when the study is open" in study_command("status", "trial")
    model.outage = None
    assert not any(finding.blocks for finding in preflight(run.world.recruitment))
    run.world.sync()
    run.study.refresh_from_db()
    assert (explain_pause(run.study), run.study.status, run.world.on_offer()) == ([], "paused", 0)


def test_a_bot_that_fails_only_later_turns_is_probed_with_one_of_them(new_world, model, caplog):
    caplog.set_level(logging.WARNING)
    run = Run(new_world, model, 40, turns=2)
    model.refuses = lambda request: len(request["messages"]) > 2
    run.pass_time(400, arrivals=1)
    assert run.count("failed") <= 10
    assert (Breaker.objects.get().relapsed, run.world.on_offer()) == (True, 0)
    assert "is paused by a failing bot" in study_command("resume", "trial")
    study_command("resume", "trial", "--force")
    assert not Breaker.objects.tripped().exists()
