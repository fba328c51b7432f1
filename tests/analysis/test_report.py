"""What a report says, for made-up studies that need no database."""

import re

import pandas as pd
import pytest

from analysis.api import build_report, load
from analysis.report.formats import FORMATS
from chatbots.errors import UserError
from surveys.study_file.reading import preset_text
from tests.analysis.made_up import (
    dataset,
    dialogue,
    see_record,
    sitting,
    study_record,
    write_lines,
)


def rated(means, raters=30, **fields):
    """Every rater meets every bot, and is off by -1, 0 or 1."""
    return [
        dialogue(
            len(means) * rater + i,
            bot,
            f"r{rater}",
            {"engagingness": mean + (rater + i * (rater // 3)) % 3 - 1},
            **fields,
        )
        for rater in range(raters)
        for i, (bot, mean) in enumerate(means.items())
    ]


def report_on(dialogues, **keys):
    return build_report(dataset(study_record(personas="none", **keys), dialogues))


def from_csv(tmp_path, text):
    (tmp_path / "ratings.csv").write_text(text)
    return build_report(load(tmp_path / "ratings.csv"))


def assert_no_bare_nan(report):
    texts = [
        write(table, report.stamp) for table in report.shown.values() for write in FORMATS.values()
    ]
    page = re.sub(r'src="data:[^"]*"', "", report.html())
    assert not re.search(r"\b(nan|NaN|inf|None|NA)\b", " ".join([page, *texts]))


def test_tables_3_and_4_equal_a_plain_group_by(tmp_path):
    records = [see_record(n, bot="ab"[n % 2], persona_guess=int(n % 3 > 0)) for n in range(12)]
    tables = build_report(load(write_lines(tmp_path / "log.jsonl", records))).tables
    plain = pd.DataFrame(r["evaluation_results"] | {"bot": r["model_name"]} for r in records)
    by_bot, table3 = plain.groupby("bot"), tables["table3"]
    assert list(table3["enjoy_mean"]) == pytest.approx(list(by_bot["enjoy"].mean()))
    assert list(table3["enjoy_sd"]) == pytest.approx(list(by_bot["enjoy"].std()))
    assert list(table3["persona_detection"]) == pytest.approx([400 / 6] * 2)

    rows, table4 = tables["dialogues"], tables["table4"]
    tiers = rows.groupby("enjoy")
    assert list(table4["rating"]) == sorted(set(plain["enjoy"]))
    assert list(table4["n"]) == list(tiers.size())
    assert list(table4["discovery_mean"]) == pytest.approx(list(tiers["discovery_score"].mean()))
    assert list(table4["question_pct"]) == pytest.approx(list(tiers["question_pct"].mean()))
    found = tables["correlations"].set_index("metric").loc["discovery_score"]
    assert found["spearman"] == pytest.approx(
        rows["discovery_score"].corr(rows["enjoy"], "spearman")
    )
    last_turn = tables["discovery_by_turn"].query("turn == 2")["discovery_mean"]
    assert list(last_turn) == pytest.approx(list(tables["metrics"]["discovery_score"]))


def test_findings_say_which_bot_won_and_when_none_did():
    bots = dict.fromkeys("abc", "echo")
    findings = report_on(rated({"a": 2, "b": 4, "c": 4}), bots=bots).findings["Pairs of bots"]
    assert re.match(r"b was rated [12]\.\d\d higher than a on engagingness \(95% CI 1", findings[0])
    assert findings[2].startswith(
        "There is no detectable difference in engagingness between b and c"
    )


def test_the_paper_preset_has_its_layout_contrasts_and_caveat():
    study = study_record(preset_text("paper"))
    means = {bot: 4 if "rerank" in bot else 2 for bot in study.bots}
    report = build_report(dataset(study, rated(means, raters=12)))
    labels = [row[0] for row in report.shown["table3"].rows]
    assert labels[3:6] == ["ProfileMemory", "+ BeamSearch", "+ BeamSearch + Re-ranking"]
    assert report.rating == "engagingness"
    pooled = report.tables["contrasts"].iloc[3]
    assert (pooled["n"], pooled["difference"]) == (72, pytest.approx(2, abs=0.4))
    assert "pooled: engagingness was higher" in pooled["finding"]
    assert not report.warnings  # Without chats there is no score to warn about.
    chats = build_report(dataset(study, rated(means, raters=2, turns=1)))
    assert "same model of the human" in chats.warnings[0]
    for fact in ("12 participants through Prolific", "6 to 10 messages", "$12.00 an hour"):
        assert fact in report.methods[0]


def test_only_analysed_dialogues_count_and_the_rest_keep_their_reasons():
    five = {"engagingness": 5}
    report = report_on(
        [
            dialogue(1, "a", "r1", {"engagingness": 1}),
            dialogue(2, "a", "r2", {"engagingness": 3}, rating={"flags": ["fast_typing"]}),
            dialogue(3, "a", "r3", five, excluded_reason="Wrote nonsense"),
            dialogue(4, "a", "r4", five, is_fallback=True),
            dialogue(5, "a", "r5", {}, rating={"outcome": "left", "reason": "bot_failed"}),
            dialogue(6, "a", "r6", five, origin="pilot"),
        ]
    )
    tables = report.tables
    assert tables["table3"].loc[0, ["n", "engagingness_mean"]].tolist() == [2, 2]
    assert tables["table3_unflagged"].loc[0, ["n", "engagingness_mean"]].tolist() == [1, 1]
    fates = ["started", "analysed", "excluded", "fallback", "left", "flagged"]
    assert tables["accounting_by_bot"].loc[0, fates].tolist() == [5, 2, 1, 1, 1, 1]
    assert {"Wrote nonsense", "bot failed", "fast typing"} < set(tables["reasons"]["reason"])
    assert "The pilot data is reported apart." in report.notes[-1]


def test_origins_are_never_pooled():
    chats = [
        dialogue(1, "a", "r1", {"engagingness": 1}, origin="simulated"),
        dialogue(2, "a", "r2", {"engagingness": 4}, origin="pilot"),
    ]
    data = dataset(study_record(personas="none"), chats)
    data.sittings.append(sitting(3, "r3", "declined"))  # A live visitor who never chatted.
    assert build_report(data).tables["table3"].loc[0, "engagingness_mean"] == 4
    rehearsal = build_report(data, origin="simulated")
    assert rehearsal.tables["table3"].loc[0, "engagingness_mean"] == 1
    for name, content in rehearsal.files():
        assert name.endswith(".pdf") or b"ratings are random" in content, name
    with pytest.raises(UserError, match=r"no live dialogues. Choose pilot or simulated"):
        build_report(dataset(data.study, chats), origin="live")


def test_uneven_drop_out_and_lateness_are_warned_of():
    assert not report_on(rated({"a": 3, "b": 3}, lateness=5)).warnings
    left = {"outcome": "left", "reason": "timed_out_chatting"}
    lost = [dialogue(100 + i, "b", f"x{i}", {}, lateness=5, rating=left) for i in range(10)]
    drop_out, lateness = report_on(rated({"a": 3, "b": 3}) + lost).warnings
    assert drop_out.startswith("Drop-out differs between bots, from 0% for a to 25% for b")
    assert "late reply" in lateness


def test_a_slider_is_cut_into_bands_for_table_4():
    study = study_record(questions=[{"name": "fun", "text": "Fun?", "type": "slider"}])
    chats = [dialogue(i, "a", f"r{i}", {"fun": v}, turns=1) for i, v in enumerate([0, 19, 20, 100])]
    table4 = build_report(dataset(study, chats)).tables["table4"]
    expected = [[10, "0 to 20", 2], [30, "20 to 40", 1], [90, "80 to 100", 1]]
    assert table4[["rating", "label", "n"]].to_numpy().tolist() == expected


def test_a_missing_table_4_says_why(tmp_path):
    for report, reason in (
        (report_on([]), "had no personas"),
        (from_csv(tmp_path, "bot,score\na,1\nb,2\n"), "no transcripts"),
    ):
        assert "table4" not in report.tables
        assert reason in report.html()
        assert "model:none" in report.signature


@pytest.mark.parametrize(("count", "note"), [(0, "No dialogue is ready"), (1, "With one dialogue")])
def test_an_empty_or_new_study_gives_a_sensible_report(count, note):
    chats = [dialogue(1, "seq2seq", "r1", {"engagingness": 4}, turns=2)][:count]
    report = build_report(dataset(study_record(preset_text("paper")), chats))
    assert list(report.tables["table3"]["n"]) == [count] + [0] * 8
    assert len(report.tables["table4"]) == count
    assert note in report.notes[0]
    assert_no_bare_nan(report)


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        ("a,r,1 a,r,2 b,r,4 b,r,5", "only one rater"),
        ("a,r,1 a,s,2 a,s,4", "nothing to compare"),
        ("a,r,3 a,s,3 b,r,3 b,s,3", "every rating of score is the same"),
        ("a,r,1 b,r,2 a,s,3 b,s,4 a,t,2 b,t,3", "did not converge, because"),
        ("a,r,1 a,r,2 b,s,4 b,s,2", "did not converge, so"),
        ("a,,1 a,,2 b,,4", "names no rater"),
        ("a,r,1 a,r,2 b,r,4 b,s,5", "missing for a"),
    ],
)
def test_degenerate_data_gives_a_note(tmp_path, rows, note):
    report = from_csv(tmp_path, "bot,rater,score\n" + rows.replace(" ", "\n"))
    assert note in " ".join(report.notes)
    assert_no_bare_nan(report)


def test_a_log_without_ratings_still_gives_its_metrics(tmp_path):
    records = [see_record(n, turns=n + 1) | {"evaluation_results": {}} for n in range(3)]
    records[0]["human_persona"] = ""
    report = build_report(load(write_lines(tmp_path / "log.jsonl", records)))
    assert report.tables["metrics"]["discovery_score"][0] > 0
    assert "No DiscoveryScore for 1 dialogue" in " ".join(report.notes)
    assert_no_bare_nan(report)


def test_an_unknown_rating_lists_the_known_ones():
    with pytest.raises(UserError, match=r"no rating called 'enjoy'. Choose one of engagingness"):
        build_report(dataset(study_record(), []), rating="enjoy")
