"""The problem detector in the report and in the export of sound pairs."""

import csv

import pytest

from analysis.api import build_report
from analysis.exports import FORMATS
from analysis.records import Message
from chatbots.errors import UserError
from chatbots.self_assessment.availability import unavailable_reason
from chatbots.self_assessment.detector import load_detector
from tests.analysis.exporting import WholeRecords
from tests.analysis.made_up import dataset, dialogue, study_record
from tests.support import skip_unless

GOOD = ["Do you have any pets?", "Yes, I have a dog called Rex.", "How lovely! I have a cat."]
BAD = ["Do you have any pets?", "The the of purple Tuesday.", "What? That makes no sense."]


def chat(number, bot, lines, rating, **fields):
    messages = tuple(Message(seat=i % 2, text=text) for i, text in enumerate(lines))
    made = dialogue(number, bot, f"r{number}", {"engagingness": rating, **fields})
    return made.model_copy(update={"messages": messages})


def study_of(*chats):
    return dataset(study_record(personas="none"), list(chats))


def sound_pairs(data):
    return list(
        csv.DictReader(line for _, line in FORMATS["sound-pairs"].pieces(WholeRecords(data)))
    )


@pytest.fixture
def detector(monkeypatch):
    monkeypatch.delenv("EVALSITE_DETECTOR")
    skip_unless(not unavailable_reason(), "needs the problem detector: `detector download`")
    return load_detector()


def test_a_problem_rate_comes_with_the_detectors_accuracy(detector):
    data = study_of(
        *(chat(n, "a", GOOD, 4 + n % 2) for n in range(4)),
        *(chat(n, "b", BAD, 1 + n % 2) for n in range(4, 8)),
    )
    report = build_report(data)
    assert list(report.tables["metrics"]["problem_pct"]) == [0, 100]
    assert report.tables["correlations"].set_index("metric").loc["problem_pct", "pearson"] < -0.9
    assert detector.signature in report.signature
    for name in ("metrics", "correlations", "dialogues"):
        assert detector.statement in report.shown[name].note
        assert set(report.tables[name]["detector_accuracy"]) == {detector.statement}
    pairs = sound_pairs(data)
    assert [pair["answer"] for pair in pairs] == [GOOD[1]] * 4
    assert detector.statement in pairs[0]["judged_by"]


def test_without_the_detector_both_say_how_to_turn_it_on():
    data = study_of(chat(1, "a", GOOD, 4))
    assert "To turn it on" in build_report(data).html()
    with pytest.raises(UserError, match="To turn it on"):
        sound_pairs(data)


def test_a_known_label_needs_no_detector():
    data = study_of(
        chat(1, "a", BAD, 4, answer_helped={"value": "Yes", "message": 1}),
        chat(2, "a", GOOD, 4, answer_helped={"value": "No", "message": 1}),
    )
    assert [(pair["answer"], pair["judged_by"]) for pair in sound_pairs(data)] == [
        (BAD[1], "label")
    ]
