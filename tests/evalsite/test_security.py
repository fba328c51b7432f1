"""What a worker's token opens, and the limits that docs/hosting/security.md states."""

import logging
import socket as sockets
import time
from urllib.parse import urlsplit

import httpx
import pytest
from django.core import signing
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from evalsite import asgi, gate
from evalsite.logs import PrivateFormatter
from evalsite.server import MAX_FRAME_BYTES
from surveys.chat.consumer import FRAMES_PER_WORKER
from surveys.lib import rate_limit
from surveys.models import Answer, Message, Participation
from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from surveys.sitting.entry import TOKEN_LIFETIME, TOKEN_SALT, worker_path
from tests.support.fake_openai import FakeOpenAI
from tests.support.processes import wait_until
from tests.support.sitting import Worker
from tests.support.sockets import ChatSocket
from tests.support.studies import make_study

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def http(site):
    with httpx.Client(base_url=site.url, trust_env=False, timeout=60) as client:
        yield client


def test_a_token_opens_nothing_of_another_workers(site, http):
    study = make_study()
    mine, theirs = Worker.entering(study).start(), Worker.entering(study).start()
    theirs.chat(["my secret is safe"])
    hints = {"dialogue": theirs.place.dialogue_id, "participation": theirs.participation.pk}
    with ChatSocket(site.url, mine.path) as socket:
        socket.send(type="say", position=0, text="hello there", side=1, **hints)
        assert socket.messages(2) == ["hello there", "You said: hello there"]
    http.post(mine.path, data={"step": "rating.0.0", "engagingness": 1, **hints})
    assert "my secret" not in http.get(mine.path, params=hints).text
    assert "my secret" in http.get(theirs.path).text
    assert (theirs.status, Answer.objects.count()) == ("rating", 0)


def test_forged_and_expired_tokens_open_neither_page_nor_socket(site, http, monkeypatch):
    study = make_study()
    worker, other = Worker.entering(study).start(), Worker.entering(study).start()
    key, stamp, signature = worker.path.split("/")[2].split(":")
    with monkeypatch.context() as past:
        long_ago = signing.b62_encode(int(time.time() - TOKEN_LIFETIME.total_seconds() - 1))
        past.setattr(signing.TimestampSigner, "timestamp", lambda self: long_ago)
        expired = worker_path(worker.participation).split("/")[2]
    for token in (
        key,
        expired,
        f"{key}:{stamp}:{expired.rpartition(':')[2]}",
        f"{other.participation.key}:{stamp}:{signature}",
        signing.TimestampSigner(key="another site's key", salt=TOKEN_SALT).sign(key),
        signing.TimestampSigner(salt="another purpose").sign(key),
    ):
        assert http.get(f"/work/{token}/").status_code == 404
        with pytest.raises(InvalidStatus, match="403"), ChatSocket(site.url, f"/work/{token}/"):
            pass


def test_replaying_a_finished_sitting_changes_nothing(site, http):
    worker = Worker.entering(make_study()).complete(engagingness=2)
    for step in ("entered.0.0", "briefing.0.0", "rating.0.0", "finished.0.0"):
        http.post(worker.path, data={"step": step, "consent": "yes", "engagingness": 5})
    with ChatSocket(site.url, worker.path) as socket:
        socket.next("moved")
        socket.send(type="say", position=4, text="one more thing")
        socket.next("refused")
    assert (worker.status, Answer.objects.get().value) == ("finished", 2)
    assert Message.objects.count() == 4


@pytest.mark.parametrize("origin", ["https://example.org", "http://127.0.0.1:1", "null"])
def test_another_sites_page_can_neither_post_nor_connect(site, http, origin):
    worker = Worker.entering(make_study())
    form = {"step": "entered.0.0", "consent": "yes"}
    assert http.post(worker.path, data=form, headers={"Origin": origin}).status_code == 403
    assert worker.status == "entered"
    assert http.post(worker.path, data=form, headers={"Origin": site.url}).is_redirect
    worker.start()
    with (
        pytest.raises(InvalidStatus, match="403"),
        ChatSocket(site.url, worker.path, origin=origin),
    ):
        pass


def test_only_workers_pages_may_be_framed_and_none_runs_foreign_code(http):
    worker = Worker.entering(make_study())
    framed, console = http.get(worker.path).headers, http.get("/console/login/").headers
    assert "https://worker.mturk.com" in framed["Content-Security-Policy"]
    assert "X-Frame-Options" not in framed and "Set-Cookie" not in framed
    assert "frame-ancestors 'none'" in console["Content-Security-Policy"]
    assert console["X-Frame-Options"] == "DENY"
    for headers in (framed, console):
        policy = headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'self';") and "unsafe" not in policy
        assert headers["Referrer-Policy"] == "same-origin"  # The address holds the token.


