"""The trained problem detector: a row of weights on the encoder's features, and its record."""

import hashlib
import json
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load, save

from chatbots.conversation import Turn
from chatbots.errors import UserError
from chatbots.files.saving import write_together
from chatbots.self_assessment.availability import SETTING, detector_folder, unavailable_reason
from chatbots.self_assessment.exchanges import Exchange, find_exchanges

FORMAT = 1  # Raise it when the encoder or the features change, since old weights then mislead.
CARD_FILE, WEIGHTS_FILE = "detector.json", "detector.safetensors"
SUSPECT, SOUND, UNSURE = 0.5, 0.3, (0.35, 0.65)

_loading = threading.Lock()


class Card(BaseModel):
    """What a detector was trained on, and how it did there under cross-validation."""

    format: int = FORMAT
    source: str
    notes: list[str] = []
    exchanges: int
    problem_share: float
    accuracy: float
    accuracy_interval: tuple[float, float]
    auc: float
    auc_interval: tuple[float, float]
    auc_left_out: float | None
    suspect_precision: float | None  # The share of problems among the replies that it marks.
    sound_precision: float | None  # The share of good replies among those that it calls sound.


class Detector:
    def __init__(self, weights: np.ndarray, bias: float, card: Card) -> None:
        self.weights, self.bias, self.card = weights, bias, card

    @property
    def signature(self) -> str:
        return f"minilm-{hashlib.sha256(self._tensors()).hexdigest()[:8]}"

    @property
    def statement(self) -> str:
        """To be shown wherever the detector's output is."""
        card = self.card
        text = (
            f"The detector was right about {card.accuracy:.0%} of {card.exchanges:,} replies from "
            f"{card.source} under cross-validation, where always guessing the same gives "
            f"{max(card.problem_share, 1 - card.problem_share):.0%}. Its AUC was {card.auc:.2f}"
        )
        if card.auc_left_out is not None:
            text += f", and {card.auc_left_out:.2f} on a bot or topic left out of training"
        return " ".join([f"{text}. It may do worse on other chats.", *card.notes])

    def score(self, exchanges: Sequence[Exchange]) -> list[float]:
        """The probability that each answer was a problem."""
        if not exchanges:
            return []
        from chatbots.self_assessment.encoder import load_encoder  # Loads torch.

        with _loading:
            encoder = load_encoder(download=False)
        margins = encoder.features(exchanges) @ self.weights + self.bias
        return (1 / (1 + np.exp(-margins))).tolist()

    def score_transcripts(self, transcripts: Sequence[Sequence[Turn]]) -> list[list[float | None]]:
        """A probability for each bot message between two human ones, and None for the others."""
        found = [(row, e) for row, turns in enumerate(transcripts) for e in find_exchanges(turns)]
        scores: list[list[float | None]] = [[None] * len(turns) for turns in transcripts]
        for (row, exchange), p in zip(found, self.score([e for _, e in found]), strict=True):
            scores[row][exchange.position] = p
        return scores

    @staticmethod
    def is_suspect(probability: float) -> bool:
        return probability >= SUSPECT

    @staticmethod
    def is_sound(probability: float) -> bool:
        return probability < SOUND

    @staticmethod
    def is_unsure(probability: float) -> bool:
        return UNSURE[0] <= probability <= UNSURE[1]

    def save(self, folder: Path) -> None:
        card = self.card.model_dump_json(indent=2) + "\n"
        write_together(folder, {WEIGHTS_FILE: self._tensors(), CARD_FILE: card})

    @classmethod
    def read(cls, folder: Path) -> "Detector":
        try:
            fields = json.loads((folder / CARD_FILE).read_text(encoding="utf-8-sig"))
            if fields["format"] > FORMAT:
                raise UserError(f"{folder} was written by a newer evalsite. Upgrade to load it.")
            tensors = load((folder / WEIGHTS_FILE).read_bytes())
            return cls(tensors["weights"], float(tensors["bias"][0]), Card.model_validate(fields))
        except (OSError, ValueError, KeyError, TypeError, ValidationError, SafetensorError):
            raise UserError(
                f"{folder} holds no detector. Set {SETTING} to a folder that `detector train` "
                "wrote, or unset it."
            ) from None

    def _tensors(self) -> bytes:
        bias = np.array([self.bias], dtype=np.float32)
        return save({"weights": self.weights.astype(np.float32), "bias": bias})


def load_detector() -> Detector:
    """The shipped detector, or the one that EVALSITE_DETECTOR names."""
    if reason := unavailable_reason():
        raise UserError(reason)
    return _read(detector_folder())


_read = cache(Detector.read)
