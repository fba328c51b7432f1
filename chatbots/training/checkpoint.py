"""The state of a run after an epoch, so that it can resume exactly."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from chatbots.errors import UserError
from chatbots.files.saving import write_whole

CHECKPOINT_FILE = "checkpoint.safetensors"
FORMAT_VERSION = 1


def save_checkpoint(
    folder: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer, record: dict[str, Any]
) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in state.items()}
    metadata = {"format": str(FORMAT_VERSION), "record": json.dumps(record)}
    on_cpu = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    write_whole(folder / CHECKPOINT_FILE, save(on_cpu, metadata))


def read_record(folder: Path) -> dict[str, Any] | None:
    """What was saved beside the tensors, or None if there is no checkpoint."""
    path = folder / CHECKPOINT_FILE
    if not path.exists():
        return None
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
    except SafetensorError:
        raise UserError(f"{path} is damaged. Train into another folder.") from None
    if int(metadata["format"]) > FORMAT_VERSION:
        raise UserError(f"{path} was written by a newer evalsite. Upgrade to resume it.")
    return json.loads(metadata["record"])


def restore_checkpoint(
    folder: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> None:
    parts: dict[str, dict[str, torch.Tensor]] = {}
    for key, tensor in load_file(folder / CHECKPOINT_FILE).items():
        owner, name = key.split("/")
        parts.setdefault(owner, {})[name] = tensor
    network.load_state_dict(parts.pop("network"))
    state = {int(index): tensors for index, tensors in parts.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
