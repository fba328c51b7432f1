"""When a breaker trips, who is told, and how bots and studies share the machine."""

import asyncio
import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db.models import F

from chatbots.bots.base import BotError
from evalsite import environment
from surveys.chat.alerts import send_due_alerts
from surveys.chat.bot_threads import run_for_bot
from surveys.chat.breaker import handle_failure, reset_all
from surveys.models import Breaker, Chore
from surveys.sitting import capacity
from surveys.sitting.entry import Refusal
from surveys.studies import set_status
from surveys.study_file.reading import PRESETS, parse_study_file, preset_text, read_study_file
from tests.support.outage import trip
from tests.support.sitting import Worker, run_owed_replies
from tests.support.studies import ECHO, make_study


@pytest.fixture
def study(db):
    return make_study(bots={"mine": ECHO}, personas="none")


def waiting_for_reply(study, **arrival):
    worker = Worker.entering(study, **arrival).start()
    worker.say("hello there")
    return worker


def fail(worker, times=1):
    for _ in range(times):
        job = worker.seat.dialogue.jobs.latest("position")
        handle_failure(job.pk, BotError("The server said no."))


def test_failures_with_replies_between_them_trip_nothing(study):
    for _ in range(4):
        fail(waiting_for_reply(study), times=2)
        run_owed_replies()
    assert not Breaker.objects.tripped().exists()


def test_a_rehearsal_neither_trips_a_breaker_nor_waits_for_one(study):
    for _ in range(2):
        fail(waiting_for_reply(study, origin="simulated"), times=3)
    assert not Breaker.objects.exists()
    trip(study)
    assert Worker.entering(study, origin="simulated").complete().status == "finished"


def test_the_researchers_resume_does_not_end_a_bots_pause(study):
    trip(study)
    set_status(set_status(study, "paused"), "open")
    with pytest.raises(Refusal, match="is paused"):
        Worker.entering(study)


def test_attempts_made_before_a_reset_do_not_count_against_a_worker(study):
    first, second = waiting_for_reply(study), waiting_for_reply(study)
    fail(first, times=2)
    fail(second, times=2)
    state = first.state()
    assert state["seconds_left"] is None and 500 < state["delay_seconds"] <= 600
    reset_all(study, "ada")
    fail(first, times=2)
    run_owed_replies()
    assert (first.state()["my_turn"], first.state()["delay_seconds"]) == (True, None)


def test_no_study_can_take_all_of_anothers_capacity(db, settings):
    settings.EVALSITE_CAPACITY = 4
    busy, other = make_study(name="busy", personas="none"), make_study(personas="none")
    crowd = [Worker.entering(busy).start() for _ in range(6)]
    few = [Worker.entering(other).start() for _ in range(3)]
    assert [worker.status for worker in crowd] == ["chatting"] * 4 + ["waiting"] * 2
    assert [worker.status for worker in few] == ["chatting"] * 2 + ["waiting"]
    crowd[0].chat()
    crowd[4].post()
    assert crowd[4].status == "waiting"


def test_the_default_capacity_follows_from_a_studys_bots(db, monkeypatch):
    assert capacity.capacity_for(read_study_file("paper").protocol) == 60
    fast = preset_text("paper").replace("[discovery]", '[discovery]\nallocation = "fast"')
    assert capacity.capacity_for(parse_study_file(fast, PRESETS).protocol) == 200
    assert capacity.capacity_for(make_study(name="remote").protocol) == 1200
    monkeypatch.setattr(capacity, "WITHOUT_COMPUTING", 2)
    study = make_study(personas="none")
    statuses = [Worker.entering(study).start().status for _ in range(3)]
    assert statuses == ["chatting", "chatting", "waiting"]


def test_chats_that_wait_for_a_failing_bot_take_no_capacity(study, settings):
    settings.EVALSITE_CAPACITY = 2
    waiting_for_reply(study)
    trip(study)
    other = make_study(name="other", personas="none")
    assert [Worker.entering(other).start().status for _ in range(3)] == [
        "chatting",
        "chatting",
        "waiting",
    ]


def test_each_bot_has_its_own_limit_and_the_default_admits_500(settings):
    async def all_at_once():
        barrier = threading.Barrier(500, timeout=60)
        return await asyncio.gather(
            *(run_for_bot(1, barrier.wait, computed_here=False) for _ in range(500))
        )

    async def past_the_limit():
        gate, started = threading.Event(), []
        stuck = [
            asyncio.create_task(
                run_for_bot(1, lambda: started.append(1) or gate.wait(60), computed_here=False)
            )
            for _ in range(3)
        ]
        while len(started) < 2:
            await asyncio.sleep(0.01)
        seen_by_another_bot = await run_for_bot(2, lambda: len(started), computed_here=False)
        gate.set()
        await asyncio.gather(*stuck)
        return seen_by_another_bot, len(started)

    assert sorted(asyncio.run(all_at_once())) == list(range(500))
    settings.EVALSITE_REPLIES_PER_BOT = 2
    assert asyncio.run(past_the_limit()) == (2, 3)


@pytest.fixture
def webhook(settings):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.received.append(json.loads(body))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        settings.EVALSITE_ALERT_WEBHOOK = f"http://127.0.0.1:{server.server_port}/secret"
        yield server
        server.shutdown()


def test_the_researcher_is_told_once_of_the_pause_and_once_of_its_end(
    study, webhook, settings, mailoutbox
):
    settings.EVALSITE_ALERT_EMAIL = ["ada@example.org"]
    trip(study)
    send_due_alerts()
    send_due_alerts()
    reset_all(study, "ada")
    send_due_alerts()
    assert [alert["event"] for alert in webhook.received] == ["bot_failing", "bot_recovered"]
    assert [mail.body for mail in mailoutbox] == [alert["text"] for alert in webhook.received]
    assert "The bot mine" in mailoutbox[0].body and "said no" in mailoutbox[0].body


def test_an_alert_that_fails_is_sent_again_a_minute_later(study, webhook, caplog):
    webhook.status = 503
    trip(study)
    send_due_alerts()
    send_due_alerts()
    assert "webhook answered 503" in caplog.text and "secret" not in caplog.text
    webhook.status = 200
    for _ in range(2):
        Chore.objects.update(ran_at=F("ran_at") - timedelta(minutes=1))
        send_due_alerts()
    assert len(webhook.received) == 2


def test_the_mail_server_is_read_from_one_address(monkeypatch):
    monkeypatch.setenv("EMAIL_URL", "smtp+tls://ada%40lab:p%2Fw@localhost:587")
    server = environment.mail_server()
    assert (server["EMAIL_HOST_USER"], server["EMAIL_HOST_PASSWORD"]) == ("ada@lab", "p/w")
    assert (server["EMAIL_PORT"], server["EMAIL_USE_TLS"]) == (587, True)


@pytest.mark.parametrize(
    ("variable", "value", "read"),
    [
        ("EMAIL_URL", "localhost", environment.mail_server),
        ("EMAIL_URL", "smtp://localhost:port", environment.mail_server),
        ("EVALSITE_ALERT_EMAIL", "ada", environment.alert_recipients),
        ("EVALSITE_ALERT_WEBHOOK", "localhost/hook", environment.webhook_address),
    ],
)
def test_a_mistake_in_an_alerts_settings_is_named(monkeypatch, variable, value, read):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ImproperlyConfigured, match=variable):
        read()
