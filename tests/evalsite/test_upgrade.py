"""An earlier version's home is opened in place, on either engine, by the real commands."""

import json
import sqlite3
import zipfile
from contextlib import closing

import pandas as pd
import psycopg
import pytest

from chatbots.version import VERSION
from tests.evalsite.test_old_data import FOLDERS
from tests.support.processes import run_evalsite
from tests.support.services import Postgres, have_services, scratch

FIRST = FOLDERS[0]
COLUMNS = ["bot", "n", "engagingness_mean", "engagingness_sd", "sense_mean"]
GO_ON = """
from surveys.models import Participation, Study
from surveys.payments.standing import books
from tests.support.sitting import Worker, run_owed_replies
from django.test.utils import setup_test_environment
setup_test_environment()
worker = Worker(Participation.objects.get(worker_id="still-chatting"))
run_owed_replies()
newcomer = Worker.entering(Study.objects.get(), worker_id="new").start()
ledger = books(Study.objects.get(), "simulated")
print("RESULT", worker.state()["messages"][1]["text"], ledger.paid, ledger.committed > ledger.paid)
print("TOKENS", *Study.objects.get().usage.values_list("purpose", "prompt_tokens"))
"""
UNDER_WAY = FIRST.with_name("under-way-0.2.0.zip")
FINISH_ALL = "from tests.fixtures.under_way import finish_all; finish_all()"


@pytest.fixture
def home(tmp_path):
    home = unpacked(FIRST / "backup.zip", tmp_path)
    tokens = json.dumps({"prompt_tokens": 7, "completion_tokens": None})
    first = "SELECT MIN(id) FROM surveys_message WHERE latency IS NOT NULL"
    query(
        home / "evalsite.sqlite3",
        f"UPDATE surveys_message SET details = ? WHERE id = ({first})",
        tokens,
    )
    return home


def unpacked(path, home):
    """A backup holds its version's SQLite file as it was."""
    with zipfile.ZipFile(path) as backup:
        (home / "evalsite.sqlite3").write_bytes(backup.read("database.sqlite3"))
    return home


def query(path, sql, *parameters):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql, parameters).fetchall()


def everything_in(path):
    with closing(sqlite3.connect(path)) as database:
        return sorted(database.iterdump())


def assert_study_goes_on(home, **site):
    site = {"EVALSITE_HOME": home, "DATABASE_URL": "", **site}
    done = run_evalsite("report", "fixture", "--origin", "simulated", "--out", home / "r", **site)
    assert done.returncode == 0, done.stderr
    table, expected = (pd.read_csv(each / "table3.csv")[COLUMNS] for each in (home / "r", FIRST))
    pd.testing.assert_frame_equal(table, expected)
    done = run_evalsite("shell", "-c", GO_ON, **site)
    assert "RESULT You said: is anybody there 760 True" in done.stdout, done.stderr
    assert "TOKENS ('reply', 7)\n" in done.stdout


def assert_backup_precedes_the_upgrade(home, **site):
    done = run_evalsite("backup", home / "backup.zip", **site)
    assert done.returncode == 0, done.stderr
    with zipfile.ZipFile(home / "backup.zip") as backup:
        file = backup.extract("database.sqlite3", home / "unpacked")
    ours = "SELECT name FROM django_migrations WHERE app = 'surveys'"
    assert query(file, ours) == [("0001_initial",)]
    texts = "SELECT text FROM surveys_message ORDER BY id"
    assert query(file, texts) == query(home / "evalsite.sqlite3", texts) != []


def test_sqlite_is_copied_and_then_upgraded_in_place(home):
    file = home / "evalsite.sqlite3"
    broken = json.dumps("a\ud800b \0 😀")
    query(file, "UPDATE surveys_answer SET value = ? WHERE question = 'comments'", broken)
    before = everything_in(file)
    assert_backup_precedes_the_upgrade(home, EVALSITE_HOME=home, DATABASE_URL="")
    assert_study_goes_on(home)
    copy = home / f"evalsite.sqlite3.before-{VERSION}"
    assert everything_in(copy) == before
    assert copy.stat().st_mode & 0o077 == 0
    comments = query(file, "SELECT value FROM surveys_answer WHERE question = 'comments'")
    assert {json.loads(value) for (value,) in comments} == {"a\ufffdb \ufffd 😀"}


