"""The exports of Qualtrics, Mechanical Turk, Google Forms and Label Studio."""

import csv
import io
import json

import pytest

from tests.analysis.readers.seen import account, ratings, said, votes


def as_csv(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


QUALTRICS = [
    "StartDate",
    "Status",
    "IPAddress",
    "Progress",
    "Duration (in seconds)",
    "Finished",
    "ResponseId",
    "LocationLatitude",
    "DistributionChannel",
    "Q2",
    "Q3_Page Submit",
    "Q4",
    "FL_6_DO",
    "PROLIFIC_PID",
    "system",
]
QUESTIONS = [
    *("Start Date", "Response Type", *QUALTRICS[2:9]),
    *("The bot was kind.", "Timing - Page Submit", "Anything else?", "Order", *QUALTRICS[-2:]),
]
IMPORT_IDS = [json.dumps({"ImportId": name, "timeZone": "UTC"}) for name in QUALTRICS]


@pytest.mark.parametrize("headers", [[], [QUESTIONS], [QUESTIONS, IMPORT_IDS]])
@pytest.mark.parametrize(
    ("real", "preview", "done", "undone", "low", "high"),
    [
        (0, 1, 1, 0, 2, 5),
        ("IP Address", "Survey Preview", "True", "False", "Somewhat disagree", "Strongly agree"),
    ],
    ids=["values", "labels"],
)
def test_qualtrics(read, headers, real, preview, done, undone, low, high):
    def row(status, finished, answer, rater, bot):
        begun = ["2026-01-05 09:00:00", status, "127.0.0.1", 100, 61, finished, f"R_{rater}"]
        return [*begun, 48.1, "anonymous", answer, 3.25, "no", "2|1", rater, bot]

    responses = [
        row(preview, done, high, "", "kite"),
        row(real, done, low, "p1", "kite"),
        row(real, undone, low, "p2", "wren"),
        row(real, done, high, "p3", "wren"),
    ]
    found = read(as_csv(QUALTRICS, *headers, *responses))
    name = "the_bot_was_kind." if headers else "q2"
    assert ratings(found) == [("kite", "p1", {name: 2}), ("wren", "p3", {name: 5})]
    assert found.skipped == {"a preview": 1, "unfinished": 1}
    assert found.study.questions[0].text == ("The bot was kind." if headers else "")


def test_qualtrics_with_a_matrix_of_bots(read):
    texts = [
        "Start Date",
        "Response ID",
        "How kind was it? - Model A",
        "How kind was it? - Model B",
    ]
    found = read(
        as_csv(["StartDate", "ResponseId", "Q1_1", "Q1_2"], texts, ["1/5/26", "R_1", 2, 4])
    )
    assert [(bot, *answers.values()) for bot, _, answers in ratings(found)] == [
        ("Model A", 2),
        ("Model B", 4),
    ]


MTURK = ["HITId", "Reward", "MaxAssignments", "AssignmentId", "WorkerId", "AssignmentStatus"]


def batch(headings, *rows):
    """MTurk leaves the last two cells out of every row."""
    body = [["H1", "$0.50", 3, f"A{n}", *row] for n, row in enumerate(rows)]
    return as_csv([*MTURK, *headings, "Approve", "Reject"], *body)


@pytest.mark.parametrize(
    ("headings", "low", "high"),
    [
        (["Answer.wit"], [2], [3]),
        (["Answer.wit.label"], ["2 - Dull"], ["3 - Sharp"]),
        (["Answer.wit.2", "Answer.wit.3"], ["true", "false"], ["false", "true"]),
        (["Answer.taskAnswers"], ['[{"wit": 2}]'], ['[{"wit": "3"}]']),
        (
            ["Answer.taskAnswers"],
            ['[{"wit": {"2": true, "3": false}}]'],
            ['[{"wit": {"2": false, "3": true}}]'],
        ),
    ],
)
def test_mechanical_turk(read, headings, low, high):
    found = read(
        batch(
            ["Input.model", "Input.difficulty", *headings],
            ["W1", "Approved", "kite", 7, *low],
            ["W2", "Rejected", "kite", 7, *high],
            ["W3", "Submitted", "wren", 1, *high],
        )
    )
    assert ratings(found) == [("kite", "W1", {"wit": 2}), ("wren", "W3", {"wit": 3})]
    assert "Skipped 1 row (rejected)" in account(found)


def test_mechanical_turk_with_two_bots_on_a_page(read):
    headings = ["Input.model1", "Input.model2", "Answer.wit1", "Answer.wit2"]
    found = read(batch(headings, ["W1", "Approved", "wren", "kite", 5, 2]))
    assert ratings(found) == [("wren", "W1", {"wit": 5}), ("kite", "W1", {"wit": 2})]
    headings = ["Input.model_a", "Input.model_b", "Answer.choice"]
    found = read(batch(headings, ["W1", "Approved", "wren", "kite", "B"]))
    assert votes(found) == [("wren", "kite", "b")]


def test_google_forms(read):
    header = ["Timestamp", "Email Address", "Which chatbot did you talk to?", "How old are you?"]
    found = read(
        as_csv(
            [*header, "The replies made sense.", "Any comments?"],
            ["1/5/2026 9:00:01", "a@example.org", "kite", 31, "Agree", "4"],
            ["1/5/2026 9:04:40", "b@example.org", "wren", 45, "Strongly Disagree", "no"],
            ["1/5/2026 9:07:12", "b@example.org", "kite", 45, "Neutral", "fine"],
        )
    )
    assert [(bot, rater[0], *answers.values()) for bot, rater, answers in ratings(found)] == [
        ("kite", "a", 4),
        ("wren", "b", 1),
        ("kite", "b", 3),
    ]


CHAT = [{"author": "user", "text": "Hi"}, {"author": "assistant", "text": "Hello"}]


def annotation(who, stars, cancelled=False):
    results = [
        {"from_name": "wit", "to_name": "chat", "type": "rating", "value": {"rating": stars}}
    ]
    return {"completed_by": who, "result": results, "was_cancelled": cancelled, "lead_time": 4.2}


def test_label_studio_in_its_three_formats(read):
    expected = [("kite", "1", {"wit": 2}), ("kite", "2", {"wit": 3}), ("wren", "1", {"wit": 5})]
    annotations = {
        "kite": [annotation(1, 2), annotation({"id": 2}, 3), annotation(3, 1, cancelled=True)],
        "wren": [annotation(1, 5)],
    }
    tasks = [
        {"id": n, "data": {"model": bot, "dialogue": CHAT, "temp": 1}, "annotations": each}
        for n, (bot, each) in enumerate(annotations.items())
    ]
    flat = [
        {"id": int(bot == "wren"), "model": bot, "annotator": int(who), "annotation_id": n}
        | {"wit": [{"rating": answers["wit"]}], "lead_time": 4.2}
        for n, (bot, who, answers) in enumerate(expected)
    ]
    cells = [(row | {"wit": json.dumps(row["wit"])}).values() for row in flat]
    for found in (read(tasks, "a.json"), read(flat, "b.json"), read(as_csv(flat[0], *cells))):
        assert ratings(found) == expected
        assert [view.item for view in found.views()] == ["0", "0", "1"]
    assert said(read(tasks, "a.json"))[0] == [("human", "Hi"), ("bot", "Hello")]


def test_label_studios_pairwise_control_gives_votes(read):
    result = [{"from_name": "pw", "type": "pairwise", "value": {"selected": "right"}}]
    data = {"model_a": "kite", "model_b": "wren"}
    task = {"id": 1, "data": data, "annotations": [{"completed_by": 1, "result": result}]}
    assert votes(read([task], "a.json")) == [("kite", "wren", "b")]
