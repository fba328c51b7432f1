"""What becomes of a model's answers in a worker's chat, and what is counted for them."""

import asyncio
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.db.models import Sum

from chatbots.bots.base import Reply, Step
from surveys.chat import probes, replies, room, runner
from surveys.chat.bot_checks import check_study_bots
from surveys.models import Breaker, Message, ReplyJob, Usage
from surveys.sitting.leaving import leave
from tests.support.fake_openai import FakeOpenAI
from tests.support.outage import run_background_round
from tests.support.sitting import Worker
from tests.support.studies import make_study

pytestmark = pytest.mark.django_db(transaction=True)
BROKEN = {"content": "Half of a", "finish_reason": "error"}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("chatbots.bots.remote.FIRST_PAUSE_SECONDS", 0)
    with FakeOpenAI() as fake:
        yield fake


def chatting(server, **settings):
    bot = {"kind": "openai", "model": "m", "base_url": server.url, **settings}
    return Worker.entering(make_study(bots={"mine": bot}, personas="none")).start()


def turn(worker, text="hello there"):
    worker.say(text)
    run_background_round()


def written(**filters):
    return Usage.objects.filter(**filters).aggregate(n=Sum("completion_tokens"))["n"]


@pytest.mark.parametrize(("settings", "limit"), [({}, 3), ({"retries": 0}, 1), ({"retries": 4}, 5)])
def test_a_turn_has_one_limit_on_attempts_and_all_their_tokens_count(server, settings, limit):
    server.outage, worker = BROKEN, chatting(server, **settings)
    turn(worker)
    assert (len(server.requests), worker.status) == (limit, "failed")
    assert len({request["seed"] for request in server.requests}) == limit
    assert written(bot="mine", origin=worker.participation.origin, purpose="reply") == 3 * limit
    assert not Breaker.objects.tripped().exists()


def test_reasoning_is_stored_as_a_step_and_reaches_neither_the_worker_nor_the_model(server):
    server.script(BROKEN, "<think>Secret plan.</think> Hello.")
    worker = chatting(server)
    turn(worker)
    reply = Message.objects.get(position=1)
    assert (reply.text, reply.steps) == ("Hello.", [{"kind": "reasoning", "text": "Secret plan."}])
    assert reply.details["completion_tokens"] == written() == 3 + 3
    turn(worker)
    assert "Secret" not in f"{worker.state()} {server.requests[-1]}"


def test_a_filtered_turn_is_stored_and_the_worker_finishes(server):
    server.script((400, {"error": {"code": "content_filter"}}))
    worker = chatting(server)
    turn(worker, "something rude")
    turn(worker, "something kind")
    assert [each["content"] for each in server.requests[1]["messages"][1:]] == ["something kind"]
    assert worker.state()["may_finish"] and not Breaker.objects.exists()
    assert Message.objects.get(position=1).details["filtered"]


def test_a_quota_that_has_run_out_pauses_the_study_at_once_and_keeps_the_worker(server):
    server.outage = (429, {"error": {"code": "insufficient_quota"}})
    worker = chatting(server)
    turn(worker)
    assert (len(server.requests), ReplyJob.objects.get().status) == (1, "owed")
    assert "credit has run out" in Breaker.objects.tripped().get().error


def test_the_tokens_of_a_check_and_of_a_reply_that_nobody_reads_count(server):
    server.script("One two.", "One two three.")
    worker = chatting(server)
    study = worker.participation.study
    assert [check.reply for check in check_study_bots(study)] == ["One two."]

    def leaves_meanwhile(request):
        with transaction.atomic():
            leave(worker.participation, "abandoned", "returned")
        connection.close()

    server.objection = leaves_meanwhile
    turn(worker)
    assert Message.objects.count() == 1
    assert (written(purpose="check"), written(purpose="reply")) == (2, 3)


def with_agent(server, **settings):
    url, body = f"{server.url}/chat/completions", {"chat": "{chat}", "text": "{message}"}
    agent = {"kind": "http", "url": url, "body": body, "reply": "text", **settings}
    return make_study(bots={"agent": agent}, personas="none")


def test_an_agent_gets_one_id_for_each_chat_and_its_own_session_back(server):
    server.outage = (200, {"id": "theirs", "calls": [{"name": "pay"}]})
    body = {"chat": "{chat}", "session": "{session}", "log": "{messages_with_steps}"}
    study = with_agent(server, body=body, session="id", steps="calls")
    first, second = (Worker.entering(study).start() for _ in range(2))
    for worker in (first, first, second):
        turn(worker)
    opening, following, other = server.requests
    assert opening["chat"] == following["chat"] != other["chat"]
    assert [request["session"] for request in server.requests] == [None, "theirs", None]
    assert following["log"][1]["tool_calls"][0]["function"]["name"] == "pay"


def test_an_agents_failed_turns_are_not_sent_again_when_its_breaker_is_reset(server, monkeypatch):
    monkeypatch.setattr(probes, "FIRST_PAUSE", timedelta(0))
    server.script(*[500] * 4, 429)
    server.outage, study = (200, {"text": "Back."}), with_agent(server)
    *lost, waiting = workers = [Worker.entering(study).start() for _ in range(5)]
    for number, worker in enumerate(workers):
        worker.say(f"refund {number}")
        asyncio.run(replies_only())
    for _ in range(2):
        run_background_round()
    sent = [request["text"] for request in server.requests]
    assert sent == [*(f"refund {n}" for n in range(5)), probes.GREETING.text, "refund 4"]
    assert len({request["chat"] for request in server.requests}) == 6
    assert [worker.status for worker in lost] == ["failed"] * 4
    assert waiting.state()["messages"][1]["text"] == "Back."


async def replies_only():
    await runner.tend_jobs()
    await runner.drain()


@pytest.mark.parametrize(
    ("idempotent", "has_replied", "requests", "texts"),
    [(False, False, 0, []), (False, True, 0, ["Kept."]), (True, False, 1, ["Again."])],
)
def test_after_a_crash_an_agent_is_asked_again_only_if_that_is_harmless(
    server, idempotent, has_replied, requests, texts
):
    server.outage = (200, {"text": "Again."})
    worker = Worker.entering(with_agent(server, idempotent=idempotent)).start()
    job = room.say(worker.place, 0, "hello there", None, claim=True).owed
    if has_replied:
        replies.keep(job.pk, Reply("Kept.", steps=(Step("tool", name="pay"),)))
    replies.renew([job.pk], timedelta(0))
    run_background_round()
    assert len(server.requests) == requests
    assert [message.text for message in Message.objects.filter(position=1)] == texts
    assert worker.status == ("chatting" if texts else "failed")
    assert ReplyJob.objects.get().chosen is None
