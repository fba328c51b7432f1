"""From workers on the real pages to exports and reports."""

import csv
import json
import zipfile
from datetime import timedelta
from io import BytesIO, StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from analysis.api import build_report, load
from analysis.exports.downloads import write_download
from analysis.exports.records import Records
from analysis.metrics.belief import beliefs_and_warning
from analysis.readers.database import read_dialogue, read_study
from surveys.chat import room
from surveys.models import Dialogue, Participation
from surveys.sitting.entry import enter_preview
from surveys.sitting.leaving import leave
from tests.support.sitting import Worker, run_owed_replies
from tests.support.studies import ECHO, RATING, make_study

pytestmark = pytest.mark.django_db

EVERY_TYPE = [
    {**RATING, "reason": True},
    {"name": "warmth", "text": "How warm?", "type": "slider"},
    {"name": "species", "text": "Who was it?", "options": ["A person", "A program"]},
    {"name": "remarks", "text": "Anything else?", "type": "text"},
    {"name": "apt", "text": "Was that apt?", "about": "reply", "max": 3},
    {"name": "tiring", "text": "Was this tiring?", "about": "sitting"},
    {"type": "persona_guess"},
    {"type": "preference"},
]
FORMULA = "=cmd|' /C calc'!A0 \u2028 é"


def sit(study, number):
    """Rates bot a with 2 and bot b with 4 or 5, and prefers b."""
    worker = Worker.entering(study, worker_id=f"PLATFORM-{number}")
    met = []
    while worker.status != "closing":
        place = worker.start().place
        met.append(worker.seat.dialogue.arm.name)
        for turn, text in enumerate([FORMULA, "tell me more about that"]):
            worker.say(text)
            run_owed_replies()
            worker.rate_reply(2 * turn + 1, "apt", 1 + turn)
        room.finish_chat(place)
        rating = 2 if met[-1] == "a" else 4 + number % 2
        worker.answer(
            engagingness=rating, engagingness_reason="Why not", warmth=70, remarks=FORMULA
        )
    worker.answer(preference=met.index("b"), tiring=3)
    assert worker.status == "finished"


@pytest.fixture
def study():
    study = make_study(questions=EVERY_TYPE, dialogues_per_sitting=2, pay={"reward": "1.50"})
    for number in range(3):
        sit(study, number)
    leave(Worker.entering(study).start().participation, "abandoned", "timed_out_chatting")
    Worker.entering(study).post(consent="no")
    return study


def export(tmp_path, format_name, *options):
    out = tmp_path / format_name
    call_command("export", "trial", "--format", format_name, "--out", out, *options)
    return out


def read_csv(path):
    return list(csv.DictReader(StringIO(path.read_text("utf-8-sig"))))


def test_every_type_of_question_reaches_the_report(study):
    tables = build_report(load("trial")).tables
    table3 = tables["table3"].set_index("bot")
    assert list(table3["engagingness_mean"]) == pytest.approx([2, 13 / 3])
    assert (list(table3["warmth_mean"]), list(table3["apt_mean"])) == ([70, 70], [1.5, 1.5])
    assert list(table3["persona_detection_n"]) == [3, 3]
    choices = tables["choices"].set_index(["question", "bot", "answer"])["n"]
    assert choices["species", "b", "A person"] == 3
    assert choices["tiring", "(whole sitting)", "3"] == 3
    assert tables["preferences"].loc[0, ["bot", "n", "won_pct"]].tolist() == ["a", 3, 0]
    assert set(tables["comments"]["question"]) == {"engagingness", "remarks"}
    flow = tables["accounting"].set_index("measure")["value"]
    assert list(flow[:8]) == [5, 4, 4, 3, 7, 6, 0, 6]
    assert flow["Median pay per finished sitting, USD"] == 1.5


def test_a_report_from_the_export_equals_the_report_from_the_study(study, tmp_path, settings):
    direct = dict(build_report(load("trial")).files())
    path = export(tmp_path, "jsonl")
    settings.EVALSITE_HOME = tmp_path / "a co-author's computer"
    assert dict(build_report(load(path)).files()) == direct


