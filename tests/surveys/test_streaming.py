import pytest

from chatbots.errors import UserError
from evalsite.server import serve_in_thread
from surveys.chat import pacing, replies
from surveys.models import Message, ReplyJob
from surveys.sitting.entry import enter_preview
from tests.support import bots
from tests.support.fake_openai import FakeOpenAI
from tests.support.sitting import Worker
from tests.support.sockets import ChatSocket
from tests.support.studies import ECHO, RATING, make_study

pytestmark = pytest.mark.django_db(transaction=True)
TEXT = "abcdefghij" * 5
STREAM = {"stream": True, "stream_speed": 500}  # Ten characters in each of the tests' steps.
PAUSING = bots.plugin(bots.WritingBot, text=TEXT, pause_at=15)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(pacing, "STEP_SECONDS", 0.02)
    monkeypatch.setattr("chatbots.bots.remote.FIRST_PAUSE_SECONDS", 0)
    bots.gate.clear()
    yield
    bots.gate.set()


def partial_texts(socket):
    return [each["replies"][0]["text"] for each in socket.frames if each["type"] == "partial"]


def until_shown(socket, text):
    socket.until(lambda frame: frame.get("replies") == [{"text": text}])


def test_bots_of_any_speed_send_the_same_frames(site):
    with FakeOpenAI() as server:
        server.script(f"<think>a secret plan</think>{TEXT}")
        remote = {"kind": "openai", "model": "m", "base_url": server.url}
        both = {"remote": remote, "instant": bots.plugin(bots.WritingBot, text=TEXT)}
        study = make_study(bots=both, chat={**STREAM, "typing_delay": 0.5})
        for arm in study.arms.all():
            with ChatSocket(site.url, Worker(enter_preview(study, arm)).start().path) as socket:
                socket.send(type="say", position=0, text="hello there")
                assert socket.messages(2)[1] == TEXT
            assert partial_texts(socket) == [TEXT[:length] for length in (10, 20, 30, 40)]
        assert server.requests[0]["stream"]


def test_a_busy_server_sends_fewer_frames_at_the_same_pace(site, monkeypatch):
    monkeypatch.setattr(pacing, "STREAMS_AT_FULL_RATE", 0.5)
    bot = bots.plugin(bots.WritingBot, text=TEXT)
    study = make_study(bots={"a": bot}, chat={**STREAM, "typing_delay": 0.5})
    with ChatSocket(site.url, Worker.entering(study).start().path) as socket:
        socket.send(type="say", position=0, text="hello there")
        assert socket.messages(2)[1] == TEXT
    assert partial_texts(socket) == [TEXT[:10], TEXT[:30]]


def test_a_reload_in_mid_stream_catches_up_and_only_the_whole_reply_is_stored(site):
    worker = Worker.entering(make_study(bots={"a": PAUSING}, chat=STREAM)).start()
    with ChatSocket(site.url, worker.path) as socket:
        socket.send(type="say", position=0, text="hello there")
        until_shown(socket, TEXT[:15])
    with ChatSocket(site.url, worker.path) as socket:
        assert socket.next("state")["seconds_left"] is None
        until_shown(socket, TEXT[:15])
        assert Message.objects.count() == 1
        bots.gate.set()
        assert socket.messages(2) == ["hello there", TEXT]
    # A bot that has fallen behind does not catch up in a burst.
    assert sorted(set(map(len, partial_texts(socket)))) == [15, 25, 35, 45]
    assert Message.objects.get(position=1).lateness > 0


def test_a_worker_is_told_when_a_reply_starts_again(site, monkeypatch):
    monkeypatch.setattr("chatbots.bots.remote.FIRST_PAUSE_SECONDS", 0.5)
    bot = bots.plugin(bots.WritingBot, text=TEXT, pause_at=15, breaks_off=True)
    worker = Worker.entering(make_study(bots={"a": bot}, chat=STREAM)).start()
    with ChatSocket(site.url, worker.path) as socket:
        socket.send(type="say", position=0, text="hello there")
        until_shown(socket, TEXT[:15])
        assert not any("restarted" in frame for frame in socket.frames)
        bots.gate.set()
        assert socket.messages(2)[1] == TEXT
    assert any("restarted" in frame for frame in socket.frames)


