import gzip

import openpyxl
import pytest
from openpyxl.worksheet.cell_range import CellRange

from analysis.readers.files import read_path
from chatbots.errors import UserError

CLEAN = "bot,rater,overall quality\nAlpha,r1,4.5\nAlpha,r2,3\nBeta,r1,1250.25\n"
EXPECTED = [("Alpha", "r1", 4.5), ("Alpha", "r2", 3), ("Beta", "r1", 1250.25)]


@pytest.fixture
def read(tmp_path):
    def read(text, name="ratings.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_path(tmp_path / name)

    return read


def rows(dataset):
    assert [question.name for question in dataset.study.questions] == ["overall_quality"]
    return [(v.dialogue.bot, v.trial.rater, v.answers[0].value) for v in dataset.views()]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
        "Ratings, second round\n\n" + CLEAN.replace("3\n", "3\n,,\n\n"),
        CLEAN.replace("bot,rater,overall quality", " BOT , Worker ID , Overall  Quality"),
        CLEAN.replace("1250.25", '"1,250.25" ').replace("4.5", "４．５"),
        CLEAN.replace("Alpha,r2", "ALPHA.,r2"),
        CLEAN + "bot,rater,overall quality\nTotal,,1257.75\nExported by the lab\n",
        ",id,bot,rater,overall quality,note\n0,7,Alpha,r1,4.5,ok\n1,8,Alpha,r2,3\n"
        "2,9,Beta,r1,1250.25,5 stars\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text):
    assert rows(read(text)) == EXPECTED


def test_gzipped_file(read):
    assert rows(read(gzip.compress(CLEAN.encode()), "ratings.CSV.gz")) == EXPECTED


def test_workbook_with_a_cover_sheet_a_title_and_merged_names(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["About this file"])
    tab = workbook.create_sheet("Data")
    for row in (["Round 2"], ["Bot", "Rater", "Overall quality"], *EXPECTED):
        tab.append(row)
    tab.merge_cells("A3:A4")
    workbook.save(tmp_path / "ratings.xlsx")
    assert rows(read_path(tmp_path / "ratings.xlsx")) == EXPECTED


def test_skipped_rows_and_ignored_columns_are_told(read):
    dataset = read("bot,score,comment\na,1,fine\n,2,\na,n/a,forgot\nb,3,\n")
    assert dataset.skipped == {"no bot": 1, "not rated": 1}
    assert dataset.readings[0].left_out == {"comment": "text"}


def test_a_bot_may_be_called_average(read):
    assert read("bot,score\naverage,1\naverage,2\nbest,5\n").study.bots == ("average", "best")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\nbot,score\na,1\na,2\na,good\n", "line 5: score is 'good'"),
        ("bot,score\na,1\na,inf\na,2\n", "line 3: score is 'inf'"),
        ("bot,score\na,1e300\n", "line 2: score is '1e300'"),
        ("bot;score\na;1,234\na;2\n", "line 2: .* decimals or thousands"),
        ("bot;score\na;1,5\na;2.5\n", "line 2: .* decimals or thousands"),
        ("bot,score\na,1\na,3,5\n", "line 3: the row has 3 cells"),
        ('bot,score\na,1\n"a,2\nb,3\n', "line 3: .* quotation marks"),
        ("bot,score,Score\na,1,2\n", "two columns are headed 'score'"),
        ("variant,score\na,1\n", "no column headed 'bot'"),
        ("bot,comment\na,nice\n", "no column of numeric ratings"),
        ("bot,score\n", "no row of ratings"),
        ("bot,score\n" + "".join(f"b{i},1\n" for i in range(101)), "at most 100"),
        ("bot,score\ncafé,1\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_broken_or_ambiguous_file_names_the_cause(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("name", "message"), [("a.xlsx", "not an Excel workbook"), ("a.xls", "not a kind of file")]
)
def test_other_kinds_of_file_are_refused(read, name, message):
    with pytest.raises(UserError, match=message):
        read(CLEAN, name)


def test_a_small_file_that_unpacks_hugely_is_refused(read):
    with pytest.raises(UserError, match="limit of 50 MB"):
        read(gzip.compress(b"\n" * 50_000_001, 1), "ratings.csv.gz")


@pytest.mark.parametrize("merged", [False, True])
def test_a_workbook_that_spans_billions_of_cells_is_refused(tmp_path, merged):
    workbook = openpyxl.Workbook()
    if merged:
        workbook.active.merged_cells.ranges.add(CellRange("A1:XFD1048576"))
    else:
        workbook.active["XFD1048576"] = 1
    workbook.save(tmp_path / "wide.xlsx")
    with pytest.raises(UserError, match="2,000,000 cells"):
        read_path(tmp_path / "wide.xlsx")
