"""Leaderboards, against other people's implementations and against planted truths."""

import choix
import evalica
import numpy as np
import pandas as pd
import pytest
from scipy import special

from analysis.api import build_report, load
from analysis.dataset import Dataset
from analysis.results.outcomes import Outcomes
from analysis.statistics.bradley_terry import BradleyTerry
from analysis.statistics.clusters import ITEM
from analysis.statistics.ranks import rank_range
from tests.analysis.crossed_simulation import votes
from tests.analysis.made_up import plain_study, stored, trial
from tests.analysis.test_report import assert_no_bare_nan, from_csv

VOTE = {"type": "vote", "about": "trial"}


def voted(tmp_path, rows):
    """Each row is "A,B,winner", from a rater of its own."""
    lines = [f"{row},r{number}" for number, row in enumerate(rows.split())]
    return from_csv(tmp_path, "\n".join(["model_a,model_b,winner,rater", *lines]))


def test_strengths_on_real_votes_equal_those_of_evalica_and_choix(real_data):
    path = real_data / "llmfao" / "crowd-comparisons.csv.gz"
    data, raw = load(path), pd.read_csv(path)
    outcome = Outcomes(data).of(data.study.questions[0])[0]
    bots = list(data.study.bots)
    ours = [outcome.model.mean(bot).value for bot in bots]

    sides = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    winners = [sides[name] for name in raw["winner"]]
    fitted = evalica.bradley_terry(raw["left"], raw["right"], winners, tolerance=1e-10, limit=5000)
    theirs = np.log(fitted.scores[bots].to_numpy())
    assert ours == pytest.approx(theirs - theirs.mean(), abs=1e-5)

    wins = np.zeros((len(bots), len(bots)))
    left, right = (raw[side].map(bots.index) for side in ("left", "right"))
    score = raw["winner"].map({"left": 1, "right": 0, "tie": 0.5})
    np.add.at(wins, (left, right), score)
    np.add.at(wins, (right, left), 1 - score)
    assert ours == pytest.approx(choix.ilsr_pairwise_dense(wins), abs=1e-5)

    by_rater = BradleyTerry(outcome.frame.drop(columns=ITEM))
    widening = [
        outcome.model.uncertainty({b: 1})[0] / by_rater.uncertainty({b: 1})[0] for b in bots
    ]
    assert 1.2 < np.median(widening) < 1.6


def test_six_bots_give_a_leaderboard_a_matrix_and_figures(tmp_path):
    strengths = np.linspace(1.5, -1.5, 6)
    frame = votes(np.random.default_rng(0), strengths, 900, raters=150, items=40, taste=0.2)
    names = np.array(list("uvwxyz"))
    columns = {"model_a": names[frame["a"]], "model_b": names[frame["b"]], "rater": frame["rater"]}
    winner = frame["won"].map({1: "model_a", 0: "model_b", 0.5: "tie"})
    table = pd.DataFrame({**columns, "winner": winner, "item": frame[ITEM]})
    report = from_csv(tmp_path, table.to_csv(index=False))

    board = report.tables["leaderboard"]
    assert list(board["bot"]) == list(names) and list(board["rank"]) == [1, 2, 3, 4, 5, 6]
    assert board["n"].sum() == 1800 and board["strength"].sum() == pytest.approx(0, abs=1e-9)
    assert list(board["strength"]) == pytest.approx(strengths, abs=0.35)
    assert board["strength"].between(board["strength_low"], board["strength_high"]).all()
    assert (board["rank_low"] <= board["rank"]).all() and board["rank_high"][0] <= 2
    matrix = report.tables["win_rates"].filter(like="against").to_numpy()
    assert np.nanmax(np.abs(matrix + matrix.T - 100)) == pytest.approx(0, abs=1e-9)
    assert {chart.name for chart in report.charts} == {"ranking", "leaderboard", "win_rates"}
    assert "clustered by rater and by item" in report.methods[1]
    assert_no_bare_nan(report)


def test_leans_are_found_and_length_is_adjusted_away():
    """The bots are equal, but one writes more, and raters like side A and long replies."""
    rng = np.random.default_rng(1)
    chats, trials = [], []
    for n in range(1200):
        bots = rng.permutation(["terse", "wordy"])
        words = [int(rng.integers(2, 14)) * (2 if bot == "wordy" else 1) for bot in bots]
        pair = [stored(f"{n}{b}", b, "word " * size) for b, size in zip(bots, words, strict=True)]
        chance = special.expit(0.4 + 2.4 * (words[0] - words[1]) / sum(words))
        vote = {"better": "a" if rng.random() < chance else "b"}
        chats += pair
        trials.append(trial(n, f"r{n % 300}", {each.id: {} for each in pair}, vote))
    study = plain_study(("terse", "wordy"), better=VOTE)
    report = build_report(Dataset(study, chats, trials=trials))

    wordy = report.tables["leaderboard"].iloc[0]
    assert wordy["bot"] == "wordy" and wordy["strength_low"] > 0.2
    assert wordy["adjusted_low"] < 0 < wordy["adjusted_high"]
    leans = report.tables["leans"].set_index("lean")
    assert leans.loc["length", "effect"] == pytest.approx(2.4, abs=0.4)
    side, length = report.findings["Votes"]
    assert "lean to side A" in side and "lean to longer replies" in length


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        ("x,y,A y,x,B x,z,A z,x,A y,z,B", "y never won or tied"),
        ("w,x,A x,w,A y,z,A z,y,A y,z,A", "cannot be compared with each other: w and x; y and z"),
        ("x,y,tie y,x,tie x,y,tie", "has no interval"),
        ("x,y,A", "x never lost"),
    ],
)
def test_awkward_votes_give_a_note_and_no_crash(tmp_path, rows, note):
    report = voted(tmp_path, rows)
    assert note in " ".join(report.notes)
    assert not (report.tables["vote_comparisons"]["p_holm"] < 0.05).any()
    assert_no_bare_nan(report)


def test_a_few_votes_for_one_side_are_no_finding_of_a_lean():
    frame = pd.DataFrame({"a": [*"xyzxy"], "b": [*"yxxzz"], "won": 1, "rater": range(5), "side": 1})
    for size in range(2, 6):
        assert not BradleyTerry(frame[:size], "side").effect.p < 0.05


def test_raters_who_agree_by_luck_do_not_make_eight_votes_a_finding():
    won = [1, 1, 0, 1, 0.5, 1, 0, 1]
    frame = pd.DataFrame({"a": "x", "b": "y", "won": won, "rater": [0, 0, 0, 1, 1, 2, 2, 2]})
    assert BradleyTerry(frame).contrast({"x": 1, "y": -1}).p > 0.2


def test_a_range_of_ranks_leaves_out_only_what_a_corrected_test_rules_out():
    others = np.array([0.9, 0.5, 0.1, -1.0])
    assert rank_range(0.2, others, np.array([0.001, 0.04, 0.6, 0.001]), 0.05) == (2, 4)
    assert rank_range(0.2, others, np.full(4, np.nan), 0.05) == (1, 5)
