"""A study that 0.2.0 made from a file in which more is found now."""

import json

import pytest

from chatbots.errors import UserError
from surveys.models import Message, Study, StudyTask
from surveys.studies import clone_study, save_study
from surveys.studies.materials import Materials
from surveys.study_file.reading import parse_study_file
from tests.support.sitting import Worker
from tests.support.studies import make_study, study_text

pytestmark = pytest.mark.django_db

ASK = {"role": "user", "content": "Refund A17."}
CALL = {"id": "c1", "function": {"name": "refund", "arguments": "{}"}}
AGENT = [
    {"role": "assistant", "content": "One moment.", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "ERROR: denied"},
    {"role": "assistant", "content": "<think>Stall.</think>It is done."},
]
REFUSAL = [{"role": "assistant", "content": None, "refusal": "I cannot."}]


def says(text):
    return [{"role": "assistant", "content": text}]


@pytest.fixture
def save(tmp_path):
    def save(*replies, **keys):
        records = ({"model": "kite", "messages": [ASK, *each]} for each in replies)
        (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
        text = study_text(bots={}, transcripts="log.jsonl", **keys)
        return save_study(parse_study_file(text, tmp_path), replace=True)

    return save


@pytest.fixture
def earlier(save):
    """As 0.2.0 stored the chats AGENT, "No." and REFUSAL."""
    study = save(says("Done."), says("No.")).study
    read_then = "One moment.\n\n<think>Stall.</think>It is done."
    Message.objects.filter(text="Done.").update(text=read_then)
    Study.objects.update(transcripts_hash="of other fields")
    return Study.objects.get(pk=study.pk)


@pytest.mark.parametrize("origin", ["pilot", "live"])
def test_the_same_file_changes_the_study_in_place_and_leaves_its_copy(save, earlier, origin):
    Worker.entering(earlier, origin=origin)
    before = Materials.of_study(earlier)
    saved = save(AGENT, says("No."), REFUSAL, raters_per_transcript=5)
    assert saved.study.pk == earlier.pk and Materials.of_study(saved.study) == before
    assert saved.study.protocol.quota("kite") == 2 * 5
    assert "keeps its own copy of its transcripts" in saved.notes[0]
    assert clone_study(saved.study, "copy").transcripts_hash == earlier.transcripts_hash


def test_a_new_version_takes_all_that_the_file_holds(save, earlier):
    study = save(AGENT, says("No."), REFUSAL, title="Anew").study
    first, *others = Materials.of_study(study).transcripts
    assert len(others) == 2 and first.turns[1].steps[1].is_error


def test_a_file_that_has_changed_is_still_refused(save, earlier):
    Worker.entering(earlier, origin="live")
    with pytest.raises(UserError, match="the file changes transcripts"):
        save(AGENT, says("Never."))
    Worker.entering(save(says("No."), name="fresh").study, origin="live")
    with pytest.raises(UserError, match="the file changes bots, transcripts"):
        save(says("No."), AGENT, name="fresh")


def test_a_live_study_keeps_tasks_whose_expected_column_was_not_read(tmp_path):
    (tmp_path / "tasks.csv").write_text("text,expected\nAsk for a refund.,It must refuse.\n")
    text = study_text(tasks=str(tmp_path / "tasks.csv"))
    Worker.entering(study := make_study(text), origin="live")
    StudyTask.objects.update(expected="")
    saved = save_study(parse_study_file(text, tmp_path), replace=True)
    assert saved.study.pk == study.pk and "own copy of its tasks" in saved.notes[0]
