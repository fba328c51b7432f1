"""Loading models from the Hugging Face Hub or a folder: no pickles and no code of theirs."""

from importlib.util import find_spec
from typing import Any

from chatbots.errors import UserError, install_command
from chatbots.progress import STDERR

INSTALL = install_command("transformers")
NO_TORCH = (
    "This needs PyTorch, which is not installed. In the checkout, run `sudo deploy/install` on a "
    "server, or `pip install .` elsewhere."
)


class ModelUnavailable(UserError):
    """The extra is not installed, or the model could not be fetched or read."""


def has_torch() -> bool:
    """`deploy/install` goes on without it if it finds no build for a machine without a GPU."""
    return find_spec("torch") is not None


def require_torch() -> None:
    if not has_torch():
        raise ModelUnavailable(NO_TORCH)


def has_transformers() -> bool:
    return find_spec("transformers") is not None and has_torch()


def require_transformers() -> None:
    require_torch()
    if not has_transformers():
        raise ModelUnavailable(
            f"This needs the transformers extra. In the checkout, run: {INSTALL}"
        )


def load_pretrained(
    model_class: str, name: str, revision: str = "main", *, download: bool = True
) -> tuple[Any, Any]:
    """The tokeniser and the model. `model_class` is one of transformers' Auto classes."""
    import transformers  # It is an extra, and takes seconds to import.

    transformers.logging.set_verbosity_error()
    if not STDERR.is_terminal:
        transformers.logging.disable_progress_bar()
    options = {"revision": revision, "trust_remote_code": False, "local_files_only": not download}
    try:
        tokeniser = transformers.AutoTokenizer.from_pretrained(name, **options)
        model = getattr(transformers, model_class).from_pretrained(
            name, use_safetensors=True, **options
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelUnavailable(
            f"Could not load the model {name!r}: {cause} Give a name on the Hugging Face Hub, "
            "or a folder, with safetensors weights. The first use needs the network."
        ) from error
    return tokeniser, model.eval()
