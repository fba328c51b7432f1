"""Finding and identifying a weights folder, without loading torch."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveFloat

from chatbots.errors import UserError
from chatbots.files.saving import write_together
from chatbots.networks.config import NETWORKS, SHIPPED_WEIGHTS, EncoderConfig, NetworkConfig

FORMAT_VERSION = 1
LISTENER_FORMAT = 2  # It differs, so that a release without listeners refuses such a folder.
CONFIG_FILE, VOCABULARY_FILE, TENSOR_FILE = "config.json", "vocabulary.txt", "model.safetensors"
MODEL_FILES = (CONFIG_FILE, VOCABULARY_FILE, TENSOR_FILE)
PRETRAINED = Path(__file__).resolve().parent.parent / "pretrained"


class StoredConfig(BaseModel):
    """The content of config.json."""

    format: int = FORMAT_VERSION
    network: NetworkConfig
    temperature: PositiveFloat | None = None  # From `evaluate calibration --save`.
    training: dict[str, Any] = {}


class StoredListener(BaseModel):
    """The content of config.json for a listener on a sentence encoder."""

    format: int = LISTENER_FORMAT
    listener: EncoderConfig
    temperature: PositiveFloat = 1.0  # Training has fitted the scale already.
    training: dict[str, Any] = {}


def locate_weights(name_or_dir: str | Path) -> Path:
    """The folder of shipped weights, or one that `train` wrote. Names win over folders."""
    shipped = name_or_dir in SHIPPED_WEIGHTS
    folder = PRETRAINED / name_or_dir if shipped else Path(name_or_dir).expanduser()
    if not folder.is_dir():
        raise UserError(
            f"There are no weights called '{name_or_dir}'. "
            f"Give one of {', '.join(SHIPPED_WEIGHTS)}, or a folder that `train` wrote."
        )
    if missing := [name for name in model_files(folder) if not (folder / name).is_file()]:
        raise UserError(f"{folder} lacks {', '.join(missing)}. Give a folder that `train` wrote.")
    return folder.resolve()


def model_files(folder: Path) -> tuple[str, ...]:
    """The files that make up the model. A listener on a sentence encoder has no vocabulary."""
    with suppress(OSError, UserError):
        if isinstance(_read_config_file(folder), StoredListener):
            return (CONFIG_FILE, TENSOR_FILE)
    return MODEL_FILES


def weights_hash(name_or_dir: str | Path) -> str:
    """A SHA-256 of the model files, the same for any copy of the folder."""
    folder = locate_weights(name_or_dir)
    digest = hashlib.sha256()
    for name in model_files(folder):
        digest.update(hashlib.sha256((folder / name).read_bytes()).digest())
    return digest.hexdigest()


def read_stored(name_or_dir: str | Path) -> StoredConfig | StoredListener:
    return _read_config_file(locate_weights(name_or_dir))


def _read_config_file(folder: Path) -> StoredConfig | StoredListener:
    path = folder / CONFIG_FILE
    try:
        stored = json.loads(path.read_text(encoding="utf-8-sig"))
        kind = StoredListener if "listener" in stored else StoredConfig
        if stored["format"] > kind.model_fields["format"].default:
            raise UserError(f"{path} was written by a newer evalsite. Upgrade to load it.")
        return kind.model_validate(stored)
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged, or `train` did not write it.") from None


def read_config(name_or_dir: str | Path) -> NetworkConfig:
    stored = read_stored(name_or_dir)
    if isinstance(stored, StoredListener):
        raise UserError(
            f"'{name_or_dir}' can score chats but cannot speak, so it can neither be a bot nor "
            f"simulate the human. Use a network, such as {NETWORKS[-1]}."
        )
    return stored.network


def read_encoder_config(name_or_dir: str | Path) -> EncoderConfig | None:
    """None if the weights are a network's."""
    stored = read_stored(name_or_dir)
    return stored.listener if isinstance(stored, StoredListener) else None


def write_stored(
    folder: Path, stored: StoredConfig | StoredListener, files: Mapping[str, str | bytes] = {}
) -> None:
    write_together(folder, {**files, CONFIG_FILE: stored.model_dump_json(indent=2) + "\n"})


def fitted_temperature(name_or_dir: str | Path) -> float:
    """The temperature under which this network's posterior is best calibrated."""
    if temperature := read_stored(name_or_dir).temperature:
        return temperature
    raise UserError(
        f"'{name_or_dir}' has no fitted temperature. "
        f"Run `evaluate calibration --weights {name_or_dir} --save`."
    )


def save_temperature(name_or_dir: str | Path, temperature: float) -> None:
    stored = read_stored(name_or_dir).model_copy(update={"temperature": temperature})
    write_stored(locate_weights(name_or_dir), stored)