def test_a_server_that_stops_in_mid_stream_loses_and_doubles_nothing():
    worker = Worker.entering(make_study(bots={"a": PAUSING}, chat=STREAM)).start()
    with serve_in_thread() as url, ChatSocket(url, worker.path) as socket:
        socket.send(type="say", position=0, text="hello there")
        until_shown(socket, TEXT[:15])
    assert Message.objects.count() == 1
    bots.gate.set()
    with serve_in_thread() as url, ChatSocket(url, worker.path) as socket:
        assert socket.messages(2) == ["hello there", TEXT]
    assert (Message.objects.count(), ReplyJob.objects.count()) == (2, 1)


def test_a_reply_that_cannot_be_stored_uses_up_an_attempt(site, monkeypatch):
    monkeypatch.setattr(replies, "add_message", lambda *_: 1 / 0)
    worker = Worker.entering(make_study()).start()
    with ChatSocket(site.url, worker.path) as socket:
        socket.send(type="say", position=0, text="hello there")
        socket.next("moved")
    assert worker.participation.reason == "bot_failed"
    assert (
        ReplyJob.objects.get().errors == ["Its reply could not be stored: ZeroDivisionError."] * 3
    )


def test_streaming_would_give_a_human_arm_away():
    with pytest.raises(UserError, match=r"remove chat\.stream"):
        make_study(bots={"a": ECHO, "people": {"kind": "human"}}, chat=STREAM)


def pair(first, second, **chat):
    """A worker in a side-by-side chat, and the column of the first bot."""
    keys = {"side_by_side": True, "questions": [RATING], "chat": STREAM | chat}
    worker = Worker.entering(make_study(bots={"first": first, "second": second}, **keys)).start()
    shown = worker.participation.trials.get().dialogues()
    return worker, [each.arm.name for each in shown].index("first")


def lengths(socket):
    partial = [each["replies"] for each in socket.frames if each["type"] == "partial"]
    return [tuple(len(reply["text"]) for reply in replies) for replies in partial]


@pytest.mark.parametrize("breaks_off", [False, True])
def test_side_by_side_nothing_shows_which_bot_stalled(site, monkeypatch, breaks_off):
    monkeypatch.setattr("chatbots.bots.remote.FIRST_PAUSE_SECONDS", 0.2)
    slow = bots.plugin(bots.WritingBot, text=TEXT, pause_at=16, breaks_off=breaks_off)
    worker, column = pair(slow, bots.plugin(bots.WritingBot, text=TEXT.upper()))
    stalled = [{"text": TEXT[:16].upper()}]
    stalled.insert(column, {"text": TEXT[:16]})
    with ChatSocket(site.url, worker.path) as socket:
        socket.send(type="say", position=0, text="hello there")
        socket.until(lambda frame: frame.get("replies") == stalled)
        bots.gate.set()
        socket.until(lambda frame: len(frame.get("messages", ())) == 2)
    assert all(left == right for left, right in lengths(socket))
    keys = {key for frame in socket.frames if frame["type"] == "partial" for key in frame}
    assert keys == {"type", "position", "replies", *["restarted"] * breaks_off}
    assert Message.objects.get(position=1, text=TEXT).lateness > 0


def test_side_by_side_a_bot_that_fails_in_mid_reply_clears_both(site):
    dying = bots.plugin(bots.WritingBot, text=TEXT, pause_at=15, breaks_off=99)
    worker, _ = pair(dying, bots.plugin(bots.WritingBot, text=TEXT))
    with ChatSocket(site.url, worker.path) as socket:
        socket.send(type="say", position=0, text="hello there")
        socket.until(lambda frame: frame.get("replies") == [{"text": TEXT[:15]}] * 2)
        bots.gate.set()
        socket.next("moved")
    assert lengths(socket)[-1] == (0, 0) and worker.participation.reason == "bot_failed"
    assert all(len(frame.get("messages", ())) < 2 for frame in socket.frames)
