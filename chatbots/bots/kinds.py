"""The table of the kinds of bot. Study files, `chat` and the site all read it."""

import pkgutil
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Kind:
    """Both paths are `module:name`, and are imported on first use, since some bots load torch."""

    settings: str  # A subclass of BaseSpec, whose fields are the bot's keys in a study file.
    bot: str  # Called with the settings, it gives the bot.
    computes_locally: bool  # It uses the processor. Other bots wait for a server.


_SPEC, _BOTS, _AGENTS = "chatbots.bots.spec", "chatbots.bots", "chatbots.bots.agents"
KINDS = {
    "network": Kind(f"{_SPEC}:NetworkSpec", f"{_BOTS}.neural:NeuralBot", True),
    "openai": Kind(f"{_SPEC}:OpenAISpec", f"{_BOTS}.endpoint:EndpointBot", False),
    "huggingface": Kind(f"{_SPEC}:HuggingFaceSpec", f"{_BOTS}.huggingface:HuggingFaceBot", True),
    "http": Kind(f"{_AGENTS}.spec:HttpSpec", f"{_AGENTS}.http:HttpAgent", False),
    "ag-ui": Kind(f"{_AGENTS}.spec:AgUiSpec", f"{_AGENTS}.ag_ui:AgUiAgent", False),
    "python": Kind(f"{_SPEC}:PythonSpec", f"{_BOTS}.plugins:build_plugin", False),
    "echo": Kind(f"{_SPEC}:EchoSpec", f"{_BOTS}.echo:EchoBot", False),
}


def any_kind_of_settings() -> Any:
    """The union of every kind's settings class, as a type that pydantic can validate."""
    first, *others = (pkgutil.resolve_name(kind.settings) for kind in KINDS.values())
    for settings in others:
        first |= settings
    return first
