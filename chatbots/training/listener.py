"""Training the small head of `multilingual` or `combined`. The sentence encoder stays as it is."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from rich.progress import track
from safetensors.torch import save
from scipy.optimize import minimize_scalar
from torch import Tensor

from chatbots.discovery.encoder_listener import DIALOGUES_AT_ONCE, EncoderListener, Head
from chatbots.discovery.encoding import Encoded, Matches, pad_tokens
from chatbots.discovery.human_model import load_human_model
from chatbots.discovery.speakers import Speaker, dialogues_of, read_speakers
from chatbots.errors import UserError
from chatbots.networks import weights
from chatbots.networks.base import MASKED
from chatbots.networks.config import ENCODER_LISTENERS
from chatbots.progress import STDERR

SPEAKERS, VALIDATION_SPEAKERS = 3000, 300  # The head has only 1,500 weights to fit.
EPOCHS, BATCH_SIZE = 5, 32
TOKEN_RATE, LAYER_RATE, WEIGHT_DECAY = 0.003, 0.015, 0.1
SCALES = (0.2, 5)


@dataclass(frozen=True)
class Example:
    matches: Matches
    pool: list[Encoded]
    network_evidence: Tensor
    is_true: Tensor

    def scores(self, head: Head) -> Tensor:
        return head(self.matches, pad_tokens(self.pool), self.network_evidence)


def train_listener(kind: str, train: Path, valid: Sequence[Path], out: Path, seed: int) -> float:
    """Write a listener's folder, and return its loss on the speakers that fitted its scale.

    These come from the `valid` files, or without any from a tenth of the training speakers.
    """
    speakers = read_speakers(train, SPEAKERS, seed)
    held_out = [each for path in valid for each in read_speakers(path, VALIDATION_SPEAKERS, seed)]
    if not held_out:
        if len(speakers) < 10:
            raise UserError(f"{train} has too few speakers to hold some out. Add --calibrate-on.")
        held_out, speakers = speakers[: len(speakers) // 10], speakers[len(speakers) // 10 :]
    config = ENCODER_LISTENERS[kind]
    if config.network:
        config = config.model_copy(update={"network_hash": weights.weights_hash(config.network)})
    torch.manual_seed(seed)
    listener = EncoderListener(config, load_human_model(config.network) if config.network else None)
    _fit_head(listener.head, _read(listener, speakers), random.Random(seed))
    scale, loss = _fit_scale(listener.head, _read(listener, held_out))

    files = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in (train, *valid)}
    training = {"seed": seed, "speakers": len(speakers), "loss": round(loss, 4), "files": files}
    fitted = config.model_copy(update={"scale": scale})
    stored = weights.StoredListener(listener=fitted, training=training)
    weights.write_stored(out, stored, {weights.TENSOR_FILE: save(listener.head.state_dict())})
    return loss


def swap_loss(scores: Tensor, is_true: Tensor) -> Tensor:
    """How badly the posterior tells each true fact from the distractors, given the other true ones.

    This pseudo-likelihood has the same optimum as the log-probability of the whole persona, but
    sums over 26 personas where that takes 142,506. `scores` is [T, F].
    """
    likelihoods = scores.softmax(dim=1) + 1e-9
    true = is_true.nonzero()[:, 0]
    others = is_true & (torch.arange(len(is_true)) != true[:, None])  # [true facts, F]
    swapped = (likelihoods @ others.T.to(scores.dtype))[:, :, None] + likelihoods[:, None]
    totals = swapped.log().sum(dim=0).masked_fill(others, MASKED)
    return torch.nn.functional.cross_entropy(totals, true)


def _read(listener: EncoderListener, speakers: Sequence[Speaker]) -> list[Example]:
    examples = []
    starts = range(0, len(speakers), DIALOGUES_AT_ONCE)
    for start in track(starts, "Encoding dialogues", console=STDERR, transient=True):
        chunk = speakers[start : start + DIALOGUES_AT_ONCE]
        for speaker, read in zip(chunk, listener.read(dialogues_of(chunk)), strict=True):
            examples.append(Example(*read, torch.tensor(speaker.is_true)))
    return examples


def _fit_head(head: Head, examples: list[Example], rng: random.Random) -> None:
    layers = [each for each in head.parameters() if each is not head.token_weights.weight]
    optimiser = torch.optim.AdamW(
        [
            {"params": [head.token_weights.weight], "weight_decay": WEIGHT_DECAY},
            {"params": layers, "weight_decay": 0},
        ]
    )
    order = [example for _ in range(EPOCHS) for example in rng.sample(examples, len(examples))]
    batches = [order[start : start + BATCH_SIZE] for start in range(0, len(order), BATCH_SIZE)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [TOKEN_RATE, LAYER_RATE], total_steps=len(batches), pct_start=0.11
    )
    for batch in track(batches, "Training", console=STDERR, transient=True):
        optimiser.zero_grad()
        torch.stack(
            [swap_loss(each.scores(head), each.is_true) for each in batch]
        ).mean().backward()
        optimiser.step()
        schedule.step()


@torch.no_grad()
def _fit_scale(head: Head, examples: list[Example]) -> tuple[float, float]:
    scored = [(example.scores(head), example.is_true) for example in examples]

    def loss(scale: float) -> float:
        return sum(swap_loss(scale * table, true).item() for table, true in scored) / len(scored)

    best = minimize_scalar(loss, bounds=SCALES, options={"xatol": 0.005})
    return round(float(best.x), 2), float(best.fun)