@pytest.mark.parametrize(
    ("path", "header", "status"),
    [
        ("/work/token/", f"Content-Length: {gate.MAX_WORKER_BODY + 1}", b"413"),
        ("/console/login/", f"Content-Length: {gate.MAX_CONSOLE_BODY + 1}", b"413"),
        ("/console/new/", f"Content-Length: {gate.MAX_WORKER_BODY + 1}", b"413"),  # Not logged in.
        ("/work/token/", "Transfer-Encoding: chunked", b"411"),
    ],
)
def test_a_large_body_is_refused_before_it_is_sent(site, path, header, status):
    with sockets.create_connection(("127.0.0.1", urlsplit(site.url).port), timeout=60) as line:
        line.sendall(f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{header}\r\n\r\n".encode())
        assert line.recv(1000).split()[1] == status


def test_long_messages_and_frames_are_refused(site):
    with ChatSocket(site.url, Worker.entering(make_study()).start().path) as socket:
        socket.send(type="say", position=0, text="word " * 2000)
        assert "characters" in socket.next("refused")["reason"]
        socket.send(type="say", position=0, text="a" * MAX_FRAME_BYTES)
        with pytest.raises(ConnectionClosed, match="1009"):
            socket.next("never")
    assert not Message.objects.exists()


def test_a_worker_who_floods_is_stopped_and_nobody_else(site, http, monkeypatch):
    monkeypatch.setattr(rate_limit, "WINDOW_SECONDS", 1000)
    study = make_study()
    flooder, other = Worker.entering(study).start(), Worker.entering(study).start()
    with (
        ChatSocket(site.url, flooder.path) as socket,
        pytest.raises(ConnectionClosed, match="1008"),
    ):
        for _ in range(FRAMES_PER_WORKER + 1):
            socket.next("state")
            socket.send(type="refresh")
        socket.next("state")
    statuses = [http.put(flooder.path).status_code for _ in range(gate.REQUESTS_PER_WORKER)]
    assert statuses[-2:] == [405, 429]
    with ChatSocket(site.url, other.path) as socket:
        assert socket.next("state")["my_turn"]


def test_one_address_has_only_so_many_requests_and_sockets(site, http, monkeypatch):
    monkeypatch.setattr(rate_limit, "WINDOW_SECONDS", 1000)
    monkeypatch.setattr(asgi.gate, "by_address", rate_limit.RateLimit(5))
    monkeypatch.setattr(gate, "OPEN_PER_ADDRESS", 1)

    def status(address):
        """A documentation address, which stands only in the header that a proxy sets."""
        return http.get("/healthz", headers={"X-Forwarded-For": address}).status_code

    path = Worker.entering(make_study()).start().path
    with connect(
        f"ws{site.url.removeprefix('http')}{path}chat/0/",
        origin=site.url,
        additional_headers={"X-Forwarded-For": "192.0.2.1"},
        proxy=None,
    ):
        assert status("192.0.2.1") == 429
    wait_until(lambda: not asgi.gate.open_by_address, "the socket to close")
    assert status("192.0.2.1") == 200
    monkeypatch.setattr(gate, "OPEN_PER_ADDRESS", 400)
    assert [status("192.0.2.2") for _ in range(6)] == [200] * 5 + [429]
    assert {http.get("/healthz").status_code for _ in range(6)} == {200}


def test_one_person_drains_neither_a_links_places_nor_its_language_model(site, http):
    with FakeOpenAI() as model:
        bot = {"kind": "openai", "model": "any", "base_url": model.url}
        study = make_study(bots={"model": bot}, dialogues_per_bot=10)
        link = post(propose(study, "link", origin="live", site_url=site.url), "ada").entry_url

        def arrive(address, name):
            return http.get(link, params={"worker": name}, headers={"X-Forwarded-For": address})

        # Documentation addresses, which stand only in the header that a proxy sets.
        for number in range(2):
            address = f"2001:db8::{number}"
            page = site.url + arrive(address, f"alias{number}").headers["Location"]
            consent = {"step": "entered.0.0", "consent": "yes"}
            http.post(page, data=consent, headers={"X-Forwarded-For": address})
        assert {arrive(f"2001:db8::{n}", f"alias{n}").status_code for n in range(2, 10)} == {403}
        for participation in Participation.objects.all():
            with ChatSocket(site.url, Worker(participation).start().path) as socket:
                for position in (0, 2):
                    for text in ["hello there"] * 5 + ["and this too"] * 5:
                        socket.send(type="say", position=position, text=text)
                    socket.messages(position + 2)
                socket.send(type="say", position=4, text="one too many")
                socket.send(type="finish")
                socket.next("moved")
        assert len(model.requests) == 2 * study.protocol.chat.max_turns
        assert arrive("192.0.2.1", "someone").status_code == 302


def test_logs_lose_tokens_and_ids_even_in_a_traceback():
    path = Worker.entering(make_study()).path
    secrets = [
        path.split("/")[2],
        "A3EXAMPLE9WORKER",
        "5f0c1d2e3a4b5c6d7e8f9a0b",
        "ada@example.org",
    ]
    fault = ValueError(
        f"{' '.join(secrets[:3])} at /join/key/?worker={secrets[3]}\n"
        f"DETAIL:  Key (worker_id)=({secrets[3]}) already exists."
    )
    record = logging.makeLogRecord(
        {"msg": f"Failed: {path}", "exc_info": (ValueError, fault, None)}
    )
    line = PrivateFormatter().format(record)
    assert "Failed: /work/…/" in line and "ValueError" in line
    assert not [secret for secret in secrets if secret in line]
