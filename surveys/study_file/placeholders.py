"""Checks that a study provides every name that its bots' prompts and requests hold in braces."""

import difflib
from collections.abc import Iterator

from chatbots.bots.placeholders import OF_EVERY_CHAT
from chatbots.bots.spec import BaseSpec
from surveys.study_file.protocol import Protocol
from surveys.study_file.reading import StudyFileError


def known_names(protocol: Protocol) -> list[str]:
    return [*OF_EVERY_CHAT, *protocol.worker_values]


def worker_names(bot: BaseSpec) -> list[str]:
    """The placeholders of a bot that only a worker's sitting can fill."""
    names = (name for names in bot.placeholders().values() for name in names)
    return [name for name in dict.fromkeys(names) if name not in OF_EVERY_CHAT]


def check_placeholders(protocol: Protocol) -> None:
    """Only for a new protocol: one that is frozen must stay readable, whatever its prompts hold."""
    if faults := list(placeholder_faults(protocol)):
        raise StudyFileError(*faults)


def placeholder_faults(protocol: Protocol) -> Iterator[str]:
    known = known_names(protocol)
    for bot, spec in protocol.bots.items():
        for key, names in spec.placeholders().items() if isinstance(spec, BaseSpec) else ():
            for name in (name for name in names if name not in known):
                close = difflib.get_close_matches(name.lower(), known, n=1)
                cure = f"did you mean {{{close[0]}}}?" if close else _choices(known, name)
                yield f"bots.{bot}.{key}: nothing fills in {{{name}}}; {cure}"


def _choices(known: list[str], name: str) -> str:
    listed = ", ".join(f"{{{each}}}" for each in known)
    return f"use one of {listed}, or write {{{{{name}}}}} to send it as it is"
