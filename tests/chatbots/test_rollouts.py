import numpy as np
import pytest
import torch
from scipy.stats import entropy

from chatbots.discovery.allocation import adaptive_allocation, equal_allocation
from chatbots.discovery.belief import Belief
from chatbots.discovery.human_model import HumanModel, load_human_model
from chatbots.discovery.posterior import log_posterior
from chatbots.discovery.rollouts import MixtureRollouts, build_rollouts
from chatbots.discovery.simulation import BLOCK, build_simulator
from chatbots.networks.batch import pad_personas, pad_prompts
from chatbots.networks.vocabulary import END, PAD, START
from chatbots.personas import builtin_personas
from tests.chatbots.tiny import FACTS, tiny_model

SO_FAR = np.random.default_rng(0).normal(size=(2, len(FACTS)))
BELIEF = Belief(SO_FAR, 3)


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def tiny_simulator(kind="profile_mixture", **options):
    model = tiny_model(kind, **options)
    # Like a trained network, it never says padding and seldom has to be cut off.
    model.network.output_bias[PAD] -= 30
    model.network.output_bias[END] += 2
    return build_simulator(HumanModel(model), ["any pets?"], FACTS)


def ask(rollouts, times):
    return rollouts.run(torch.zeros(times, dtype=torch.long))


def test_information_is_the_divergence_between_the_two_posteriors():
    replies = np.random.default_rng(1).normal(scale=3, size=(5, len(FACTS)))
    before = np.exp(log_posterior(SO_FAR, 3))
    after = [np.exp(log_posterior(np.vstack([SO_FAR, reply]), 3)) for reply in replies]
    found = BELIEF.information(torch.tensor(replies).float())
    assert found.tolist() == pytest.approx([entropy(each, before) for each in after], abs=1e-4)


@torch.inference_mode()
def test_a_forecast_equals_the_sum_over_every_word_and_fact():
    simulator = tiny_simulator()
    network, start = simulator.network, torch.tensor([START])
    each = []
    for fact in FACTS:
        memory = network.remember(pad_personas([[simulator.human.encode(fact)]], network.device))
        state = network.start(pad_prompts(simulator.prompts, network.device), memory)
        each.append(network.step(start, state, memory)[0][0].exp())
    joint = BELIEF.chances[:, None] * torch.stack(each)
    words = joint.sum(dim=0)

    rollouts = MixtureRollouts(simulator, BELIEF, seeded())
    outputs, gates, _ = network.advance(start, simulator.state, simulator.memory)
    forecast = rollouts.forecast(outputs[:, 0], gates[:, 0, :, 0], BELIEF.chances[None])
    torch.testing.assert_close(forecast.probabilities[0, : len(words)], words)
    torch.testing.assert_close(forecast.certainty[0], words @ rollouts.certainty((joint / words).T))


@pytest.mark.parametrize("kind", ["profile_mixture", "profile_memory_plus"])
def test_rollouts_find_the_papers_expected_gain_and_controls_average_out(kind):
    simulator, times = tiny_simulator(kind), 8000
    gains, controls = ask(build_rollouts(simulator, BELIEF, seeded()), times)
    plain = equal_allocation(simulator, BELIEF, times, seeded(1)).item()
    assert gains.mean().item() == pytest.approx(plain, rel=0.1)
    assert (controls.mean(dim=0).abs() < 4 * controls.std(dim=0) / times**0.5).all()


def test_sampled_words_stand_for_the_whole_vocabulary():
    simulator = tiny_simulator(filler_words=300)
    total = torch.zeros_like(simulator.prior)
    for seed in range(400):
        rollouts = MixtureRollouts(simulator, BELIEF, seeded(seed), words=BLOCK)
        total[rollouts.words] += rollouts.weights / 400
    assert len(rollouts.words) == BLOCK
    assert (total - simulator.prior).abs().sum() < 0.08


def test_controls_explain_most_of_the_noise_with_the_shipped_human():
    pool = [fact for persona in builtin_personas() for fact in persona][:30]
    simulator = build_simulator(load_human_model(), ["What do you do for fun?"], pool)
    gains, controls = ask(build_rollouts(simulator, Belief(np.zeros((0, 30)), 3), seeded()), 500)
    design = np.column_stack([np.ones(len(gains)), controls])
    left = gains.numpy() - design @ np.linalg.lstsq(design, gains.numpy(), rcond=1e-4)[0]
    assert left.var() < gains.var().item() / 3


def test_a_human_who_is_already_known_has_nothing_to_reveal():
    certain = Belief(np.eye(len(FACTS))[:3] * 500, 3)
    values = adaptive_allocation(tiny_simulator(), certain, 10, seeded())
    assert values.tolist() == pytest.approx([0], abs=1e-4)
