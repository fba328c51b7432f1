from dataclasses import replace

import numpy as np
import pytest

from analysis.api import load, score
from analysis.metrics import text
from analysis.metrics.belief import beliefs_and_warning
from analysis.metrics.scoring import Scorer
from chatbots.discovery import discovery_score, fact_precision, fitted_temperature, normalise_fact
from chatbots.discovery.human_model import HumanModel, load_human_model
from chatbots.discovery.posterior import follow_dialogue
from chatbots.errors import UserError
from tests.analysis.made_up import see_record, write_lines


@pytest.fixture(autouse=True)
def empty_home(settings, tmp_path):
    settings.EVALSITE_HOME = tmp_path / "home"


@pytest.fixture
def log(tmp_path):
    return write_lines(tmp_path / "log.jsonl", [see_record(number) for number in range(6)])


@pytest.fixture
def model_calls(monkeypatch):
    calls, real = [], HumanModel.log_likelihoods
    monkeypatch.setattr(HumanModel, "log_likelihoods", lambda *a: calls.append(a) or real(*a))
    return calls


def test_scores_are_the_posterior_of_the_models_likelihoods(log):
    data = load(log)
    evidence = Scorer(data).evidence(data.analysed()[0])
    turns = load_human_model().log_likelihoods(evidence.exchanges, evidence.facts)
    row = score(data).iloc[0]
    assert row["discovery_score"] == pytest.approx(discovery_score(turns))
    assert row["fact_precision"] == fact_precision(turns, evidence.is_true)
    tempered = score(load(log, temperature=2)).iloc[0]
    assert tempered["discovery_score"] == pytest.approx(discovery_score(turns / 2))
    assert tempered["signature"] == row["signature"] + "|temperature:2"


def test_the_fitted_temperature_is_the_one_stored_with_the_weights(log):
    assert load(log, temperature="fitted").study.scoring.temperature == fitted_temperature(
        "profile_mixture"
    )
    with pytest.raises(UserError, match="Give a number"):
        load(log, temperature="0")


def test_a_pool_holds_the_true_facts_among_thirty_from_the_log(log):
    data = load(log)
    known = {fact for each in data.dialogues for seat in each.seats for fact in seat.persona}
    for view in data.analysed():
        evidence = Scorer(data).evidence(view)
        assert len({normalise_fact(fact) for fact in evidence.facts}) == 30
        assert set(evidence.facts) <= known
        assert set(np.array(evidence.facts)[evidence.is_true]) == set(view.seat.persona)
    assert Scorer(load(log, seed=1)).evidence(view).facts != evidence.facts


def test_neither_order_nor_cache_changes_a_digit(log, tmp_path, settings):
    first = score(load(log)).set_index("dialogue")
    settings.EVALSITE_HOME = tmp_path / "another home"
    backwards = write_lines(tmp_path / "other.jsonl", [see_record(n) for n in range(5, -1, -1)])
    assert score(load(backwards)).set_index("dialogue").loc[first.index].equals(first)


def test_scores_are_cached_by_dialogue_and_model(log, model_calls, settings):
    first = score(load(log))
    (cache,) = (settings.EVALSITE_HOME / "cache").iterdir()
    with cache.open("a") as file:
        file.write('\n{"cut sho')
    assert score(load(log)).equals(first)
    assert len(model_calls) == 6

    write_lines(log, [see_record(0, turns=3), *map(see_record, range(1, 6))])
    score(load(log))
    assert len(model_calls) == 7
    other = score(load(log, human_model="profile_memory"))
    assert len(model_calls) == 13
    assert "model:profile_memory|" in other["signature"][0]


def test_other_weights_never_stand_in_silently(log):
    data = load(log)
    frozen = data.study.scoring.model_copy(update={"weights_hash": "0" * 64})
    data = replace(data, study=data.study.model_copy(update={"scoring": frozen}))
    with pytest.raises(UserError, match="--human-model profile_mixture"):
        score(data)


def test_each_turns_score_is_that_of_the_dialogue_so_far():
    turns = np.random.default_rng(0).normal(scale=8, size=(5, 12))
    expected = [discovery_score(turns[:count]) for count in range(6)]
    assert follow_dialogue(turns, 3)[0] == pytest.approx(expected)


def test_the_belief_starts_even_and_ends_at_the_reported_score(log):
    belief = beliefs_and_warning(load(log))[0][0]
    assert belief.probabilities[0] == pytest.approx([3 / 30] * 30)
    assert len(belief.probabilities) == len(belief.evidence.exchanges) + 1 == 3
    assert belief.score.discovery_score == score(load(log))["discovery_score"][0]


def test_text_metrics_of_a_worked_example():
    replies = ["Do you like dogs?", "I see.", "Do you like cats? I do."]
    found = [
        measure(replies) for measure in (text.question_rate, text.mean_length, text.repetition)
    ]
    assert found == pytest.approx([200 / 3, 4, 200 / 9])
