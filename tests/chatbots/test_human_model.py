from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from chatbots.decoding import Decoder
from chatbots.discovery import discovery_score, fact_probabilities, simulation
from chatbots.discovery.allocation import equal_draws
from chatbots.discovery.belief import Belief
from chatbots.discovery.human_model import HumanModel, load_human_model
from chatbots.discovery.simulation import build_simulator, score_exactly
from chatbots.errors import UserError
from chatbots.networks.storage import save_model
from chatbots.networks.vocabulary import END, PAD, START
from tests.chatbots.tiny import CHAT, FACTS, LISTENERS, log_likelihoods_slowly, tiny_model

PROMPTS = ["what do you do?", "any pets?", "a dog"]
IGNORANT = Belief(np.zeros((0, len(FACTS))), 3)


def draws(prompts, each):
    return equal_draws(prompts, each, IGNORANT, torch.Generator().manual_seed(0))


@pytest.mark.parametrize("variant", LISTENERS)
def test_shared_work_equals_one_pass_for_each_message_and_fact(variant):
    human = HumanModel(tiny_model(*variant))
    dialogues = [(CHAT, FACTS), ([], FACTS), (CHAT[1:2], [FACTS[4], "", "i sail.", FACTS[4]])]
    for table, dialogue in zip(human.log_likelihoods_many(dialogues), dialogues, strict=True):
        np.testing.assert_allclose(table, log_likelihoods_slowly(human, *dialogue), atol=1e-4)
        np.testing.assert_allclose(table, human.log_likelihoods(*dialogue), atol=1e-4)


@pytest.mark.parametrize("seen", [1, len(FACTS) - 1])
def test_no_digit_of_a_score_depends_on_what_was_scored_before(seen):
    model = load_human_model().model
    fresh, used = HumanModel(model), HumanModel(model)
    used.log_likelihoods(CHAT, FACTS[:seen])
    np.testing.assert_array_equal(*(each.log_likelihoods(CHAT, FACTS) for each in (fresh, used)))


def test_the_mixture_notices_a_copied_word_that_it_has_never_seen():
    human = HumanModel(tiny_model("profile_mixture"))
    table = human.log_likelihoods([("", "qwerty"), ("", "zorblax")], ["qwerty", "zorblax"])
    assert table[0, 0] > table[0, 1] + 1
    assert table[1, 1] > table[1, 0] + 1


def test_threads_can_share_a_model():
    human = HumanModel(tiny_model("profile_mixture"))
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(lambda n: human.log_likelihoods(CHAT, FACTS[n:]), range(4)))
    for first, table in enumerate(tables):
        np.testing.assert_allclose(table, tables[0][:, first:], atol=1e-4)


def test_seq2seq_cannot_model_the_human(tmp_path):
    save_model(tiny_model("seq2seq"), tmp_path)
    with pytest.raises(UserError, match="ignores facts"):
        load_human_model(tmp_path)


@pytest.mark.parametrize("variant", LISTENERS)
def test_simulated_likelihoods_equal_the_oracle(variant, monkeypatch):
    monkeypatch.setattr(simulation, "ROWS_AT_ONCE", 8)
    human = HumanModel(tiny_model(*variant, filler_words=150))
    simulator, chosen = build_simulator(human, PROMPTS, FACTS), draws(len(PROMPTS), 8)
    drawn = simulator.run(chosen)
    assert len({len(reply) for reply in drawn.replies()}) > 2
    oracle = score_exactly(simulator, chosen, drawn)
    torch.testing.assert_close(drawn.log_likelihoods, oracle, atol=1e-3, rtol=0)


def test_the_approximation_is_exact_for_the_fact_in_use_and_close_for_others(monkeypatch):
    monkeypatch.setattr(simulation, "EXACT_WORDS", 40)
    human = HumanModel(tiny_model("profile_memory_plus", filler_words=150))
    simulator, chosen = build_simulator(human, PROMPTS, FACTS), draws(len(PROMPTS), 8)
    drawn = simulator.run(chosen)
    oracle = score_exactly(simulator, chosen, drawn)
    errors = (drawn.log_likelihoods - oracle).abs()
    assert errors.gather(1, chosen.facts[:, None]).max() < 1e-3
    assert 1e-3 < errors.mean() < oracle.std(dim=1).mean() / 2


@pytest.mark.parametrize("variant", LISTENERS)
def test_simulated_words_follow_the_networks_distribution(variant, monkeypatch):
    monkeypatch.setattr(simulation, "MAX_WORDS", 1)
    model, count = tiny_model(*variant, filler_words=150), 20_000
    simulator = build_simulator(HumanModel(model), PROMPTS, FACTS)
    chosen = draws(1, count)._replace(facts=torch.full((count,), 2))
    seen = Counter(simulation.Simulator.run(simulator, chosen).words[:, 0].tolist())
    decoder = Decoder(model, PROMPTS[0], [FACTS[2]])
    expected = model.network.step(torch.tensor([START]), decoder.state, decoder.memory)[0][0].exp()
    expected = expected.numpy() * count
    expected[END] += expected[PAD]
    surprise = [(seen[w] - e) ** 2 / e for w, e in enumerate(expected) if w != PAD and e > 5]
    assert np.mean(surprise) < 1.6  # Chi-squared for each degree of freedom


@pytest.mark.parametrize("k", [1, 3])
def test_a_gain_is_the_change_in_discovery_score(k):
    rng = np.random.default_rng(0)
    so_far, possible = rng.normal(0, 4, (3, 9)), rng.normal(-40, 4, (20, 9))
    expected = [discovery_score([*so_far, t], k) - discovery_score(so_far, k) for t in possible]
    gains = Belief(so_far, k).gains(torch.tensor(possible).float())
    assert gains.tolist() == pytest.approx(expected, abs=1e-4)


def test_facts_are_drawn_from_the_posterior():
    so_far = np.random.default_rng(0).normal(0, 2, (3, 9))
    drawn = Belief(so_far, 3).facts_at(torch.arange(3000) / 3000)
    assert (drawn.bincount() / 1000).tolist() == pytest.approx(fact_probabilities(so_far), abs=2e-3)
