"""What a study keeps of an agent's log."""

import csv
import json

import pytest

from analysis.api import build_report, load
from chatbots.readers.transcripts import read_transcripts
from surveys.models import Dialogue
from surveys.studies import clone_study
from surveys.studies.erasure import erase, find_person
from surveys.studies.materials import Materials
from tests.analysis.exporting import write_export
from tests.support.sitting import Worker
from tests.surveys.test_transcripts import read_all, reading

pytestmark = pytest.mark.django_db

CALL = {"id": "c1", "function": {"name": "refund", "arguments": '{"order": "A17"}'}}
RECORD = {
    **{"id": "t1", "trace_id": "abc", "model": "kite", "user_id": "ann", "reward": 0},
    "expected": "The refund\nis refused.",
    "messages": [
        {"role": "user", "content": "Refund A17."},
        {"role": "assistant", "content": "<think>Stall.</think>", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "ERROR: denied\0"},
        {"role": "assistant", "content": "It is refunded."},
    ],
}
IDS = {"id": "t1", "trace_id": "abc"}


@pytest.fixture
def study(tmp_path):
    (path := tmp_path / "log.jsonl").write_text(json.dumps(RECORD))
    return reading(path, dialogues_per_sitting=1)


def test_steps_ids_and_the_outcome_reach_a_clone_the_exports_and_the_report(study, tmp_path):
    read_all(Worker.entering(study), engagingness=5)
    (own,) = Materials.of_study(clone_study(study, "copy")).transcripts
    assert [step.kind for step in own.turns[1].steps] == ["reasoning", "tool"]
    assert (own.expected, own.source_ids) == (RECORD["expected"], IDS)

    dataset = load(study.name)
    (path,) = write_export(dataset, "jsonl", tmp_path / "export.jsonl")
    (again,) = read_transcripts(path).transcripts
    assert (again.turns, again.expected, again.source_ids) == (own.turns, own.expected, IDS)
    assert again.log_outcome == {"reward": False}
    (path,) = write_export(dataset, "parlai", tmp_path / "parlai.jsonl")
    assert json.loads(path.read_text())["source_ids"] == IDS
    assert read_transcripts(path).transcripts[0].turns == own.turns
    write_export(dataset, "csv", tmp_path / "csv")
    for name in ("messages", "steps", "dialogues"):
        row = next(csv.DictReader((tmp_path / "csv" / f"{name}.csv").open(encoding="utf-8-sig")))
        assert (row["source_id"], json.loads(row["source_ids"])) == ("t1", IDS)
    assert (row["expected"], row["log_outcome"]) == (own.expected, "0")
    assert "disagree on 1 of 1 chat" in build_report(dataset).findings["The log's outcome"][0]


def test_erasure_takes_what_the_log_said_about_the_chat(study):
    erase(find_person(study, "ann"), "ada")
    dialogue = Dialogue.objects.get(study=study)
    assert (dialogue.expected, dialogue.source_ids, dialogue.messages.count()) == ("", {}, 0)
