"""The richer features: what a small sentence encoder makes of an exchange."""

import threading
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np
import torch

from chatbots.hub import load_pretrained
from chatbots.self_assessment.availability import ENCODER, ENCODER_REVISION
from chatbots.self_assessment.batches import in_batches
from chatbots.self_assessment.exchanges import Exchange

MAX_TOKENS = 128
# The last of the six layers were tuned for similarity, and no longer show how well an answer fits
# its question.
CONTEXT_LAYER = 3


class Encoder:
    def __init__(self, *, download: bool) -> None:
        self.tokeniser, self.model = load_pretrained(
            "AutoModel", ENCODER, ENCODER_REVISION, download=download
        )
        # The same weights, without the layers whose work would be thrown away.
        self.first_layers = deepcopy(self.model, {id(p): p for p in self.model.parameters()})
        del self.first_layers.encoder.layer[CONTEXT_LAYER:]
        self.lock = threading.Lock()  # A fast tokeniser serves one thread at a time.

    def features(self, exchanges: Sequence[Exchange]) -> np.ndarray:
        """(exchanges, features). Blocks have fixed scales, so that one penalty suits them all."""
        texts = [t for e in exchanges for t in (e.question, e.answer, e.follow_up, *e.earlier)]
        vectors = in_batches(self._embed, texts, "Reading messages")
        pairs = [(exchange.question, exchange.answer) for exchange in exchanges]
        in_context = in_batches(self._embed_answers, pairs, "Reading answers in context")
        rows = []
        for exchange, pair in zip(exchanges, pairs, strict=True):
            three = (*pair, exchange.follow_up)
            q, a, f = (vectors[text] for text in three)
            repetition = max((a @ vectors[text] for text in exchange.earlier), default=0.0)
            blocks = [
                *(q, a, f),
                *(10 * q * a, 10 * a * f, 10 * q * f),
                2 * in_context[pair],
                3 * np.array([q @ a, a @ f, q @ f, repetition]),
                [0.5 * np.log1p(len(text.split())) for text in three],
                [0.5 * ("?" in text) for text in three],
            ]
            rows.append(np.concatenate(blocks, dtype=np.float32))
        return np.array(rows)

    def _embed(self, texts: list[str]) -> np.ndarray:
        batch, states = self._run(self.model, texts)
        return _mean(states, batch["attention_mask"])

    def _embed_answers(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        """Each answer's tokens, read together with its question."""
        batch, states = self._run(self.first_layers, *map(list, zip(*pairs, strict=True)))
        return _mean(states, batch["attention_mask"] * batch["token_type_ids"])

    def _run(self, model: Any, *texts: list[str]) -> tuple[dict[str, torch.Tensor], torch.Tensor]:
        with self.lock:
            batch = self.tokeniser(
                *texts, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
            )
        with torch.inference_mode():
            return batch, model(**batch).last_hidden_state


def _mean(states: torch.Tensor, mask: torch.Tensor) -> np.ndarray:
    """(batch, tokens, width) to unit vectors (batch, width)."""
    return torch.nn.functional.normalize((states * mask[..., None]).sum(dim=1), dim=1).numpy()


@cache
def load_encoder(*, download: bool) -> Encoder:
    return Encoder(download=download)
