"""Simulated answers (rollouts) for choosing among candidates, with their control variates.

A control variate is a quantity that has mean zero for every candidate and moves with the noise in
a rollout's gain. Regressing the gains on such quantities removes most of that noise.

Shapes: N simulations, D distinct decoder states, F facts, V words.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from chatbots.decoding import MAX_WORDS
from chatbots.discovery.belief import Belief
from chatbots.discovery.simulation import (
    BLOCK,
    NOISE_SHAPE,
    Draws,
    MixtureSimulator,
    Simulator,
    draw_words,
)
from chatbots.networks.vocabulary import END, START

WORDS = 8 * BLOCK
SETTLED = 0.02  # A reply stops once this share of the uncertainty about its fact is left.


class Outcomes(NamedTuple):
    gains: Tensor  # [N]
    controls: Tensor  # [N, any], the control variates


class Rollouts:
    """For any model of the human. The control variates say which fact a reply points to."""

    cost = 1.0  # The time that one rollout takes, where a plain simulation takes 1.

    def __init__(self, simulator: Simulator, belief: Belief, generator: torch.Generator) -> None:
        self.simulator, self.belief, self.generator = simulator, belief, generator

    def run(self, prompts: Tensor) -> Outcomes:
        size = len(prompts)
        # Evenly spaced quantiles give each fact its due share.
        places = torch.randperm(size, generator=self.generator) + self.uniform(size)
        draws = Draws(
            prompts, self.belief.facts_at(places / size), self.uniform(size, *NOISE_SHAPE)
        )
        return self.outcomes(self.simulator.run(draws).log_likelihoods.cpu())

    def outcomes(self, log_likelihoods: Tensor) -> Outcomes:
        used = (log_likelihoods + self.belief.chances.log()).softmax(dim=1)
        return Outcomes(self.belief.information(log_likelihoods), used - self.belief.chances)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator)


class Forecast(NamedTuple):
    """A word's likelihood under a fact is proportional to on_fact · affinity + on_default."""

    on_fact: Tensor  # [D, F]
    on_default: Tensor  # [D, F]
    probabilities: Tensor  # [D, V], whichever fact is in use
    certainty: Tensor  # [D], its mean after the next word