def test_exports_are_pseudonymous_and_safe(study, tmp_path):
    folder, parlai = export(tmp_path, "csv"), export(tmp_path, "parlai")
    for path in (export(tmp_path, "jsonl"), parlai, *folder.iterdir()):
        assert "PLATFORM" not in path.read_text()
    assert parlai.read_text().isascii()
    assert read_csv(folder / "messages.csv")[0]["text"].startswith("'=cmd")
    answers = read_csv(folder / "answers.csv")
    assert {row["question"] for row in answers} == {q.name for q in study.protocol.questions}
    standings = [row["standing"] for row in read_csv(folder / "dialogues.csv")]
    assert standings == ["analysed"] * 6 + ["left"]

    named = export(tmp_path, "csv", "--platform-ids")
    assert read_csv(named / "dialogues.csv")[0]["worker_id"] == "PLATFORM-0"
    write_download(Records(study), "csv", archive := BytesIO())
    assert len(zipfile.ZipFile(archive).namelist()) == 3


def test_the_parlai_and_csv_exports_give_the_same_ratings_back(study, tmp_path):
    direct = build_report(load("trial")).tables["dialogues"]
    ratings = ["dialogue", "bot", "rater", "origin", "engagingness", "apt", "persona_guess"]
    for path, columns in (
        (export(tmp_path, "parlai"), [*ratings, "discovery_score", "mean_length"]),
        (export(tmp_path, "csv") / "dialogues.csv", ratings),
    ):
        assert build_report(load(path)).tables["dialogues"][columns].equals(direct[columns])


def test_parlai_pairs_start_with_the_person_even_if_the_bot_did(tmp_path):
    Worker.entering(make_study(chat={"first_speaker": "bot"})).complete()
    exchanges = json.loads(export(tmp_path, "parlai").read_text())["dialog"]
    assert exchanges[0][0]["text"] == "__SILENCE__"
    assert {exchange[0]["id"] for exchange in exchanges} == {"human_evaluator"}


def test_two_people_give_a_row_and_a_belief_each():
    study = make_study(bots={"a": ECHO, "people": {"kind": "human", "wait_seconds": 1000}})
    first = Worker(enter_preview(study, study.arms.get(name="people"))).start()
    second = Worker.entering(study).start()
    Participation.objects.update(waiting_since=F("waiting_since") - timedelta(seconds=250))
    first.post()
    first, second = sorted((first, second), key=lambda worker: worker.seat.side)
    for _ in range(2):
        first.say("what about you, then?")
        second.say("not much")
    for rating, worker in enumerate((first, second), 1):
        room.finish_chat(worker.place)
        worker.answer(engagingness=rating)

    rows = build_report(read_study(study)).tables["dialogues"]
    seen = rows[["bot", "engagingness", "question_pct", "mean_length"]].to_numpy().tolist()
    assert seen == [["people", 1, 0, 2], ["people", 2, 100, 4]]
    beliefs, _ = beliefs_and_warning(read_dialogue(Dialogue.objects.get()))
    assert [belief.score.discovery_score for belief in beliefs] == list(rows["discovery_score"])


def test_reading_a_study_takes_no_more_queries_as_it_grows():
    study, counts = make_study(), []
    for _ in range(2):
        Worker.entering(study).complete()
        with CaptureQueriesContext(connection) as queries:
            read_study(study)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_study_wins_over_a_folder_of_its_name(tmp_path, monkeypatch):
    make_study()
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        call_command("report", "trial", "--out", "trial")
    assert "No dialogue is ready" in (tmp_path / "trial" / "report.html").read_text()
    with pytest.raises(CommandError, match="Did you mean trial"):
        call_command("report", "trail")
    with pytest.raises(CommandError, match="no file or folder"):
        call_command("report", "logs/missing.jsonl")
