"""A column is a rating only on evidence, and no data is passed over in silence."""

import json
import random
import re
import shlex
import zipfile
from io import StringIO

import openpyxl
import pytest
from django.core.management import CommandError, call_command

from analysis.api import build_report, load
from chatbots.errors import UserError
from tests.analysis.readers.seen import account, ratings, votes
from tests.analysis.readers.test_tools import as_csv

BOTS, SCORES = ["kite"] * 3 + ["wren"] * 3, [1, 2, 3, 3, 4, 5]
CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


def sheet(**columns):
    return as_csv(["system", *columns], *zip(BOTS, *columns.values(), strict=True))


def log(**fields):
    rows = zip(BOTS, *fields.values(), strict=True)
    return [dict(zip(["model", *fields], row, strict=True), messages=CHAT) for row in rows]


def survey(*questions, people="abcdef"):
    """Each question is its code, its wording and its answers."""
    codes, texts, answers = zip(*questions, strict=True)
    ours = ["StartDate", "ResponseId", "PROLIFIC_PID", "system"]
    rows = zip(people, BOTS, *answers, strict=True)
    body = [["2026-01-05", f"R_{n}", *row] for n, row in enumerate(rows)]
    return as_csv([*ours, *codes], ["Start Date", "Response ID", *ours[2:], *texts], *body)


def taken(dataset):
    rows = [answers for *_, answers in ratings(dataset)]
    return {q.name: [row[q.name] for row in rows if q.name in row] for q in dataset.study.questions}


@pytest.mark.parametrize(
    "other",
    [
        {"_trust": [0.7, 0.74, 0.78, 0.8, 0.86, 0.9]},
        {"trust_score": [0.7, 0.74, 0.78, 0.8, 0.86, 0.9]},
        {"years": [23, 61, 35, 44, 29, 52]},
        {"weight": [1, 2, 1, 2, 1, 2]},
        {"wait": [1.84, 2.2, 3.17, 1.2, 4.4, 2.9]},
    ],
    ids=lambda other: next(iter(other)),
)
def test_numbers_beside_a_scale_are_listed_and_not_taken(read, other):
    (heading,) = other
    for found in (read(sheet(**other, wit=SCORES)), read(log(**other, wit=SCORES), "log.jsonl")):
        assert taken(found) == {"wit": SCORES}
        assert f"Left out {heading} (not known to be a rating: 6 values from" in account(found)
        assert f"--ratings wit,{heading}" in account(found)


@pytest.mark.parametrize(
    "columns",
    [
        {"wit": [0.2, 0.4, 0.5, 0.5, 0.7, 0.9]},
        {"wit": [40, 55, 62, 70, 71, 80], "tact": [30, 35, 62, 77, 60, 50]},
        {"wit": SCORES, "tact": [4, 4, 5, 5, 4, 5], "lied": [0, 1, 0, 0, 1, 1]},
        {"wit": SCORES, "overall": [40, 55, 62, 70, 71, 80], "tact": [30, 35, 62, 77, 60, 50]},
        {"fluency": [1.33, 2, 3.67, 3, 4.33, 5], "wit": [1.67, 2.33, 3, 3.67, 4, 4.33]},
    ],
    ids=["the only one", "sliders", "few points", "two scales", "means"],
)
def test_a_plain_sheet_needs_no_flag(read, columns):
    assert taken(read(sheet(**columns))) == columns


def test_without_evidence_the_printed_command_takes_the_candidates(write):
    path = write("my file.csv", sheet(who="abcabc", mood=[0.1, 0.4] * 3, pace=[120, 340] * 3))
    with pytest.raises(CommandError, match=r"mood: 6 values from 0.1 to 0.4\n  pace: 6") as error:
        call_command("report", str(path), "--rater-column", "who")
    command, out = re.search("`evalsite (.*)`", str(error.value))[1], StringIO()
    call_command(*shlex.split(command), "--check", stdout=out)
    assert re.findall(r"(?:Rater|Rating) +(\w+)", out.getvalue()) == ["who", "mood", "pace"]


def test_an_argument_deep_in_a_log_is_no_rating_even_alone(read):
    info = [{"task": {"kwargs": {"bags": number}}} for number in SCORES]
    assert not read(log(info=info), "log.jsonl").study.questions
    assert taken(read(log(info=info), "log.jsonl", ratings="bags")) == {"bags": SCORES}


def test_a_scale_that_never_changes_within_a_rater_is_about_them(read):
    rng = random.Random(0)
    rows = [(bot, n, n % 5 + 1, rng.randint(1, 5)) for n in range(12) for bot in ("kite", "wren")]
    assert list(taken(read(as_csv(["bot", "rater", "schooling", "wit"], *rows)))) == ["wit"]


def test_a_survey_gives_its_rating_under_its_wording_and_a_report_without_ids(read, tmp_path):
    people = [f"5f{n:022}" for n in (1, 2, 3, 1, 2, 3)]
    text = survey(
        ("Q1", "Do you agree to take part?", [1] * 6),
        ("Q2", "In which year of your life are you?", [23, 61, 35, 44, 29, 52]),
        ("Q3", "What is your highest degree?", [1, 2, 3, 4, 2, 1]),
        ("Q4", "How kind was it?", SCORES),
        people=[*people[:5], people[5].upper()],
    )
    found = read(text)
    assert taken(found) == {"how_kind_was_it?": SCORES}
    assert "“In which year of your life are you?”, 6 values from 23 to 61" in account(found)
    report = build_report(found, primary="Q4")
    assert list(report.tables["dialogues"]["rater"]) == ["rater-1", "rater-2", "rater-3"] * 2
    for name, content in report.files():
        assert people[0][:-1].encode() not in content.lower(), name


