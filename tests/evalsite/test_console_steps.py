"""Finding transcripts in the console by their steps, and by their raters' disagreement."""

import json

import pytest
from django.core.management import call_command

from surveys.models import Answer, Dialogue, Message, Trial
from surveys.payments import review
from surveys.studies.disagreement import disagreements
from surveys.studies.erasure import erase, find_person
from tests.analysis.generated_studies import VOTE
from tests.evalsite.test_console_data import listed
from tests.support.console import Console, soup_of, table_of
from tests.support.sitting import Worker
from tests.support.studies import make_study
from tests.surveys.test_transcripts import log_of, read_all, reading

pytestmark = pytest.mark.django_db

CALL = {
    "kind": "tool",
    "name": "find_address",
    "arguments": json.dumps({"town": "Besançon"}),
    "result": "Nothing here. " * 500 + "She lives in Quillstreet.",
    "is_error": False,
}


def exports_naming(word, folder):
    for kind in ("jsonl", "csv", "parlai"):
        call_command("export", "trial", "--format", kind, "--out", folder / kind)
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.name for path in files if word in path.read_text()}


def test_steps_are_found_and_exported_until_their_worker_is_erased(tmp_path):
    study, console = make_study(), Console()
    worker, _ = (Worker.entering(study).complete() for _ in range(2))
    pk = worker.seat.dialogue_id
    Message.objects.filter(dialogue=pk, position=1).update(steps=[CALL])
    for query in ("find_address", "besancon", '"in quillstreet"'):
        assert listed(console, q=query) == [pk]
    assert "…. She lives in Quillstreet" in console.text("dialogues/", q="quillstreet")
    assert exports_naming("Quillstreet", tmp_path / "before") == {"jsonl", "steps.csv", "parlai"}

    erase(find_person(study, worker.participation.rater), "ada")
    assert listed(console, q="quillstreet") == []
    assert exports_naming("Quillstreet", tmp_path / "after") == set()


def test_the_transcripts_that_raters_dispute_come_first(tmp_path):
    study = reading(log_of(tmp_path, bots="x"), raters_per_transcript=3, dialogues_per_sitting=3)
    for _ in range(3):
        read_all(Worker.entering(study), engagingness=1)
    ids = dict(Dialogue.objects.values_list("name", "pk"))
    for name, value in (("x0", 5), ("x2", 2)):
        odd = Answer.objects.filter(seat__dialogue=ids[name]).first()
        Answer.objects.filter(pk=odd.pk).update(value=value)
    console, order = Console(), {"order": "disagreement"}
    assert listed(console, **order) == [ids["x0"], ids["x2"], ids["x1"]]
    cells = [row[4] for row in table_of(console.get("dialogues/", **order))]
    assert cells == ["67% most on engagingness", "17% most on engagingness", "0%"]
    following = soup_of(console.get(f"dialogues/{ids['x2']}/", **order)).select_one("[rel=next]")
    assert f"/{ids['x1']}/" in following["href"]

    trial = Trial.objects.showing(ids["x0"]).get(participation__answers__value=5)
    review.exclude(trial.dialogues()[0], "Careless", "ada", trial.participation)
    assert listed(console, **order)[0] == ids["x2"]


def test_votes_disagree_by_the_transcript_that_won_and_not_by_its_side(tmp_path):
    keys = {"side_by_side": True, "questions": [VOTE], "raters_per_transcript": 2}
    study = reading(log_of(tmp_path, items=2), dialogues_per_sitting=2, **keys)
    for favourites in (("x0", "x1"), ("x0", "y1")):
        worker = read_all(Worker.entering(study))
        for trial in worker.participation.trials.all():
            trial.answers.update(value="a" if trial.dialogues()[0].name in favourites else "b")
    names = dict(Dialogue.objects.values_list("pk", "name"))
    scores = {names[pk]: each.score for pk, each in disagreements(study, "pilot").items()}
    assert scores == {"x0": 0, "y0": 0, "x1": 1, "y1": 1}
