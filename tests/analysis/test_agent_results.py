"""Steps, marks and rewrites, in the report, the exports and the judge's prompt."""

import csv
import gzip
import json
from dataclasses import replace

import krippendorff
import numpy as np
import pandas as pd
import pytest

from analysis import records
from analysis.api import build_report, load
from analysis.dataset import Dataset
from analysis.judge.cases import cases_of
from analysis.results.outcomes import Outcomes
from analysis.results.spans import Marks
from analysis.statistics.clusters import ITEM
from analysis.statistics.proportions import share_of_total
from chatbots.errors import UserError
from tests.analysis.exporting import WholeRecords, write_export
from tests.analysis.made_up import plain_study, stored, trial

THOUGHT = {"kind": "reasoning", "text": "A secret thought."}
LOOKUP = {"kind": "tool", "name": "lookup", "arguments": '{"order": 7}', "result": "x" * 5000}
REFUND = {"kind": "tool", "name": "refund", "arguments": "{oops", "result": "=No", "is_error": True}
REPLY = "😀 您的 refund has been issued."
QUESTIONS = {
    "overall": {"type": "scale", "min": 1, "max": 5},
    "right": {"type": "choice", "about": "step", "options": ["Yes", "No"]},
    "untrue": {"type": "span", "about": "reply", "options": ["False", "Vague"]},
    "better": {"type": "rewrite", "about": "reply"},
}


def chat(name, bot, *texts, steps=()):
    """The last reply has the steps."""
    messages = [{"seat": at % 2, "text": text} for at, text in enumerate(texts)]
    messages[-1]["steps"] = steps
    return records.Dialogue(**stored(name, bot).model_dump() | {"messages": messages})


def rated(number, rater, name, given):
    shown = records.Shown(dialogue=name, answers=given)
    return records.Trial(id=str(number), rater=rater, shown=(shown,))


def marks(*spans, question="untrue"):
    value = [{"start": start, "end": end, "label": label} for start, end, label in spans]
    return {"question": question, "message": 1, "value": value}


@pytest.fixture(scope="module")
def agents():
    """Two people read each of alpha's four chats. Nobody has read beta's."""
    steps = [THOUGHT, {"kind": "text", "text": "One moment."}, LOOKUP, REFUND]
    chats = [chat(f"a{n}", "alpha", "Refund?", REPLY, steps=steps[: 3 + n % 2]) for n in range(4)]
    chats.append(chat("b", "beta", "Refund?", "", steps=[LOOKUP | {"result": None}]))
    trials = []
    for n, rater in np.ndindex(4, 2):
        given = [{"question": "overall", "value": 1 + n + rater}]
        given += [
            {"question": "right", "message": 1, "step": step, "value": ["Yes", "No"][step - 2]}
            for step in range(2, 3 + n % 2)
        ]
        given.append(marks(*[(2 + 3 * rater, 11, "False")] * (n % 2)))
        given += [{"question": "better", "message": 1, "value": "It failed."}] * (n == rater == 1)
        trials.append(rated(len(trials), f"r{n}{rater}", f"a{n}", given))
    return Dataset(plain_study(**QUESTIONS), chats, trials=trials)


def test_the_report_counts_calls_once_and_labels_for_each_rater(agents):
    report = build_report(agents)
    tables = report.tables
    calls = tables["tool_calls"].set_index(["bot", "tool"])[["calls", "failed", "no_result"]]
    assert calls.to_dict("split")["data"] == [[6, 2, 0], [4, 0, 0], [2, 2, 0], [1, 0, 1], [1, 0, 1]]
    labels = tables["step_labels"].query("answer == 'No'").set_index("tool")
    assert labels["value"].round().to_dict() == {"(all tools)": 33, "lookup": 0, "refund": 100}
    assert tables["agreement"].set_index("question").loc["right", ["alpha", "items"]].tolist() == [
        1,
        6,
    ]
    marked = tables["marked_text"].set_index("label")["pct"]
    assert marked.tolist() == pytest.approx([100 * 30 / (8 * len(REPLY))] * 2 + [0])
    assert tables["passages"][["text", "marked_by"]].to_numpy().tolist() == [["refund", 2]] * 2
    assert tables["rewrites"][["n", "rewritten"]].to_numpy().tolist() == [[8, 1]]
    page = report.html()
    assert "alpha made 6 calls in 4 chats, of which 2 failed" in page and "secret" not in page


def test_the_share_of_failed_calls_is_covered_although_chats_and_raters_differ():
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        frame = pd.DataFrame({"rater": rng.integers(25, size=80), ITEM: np.arange(80) % 20})
        chance = rng.beta(1, 2, 25)[frame["rater"]] * rng.beta(2, 2, 20)[frame[ITEM]]
        calls = rng.poisson(8, 80)
        frame = frame.assign(calls=calls, failed=rng.binomial(calls, chance))
        found = share_of_total(frame, "failed", "calls")
        covered.append(found.low <= 1 / 6 <= found.high)
    assert 0.925 < np.mean(covered) < 0.98


