"""Follows the recipe for a type of question in docs/programming/development.md."""

import csv
from typing import Literal

import pytest
from django import forms
from django.core.management import call_command

from analysis.api import load
from surveys.rehearsal.habits import Habits
from surveys.rehearsal.run import rehearse
from surveys.study_file.questions import QUESTION_TYPES, BaseQuestion
from surveys.study_file.reading import StudyFileError
from tests.support.sitting import Worker
from tests.support.studies import make_study


class Price(BaseQuestion):
    value_kind = "number"

    type: Literal["price"] = "price"
    most: int = 100

    def form_field(self, subject):
        return forms.DecimalField(min_value=0, max_value=self.most, decimal_places=2)

    def stored_value(self, cleaned, subject):
        return float(cleaned)

    def simulate(self, offered, rng):
        return f"{rng.uniform(0, self.most):.2f}"


WORTH = {"name": "worth", "type": "price", "text": "What would you pay?", "most": 20}


def test_a_new_type_is_one_class_and_one_line(site, monkeypatch, tmp_path):
    monkeypatch.setitem(QUESTION_TYPES, "price", Price)
    with pytest.raises(StudyFileError, match=r"questions\[1\].mots: .* did you mean most"):
        make_study(questions=[{**WORTH, "mots": 5}])
    study = make_study(questions=[WORTH], personas="none")

    worker = Worker.entering(study, origin="simulated").start().chat()
    assert 'max="20" step="0.01"' in worker.page()
    assert "less than or equal to 20" in worker.post(worth="21").text
    worker.post(worth="12.50")
    assert rehearse(study, 1, [site.url], habits=Habits()).went_well

    assert load("trial").study.questions[0].is_numeric
    call_command("report", "trial", out=tmp_path)
    with (tmp_path / "dialogues.csv").open(encoding="utf-8-sig") as file:
        own, simulated = (float(row["worth"]) for row in csv.DictReader(file))
    assert own == 12.5 and 0 <= simulated <= 20


def test_an_unknown_type_is_an_error():
    with pytest.raises(StudyFileError, match="unknown 'type', 'price'; choose from 'scale'"):
        make_study(questions=[WORTH])
