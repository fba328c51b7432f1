"""The declared question, the first screen, and whether its sentences are true."""

import random
import re
import shutil
import subprocess
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import numpy as np
import pytest
from bs4 import BeautifulSoup
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from analysis import records
from analysis.api import build_report, load
from analysis.report.charts.canvas import _styled
from analysis.report.formats import as_latex
from analysis.report.terminal import COLUMNS, LINES, screen
from chatbots.errors import UserError
from surveys.study_file.reading import preset_text
from tests.analysis.made_up import (
    START,
    dataset,
    dialogue,
    see_record,
    sitting,
    study_record,
    write_lines,
)
from tests.analysis.test_report import assert_no_bare_nan, from_csv, rated, report_on
from tests.support import skip_unless
from tests.support.studies import RATING

THREE = dict.fromkeys("abc", "echo")
FLUENCY = {"name": "fluency", "text": "Fluent?"}
SOLVED = {"name": "solved", "text": "Solved?", "options": ["Ja", "Nein"]}
AGE = {"name": "age", "text": "Age?", "about": "worker", "options": ["young", "old"]}
FAULTS = {"name": "faults", "text": "Faults?", "type": "checklist", "options": ["rude", "wrong"]}


def study_of(**keys):
    return study_record(personas="none", bots=THREE, **keys)


def noisy(means, raters=40):
    rng = random.Random(0)
    return [
        dialogue(
            f"{rater}{bot}",
            bot,
            f"r{rater}",
            {"engagingness": mean + rng.choice([-1, 0, 1]), "fluency": rng.randint(1, 5)},
        )
        for rater in range(raters)
        for bot, mean in means.items()
    ]


def test_a_declared_question_gets_the_error_rate_and_the_rest_is_exploratory():
    plan = {"primary": "engagingness", "baseline": "a"}
    study = study_of(questions=[RATING, FLUENCY], analysis=plan)
    report = build_report(dataset(study, noisy({"a": 2, "b": 2.3, "c": 4})))
    primary, pairs = report.tables["primary"], report.tables["comparisons"]
    assert primary[["bot", "against"]].to_numpy().tolist() == [["b", "a"], ["c", "a"]]
    assert list(primary["p_holm"]) == pytest.approx(multipletests(primary["p"], method="holm")[1])
    others = pairs[pairs["role"] == "exploratory"]
    assert len(others) == 4 and all("exploratory" in text for text in others["finding"])
    assert list(others["p_holm"]) == pytest.approx(multipletests(others["p"], method="holm")[1])
    assert "higher than the baseline, a, on engagingness" in report.opening.headline
    assert "fixed in the study file before the first live worker entered" in report.answer
    assert "The workers cost $240.00 before fees" in report.answer

    chosen = build_report(report.data.dataset, primary="Fluency")
    assert "may be after the data were seen" in chosen.answer
    with pytest.raises(UserError, match="Choose one of a, b, c"):
        build_report(report.data.dataset, baseline="d")


def test_without_a_declaration_rates_leave_the_ratings_correction_alone():
    chats = [
        dialogue(
            n,
            "abc"[n % 3],
            f"r{n}",
            {"engagingness": n % 3 + n % 2, "solved": ["Ja", "Nein"][n % 5 > 1]},
        )
        for n in range(30)
    ]
    report = build_report(dataset(study_of(questions=[RATING, SOLVED]), chats))
    pairs = report.tables["comparisons"]
    assert list(pairs["p_holm"]) == pytest.approx(multipletests(pairs["p"], method="holm")[1])
    assert set(report.tables["rate_comparisons"]["role"]) == {"exploratory"}
    assert "No primary question was declared" in report.answer