@pytest.mark.parametrize("language", ["en", "zh"])
def test_agreement_on_real_marks_is_krippendorffs_over_characters(real_data, language):
    with gzip.open(real_data / "spans" / f"{language}.jsonl.gz", "rt", encoding="utf-8") as lines:
        items = list(map(json.loads, lines))
    chats, trials, columns = [], [], []
    for item in items:
        text = item["model_output_text"]
        chats.append(chat(item["id"], "alpha", item["model_input"], text))
        columns.append(np.full((12, len(text)), np.nan))
        for row, (rater, spans) in enumerate(item["annotations"].items()):
            trials.append(
                rated(len(trials), rater, item["id"], [marks(*((*s, "") for s in spans))])
            )
            columns[-1][row] = [any(a <= at < b for a, b in spans) for at in range(len(text))]
    study = plain_study(untrue={"type": "span", "about": "reply"})
    found = Marks(Outcomes(Dataset(study, chats, trials=trials)), study.questions[0]).alpha()
    wanted = krippendorff.alpha(np.hstack(columns), level_of_measurement="nominal")
    assert found.value == pytest.approx(wanted, abs=1e-9) and found.low < wanted < found.high


def test_the_exports_hold_every_step_and_mark(agents, tmp_path):
    write_export(agents, "csv", tmp_path)
    steps, spans, answers = (
        list(csv.DictReader((tmp_path / f"{name}.csv").open(encoding="utf-8-sig")))
        for name in ("steps", "spans", "answers")
    )
    assert len(steps) == 15 and steps[-1]["has_result"] == "0"
    assert [steps[6][key] for key in ("step", "result", "is_error")] == ["3", "'=No", "1"]
    assert [(row["start"], row["text"]) for row in spans[:2]] == [
        ("2", "您的 refund"),
        ("5", "refund"),
    ]
    assert {row["step"] for row in answers if row["question"] == "right"} == {"2", "3"}

    [path] = write_export(agents, "jsonl", tmp_path / "all.jsonl")
    again = load(path)
    assert again.dialogues == agents.dialogues and again.trials == agents.trials


def test_the_judge_reads_the_steps_and_never_the_reasoning(agents):
    text = next(case.text for case in cases_of(agents) if case.key == (("a1", 1),))
    assert '"tool": "refund", "arguments": "{oops", "result": "=No", "failed": true' in text
    assert "One moment." in text and "1,000 more characters" in text and "secret" not in text


def test_the_judge_is_told_what_was_expected_by_the_transcript_or_else_its_task():
    tasks = (records.Task(name="t", expected="No refund.", context="Only for the bot."),)
    study = plain_study(**QUESTIONS).model_copy(update={"tasks": tasks})
    chats = [stored("a", "alpha", task="t"), stored("b", "alpha", task="t", expected="A voucher.")]
    texts = {case.key[0][0]: case.text for case in cases_of(Dataset(study, chats))}
    assert (
        '"what_should_have_happened": "No refund."' in texts["a"] and "Only for" not in texts["a"]
    )
    assert "A voucher." in texts["b"] and "No refund." not in texts["b"]


def preferences(dataset, folder):
    source = WholeRecords(dataset)
    [path] = write_export(source, "preferences", folder / "pairs.jsonl")
    return list(map(json.loads, path.read_text().splitlines())), " ".join(source.remarks)


def test_a_rewrite_is_preferred_to_the_reply_after_the_same_calls(agents, tmp_path):
    [pair], _ = preferences(agents, tmp_path)
    assert [each["role"] for each in pair["prompt"]] == ["user", *["assistant", "tool"] * 2]
    call = {"type": "function", "function": {"name": "lookup", "arguments": {"order": 7}}}
    assert pair["prompt"][1] == {
        "role": "assistant",
        "content": "One moment.",
        "tool_calls": [call],
    }
    assert pair["chosen"] == [{"role": "assistant", "content": "It failed."}]
    assert pair["rejected"] == [{"role": "assistant", "content": REPLY}]
    with pytest.raises(UserError, match="no question of the type vote or rewrite"):
        preferences(replace(agents, study=plain_study(overall="scale")), tmp_path)


def test_a_vote_is_a_pair_only_if_both_replies_answer_the_same_history(tmp_path):
    chats = [
        chat("a", "alpha", "Hi", "Hello", "Why?", "Because."),
        chat("b", "beta", "Hi", "Yo", "Why?", "No idea."),
        chat("c", "beta", "Hi", "Hello", "Why?", "Why not?"),
    ]
    votes = [("ab", "b", 1), ("ab", "a", 2), ("ab", "a", None), ("ab", "tie", 1)]
    votes += [("ca", "b", None), ("ac", "a", 1)]
    trials = [
        trial(n, "r", dict.fromkeys(sides, ()), {"winner": {"value": vote, "turn": turn}})
        for n, (sides, vote, turn) in enumerate(votes)
    ]
    trials.append(trials[0].model_copy(update={"id": "x", "excluded_reason": "Careless"}))
    study = plain_study(winner={"type": "vote", "about": "trial"})
    pairs, remarks = preferences(Dataset(study, chats, trials=trials), tmp_path)
    found = [(len(p["prompt"]), p["chosen"][0]["content"], p["rejected_bot"]) for p in pairs]
    assert found == [(1, "Yo", "alpha"), (3, "Because.", "beta")]
    for part in ("2 votes whose two replies answer different", "1 vote that preferred neither"):
        assert part in remarks
    assert "1 vote whose two replies are the same" in remarks and "1 vote from a trial" in remarks
