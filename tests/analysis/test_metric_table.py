"""The recipe for a new automatic metric in docs/programming/development.md."""

import pytest

from analysis.api import build_report, score
from analysis.dataset import Dataset
from analysis.metrics import METRICS, Metric, of_replies
from tests.analysis.made_up import plain_study, stored, trial


def apology_rate(replies):
    return 100 * sum("sorry" in reply.lower() for reply in replies) / len(replies)


APOLOGIES = Metric(
    "Apologies, %",
    digits=1,
    highest=100,
    compute=of_replies(apology_rate),
    signature=lambda batch: "apologies:1",
    caveat=lambda batch: "It only knows English.",
)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(METRICS, "apology_pct", APOLOGIES)


def rated(question):
    chats = [stored(f"t{n}", *(("alpha", "Sorry."), ("beta", "Sure."))[n % 2]) for n in range(8)]
    trials = [trial(n, f"r{n}", {f"t{n}": {question: 1 + 4 * (n % 2)}}) for n in range(8)]
    return Dataset(plain_study(**{question: "scale"}), chats, trials=trials)


def test_a_registered_metric_reaches_every_table_and_the_signature():
    report = build_report(rated("quality"))
    assert list(report.tables["dialogues"]["apology_pct"]) == [100, 0] * 4
    assert list(report.tables["metrics"]["apology_pct"]) == [100, 0]
    correlations = report.tables["correlations"].set_index("metric")
    assert correlations.loc["apology_pct", "pearson"] == pytest.approx(-1)
    assert report.signature.endswith("|apologies:1")
    assert "Apologies, %" in report.shown["metrics"].header
    assert "It only knows English." in report.shown["metrics"].note


def test_a_question_keeps_its_column_from_a_later_metric_of_the_same_name():
    assert list(score(rated("apology_pct"))["apology_pct"]) == [1, 5] * 4