def test_a_matrix_is_named_by_its_rows_while_they_differ(read):
    rows = [("Q1_1", "Rate it. - Wit"), ("Q1_2", "Rate it. - Tact"), ("Q2_1", "And now? - Tact")]
    found = read(survey(*((*row, SCORES) for row in rows)))
    assert list(taken(found)) == ["wit", "rate_it._-_tact", "and_now?_-_tact"]


def test_qualtrics_codes_with_gaps_are_not_taken_for_points(read):
    text = survey(("Q1", "How kind was it?", [1, 2, 3, 3, 8, 9]))
    with pytest.raises(UserError, match=r"codes of options.*--scale 1,2,3,8,9.*--ratings Q1"):
        read(text)
    assert list(taken(read(text, scale="1,2,3,8,9")).values()) == [SCORES]
    assert list(taken(read(text, ratings="Q1")).values()) == [[1, 2, 3, 3, 8, 9]]


def test_qualtrics_zip_and_its_utf_16_file(tmp_path):
    text = survey(("Q1", "Wie höflich?", SCORES))
    for name, content in (
        ("a.csv", text.encode()),
        ("a.tsv", text.replace(",", "\t").encode("utf-16")),
    ):
        (tmp_path / name).write_bytes(content)
        with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, content)
            archive.writestr(f"__MACOSX/._{name}", b"\0")
        for path in (tmp_path / name, tmp_path / "a.zip"):
            assert taken(load(path)) == {"wie_höflich?": SCORES}
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", text)
    with pytest.raises(UserError, match=r"holds 2 .csv or .tsv files"):
        load(tmp_path / "a.zip")


def test_an_answer_packed_into_a_cell(read):
    packed = [json.dumps({"wit": score}) for score in SCORES]
    text = sheet(rt=range(900, 906), pause=[900, 1100] * 3, response=packed)
    assert taken(read(text + "kite,800,700,j\n")) == {"wit": SCORES}
    with pytest.raises(UserError, match="line 8: response is not JSON"):
        read(text + "kite,800,700,{wit\n")


@pytest.mark.parametrize("headings", [("name", "value"), ("Criterion", "Score")])
def test_a_row_for_each_score(read, headings):
    rows = [
        (f"s{n}{name}", f"t{n}", BOTS[n], f"r{n % 3}", name, value)
        for n, score in enumerate(SCORES)
        for name, value in (("wait", 40 + n), ("wit", score))
    ]
    found = read(as_csv(["id", "traceId", "system", "authorUserId", *headings], *rows))
    assert taken(found) == {"wit": SCORES, "wait": list(range(40, 46))}
    assert list(taken(found)) == ["wit", "wait"]
    assert ratings(found)[1] == ("kite", "r1", {"wait": 41, "wit": 2})


@pytest.mark.parametrize("per_file", [1, 3])
def test_a_field_has_one_name_in_all_the_files_of_a_folder(write, tmp_path, per_file):
    records = log(own=[{"wit": score} for score in SCORES])
    records[0]["observer"] = {"wit": 3}
    for n in range(0, 6, per_file):
        write(f"chats/{n}.json", records[n : n + per_file])
    assert taken(load(tmp_path / "chats")) == {"own.wit": SCORES}
    assert "observer.wit (not known" in account(load(tmp_path / "chats"))


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("rater,model_a,model_b,winner", "ann,kite,wren,A", "bo,kite,wren,5"),
        ("rater,model_a,model_b,pick", "ann,kite,wren,A", "bo,kite,wren,5"),
        ("rater,bot,wit", "ann,kite,4", "bo,kite,four"),
    ],
)
def test_a_bad_cell_in_a_folder_is_an_error_that_names_it(write, header, good, bad):
    write("batches/first.csv", "\n".join([header, *[good] * 4]))
    with pytest.raises(UserError, match=r"second.csv, line 2: \w+ is '(5|four)'"):
        load(write("batches/second.csv", f"{header}\n{bad}").parent)


def test_a_batch_with_other_columns_is_not_left_out_for_its_cells_either(write):
    write("batches/first.csv", "rater,bot,wit\nann,kite,4")
    with pytest.raises(UserError, match=r"second.csv has no column of numeric.*wit \(text"):
        load(write("batches/second.csv", "bot,wit\nkite,four").parent)


def test_the_user_can_say_what_the_codes_of_votes_mean(read):
    text = "left,right,winner\n" + "".join(f"kite,wren,{code}\n" for code in "aCb")
    with pytest.raises(UserError, match=r"line 3: winner is 'C'.*--winner-codes"):
        read(text)
    assert [vote for *_, vote in votes(read(text, winner_codes="a,b,c"))] == ["a", "tie", "b"]
    assert [vote for *_, vote in votes(read(text, winner_codes="c,a,b"))] == ["b", "a", "tie"]
    with pytest.raises(UserError, match="'b', which is not among a, c"):
        read(text, winner_codes="a,c")


def test_a_hidden_sheet_and_a_formula_without_a_value_are_not_data(tmp_path):
    workbook, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    draft, final = workbook.active, workbook.create_sheet("Final")
    for tab, rows in ((draft, [("kite", 1)]), (final, [("kite", 4), ("Total", "=SUM(B2:B2)")])):
        for row in [("bot", "wit"), *rows]:
            tab.append(row)
    draft.title, draft.sheet_state, workbook.active = "Draft", "hidden", 1
    workbook.save(path)
    assert taken(load(path)) == {"wit": [4]}
    assert load(path).notes == ["The hidden sheet 'Draft' was not read."]
    final.append(("wren", "=2+3"))
    workbook.save(path)
    with pytest.raises(UserError, match="row 4: wit is a formula whose value was never stored"):
        load(path)
