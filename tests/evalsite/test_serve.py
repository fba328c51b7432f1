"""`serve` as a real process, on the test database."""

import resource
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import get_commands
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from chatbots.version import VERSION
from evalsite import demo
from surveys.models import Message, ReplyJob
from tests.support.processes import Web, run_evalsite, status_of, wait_until
from tests.support.sitting import Worker
from tests.support.sockets import ChatSocket
from tests.support.studies import make_study

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif("sqlite" not in settings.DATABASES["default"]["ENGINE"], reason="SQLite"),
]


@pytest.fixture
def web(tmp_path):
    demo.set_account(active=True)
    with Web(tmp_path / "web.log") as running:
        yield running


def test_it_has_no_trace_of_the_demo_and_drains_on_sigterm(web):
    assert [status_of(web.url + path) for path in ("/readyz", "/static/site.css")] == [200, 200]
    for path in (f"/demo-login/?key={demo.KEY}", "/mturk/accept", "/prolific/accept", "/sandbox/"):
        assert status_of(web.url + path) == 404
    assert not User.objects.get().is_active

    soon = Worker.entering(make_study(name="soon", chat={"typing_delay": 4})).start()
    late = Worker.entering(make_study(name="late", chat={"typing_delay": 50})).start()
    with ChatSocket(web.url, soon.path) as socket, ChatSocket(web.url, late.path) as other:
        for each in (other, socket):
            each.send(type="say", position=0, text="hello there")
            each.messages(1)
        web.child.send_signal(signal.SIGTERM)
        wait_until(lambda: status_of(f"{web.url}/readyz") == 503, "the drain")
        assert socket.messages(2)[1] == "You said: hello there"
        assert web.child.wait(60) == 0
    handed_back = ReplyJob.objects.get(status="owed")
    assert handed_back.leased_until <= timezone.now()
    assert "ERROR" not in web.output()


def test_a_form_on_a_kept_connection_is_taken_although_the_site_is_behind(web):
    worker = Worker.entering(make_study())
    with closing(HTTPConnection("127.0.0.1", web.port, timeout=60)) as kept:
        kept.request("GET", worker.path)
        assert b"Before you begin" in kept.getresponse().read()
        time.sleep(6)  # The four seconds for which Caddy reuses a connection, and two of delay.
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        kept.request("POST", worker.path, "step=entered.0.0&consent=yes", form)
        assert kept.getresponse().status == 302
    assert worker.participation.consented_at


def test_a_full_disk_gives_errors_and_no_acknowledgement(web):
    def limit_files(size):
        resource.prlimit(web.child.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    study = make_study()
    talker, rater = Worker.entering(study).start(), Worker.entering(study).start().chat()
    rating = {"step": "rating.0.0", "engagingness": 4}
    with ChatSocket(web.url, talker.path) as socket, httpx.Client(trust_env=False) as http:
        limit_files(4000)
        socket.send(type="say", position=0, text="hello there")
        assert "could not save" in socket.next("refused")["reason"]
        assert not any(frame.get("messages") for frame in socket.frames)
        refused = http.post(web.url + rater.path, data=rating, timeout=60)
        assert refused.status_code == 503 and "not your fault" in refused.text
        assert (status_of(f"{web.url}/healthz"), status_of(f"{web.url}/readyz")) == (200, 503)
        assert not talker.seat.dialogue.messages.exists() and rater.status == "rating"

        limit_files(resource.RLIM_INFINITY)
        socket.send(type="say", position=0, text="hello there")
        assert socket.messages(2) == ["hello there", "You said: hello there"]
        assert http.post(web.url + rater.path, data=rating, timeout=60).is_redirect
    web.crash()
    assert Message.objects.filter(dialogue=talker.seat.dialogue).count() == 2
    assert rater.participation.answers.get().value == 4
    assert "could not be stored" in web.output() and rater.path.split("/")[2] not in web.output()


def test_commits_are_durable():
    with connection.cursor() as cursor:
        found = [
            cursor.execute(f"PRAGMA {name}").fetchone() for name in ("journal_mode", "synchronous")
        ]
    assert found == [("wal",), (2,)]


def test_an_older_program_refuses_newer_data():
    recorder = MigrationRecorder(connection)
    recorder.record_applied("surveys", "9999_from_the_future")
    try:
        done = run_evalsite("serve", "--port", 0)
    finally:
        recorder.record_unapplied("surveys", "9999_from_the_future")
    assert done.returncode == 1 and "Upgrade evalsite" in done.stderr


def test_djangos_deployment_checks_pass():
    done = run_evalsite(
        "check", "--deploy", "--fail-level", "WARNING", EVALSITE_URL="https://study.example.org"
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("EVALSITE_URL", "study.example.org"),
        ("EVALSITE_CAPACITY", "many"),
        ("DATABASE_URL", "mysql://me:hunter2@127.0.0.1/site"),
        ("DATABASE_URL", "postgresql://me:hunter2@127.0.0.1:port/site"),
        ("REDIS_URL", "127.0.0.1"),
    ],
)
def test_a_wrong_setting_is_named(name, value):
    done = run_evalsite("serve", "--port", 0, **{name: value})
    assert done.returncode == 1 and done.stderr.startswith(name) and "hunter2" not in done.stderr


def test_the_help_lists_our_commands_and_only_those():
    lines = run_evalsite("--help").stdout.splitlines()
    ours = ("evalsite", "analysis", "surveys", "chatbots")
    assert {line.split()[0] for line in lines if line.startswith("  ")} == {
        name for name, app in get_commands().items() if app.split(".")[0] in ours
    }
    assert run_evalsite("--version").stdout.split() == ["evalsite", VERSION]


def test_the_probes_answer_while_another_program_locks_the_database(site):
    rater = Worker.entering(make_study(personas="none"))
    consent = {"step": "entered.0.0", "consent": "yes"}
    with (
        ThreadPoolExecutor(12) as visitors,
        closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=60)) as other,
    ):
        other.execute("BEGIN IMMEDIATE")
        for _ in range(12):  # These take every thread that serves pages.
            visitors.submit(
                httpx.post, site.url + rater.path, data=consent, timeout=60, trust_env=False
            )
        answer = httpx.get(f"{site.url}/readyz", timeout=30, trust_env=False)
        assert (answer.status_code, answer.text) == (503, "the database cannot be written\n")
        assert status_of(f"{site.url}/healthz") == 200
    wait_until(lambda: status_of(f"{site.url}/readyz") == 200, "the lock's end")


def test_djangos_own_commands_work_before_there_is_a_home_folder(tmp_path):
    result = run_evalsite("migrate", EVALSITE_HOME=tmp_path / "new" / "home")
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "new/home/evalsite.sqlite3").is_file()
