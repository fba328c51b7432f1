"""Every released version's database and export still open, and give the same numbers."""

import json
from pathlib import Path

import pandas as pd
import pytest
import tomlkit
from django.core.management import CommandError, call_command

from analysis.api import build_report, load
from surveys.models import Participation, Study
from surveys.payments.standing import books
from surveys.studies.lifecycle import clone_study, create_study
from surveys.studies.materials import design_hash
from surveys.study_file.prices import prices_of
from surveys.study_file.reading import parse_study_file
from tests import fixtures
from tests.fixtures.make import OTHER_STUDIES, PASSWORD, WORKER_IN_MID_CHAT
from tests.support.sitting import Worker, run_owed_replies

FOLDERS = sorted(Path(fixtures.__file__).parent.glob("[0-9]*"))
every_version = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def assert_same_table(source, folder):
    columns = ["bot", "n", "engagingness_mean", "engagingness_sd", "sense_mean"]
    table = build_report(load(source), origin="simulated").tables["table3"]
    expected = pd.read_csv(folder / "table3.csv")
    pd.testing.assert_frame_equal(table[columns], expected[columns], check_dtype=False)


def assert_same_numbers(source, stored):
    table = build_report(load(source), origin="simulated").tables[OTHER_STUDIES[stored.stem]]
    expected = pd.read_csv(stored).select_dtypes("number")
    pd.testing.assert_frame_equal(table[expected.columns], expected, check_dtype=False)


@every_version
@pytest.mark.django_db(transaction=True)
def test_its_database_is_restored_and_its_study_goes_on(folder, settings, tmp_path, client):
    settings.EVALSITE_HOME = tmp_path
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    call_command("restore", folder / "backup.zip")
    study = Study.objects.get(name="fixture")
    assert_same_table(study.name, folder)
    for other in Study.objects.exclude(pk=study.pk):
        assert_same_numbers(other.name, folder / f"{other.name}.csv")
    assert books(study, "simulated").paid == 2 * 180 + 2 * 200  # With each marketplace's fee.

    worker = Worker(Participation.objects.get(worker_id=WORKER_IN_MID_CHAT))
    assert worker.participation.rater == study.pseudonym("link", WORKER_IN_MID_CHAT)
    run_owed_replies()
    assert worker.state()["messages"][1]["text"] == "You said: is anybody there"
    assert client.post("/console/login/", {"username": "researcher", "password": PASSWORD}).url
    assert client.get(f"/console/studies/{study.name}/").status_code == 200


@every_version
@pytest.mark.django_db(transaction=True)
def test_a_price_or_a_clone_keeps_its_designs_hash(folder, settings, tmp_path):
    settings.EVALSITE_HOME = tmp_path
    call_command("restore", folder / "backup.zip")
    for study in list(Study.objects.all()):
        file = tomlkit.parse(study.source)
        file.setdefault("pay", {})["reward"] = 3
        bots = {name: bot for name, bot in file.get("bots", {}).items() if bot != "none"}
        for bot in bots.values():
            bot["price"] = {"input": 1, "output": 2}
        saved = create_study(parse_study_file(file.as_string(), tmp_path), replace=True)
        assert (saved.pk, saved.protocol.pay.reward) == (study.pk, 3)
        assert prices_of(saved.protocol).keys() == bots.keys()
        copy = clone_study(saved, f"{study.name}-copy")
        assert design_hash(saved) == design_hash(copy) == design_hash(study), study.name


@every_version
def test_its_export_gives_the_same_report(folder):
    assert_same_table(folder / "export.jsonl", folder)
    for export in set(folder.glob("*.jsonl")) - {folder / "export.jsonl"}:
        assert_same_numbers(export, export.with_suffix(".csv"))


def test_an_export_from_a_later_version_is_refused(tmp_path):
    lines = (FOLDERS[-1] / "export.jsonl").read_text().splitlines()
    later = [json.dumps({**json.loads(line), "version": 999}) for line in lines]
    (tmp_path / "later.jsonl").write_text("\n".join(later))
    with pytest.raises(CommandError, match="Upgrade evalsite"):
        call_command("report", tmp_path / "later.jsonl", "--out", tmp_path / "report")
