"""profile_mixture: ProfileMemory+ with the attention applied after the softmax.

    P(w) = Σ_z α_z · softmax(u + g_z)[w]

u comes from the decoder alone and g_z from fact z alone (0 for the DefaultFact). So the
normalisers of all words and facts are one matrix product, softmax(u) · exp(g)ᵀ, and exact.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from chatbots.networks.affinity import Affinity, Facts
from chatbots.networks.base import MASKED, Network, Shortlist, State
from chatbots.networks.batch import Batch
from chatbots.networks.config import NetworkConfig
from chatbots.networks.products import linear, tanh
from chatbots.networks.vocabulary import PAD, SPECIAL_WORDS

GATE_LAYER = 16
TRACES = 3  # How well a fact matches the prompt, the last word, and the reply so far.
WEAK_MATCH = 1.5  # A word whose log-affinity is below this does not count as naming the fact.


class MixtureMemory(NamedTuple):
    facts: Facts
    affinities: Tensor  # [B, F, V], exp(g)

    @property
    def present(self) -> Tensor:
        return (self.facts.words != PAD).any(dim=-1)


class Evidence(NamedTuple):
    """What each fact makes of each word of some replies."""

    default: Tensor  # [B, T], the word's log-probability under the DefaultFact
    ratios: Tensor  # [B, T, F], what each fact adds to that
    gates: Tensor  # [B, T, F, 2], see `ProfileMixture.gates`
    real: Tensor  # [B, T]

    def together(self, present: Tensor) -> Tensor:
        """Word log-probabilities [B, T] with the present facts [B, F] in memory."""
        attention = log_attention(self.gates, present)
        mixed = (attention + functional.pad(self.ratios, (0, 1))).logsumexp(dim=-1)
        return (self.default + mixed) * self.real

    def alone(self) -> Tensor:
        """Reply log-likelihoods [B, F] with each fact by itself in memory."""
        words = self.default[..., None] + lone_fact_ratio(self.gates[..., 0], self.ratios)
        return (words * self.real[..., None]).sum(dim=1, dtype=torch.float64)


def log_attention(gates: Tensor, present: Tensor) -> Tensor:
    """log α [B, T, F + 1], the DefaultFact last."""
    crowding = present.sum(dim=-1).clamp(min=1).log()[:, None, None]
    scores = (gates[..., 0] + gates[..., 1] * crowding).masked_fill(~present[:, None], MASKED)
    return functional.pad(scores, (0, 1)).log_softmax(dim=-1)


def lone_fact_ratio(scores: Tensor, ratios: Tensor) -> Tensor:
    """log(1 - α + α · exp(ratio)), where α = sigmoid(score)."""
    return functional.softplus(scores + ratios) - functional.softplus(scores)


def match_strength(log_affinities: Tensor, words: Tensor) -> Tensor:
    """How plainly each word [...] names each fact [..., F]."""
    return (log_affinities - WEAK_MATCH).relu() * (words >= len(SPECIAL_WORDS))[..., None]


def extend_traces(traces: Tensor, strength: Tensor) -> Tensor:
    """Traces [B, F, 3] after one more word."""
    return torch.stack([traces[..., 0], strength, traces[..., 2] + strength], dim=-1)


class ProfileMixture(Network[MixtureMemory]):
    def __init__(self, config: NetworkConfig, dropout: float = 0.0) -> None:
        super().__init__(config, dropout)
        self.affinity = Affinity(config)
        self.query = nn.Linear(config.hidden_size, config.embedding_size, bias=False)
        self.gate_state = nn.Linear(config.hidden_size, GATE_LAYER)
        self.gate_traces = nn.Linear(TRACES + 1, GATE_LAYER, bias=False)
        self.gate_output = nn.Linear(GATE_LAYER, 2)
        self.gate_output.bias.data.copy_(torch.tensor([-2.0, -0.5]))

    def remember(self, facts: Tensor, shortlist: Shortlist | None = None) -> MixtureMemory:
        encoded = self.affinity.encode(facts)
        everything = torch.arange(self.config.vocabulary_size, device=self.device)
        words = shortlist.words if shortlist else everything
        return MixtureMemory(encoded, self.affinity(encoded, words))

    def log_affinities(self, words: Tensor, memory: MixtureMemory) -> Tensor:
        """g [B, T, F] for any words [B, T], rare ones too."""
        distinct, where = words.unique(return_inverse=True)
        table = self.affinity(memory.facts, distinct).log().mT
        return table[torch.arange(len(table), device=self.device)[:, None], where]

    def gates(self, outputs: Tensor, traces: Tensor, memory: MixtureMemory) -> Tensor:
        """[B, T, F, 2]: a lone fact's attention score, and its slope in log(facts in memory)."""
        relevance = (outputs @ (memory.facts.vectors @ self.query.weight).mT)[..., None]
        inputs = torch.cat([traces.log1p(), relevance], dim=-1)
        hidden = (self.gate_state(outputs)[:, :, None] + self.gate_traces(inputs)).relu()
        return self.gate_output(hidden) + functional.pad(relevance, (0, 1))

    def default_probabilities(self, outputs: Tensor, shortlist: Shortlist | None = None) -> Tensor:
        """softmax(u) [..., V]."""
        features = tanh(self.from_state(outputs))
        logits = linear(features, *self.output_layer(shortlist))
        if torch.is_grad_enabled():
            return logits.softmax(dim=-1)
        return torch.softmax(logits, dim=-1, out=logits)  # A copy would not fit the CPU's cache.

    def start(self, prompts: Tensor, memory: MixtureMemory) -> State:
        prompted = match_strength(self.log_affinities(prompts, memory), prompts).amax(dim=1)
        traces = functional.pad(prompted[..., None], (0, TRACES - 1))
        return self.encode(prompts)._replace(context=traces)

    def advance(
        self, words: Tensor, state: State, memory: MixtureMemory
    ) -> tuple[Tensor, Tensor, State]:
        """Decoder outputs [B, 1, H] and gates [B, 1, F, 2] after vocabulary words [B]."""
        rows = torch.arange(len(memory.affinities), device=self.device)
        strength = match_strength(memory.affinities[rows, :, words].log(), words)
        state = state._replace(context=extend_traces(state.context, strength))
        outputs, state = self.recur(self.embed(words[:, None]), state)
        return outputs, self.gates(outputs, state.context[:, None], memory), state

    def step(self, words: Tensor, state: State, memory: MixtureMemory) -> tuple[Tensor, State]:
        outputs, gates, state = self.advance(words, state, memory)
        default = self.default_probabilities(outputs)
        attention = log_attention(gates, memory.present).exp()
        affinities = memory.affinities.squeeze(0)  # A shared persona needs no batched product.
        shares = attention[..., :-1] / (default @ affinities.mT)
        return (default * (attention[..., -1:] + shares @ affinities)).log()[:, 0], state

    def score(self, batch: Batch, shortlist: Shortlist | None = None) -> Tensor:
        memory = self.remember(batch.facts, shortlist)
        outputs = self.decoder_outputs(batch.prompts, batch.replies)
        replies = batch.replies if batch.spell_rare_words else self.known(batch.replies)
        evidence = self.evidence(outputs, batch.prompts, replies, memory, shortlist)
        return evidence.together(memory.present)

    def evidence(
        self,
        outputs: Tensor,
        prompts: Tensor,
        replies: Tensor,
        memory: MixtureMemory,
        shortlist: Shortlist | None = None,
    ) -> Evidence:
        words, real = torch.cat([prompts, replies], dim=1), replies != PAD
        log_affinities = self.log_affinities(words, memory)
        prompted, said = match_strength(log_affinities, words).tensor_split([prompts.shape[1]], 1)
        last = functional.pad(said[:, :-1], (0, 0, 1, 0))
        traces = [prompted.amax(dim=1, keepdim=True).expand_as(last), last, last.cumsum(dim=1)]
        gates = self.gates(outputs, torch.stack(traces, dim=-1), memory)

        targets = self.known(replies)
        targets = shortlist.positions(targets) if shortlist else targets
        # With one set of facts for all replies, padding can be left out of the large products.
        rows = real if len(memory.affinities) == 1 else torch.ones_like(real)
        default = self.default_probabilities(outputs[rows], shortlist)
        chosen = outputs.new_ones(real.shape).masked_scatter(
            rows, default.gather(1, targets[rows][:, None])
        )
        if len(memory.affinities) == 1:
            products = linear(default, memory.affinities[0])
        else:
            products = default.unflatten(0, (len(memory.affinities), -1)) @ memory.affinities.mT
        normalisers = torch.ones_like(last).masked_scatter(rows[..., None], products)
        ratios = log_affinities[:, prompts.shape[1] :] - normalisers.log()
        return Evidence(chosen.clamp(min=1e-30).log(), ratios, gates, real)
