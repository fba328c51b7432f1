import io
import json
import sqlite3
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.apps import apps
from django.core import serializers
from django.core.management import CommandError, call_command
from django.db import connection

from chatbots.networks.weights import weights_hash
from evalsite.backup.archive import DATABASE, KEY, MANIFEST
from evalsite.secret_key import read_or_create_key
from surveys.models import Dialogue, Study, WeightFile
from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from tests.support.console import make_researcher
from tests.support.sitting import Worker
from tests.support.studies import make_study

pytestmark = pytest.mark.django_db(transaction=True)


def run(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), stdout=out)
    return out.getvalue()


def every_row():
    models = [model for model in apps.get_models() if model is not WeightFile]
    return [serializers.serialize("python", model.objects.order_by("pk")) for model in models]


@pytest.fixture
def lose_everything(settings, tmp_path):
    def lose():
        call_command("flush", interactive=False)
        settings.EVALSITE_HOME = tmp_path / "new home"
        settings.EVALSITE_HOME.mkdir()

    return lose


def test_a_restored_site_is_the_same_site(tmp_path, settings, lose_everything):
    settings.WEIGHTS_IN_DATABASE = connection.vendor == "postgresql"
    study = make_study()
    make_researcher()
    post(propose(study, "link"), "ada")
    Worker.entering(study).complete()
    chatting = Worker.entering(study, worker_id="grace").start()
    before, key = every_row(), str(settings.SECRET_KEY)
    run("backup", tmp_path)
    [backup] = tmp_path.glob("evalsite-*.zip")
    assert backup.stat().st_mode & 0o077 == 0
    with pytest.raises(CommandError, match="holds data already"):
        run("restore", backup)

    run("erase", study.name, "grace", "--yes")
    lose_everything()
    assert "anyone who was erased since then is back" in run("restore", backup)
    assert every_row() == before
    assert read_or_create_key(settings.EVALSITE_HOME) == key
    restored = Study.objects.get()
    assert restored.pseudonym("link", "grace") == chatting.participation.rater
    [(name, digest)] = restored.weight_hashes.items()
    assert weights_hash(settings.EVALSITE_HOME / "weights" / digest) == weights_hash(name)
    assert chatting.chat().answer().status_code == 302 and chatting.status == "finished"
    assert Worker.entering(restored).complete().status == "finished"


def test_a_backup_made_while_workers_chat_is_of_one_instant(tmp_path, lose_everything):
    study, done = make_study(personas="none", dialogues_per_bot=1000), threading.Event()

    def keep_working():
        with closing(connection):
            while not done.is_set():
                Worker.entering(study).complete()

    Worker.entering(study).complete()
    with ThreadPoolExecutor() as threads:
        working = threads.submit(keep_working)
        try:
            run("backup", tmp_path / "site.zip")
        finally:
            done.set()
        working.result()
    lose_everything()
    run("restore", tmp_path / "site.zip")
    assert Dialogue.objects.exists()
    for dialogue in Dialogue.objects.all():
        seat = dialogue.seats.get(kind="human")
        assert dialogue.jobs.count() == (dialogue.messages.count() + 1) // 2
        assert (dialogue.status == "rated") == seat.answers.exists()


def from_a_later_version(members, folder):
    (folder / DATABASE).write_bytes(members[DATABASE])
    with closing(sqlite3.connect(folder / DATABASE)) as database, database:
        database.execute(
            "INSERT INTO django_migrations VALUES (999, 'surveys', '9999', '2099-01-01')"
        )
    return {DATABASE: (folder / DATABASE).read_bytes()}


def test_a_bad_backup_is_refused_and_changes_nothing(tmp_path, settings, lose_everything):
    make_study(personas="none")
    run("backup", tmp_path / "good.zip")
    with zipfile.ZipFile(tmp_path / "good.zip") as good:
        members = {name: good.read(name) for name in good.namelist()}
    lose_everything()

    def restore_with(changes):
        with zipfile.ZipFile(tmp_path / "bad.zip", "w", zipfile.ZIP_DEFLATED) as bad:
            for name, content in {**members, **changes}.items():
                bad.writestr(name, content)
        run("restore", tmp_path / "bad.zip")

    newer = json.dumps({**json.loads(members[MANIFEST]), "format": 2})
    for changes, message in [
        ({MANIFEST: newer}, "Upgrade to restore"),
        (from_a_later_version(members, tmp_path), "later version of evalsite wrote this backup"),
        ({MANIFEST: "nonsense"}, "damaged"),
        ({DATABASE: "not a database" * 100}, "could not be loaded"),
        ({KEY: bytes(20_000_000)}, "expands over"),
    ]:
        with pytest.raises(CommandError, match=message):
            restore_with(changes)
        assert not Study.objects.exists()
    restore_with({"../../escaped": "text", "weights/../../../escaped": "text"})
    assert Study.objects.exists() and not list(tmp_path.rglob("escaped"))


def test_an_empty_site_is_not_backed_up_as_if_all_were_well(tmp_path):
    with pytest.raises(CommandError, match="no study"):
        run("backup", tmp_path)


def test_a_backup_keeps_a_listener_that_has_no_vocabulary(tmp_path, settings, lose_everything):
    settings.WEIGHTS_IN_DATABASE = connection.vendor == "postgresql"
    make_study(language="fr")
    run("backup", tmp_path)
    lose_everything()
    run("restore", *tmp_path.glob("evalsite-*.zip"))
    kept = Study.objects.get().weights_folder("multilingual")
    assert weights_hash(kept) == weights_hash("multilingual")
