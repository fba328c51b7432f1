"""Keeps what `profile_mixture` makes of each fact, since the same facts recur in every pool."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from chatbots.networks.affinity import Facts
from chatbots.networks.batch import pad_personas
from chatbots.networks.mixture import MixtureMemory, ProfileMixture

FACTS_KEPT = 5000  # With the shipped vocabulary they take 160 MB.

Fact = tuple[int, ...]


class FactCache:
    def __init__(self, network: ProfileMixture) -> None:
        self.network = network
        self._kept = lru_cache(FACTS_KEPT)(self._compute)

    @torch.inference_mode()
    def remember(self, facts: Sequence[Fact]) -> MixtureMemory:
        """The same as the network's `remember` gives for one persona with these facts."""
        weights, vectors, affinities = zip(*map(self._kept, facts), strict=True)
        encoded = Facts(
            pad_personas([facts], self.network.device),
            pad_sequence(list(weights), batch_first=True)[None],
            torch.stack(vectors)[None],
        )
        return MixtureMemory(encoded, torch.stack(affinities)[None])

    def _compute(self, fact: Fact) -> tuple[Tensor, Tensor, Tensor]:
        """One at a time, or a score's last digits would depend on what was scored before it."""
        encoded, affinities = self.network.remember(pad_personas([[fact]], self.network.device))
        return encoded.weights[0, 0], encoded.vectors[0, 0], affinities[0, 0]
