"""A study's materials are stored whole or not at all, and prepared before the lock is taken."""

import pytest
from django.db import connection

from surveys.models import Dialogue, Message, Study
from surveys.models.bulk import NewRows
from surveys.studies import clone_study, lifecycle, save_study
from surveys.studies.copies import Copies
from surveys.studies.erasure import erase, find_person
from surveys.study_file.reading import parse_study_file
from tests.surveys.test_transcripts import log_of, reading, text_for

pytestmark = pytest.mark.django_db


def test_rows_are_prepared_outside_the_transaction(tmp_path, monkeypatch):
    outside, depths = len(connection.atomic_blocks), []

    def prepare(*arguments):
        depths.append(len(connection.atomic_blocks))
        return Copies(*arguments)

    monkeypatch.setattr(lifecycle, "Copies", prepare)
    clone_study(reading(path := log_of(tmp_path)), "copy")
    for keys in ({"raters_per_transcript": 5}, {"title": "Anew"}):
        save_study(parse_study_file(text_for(path, **keys), tmp_path), replace=True)
    assert depths == [outside] * 3


def test_an_interrupted_save_leaves_nothing(tmp_path, monkeypatch):
    insert = NewRows.insert

    def interrupted(rows, keys):
        insert(rows, keys)
        if Message.objects.exists():
            raise KeyboardInterrupt

    monkeypatch.setattr(NewRows, "insert", interrupted)
    with pytest.raises(KeyboardInterrupt):
        reading(log_of(tmp_path))
    assert not Study.objects.exists() and not Dialogue.objects.exists()


def test_a_transcript_that_is_erased_during_a_clone_stays_out(tmp_path, monkeypatch):
    study = reading(log_of(tmp_path, "x", 1, user_id=lambda *_: "ann"))

    def prepare_during_an_erasure(*arguments):
        monkeypatch.undo()
        erase(find_person(study, "ann"), "ada")
        return Copies(*arguments)

    monkeypatch.setattr(lifecycle, "Copies", prepare_during_an_erasure)
    assert clone_study(study, "copy").dialogues.exists() and not Message.objects.exists()
