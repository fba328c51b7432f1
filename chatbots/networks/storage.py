"""Saving and loading networks. Tensors are safetensors in half precision, never pickle."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from chatbots.errors import UserError
from chatbots.networks import weights
from chatbots.networks.base import Network
from chatbots.networks.config import NetworkConfig
from chatbots.networks.mixture import ProfileMixture
from chatbots.networks.paper import ProfileMemory, ProfileMemoryPlus, Seq2Seq
from chatbots.networks.vocabulary import Vocabulary

CLASSES: dict[str, type[Network]] = {
    "seq2seq": Seq2Seq,
    "profile_memory": ProfileMemory,
    "profile_memory_plus": ProfileMemoryPlus,
    "profile_mixture": ProfileMixture,
}


@dataclass(frozen=True, eq=False)
class Model:
    """A network and the words that its ids stand for."""

    network: Network
    vocabulary: Vocabulary


def build_network(config: NetworkConfig, dropout: float = 0.0) -> Network:
    return CLASSES[config.kind](config, dropout)


def choose_device(name: str = "auto") -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("This torch finds no CUDA device. Use --device cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def save_model(model: Model, folder: Path, training: dict[str, Any] | None = None) -> None:
    tensors = {name: t.cpu().half().contiguous() for name, t in model.network.state_dict().items()}
    words = "".join(f"{word}\n" for word in model.vocabulary.words)
    stored = weights.StoredConfig(network=model.network.config, training=training or {})
    weights.write_stored(
        folder, stored, {weights.TENSOR_FILE: save(tensors), weights.VOCABULARY_FILE: words}
    )


def load_model(name_or_dir: str | Path, device: str = "auto") -> Model:
    """A shared model for inference, read again only if its file has changed."""
    folder = weights.locate_weights(name_or_dir)
    return _load(folder, choose_device(device), (folder / weights.TENSOR_FILE).stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _load(folder: Path, device: torch.device, _modified: int) -> Model:
    config = weights.read_config(folder)
    network = build_network(config)
    damaged = UserError(f"The files in {folder} are damaged or do not belong together.")
    try:
        words = (folder / weights.VOCABULARY_FILE).read_text(encoding="utf-8-sig").split()
        network.load_state_dict(load_file(folder / weights.TENSOR_FILE))
    except (SafetensorError, RuntimeError, UnicodeDecodeError) as error:
        raise damaged from error
    if len(words) != max(config.vocabulary_size, config.lexicon_size):
        raise damaged
    network.to(device).eval().requires_grad_(False)
    if isinstance(network, ProfileMixture):
        network.affinity.fix_traits()
    return Model(network, Vocabulary(words))
