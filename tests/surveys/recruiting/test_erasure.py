import io
import subprocess
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from chatbots.errors import UserError
from surveys.models import Answer, Message
from surveys.payments import review
from surveys.sitting.assignment import Places
from tests.support.sitting import Worker
from tests.support.studies import make_study

SECRET = "my front door code is 4471 marmalade"


def erase(study, *arguments):
    call_command("erase", study.name, *arguments, stdout=io.StringIO())


def everything():
    rows = io.StringIO()
    call_command("dumpdata", "surveys", exclude=["surveys.WeightFile"], stdout=rows)
    return rows.getvalue()


def take_part(world, line):
    person = world.person().accept().enter()
    Worker(person.participation).start().chat([line]).answer()
    return person.submit()


def test_erasing_leaves_the_ledger_and_everyone_else(world):
    world.post(2)
    leaver, other = take_part(world, SECRET), take_part(world, "nothing to hide here")
    world.sync()
    with pytest.raises(CommandError, match="may still be due"):
        erase(world.study, leaver.id, "--yes")
    world.recruit("pay", leaver.submission.pk, other.submission.pk, "--yes")
    world.recruit("stop")
    before = world.books()
    with pytest.raises(CommandError, match="Add --yes"):
        erase(world.study, leaver.id)
    assert SECRET in everything() and leaver.id in everything()

    erase(world.study, f" {leaver.id.swapcase()} ", "--yes")
    world.sync()
    assert SECRET not in everything() and leaver.id not in everything()
    assert other.id in everything() and Message.objects.count() == 4
    assert Answer.objects.get().participation == other.participation
    assert world.books() == before and before.paid == world.market.books.spent > 0
    assert "You have withdrawn" in Worker(leaver.participation).page()
    with pytest.raises(UserError, match="was erased"):
        review.include(*leaver.dialogues, "researcher")


@pytest.mark.django_db(transaction=True)
def test_erasing_in_mid_chat_frees_the_place_and_leaves_no_bytes_behind(tmp_path):
    study = make_study(personas="none")
    worker = Worker.entering(study, worker_id="marmalade@example.org").start()
    worker.say(SECRET)
    erase(study, worker.participation.rater, "--yes")
    assert worker.status == "withdrawn" and not Places(study, "pilot").taken
    call_command("export", study.name, "--format", "jsonl", "--out", tmp_path / "left.jsonl")
    files = [tmp_path / "left.jsonl"]
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        files += [database, database.with_name(f"{database.name}-wal")]
    # By another process, since closing a file here would drop this one's SQLite locks.
    stored = subprocess.check_output(["cat", *files])
    assert b"withdrawn" in stored and b"marmalade" not in stored.lower()


@pytest.mark.django_db
@pytest.mark.parametrize("who", ["nobody", " "])
def test_an_unknown_person_is_not_guessed_at(who):
    with pytest.raises(CommandError, match="holds nobody"):
        erase(Worker.entering(make_study()).participation.study, who, "--yes")
