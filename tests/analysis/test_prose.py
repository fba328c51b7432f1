"""What a report says is well formed and true, over many generated studies."""

import re

import pytest
from bs4 import BeautifulSoup

from analysis.api import build_report, load
from analysis.report.formats import as_latex, as_markdown
from analysis.report.table import Table
from analysis.report.tables.comparisons import run_comparisons
from tests.analysis.generated_studies import generated

NOUNS = "bot|dialogue|item|level|look|message|minute|pair|rater|rating|second|task|test|vote|word"
NOUNS += "|answer|comparison|correlation|participant|person|record|system|time|transcript|worker"
ONE = r"(?<![\d.,−-])(?<!to )\b1 "
FAULTS = {
    "one with a plural": rf"{ONE}(?:(?!of |to |in |for |and )[\w-]+ )?(({NOUNS})s|people)\b",
    "one with a plural verb": rf"{ONE}(({NOUNS}) )?(were|are|have|differ)\b",
    "a column's name": r"\b\w+_pct\b|mean_length",
    "a certain estimate": r"CI (\S+) to \1[%,]",
    "a question in the middle of a sentence": r"\?[.,]",
    "raw Markdown": r"\*\*|`",
    "a value that is no number": r"\b(nan|NaN|inf|None)\b",
    "a missing value in a sentence": r"[a-z,] [(+]?–[ ,.%)]",
    "a gap in a sentence": r" [,.;](\s|$)|\(\)|(?<!\.)\.\.(?!\.)|\b(for|of|and|by)\.( |$)",
}


def sentences_of(report):
    page = BeautifulSoup(report.html(), "html.parser").body
    return [" ".join(each.get_text().split()) for each in page.select("h2, h3, p, li, td.prose")]


def check_form(report):
    """Gives the report's words."""
    sentences = sentences_of(report)
    for fault, pattern in FAULTS.items():
        assert not [each for each in sentences if re.search(pattern, each)], fault
    return " ".join(sentences)


@pytest.mark.parametrize("seed", [*range(23), 74])
def test_every_sentence_of_a_generated_study_is_well_formed_and_true(seed, tmp_path, no_figures):
    data = generated(seed, tmp_path)
    report = build_report(data)
    text, views = check_form(report), data.analysed()

    trials = {view.trial.id: view.trial for view in views}.values()
    raters = [trial.rater for trial in trials if trial.rater]
    is_paired = len(trials) < len(views)  # Then each person rated two dialogues.
    repeats = len(set(raters)) > 1 and (len(set(raters)) < len(raters) or is_paired)
    assert bool(re.search("repeated raters|clustered by rater", text)) == repeats
    if len(set(raters)) == 1 and len(views) > 1:
        assert "Nobody gave" not in text
    if len({view.task for view in views}) < 5:
        assert not re.search("(repeated|and|clustered by|and by) tasks?[,. ]", text)
    if report.origin == "simulated":
        assert "is late" not in text and "Late replies" not in report.html()
    elif data.study.protocol and data.trials:
        assert "is late" in text
    if protocol := data.study.protocol:
        assert f"inactive for {protocol.chat.message_seconds} second" in text
        assert "Be kind, and type hello." in text

    for section in report.sections:
        tables = [block for block in section.blocks if isinstance(block, Table)]
        for frame in (table.frame for table in tables if "role" in table.frame):
            assert "xploratory" not in section.title or "primary" not in set(frame["role"])
    tests = report.data.once(run_comparisons)
    for name, widest in {"solved": 100 if protocol else 1, "engagingness": 4}.items():
        figures = tests.loc[tests["question"] == name, ["difference", "low", "high"]]
        assert not (figures.abs() > widest).any(axis=None)


def test_a_surveys_own_wording_is_quoted_within_sentences(tmp_path, no_figures):
    rows = [f"{'ab'[n % 2]},r{n // 4},{1 + n * n % 5}" for n in range(12)]
    (tmp_path / "sheet.csv").write_text("\n".join(["bot,rater,How helpful was it?", *rows]))
    assert "on “How helpful was it?”" in check_form(build_report(load(tmp_path / "sheet.csv")))


def test_a_command_in_a_note_is_set_as_code_in_every_format(tmp_path):
    report = build_report(generated(3, tmp_path))
    table = Table("t", "T", None, ["a"], [["`x`"]], "Run `report --k *3*` for *this*.")
    assert r"Run `report --k *3*` for \*this\*." in as_markdown(table, report.stamp)
    assert r"\`x\`" in as_markdown(table, report.stamp)
    assert r"Run \texttt{report --k {*}3{*}} for" in as_latex(table, report.stamp)