class MixtureRollouts(Rollouts):
    """Cheaper rollouts for profile_mixture, with control variates for the words drawn too.

    Most of the noise is whether a telling word happens to be drawn. With q the chance that each
    fact is the one in use, and G the gain from learning it outright, the certainty Σ G·q² follows
    the gain closely, and its mean over all next words is one matrix product. The certainty that a
    word brings, less that mean, is a control variate.
    """

    cost = 0.45
    simulator: MixtureSimulator

    @torch.inference_mode()
    def __init__(
        self, simulator: Simulator, belief: Belief, generator: torch.Generator, words: int = WORDS
    ) -> None:
        super().__init__(simulator, belief, generator)
        self.chances = belief.chances.to(simulator.network.device)
        self.fact_gains = -(self.chances * belief.k).clamp(1e-6, 1).log()
        self.words, self.weights = self._draw_vocabulary(words)
        self.exponents = self.simulator.exponents[self.words]
        # [F + 1, V], the DefaultFact last
        self.affinities = self.simulator.affinities[: len(self.chances) + 1, self.words]
        self.weighted = self.affinities * self.weights
        self.moments = torch.cat([(self.affinities * self.weighted)[:-1], self.weighted])

    def _draw_vocabulary(self, size: int) -> tuple[Tensor, Tensor]:
        """The likeliest words, and some that stand for the rest (priority sampling)."""
        prior = self.simulator.prior
        if len(prior) <= size:
            return torch.arange(len(prior), device=prior.device), prior
        importance = self.simulator.affinities.amax(dim=0) * prior
        importance[: END + 1] = math.inf  # The special words are always kept, so their ids hold.
        best = (importance / (1 - self.uniform(len(prior)).to(prior.device))).topk(size + 1)
        words = best.indices[:-1].sort().values
        return words, prior[words] * (best.values[-1] / importance[words]).clamp(min=1)

    def certainty(self, q: Tensor) -> Tensor:
        return q**2 @ self.fact_gains

    def uncertainty(self, q: Tensor) -> Tensor:
        """How much the certainty can still be expected to rise."""
        return (q * (1 - q)) @ self.fact_gains

    def forecast(self, outputs: Tensor, gates: Tensor, q: Tensor) -> Forecast:
        odds = (self.simulator.network.from_state(outputs).tanh() @ self.exponents.T).exp2_()
        normalisers, attention = odds @ self.weighted.T, gates.sigmoid()
        on_fact, on_default = attention / normalisers[:, :-1], (1 - attention) / normalisers[:, -1:]
        # After a word, q is (a · affinity + b) / mixed.
        a, b = q * on_fact, q * on_default
        mixed = torch.cat([a, b.sum(dim=1, keepdim=True)], dim=1) @ self.affinities
        terms = [self.fact_gains * a**2, 2 * self.fact_gains * a * b, self.certainty(b)[:, None]]
        certainty = ((odds / mixed) @ self.moments.T * torch.cat(terms, dim=1)).sum(dim=1)
        return Forecast(on_fact, on_default, odds.mul_(mixed).mul_(self.weights), certainty)

    @torch.inference_mode()
    def run(self, prompts: Tensor) -> Outcomes:
        network, size = self.simulator.network, len(self.words)
        noise = self.uniform(len(prompts), *NOISE_SHAPE).to(network.device)
        log_likelihoods = noise.new_zeros(len(prompts), len(self.chances))
        controls = noise.new_zeros(len(prompts), 3)
        alive = torch.arange(len(prompts), device=network.device)
        asked, rows = prompts.to(network.device).unique(return_inverse=True)
        state, last = self.simulator.state.take(asked), torch.full_like(asked, START)
        q = self.chances.expand(len(asked), -1)
        for length in range(MAX_WORDS):
            outputs, gates, state = network.advance(last, state, self.simulator.memory)
            forecast = self.forecast(outputs[:, 0], gates[:, 0, :, 0], q)
            blocks = forecast.probabilities.unflatten(1, (-1, BLOCK))
            said = draw_words(blocks, rows, noise[alive, length], close=False)
            chance = forecast.on_fact[rows] * self.affinities[:-1].T[said]
            chance += forecast.on_default[rows]
            log_likelihoods.index_add_(0, alive, chance.log())
            after = torch.nn.functional.normalize(q[rows] * chance, p=1, eps=0)

            surprise = self.certainty(after) - forecast.certainty[rows]
            ended = (said == END).float() - forecast.probabilities[rows, END]
            # A change in certainty matters more late in a reply, when few words can undo it.
            kinds = [surprise, surprise * length / MAX_WORDS, ended * self.uncertainty(q)[rows]]
            controls.index_add_(0, alive, torch.stack(kinds, dim=1))

            going = (said != END) & (
                self.uncertainty(after) > SETTLED * self.uncertainty(self.chances)
            )
            if not going.any():
                break
            # Replies that have begun alike share one state.
            keys, rows = (rows * size + said)[going].unique(return_inverse=True)
            q = q.new_empty(len(keys), q.shape[1]).index_copy_(0, rows, after[going])
            alive, state, last = alive[going], state.take(keys // size), self.words[keys % size]
        gains, which_fact = self.outcomes(log_likelihoods.cpu())
        return Outcomes(gains, torch.cat([which_fact, controls.cpu()], dim=1))


def build_rollouts(
    simulator: Simulator, belief: Belief, generator: torch.Generator, words: int = WORDS
) -> Rollouts:
    """`words` limits the simulated human's vocabulary, if the network allows that."""
    if isinstance(simulator, MixtureSimulator):
        return MixtureRollouts(simulator, belief, generator, words)
    return Rollouts(simulator, belief, generator)
