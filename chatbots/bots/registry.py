"""From a bot's name to its settings, and from its settings to a running bot."""

import difflib
import pkgutil
import threading
import uuid
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from chatbots.bots.base import Bot, Conversation, Reply, Turn
from chatbots.bots.completions import ENDINGS
from chatbots.bots.kinds import KINDS
from chatbots.bots.plugins import plugin_targets
from chatbots.bots.spec import BotSpec
from chatbots.dealing import deal
from chatbots.errors import UserError, install_command
from chatbots.hub import require_torch
from chatbots.personas import builtin_personas

EXTRAS = ("transformers",)  # Packages that come with the extra of the same name.

GREETING = "Hello! How are you today?"

PAPER_NETWORKS = ("seq2seq", "profile_memory", "profile_memory_plus")
PAPER_BOTS = tuple(
    network + suffix for network in PAPER_NETWORKS for suffix in ("", "+beam", "+rerank")
)
SUFFIXES: dict[str, dict[str, Any]] = {"+beam": {"decoding": "beam"}, "+rerank": {"rerank": True}}

_bots: dict[str, Bot] = {}
_locks: dict[str, threading.Lock] = {}


def bot_names() -> list[str]:
    """The bots that need no settings, for menus and for suggestions."""
    return [*PAPER_BOTS, "echo", *sorted(plugin_targets())]


def spec_from_name(name: str) -> BotSpec:
    """Read a name such as `seq2seq+beam`, `runs/mine+rerank` or `huggingface:OWNER/MODEL`."""
    base, fields = name.strip(), {}
    for suffix, settings in SUFFIXES.items():
        if base.endswith(suffix):
            base, fields = base.removesuffix(suffix), settings
    if base in (*PAPER_NETWORKS, "profile_mixture"):
        fields = {"kind": "network", "weights": base, **fields}
    elif base == "echo":
        fields = {"kind": "echo", **fields}
    elif base.startswith("huggingface:"):
        fields = {"kind": "huggingface", "model": base.removeprefix("huggingface:"), **fields}
    elif base in plugin_targets():
        fields = {"kind": "python", "plugin": base, **fields}
    elif base and any(Path(base).glob("*.safetensors")):
        fields = {"kind": "network", "weights": base, **fields}
    else:
        close = difflib.get_close_matches(name.lower(), bot_names(), n=1)
        cure = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(bot_names())}."
        raise UserError(f"There is no bot called {name!r}. {cure}")
    try:
        return spec_from_fields(fields)
    except ValidationError as error:
        raise UserError(
            f"There is no bot called {name!r}: only networks take +beam, "
            "and only bots that offer candidates take +rerank."
        ) from error


def spec_from_fields(fields: dict[str, Any]) -> BotSpec:
    """The inverse of `spec.model_dump()`. Raises pydantic's ValidationError."""
    return _settings_reader().validate_python(fields)


@cache
def _settings_reader() -> TypeAdapter[BotSpec]:
    return TypeAdapter(BotSpec)


def build_bot(spec: BotSpec) -> Bot:
    """The process's one bot with these settings. Loading one does not hold up the others."""
    key = _key(spec)
    with _locks.setdefault(key, threading.Lock()):
        if key not in _bots:
            _bots[key] = _build(spec)
        return _bots[key]


def built_bot(spec: BotSpec) -> Bot | None:
    """The same bot if it has been built already. It never waits, so an event loop may call it."""
    return _bots.get(_key(spec))


def _key(spec: BotSpec) -> str:
    return f"{type(spec).__name__} {spec.model_dump_json()}"


def _build(spec: BotSpec) -> Bot:
    if spec.computes_locally or spec.rerank:
        require_torch()
    try:
        bot = pkgutil.resolve_name(KINDS[spec.kind].bot)(spec)
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        raise UserError(
            f"A bot of kind {spec.kind!r} needs an extra. "
            f"In the checkout, run: {install_command(error.name)}"
        ) from error
    if spec.rerank is None:
        return bot
    from chatbots.bots.rerank import RerankingBot

    return RerankingBot(bot, spec.rerank)


def ping(spec: BotSpec, conversation: Conversation | None = None) -> Reply:
    """Ask for one reply, as a study would. Raises UserError or BotError if the bot cannot work.

    The default is a chat with a built-in persona. If it has no transcript, the bot is greeted.
    """
    chat = conversation or deal(builtin_personas(), seed=0).conversation
    transcript = chat.transcript or (Turn("human", GREETING),)
    return build_bot(spec).reply(replace(chat, transcript=transcript, chat_id=str(uuid.uuid4())))


def why_cut_off(reply: Reply) -> str:
    """The cause and the cure, or nothing if the reply is whole."""
    if reply.is_filtered:
        return "The server's content filter stopped the reply. Check `system_prompt`."
    if not reply.details.get("truncated"):
        return ""
    reason = str(reply.details.get("finish_reason")).lower()
    limit = "max_tokens" if ENDINGS.get(reason) == "cut" else "max_reply_chars"
    return f"The reply was cut off. Raise `{limit}`, or ask for shorter replies in `system_prompt`."
