"""Which dialogues a listener cannot read, and what a report says about them.

A listener that does not know a chat's words is as sure as ever and no longer right, so its score
would look like any other.
"""

from analysis.records import Study
from chatbots.discovery.listeners import MULTILINGUAL_LISTENER, encoder_knows

WITHHELD = "DiscoveryScore and fact precision are withheld"


def to_withhold(unreadable: list[bool]) -> list[bool]:
    """If most dialogues are unreadable, the others are only too short to tell."""
    most = 2 * sum(unreadable) > len(unreadable)
    return [most or each for each in unreadable]


def unknown_words_warning(listener: str, withheld: int, total: int) -> str:
    if not withheld:
        return ""
    scope = f" for {withheld:,} of {total:,} dialogues" if withheld < total else ""
    return (
        f"{WITHHELD}{scope}, because the listener {listener} does not know many of the words in "
        f"the {'chat' if withheld == 1 else 'chats'} or the personas. For languages other than "
        f"English, use the listener {MULTILINGUAL_LISTENER}: run `report` with "
        f"`--human-model {MULTILINGUAL_LISTENER}`."
    )


def untrained_language_warning(study: Study) -> str:
    """For a listener that reads any word, but has not learned every language."""
    language = study.protocol.language if study.protocol else "en"
    if encoder_knows(language):
        return ""
    return (
        f"The listener's encoder was not trained on this study's language ({language}). Trust "
        "DiscoveryScore only if fact precision is far above chance."
    )
