import json
from datetime import timedelta

import httpx
import pytest
from django.utils import timezone
from websockets.exceptions import ConnectionClosed, InvalidStatus

from evalsite.server import serve_in_thread
from surveys.chat import replies
from surveys.models import Message, ReplyJob
from surveys.sitting.entry import enter_preview
from tests.support import bots
from tests.support.sitting import Worker, compute_reply
from tests.support.sockets import ChatSocket
from tests.support.studies import ECHO, make_study

pytestmark = pytest.mark.django_db(transaction=True)
EXCHANGE = ["hello there", "You said: hello there"]


def chatting(**keys):
    return Worker.entering(make_study(**keys)).start()


def test_a_message_sent_twice_and_from_two_tabs_is_stored_once(site):
    worker = chatting()
    with ChatSocket(site.url, worker.path) as tab, ChatSocket(site.url, worker.path) as other:
        for socket in (tab, tab, other):
            socket.send(type="say", position=0, text="hello there")
        assert tab.messages(2) == other.messages(2) == EXCHANGE
        other.send(type="say", position=0, text="something else")
        assert "moved on" in other.next("refused")["reason"]
    assert (Message.objects.count(), ReplyJob.objects.count()) == (2, 1)


def test_the_server_enforces_the_turn_limits(site):
    worker = chatting(chat={"min_turns": 1, "max_turns": 2})
    with ChatSocket(site.url, worker.path) as socket:
        socket.send(type="finish")
        assert "at least 1" in socket.next("refused")["reason"]
        for position in (0, 2):
            socket.send(type="say", position=position, text=f"message {position}")
            socket.messages(position + 2)
        assert socket.frames[-1]["ended"]
        socket.send(type="say", position=4, text="one too many")
        socket.next("refused")
        socket.send(type="finish")
        socket.next("moved")
    assert (worker.status, Message.objects.count()) == ("rating", 4)


def test_a_bot_can_speak_first(site):
    worker = chatting(chat={"first_speaker": "bot"})
    with ChatSocket(site.url, worker.path) as socket:
        socket.messages(1)
    assert socket.frames[-1]["my_turn"]
    assert not socket.frames[-1]["messages"][0]["mine"]


def test_a_reply_is_held_until_its_delay_has_passed(site):
    worker = chatting(chat={"typing_delay": [0.5, 1]})
    with ChatSocket(site.url, worker.path) as socket:
        socket.send(type="say", position=0, text="hello there")
        socket.messages(2)
    job, reply = ReplyJob.objects.get(), Message.objects.get(position=1)
    delay = (job.due_at - job.created_at).total_seconds()
    assert 0.5 <= delay <= 1
    assert reply.created_at >= job.due_at - timedelta(milliseconds=5)
    assert reply.lateness == pytest.approx(max(0, reply.latency - delay), abs=1e-4)


def test_a_reply_that_a_dead_server_owed_comes_once_after_a_restart():
    worker = chatting()
    worker.say("hello there")
    lost = replies.claim(ReplyJob.objects.get().pk)
    ReplyJob.objects.update(leased_until=timezone.now() + timedelta(seconds=1))
    with serve_in_thread() as url, ChatSocket(url, worker.path) as socket:
        assert socket.messages(2) == EXCHANGE
    replies.deliver(lost, compute_reply(lost), timezone.now())
    assert Message.objects.count() == 2


def test_one_slow_bot_stalls_no_other_page_or_socket(site):
    study = make_study(bots={"slow": bots.plugin(bots.GatedBot), "quick": ECHO})
    slow, quick = (Worker(enter_preview(study, arm)).start() for arm in study.arms.all())
    bots.gate.clear()
    with ChatSocket(site.url, slow.path) as stuck, ChatSocket(site.url, quick.path) as free:
        stuck.send(type="say", position=0, text="are you there")
        assert bots.asked.wait(60)
        free.send(type="say", position=0, text="hello there")
        assert free.messages(2) == EXCHANGE
        assert httpx.get(site.url + slow.path, trust_env=False, timeout=60).status_code == 200
        assert slow.seat.dialogue.messages.count() == 1
        bots.gate.set()
        assert stuck.messages(2)[1] == "Sorry to keep you."


@pytest.mark.parametrize(("fault", "attempts"), [("permanent", 1), ("crash", 3), ("empty", 3)])
def test_a_failing_bot_is_never_the_workers_fault(site, monkeypatch, fault, attempts):
    monkeypatch.setattr("chatbots.bots.remote.FIRST_PAUSE_SECONDS", 0)
    worker = chatting(bots={"a": bots.plugin(bots.BrokenBot, fault=fault)})
    with ChatSocket(site.url, worker.path) as socket:
        socket.send(type="say", position=0, text="hello there")
        socket.next("moved")
    assert (worker.status, worker.participation.reason) == ("failed", "bot_failed")
    assert len(ReplyJob.objects.get().errors) == attempts
    assert "not your fault" in worker.page()


def test_nothing_sent_to_the_browser_gives_the_bot_away(site, monkeypatch):
    monkeypatch.setattr("chatbots.bots.remote.FIRST_PAUSE_SECONDS", 0)
    worker = chatting(bots={"mystery": bots.plugin(bots.BrokenBot, fault="busy", times=1)})
    with ChatSocket(site.url, worker.path) as socket:
        socket.send(type="say", position=0, text="hello there")
        assert socket.messages(2)[1] == "Better now."
    sent = json.dumps(socket.frames) + worker.page()
    for secret in ("mystery", "brokenbot", "researcher", "said no", *worker.seat.partner().persona):
        assert secret not in sent


def test_strangers_and_foreign_pages_get_no_socket(site):
    worker = chatting()
    for path, options in [
        (worker.path, {"origin": "https://example.org"}),
        (worker.path, {"order": 1}),
        ("/work/forged:token:here/", {}),
    ]:
        with pytest.raises(InvalidStatus, match="403"), ChatSocket(site.url, path, **options):
            pass


@pytest.mark.parametrize("frame", ["{", '{"type": "say", "position": -1, "text": "a"}', b"\0"])
def test_a_malformed_frame_closes_the_socket_and_loses_nothing(site, frame):
    worker = chatting()
    with ChatSocket(site.url, worker.path) as socket:
        socket.socket.send(frame)
        with pytest.raises(ConnectionClosed, match="1008"):
            socket.next("never")
    assert worker.status == "chatting"
