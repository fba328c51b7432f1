"""A network as the model of the human: P(t | s, z = f), and replies drawn from it."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from chatbots.decoding import Decoder
from chatbots.discovery.encoder_listener import load_encoder_listener
from chatbots.discovery.fact_cache import FACTS_KEPT, FactCache
from chatbots.discovery.listeners import Dialogues, Exchanges, Listener
from chatbots.english import detokenise
from chatbots.errors import UserError
from chatbots.networks.batch import Batch, Example, Ids, pad_personas, pad_prompts, pad_replies
from chatbots.networks.mixture import ProfileMixture
from chatbots.networks.paper import Memory, ProfileMemory
from chatbots.networks.products import linear
from chatbots.networks.storage import Model, load_model
from chatbots.networks.unrolling import decoder_outputs
from chatbots.networks.vocabulary import PAD
from chatbots.networks.weights import locate_weights, read_encoder_config, weights_hash

MAX_SCORED_WORDS = 200  # Of a message or a fact; the rest is ignored.
DIALOGUES_AT_ONCE = 64
SOFTMAXES_AT_ONCE = 240


class Decoded(NamedTuple):
    """One dialogue as the LSTMs have read it. Without input feeding, no fact changes this."""

    outputs: Tensor  # [turns, T, H]
    prompts: Tensor  # [turns, S]
    replies: Tensor  # [turns, T]


class HumanModel:
    """Threads may share one."""

    def __init__(self, model: Model) -> None:
        self.model, self.network = model, model.network
        self._facts = FactCache(self.network) if isinstance(self.network, ProfileMixture) else None
        self._fact_ids = lru_cache(FACTS_KEPT)(self.encode)

    def encode(self, text: str) -> Ids:
        return self.model.vocabulary.encode(text)[:MAX_SCORED_WORDS]

    def sample_reply(self, prompt: str, persona: Sequence[str], seed: int) -> str:
        return detokenise(Decoder(self.model, prompt, persona).sample(seed).words)

    @torch.inference_mode()
    def log_likelihoods(
        self, exchanges: Exchanges, facts: Sequence[str], decoded: Decoded | None = None
    ) -> np.ndarray:
        """[turns, facts]: each reply's log-probability with that one fact in memory."""
        if not (exchanges and facts):
            return np.zeros((len(exchanges), len(facts)))
        if self.network.config.input_feeding:  # Then the decoder's states depend on the fact.
            personas = [[self.encode(fact)] for fact in facts]
            turns = self._encode_turns(exchanges)
            rows = [self.score_examples([Example(*turn, p) for p in personas]) for turn in turns]
            return torch.stack(rows).cpu().numpy()
        decoded, memory = decoded or next(self._decode([exchanges])), self.remember(facts)
        if isinstance(self.network, ProfileMixture):
            return self.network.evidence(*decoded, memory).alone().cpu().numpy()
        assert isinstance(self.network, ProfileMemory)
        return _score_memory(self.network, decoded, memory, len(facts)).cpu().numpy()

    @torch.inference_mode()
    def log_likelihoods_many(self, dialogues: Dialogues) -> list[np.ndarray]:
        """`log_likelihoods` of each dialogue, with the LSTMs run on many at once."""
        tables = []
        for start in range(0, len(dialogues), DIALOGUES_AT_ONCE):
            chunk = dialogues[start : start + DIALOGUES_AT_ONCE]
            shared = not self.network.config.input_feeding
            decoded = self._decode([said for said, _ in chunk if said] if shared else [])
            for said, facts in chunk:
                tables.append(
                    self.log_likelihoods(said, facts, next(decoded, None) if said else None)
                )
        return tables

    def remember(self, facts: Sequence[str]) -> Any:
        """The network's memory of a pool, as one persona that all replies share."""
        ids = [tuple(self._fact_ids(fact)) for fact in facts]
        if self._facts:
            return self._facts.remember(ids)
        return self.network.remember(pad_personas([ids], self.network.device))

    @torch.inference_mode()
    def score_examples(self, examples: Sequence[Example]) -> Tensor:
        """Each reply's log-likelihood [examples], by one batched forward pass."""
        batch = Batch.of(examples, self.network.device, spell_rare_words=True)
        return self.network.score(batch).double().sum(dim=1)

    def _encode_turns(self, exchanges: Exchanges) -> list[tuple[Ids, Ids]]:
        encode_prompt = self.model.vocabulary.encode
        return [(encode_prompt(prompt), self.encode(reply)) for prompt, reply in exchanges]

    def _decode(self, dialogues: Sequence[Exchanges]) -> Iterator[Decoded]:
        if not dialogues:
            return
        turns = [self._encode_turns(exchanges) for exchanges in dialogues]
        prompts, replies = zip(*(turn for own in turns for turn in own), strict=True)
        device, outputs = self.network.device, decoder_outputs(self.network, prompts, replies)
        for first, last in pairwise(accumulate(map(len, turns), initial=0)):
            yield Decoded(
                torch.nn.utils.rnn.pad_sequence(outputs[first:last], batch_first=True),
                pad_prompts(prompts[first:last], device),
                pad_replies(replies[first:last], device),
            )


def _score_memory(network: ProfileMemory, decoded: Decoded, memory: Memory, facts: int) -> Tensor:
    outputs, _, replies = decoded
    real = replies != PAD
    size, words = max(1, SOFTMAXES_AT_ONCE // facts), network.known(replies[real])
    parts = []
    for states, targets in zip(outputs[real].split(size), words.split(size), strict=True):
        features = network.lone_fact_features(states, memory)
        scores = linear(features, *network.output_layer()).log_softmax(-1)
        parts.append(scores[torch.arange(len(targets), device=network.device), :, targets])
    table = outputs.new_zeros(len(replies), facts, dtype=torch.float64)
    return table.index_add_(0, real.nonzero()[:, 0], torch.cat(parts).double())


def load_human_model(name_or_dir: str | Path = "profile_mixture") -> Listener:
    """Any listener, by its name or folder. For a network it is a `HumanModel`."""
    config = read_encoder_config(name_or_dir)
    if config is None:
        return load_speaking_model(name_or_dir)
    if config.network and weights_hash(config.network) != config.network_hash:
        raise UserError(
            f"'{name_or_dir}' was trained on the evidence of another {config.network} than the one "
            "installed. Install the evalsite release that made it, or train it again."
        )
    network = load_speaking_model(config.network) if config.network else None
    return load_encoder_listener(locate_weights(name_or_dir), config, network)


def load_speaking_model(name_or_dir: str | Path = "profile_mixture") -> HumanModel:
    """A listener that can also draw the human's replies, as simulations need."""
    model = load_model(name_or_dir)
    if model.network.config.kind == "seq2seq":
        raise UserError(
            f"'{name_or_dir}' is a seq2seq network, which ignores facts and so cannot model the "
            "human. Use profile_mixture, profile_memory_plus or profile_memory."
        )
    return _human_model(model)


_human_model = lru_cache(maxsize=16)(HumanModel)
