"""The files that `report` writes."""

import csv
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from analysis.api import build_report, load
from analysis.report.formats import Stamp, as_latex, latex_text, markdown_text
from analysis.report.safe_csv import csv_line
from analysis.report.table import Table
from tests.analysis.made_up import see_record, write_lines

HOSTILE = r"=1+1 <script>alert(1)</script> | $\input{x}$ & 50% *a* [b](c)"
MANAGE = Path(__file__).parents[2] / "manage.py"


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    records = [see_record(n, bot=[HOSTILE, "plain", "third"][n % 3]) for n in range(15)]
    return write_lines(tmp_path_factory.mktemp("log") / "log.jsonl", records)


@pytest.fixture(scope="module")
def folder(log):
    call_command("report", str(log), "--rating", "Enjoy", "--out", str(log.parent / "out"))
    return log.parent / "out"


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_each_table_comes_three_ways_and_each_figure_two(folder):
    names = {path.name for path in folder.iterdir()}
    for table in ("table3", "table4", "correlations", "dialogues", "comparisons", "accounting"):
        assert {f"{table}.csv", f"{table}.md", f"{table}.tex"} <= names
    for figure in ("means", "distributions", "discovery_by_rating", "discovery_by_turn"):
        assert (folder / f"{figure}.pdf").read_bytes().startswith(b"%PDF")
        assert ElementTree.parse(folder / f"{figure}.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("table3", "bot n enjoy_mean enjoy_sd enjoy_adjusted persona_detection"),
        ("table4", "rating n discovery_mean discovery_sd question_pct mean_length"),
        ("correlations", "metric question n pearson pearson_low spearman spearman_high"),
        ("dialogues", "dialogue bot rater enjoy persona_guess discovery_score fact_precision"),
    ],
)
def test_csv_files_have_the_promised_columns(folder, name, columns):
    assert {*columns.split(), "origin", "signature"} <= read_csv(folder / f"{name}.csv")[0].keys()


def test_every_file_is_signed(folder):
    weights = read_csv(folder / "table3.csv")[0]["signature"].split("|")[2]
    assert weights.startswith("hash:")
    for path in folder.iterdir():
        assert path.suffix == ".pdf" or weights in path.read_text(), path.name


def test_the_same_input_gives_the_same_bytes(log, folder):
    for name, content in build_report(load(log)).files():
        assert content == (folder / name).read_bytes(), name


def test_a_hostile_name_stays_text(folder):
    assert read_csv(folder / "table3.csv")[0]["bot"] == "'" + HOSTILE
    assert "<script" not in (folder / "report.html").read_text()
    assert "<script" not in (folder / "means.svg").read_text()
    assert r"\input" not in (folder / "table3.tex").read_text()
    rendered = MarkdownIt().enable("table").render((folder / "table3.md").read_text())
    assert ElementTree.fromstring(f"<p>{rendered}</p>").find(".//td").text == HOSTILE


@given(st.text(r"ab1_*`~<>&;#[]()!\|/ ", min_size=1).filter(str.strip))
def test_markdown_shows_any_text_as_it_is(text):
    (inline,) = MarkdownIt().enable("strikethrough").parseInline(markdown_text(text))
    assert [(token.type, token.content) for token in inline.children] == [
        ("text", " ".join(text.split()))
    ]


def test_latex_and_csv_escapes():
    assert (
        latex_text("[a_b] ^^5c 5%\n#") == r"{[}a\_b{]} " + r"\textasciicircum{}" * 2 + r"5c 5\% \#"
    )
    row = ["@x", " -y", -1.5, float("nan"), 2.0, True]
    assert (csv_line(["+h"]) + csv_line(row)).split() == ["'+h", "'@x,'", "-y,-1.5,,2,1"]


@pytest.mark.parametrize(("ratings", "turned"), [(2, 0), (8, 8)])
def test_a_long_table_turns_its_headings_only_if_it_would_overrun_the_line(ratings, turned):
    header, row = ["Bot", *["Engagingness"] * ratings], ["a", *["4"] * ratings]
    table = Table("long", "Long", pd.DataFrame(), header, [row] * 50, "", (0,))
    head = as_latex(table, Stamp("live", "")).split(r"\endfirsthead")[0]
    assert head.count(r"\rotatebox") == turned


def test_a_new_report_removes_only_the_last_ones_leftovers(tmp_path):
    (tmp_path / "two.csv").write_text("bot,score\na,1\na,2\nb,3\n")
    (tmp_path / "one.csv").write_text("bot,score\na,1\n")
    for source in ("two.csv", "one.csv"):
        build_report(load(tmp_path / source)).write(tmp_path)
        assert (tmp_path / "comparisons.csv").exists() == (source == "two.csv")
    assert (tmp_path / "two.csv").exists()
    with pytest.raises(CommandError, match="must not be pooled"):
        call_command("report", str(tmp_path))


def test_a_spreadsheet_needs_neither_a_database_nor_torch(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "ratings.csv").write_text("bot,score\na,1\na,2\nb,3\n")
    environment = {
        **os.environ,
        "EVALSITE_HOME": "home",
        "DJANGO_SETTINGS_MODULE": "evalsite.settings",
    }
    done = subprocess.run(
        [sys.executable, "-X", "importtime", MANAGE, "report", "logs"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert "1.50 (0.71)" in done.stdout, done.stderr[-2000:]
    assert "pandas" in done.stderr and " torch\n" not in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["logs", "report"]


def test_a_notebook_reads_a_studys_export_without_setting_django_up():
    script = "import sys, analysis.api as api; print(api.load(sys.argv[1]).study.protocol.name)"
    export = Path(__file__).parents[1] / "fixtures" / "0.2.0" / "export.jsonl"
    plain = {name: text for name, text in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    done = subprocess.run([sys.executable, "-c", script, export], env=plain, capture_output=True)
    assert done.stdout.strip() == b"fixture", done.stderr[-2000:]