def test_success_is_given_by_bot_by_task_and_by_age_group():
    """Only the old are helped by c."""
    plan = {"primary": "solved", "subgroups": "age"}
    study = study_of(questions=[SOLVED, FAULTS, AGE], analysis=plan)
    chats, sittings, rng = [], [], random.Random(0)
    for n in range(360):
        bot, age = "abc"[n % 3], AGE["options"][n // 3 % 2]
        solved = rng.random() < (0.95 if (bot, age) == ("c", "old") else 0.3)
        given = {"solved": "Ja" if solved else "Nein", "faults": ["rude"] * (n % 4 == 0)}
        chats.append(dialogue(n, bot, f"r{n}", given, task=f"task {n // 6 % 6}"))
        sittings.append(sitting(n, f"r{n}", answers=[{"question": "age", "value": age}]))
    report = build_report(dataset(study, chats, sittings))

    assert report.opening.headline == "c was higher than every other bot in the rate of solved."
    rows = report.tables["dialogues"]
    success = 100 * (rows["solved"] == "Ja")
    rates = report.tables["rates"].set_index(["question", "answer", "bot"])["pct"]
    assert rates["solved", "Ja", "c"] == pytest.approx(success[rows["bot"] == "c"].mean())
    assert rates["faults", "rude", "a"] == 25
    tasks = report.tables["tasks"].set_index(["level", "bot"])
    cell = success[(rows["task"] == "task 2") & (rows["bot"] == "b")]
    wilson = proportion_confint(cell.sum() / 100, len(cell), method="wilson")
    expected = [cell.mean(), *100 * np.array(wilson)]
    assert list(tasks.loc[("task 2", "b"), ["value", "low", "high"]]) == pytest.approx(expected)
    ages = report.tables["subgroups"].set_index(["level", "bot"])["value"]
    assert ages["old", "c"] > 85 > 50 > ages["young", "c"]
    by_task, by_age = report.findings["Subgroups"]
    assert "do not detectably depend on task" in by_task
    assert "solved depend on age" in by_age and "exploratory" in by_age
    assert "age: young (180) and old (180)" in " ".join(report.tables["datasheet"]["answer"])
    assert_no_bare_nan(report)


def test_a_stopping_rules_decisions_replace_the_plain_tests():
    rule = {"smallest_difference": 0.5, "looks": 4}
    study = study_of(analysis={"primary": "engagingness", "baseline": "a"}, stopping=rule)
    data = dataset(study, noisy({"a": 2, "b": 2, "c": 4}))
    early = build_report(data)
    assert "not yet decided" in early.opening.headline
    assert early.tables["primary"]["p_holm"].isna().all()

    def decided(bot, look, outcome, difference, margin, p):
        ends = {"low": difference - margin, "high": difference + margin}
        sides = {"first": [bot], "second": ["a"], "look": look, "outcome": outcome}
        return records.Decision(**sides, **ends, difference=difference, p=p)

    decisions = (
        decided("c", 1, "different", 1.9, 0.8, 0.002),
        decided("b", 2, "ruled_out", 0, 0.4, 1),
    )
    sittings = [each.model_copy(update={"cost": 250}) for each in data.sittings]
    study = study.model_copy(update={"decisions": decisions})
    report = build_report(replace(data, study=study, sittings=sittings))
    for claim in (
        "c was rated 1.90 higher than a on engagingness (95% CI 1.10 to 2.70, Holm p = 0.002",
        "at look 1 of 4",
        "ruled out a difference of 0.5 or more",
        "The workers cost $300.00 with any fees",
        "early, with 120 of the 300 dialogues",
    ):
        assert claim in report.answer
    ranked, plain = report.tables["ranking"].iloc[0], report.tables["table3"].iloc[2]
    assert ranked["low"] < plain["engagingness_low"] - 0.05
    assert "do not allow for its looks" in build_report(data, baseline="b").warnings[0]


def test_a_running_study_without_a_rule_warns_against_stopping():
    def warnings(status, quota):
        study = study_of(dialogues_per_bot=quota).model_copy(update={"status": status})
        return build_report(dataset(study, noisy(dict.fromkeys("abc", 3), 5))).warnings

    assert "Do not stop it" in warnings("open", 6)[0]
    assert warnings("open", 5) == warnings("closed", 6) == []


def test_methods_give_the_waits_that_really_happened():
    def timed(chat):
        times = (START, START + timedelta(seconds=0.2))
        pairs = zip(chat.messages, times, strict=True)
        return chat.model_copy(
            update={"messages": [m.model_copy(update={"sent_at": t}) for m, t in pairs]}
        )

    report = report_on(list(map(timed, rated({"a": 3, "b": 3}, 5))), chat={"typing_delay": [3, 6]})
    assert "median of 0.2 seconds; 0 of 10 kept to the study's typing delay" in report.methods[0]


def test_erased_and_excluded_dialogues_are_called_what_they_are():
    erased = {"outcome": "left", "reason": "withdrawn"}
    report = report_on(
        [
            dialogue(1, "a", "r1", {}, rating=erased, excluded_reason="withdrawn"),
            *(
                dialogue(n, "a", f"r{n}", {"engagingness": 2}, excluded_reason="Spam")
                for n in (2, 3)
            ),
        ]
    )
    assert report.opening.headline.startswith("All 2 rated dialogues were excluded")
    assert "1 withdrawn at a participant's request" in report.methods[0]
    assert "unfinished" not in report.methods[0]
    assert report.tables["accounting_by_bot"].loc[0, ["left", "withdrawn"]].tolist() == [0, 1]


def test_a_preference_leaves_with_its_dialogue_and_its_reason_names_the_bot():
    questions = [RATING, {"type": "preference", "reason": True}]
    study = study_record(personas="none", questions=questions, dialogues_per_sitting=2)
    chats = [
        dialogue(f"{n}{bot}", bot, f"r{n}", {"engagingness": 3}, rating={"sitting": str(n)})
        for n in range(2)
        for bot in "ab"
    ]
    chats[-1] = chats[-1].model_copy(update={"excluded_reason": "Spam"})
    liked = [{"question": "preference", "value": "b", "reason": "Funnier"}]
    sittings = [sitting(n, f"r{n}", answers=liked) for n in range(2)]
    tables = build_report(dataset(study, chats, sittings)).tables
    assert tables["choices"][["answer", "n"]].to_numpy().tolist() == [["b", 1]]
    assert tables["comments"][["bot", "text"]].to_numpy().tolist() == [["b", "Funnier"]]


def test_each_bot_has_its_prompt_its_tokens_and_its_share_of_cut_replies():
    model = {"kind": "openai", "model": "m", "base_url": "http://127.0.0.1:1/v1"}
    study = study_record(personas="none", bots={"a": model | {"system_prompt": "Be <b>\nbrief."}})

    def chat(n):
        details = {"truncated": n == 0, "prompt_tokens": 10, "completion_tokens": 3}
        reply = records.Message(seat=1, text="Hi", details=details)
        return dialogue(n, "a", f"r{n}", {"engagingness": n}).model_copy(
            update={"messages": [reply]}
        )

    report = build_report(dataset(study, [chat(n) for n in range(4)]))
    usage = report.tables["bots"].iloc[0]
    assert usage[["cut_pct", "prompt_tokens", "completion_tokens"]].tolist() == [25, 40, 12]
    assert "25% of a's replies" in report.warnings[0]
    assert "Be &lt;b&gt;\nbrief." in report.html()


def test_the_report_counts_filtered_turns_and_says_how_a_bot_was_asked_and_who_answered():
    model = {"kind": "openai", "model": "m", "base_url": "http://127.0.0.1:1/v1"}
    study = study_record(personas="none", bots={"a": model | {"temperature": 0.2}})
    turns = [
        ("Hi", {"truncated": False, "model": "m-10"}),
        ("", {"filtered": True}),
        ("Hi", {"truncated": False, "model": "m-11", "system_role": False}),
    ]
    chats = [
        dialogue(n, "a", f"r{n}", {"engagingness": n}).model_copy(
            update={"messages": [records.Message(seat=1, text=text, details=details)]}
        )
        for n, (text, details) in enumerate(turns, 1)
    ]
    report = build_report(dataset(study, chats))
    assert report.tables["bots"]["filtered"].tolist() == [1]
    warnings = " ".join(report.warnings)
    assert "A content filter stopped 1 of a's 3 turns." in warnings
    assert "changed during the study: m-10 (1 turn) and m-11 (1 turn)." in warnings
    assert "refused the system role in 1 of a's 3 turns" in warnings
    assert "temperature = 0.2, max_tokens = 200. The prompt went as" in report.html()


def test_a_score_keeps_to_its_range_and_the_tables_state_their_scales():
    chats = [dialogue(n, "seq2seq", f"r{n}", {"engagingness": 4}, turns=1 + 5 * n) for n in (0, 1)]
    report = build_report(dataset(study_record(preset_text("paper")), chats))
    assert report.tables["table4"]["discovery_high"][0] == pytest.approx(np.log(4060))
    assert "The scale runs from 1 to 5" in report.shown["table3"].note
    assert "from 1 to 5. DiscoveryScore is in nats, from 0 to 8.31" in report.shown["table4"].note


def test_correlations_are_corrected_and_those_that_are_found_are_told(tmp_path):
    def findings(enjoy):
        log = [see_record(n, "abcde"[n % 5], f"r{n}", enjoy=enjoy(n)) for n in range(40)]
        for n, record in enumerate(log):
            record["human_persona"] = ""
            record["dialog"][1]["text"] += " and so on" * n
        report = build_report(load(write_lines(tmp_path / "log.jsonl", log)))
        return " ".join(report.findings["Automatic metrics"])

    assert "The length of replies has a strong positive" in findings(lambda n: 1 + n // 10)
    assert findings(lambda n: random.Random(n).randint(1, 4)).startswith("No correlation is")


def test_sources_are_compared_through_the_bots_that_they_share(tmp_path):
    def source(name, **means):
        rows = [
            f"{bot},r{n},{mean + (n + i) % 3 - 1}"
            for i, (bot, mean) in enumerate(means.items())
            for n in range(9)
        ]
        (tmp_path / name).write_text("\n".join(["bot,rater,score", *rows]))
        return tmp_path / name

    # June's raters are a point more lenient, so `new` only looks better than `old`.
    may, june = source("may.csv", old=3, base=2), source("june.csv", new=4, base=3)
    report = build_report(load(may, june))
    pairs = report.tables["comparisons"].set_index(["bot", "against"])["difference"]
    assert pairs["old", "new"] == pytest.approx(0, abs=1e-9)
    assert "go through base" in report.findings["Sources"][-1]
    assert set(report.tables["sources"]["level"]) == {"may.csv", "june.csv"}

    apart = build_report(load(may, source("july.csv", other=5)))
    assert "cannot be compared" in apart.opening.headline
    assert "no bot in common, so they cannot be compared" in apart.findings["Sources"][-1]
    assert apart.tables["comparisons"]["difference"].count() == 1
    assert_no_bare_nan(apart)


def test_a_large_report_fits_one_terminal_screen_and_3000_words(real_data, tmp_path):
    data = load(real_data / "see2019" / "evaluation_logs.jsonl.gz")
    # Without personas nothing has to be scored, and only the short Table 4 is missing.
    seats = [[seat.model_copy(update={"persona": ()}) for seat in d.seats] for d in data.dialogues]
    chats = [d.model_copy(update={"seats": s}) for d, s in zip(data.dialogues, seats, strict=True)]
    report = build_report(replace(data, dialogues=chats), rating="enjoy")
    lines = screen(report).splitlines()
    assert len(lines) <= LINES and max(map(len, lines)) <= COLUMNS
    page = BeautifulSoup(report.html(), "html.parser").body
    for folded in page.select("details:not([open]) > :not(summary)"):
        folded.extract()
    assert len(page.get_text(" ").split()) < 2700
    assert report.opening.headline.startswith("human_eval ranks first on enjoy")


def test_long_titles_do_not_overlap_and_a_colour_is_a_point_of_the_scale():
    names = [f"a_very_long_name_of_the_question_number_{n}"[-40:] for n in range(4)]
    questions = [{"name": f"q{name[1:]}", "text": "Well?"} for name in names]
    bots = dict.fromkeys(["an_exceedingly_long_name_for_a_chatbot_of_today", "b"], "echo")
    given = [{q["name"]: value for q in questions} for value in (4, 5)]
    chats = [dialogue(n, list(bots)[n % 2], f"r{n}", given[n // 2]) for n in range(4)]
    charts = {
        chart.name: chart for chart in report_on(chats, bots=bots, questions=questions).charts
    }
    with _styled():
        figure = charts["distributions"].draw()
        boxes = [panel.title.get_window_extent() for panel in figure.axes]
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
    key = figure.axes[0].child_axes[0]
    assert [label.get_text() for label in key.get_xticklabels()] == list("12345")


def test_every_table_compiles_in_latex(tmp_path):
    skip_unless(shutil.which("pdflatex"), "needs pdflatex, with booktabs and longtable")
    odd = ["100%_a&b", "[x] #1 $", r"\input{a}~^<>|"]
    votes = [f'"{odd[n % 3]}","{odd[(n + 1) % 3]}",{"AB"[n % 5 > 1]},r{n % 7}' for n in range(30)]
    study = study_record(
        preset_text("paper"),
    )
    ticks = {
        "solved": "Ja",
        "faults": ["rude"],
        "engagingness": {"value": 2, "reason": "50% \\ ok"},
    }
    chats = [dialogue(n, "abc"[n % 3], f"r{n}", ticks, task=f"t_{n % 2}") for n in range(12)]
    reports = [
        from_csv(tmp_path, "\n".join(["model_a,model_b,winner,rater", *votes])),
        build_report(dataset(study, rated(dict.fromkeys(study.bots, 3), 3, turns=1))),
        build_report(
            dataset(study_of(questions=[RATING, SOLVED, FAULTS]), chats), primary="solved"
        ),
    ]
    tables = [as_latex(table, each.stamp) for each in reports for table in each.shown.values()]
    packages = {name for text in tables for name in re.match(r".*\{(.*)\}", text)[1].split(",")}
    opening = rf"\documentclass{{article}}\usepackage{{{','.join(packages)}}}\begin{{document}}"
    (tmp_path / "all.tex").write_text("\n\\clearpage\n".join([opening, *tables, r"\end{document}"]))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