def test_a_failed_upgrade_leaves_the_old_data_as_it_was(home):
    file = home / "evalsite.sqlite3"
    # A row that leads nowhere is noticed only after every table has been changed.
    query(file, "UPDATE surveys_message SET dialogue_id = 999 WHERE id = 1")
    before = everything_in(file)
    done = run_evalsite("study", "list", EVALSITE_HOME=home, DATABASE_URL="")
    assert done.returncode == 1
    assert "any data is as it was" in done.stderr and "Traceback" not in done.stderr
    assert everything_in(file) == before


@pytest.mark.skipif(not have_services(), reason="PostgreSQL and Redis are not installed.")
def test_postgresql_is_upgraded_in_place(home):
    with scratch(Postgres) as postgres:
        site = {"EVALSITE_HOME": home, "DATABASE_URL": postgres.url}
        assert run_evalsite("migrate", "surveys", "0001", **site).returncode == 0
        copy_rows(home / "evalsite.sqlite3", postgres.url)
        assert_backup_precedes_the_upgrade(home, **site)
        assert_study_goes_on(home, DATABASE_URL=postgres.url)


def assert_everyone_goes_on(home, url=""):
    done = run_evalsite("shell", "-v0", "-c", FINISH_ALL, EVALSITE_HOME=home, DATABASE_URL=url)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    answers = [
        "screening age",
        "briefing comprehension_check",
        "rating engagingness",
        "closing fun",
    ]
    for page in ("entered", "screening", "briefing", "chatting", "rating", "closing"):
        assert found[page] == [page, "finished", True, answers]
    assert found["late"] == ["finished", "finished", True, answers]
    assert found["left"] == ["abandoned", "abandoned", True, answers[:2]]
    assert found["second-briefing"] == ["briefing", "finished", False, [answers[2]] * 2]
    assert found["waiting"] == ["waiting", "finished", True, [answers[2]]]
    assert found["comparing"] == ["rating", "finished", False, ["rating vote"]]
    assert found["reading"][:3] == ["rating", "finished", False]
    assert found["reply"] == "You said: is anybody there"
    assert found["ledger"] == {"paid": 2 * 200, "to review": 2}


def test_a_worker_on_each_kind_of_page_goes_on_after_the_upgrade(tmp_path):
    assert_everyone_goes_on(unpacked(UNDER_WAY, tmp_path))


@pytest.mark.skipif(not have_services(), reason="PostgreSQL and Redis are not installed.")
def test_they_go_on_with_postgresql_too(tmp_path):
    home = unpacked(UNDER_WAY, tmp_path)
    with scratch(Postgres) as postgres:
        site = {"EVALSITE_HOME": home, "DATABASE_URL": postgres.url}
        assert run_evalsite("migrate", "surveys", "0002", **site).returncode == 0
        copy_rows(home / "evalsite.sqlite3", postgres.url)
        assert_everyone_goes_on(home, postgres.url)


def copy_rows(file, url):
    tables = query(
        file, "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'surveys_%'"
    )
    with psycopg.connect(url) as database:
        for (table,) in tables:
            names = [row[1] for row in query(file, f"PRAGMA table_info({table})")]
            columns = ", ".join(f'"{name}"' for name in names)
            with database.cursor().copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
                for row in query(file, f"SELECT * FROM {table}"):
                    copy.write_row(row)
            if "id" in names:
                sequence = f"pg_get_serial_sequence('{table}', 'id')"
                database.execute(f"SELECT setval({sequence}, COALESCE(MAX(id), 1)) FROM {table}")
