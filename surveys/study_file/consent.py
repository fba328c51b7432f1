"""The default consent, built from what the study does, and what a study's own text must cover.

Each paragraph is translated by itself, so any choice of them can be shown in any language.
"""

from surveys.study_file.protocol import Protocol

_OPENING = "This is a research study about conversation."
_PARTNER = (
    f"{_OPENING} You will have a short typed chat with a partner, who may be a person or a "
    "computer program, and then answer a few questions about it."
)
_PROGRAM = f"{_OPENING} You will have typed chats with computer programs, and answer questions."
_SOME_CHAT = (
    "This is a research study. You will answer some questions. Some participants, chosen at "
    "random, also have a typed chat with a computer program."
)
_SOME_PARTNER = _SOME_CHAT.replace("a computer program", "a person or a computer program")
_NO_CHAT = "This is a research study. You will answer some questions."
_READING = (
    f"{_OPENING} You will read some chats that took place earlier, and answer a few questions "
    "about them."
)
_LINKED = (
    "It continues a study that you took part in earlier. Your answers will be linked to those "
    "that you gave then."
)
_PROVIDER = "What you type may be sent to the company that runs the program that you chat with."
_JUDGE = (
    "Afterwards, a language model may read and rate your chats. For that, they may be sent to the "
    "company that runs it."
)
_VOLUNTARY = "Taking part is voluntary, and you can stop at any time by closing this page."
_MESSAGES = (
    f"{_VOLUNTARY} The researchers may publish your messages and answers without anything that "
    "identifies you, so please do not type real personal details."
)
_ANSWERS = (
    f"{_VOLUNTARY} The researchers may publish your answers without anything that identifies you."
)
# Studies that 0.2.0 stored hold these, and still need their translations.
_STORED = (
    "This is a research study about computer assistants. You will have typed chats with computer "
    "programs, and then answer a few questions about them. What you type may be sent to the "
    "company that runs such a program.",
    f"{_OPENING} You will play a made-up character in a short typed chat, and then answer a few "
    "questions about it. Your partner may be a person or a computer program.",
)
PARAGRAPHS = (
    *(_PARTNER, _PROGRAM, _SOME_CHAT, _SOME_PARTNER, _NO_CHAT, _READING, *_STORED),
    *(_LINKED, _PROVIDER, _JUDGE, _MESSAGES, _ANSWERS),
)

PEOPLE = ("human", "wizard")
# Any other kind of bot may pass a message on, even through a server on this computer.
STAYS_HERE = (*PEOPLE, "none", "stored", "network", "huggingface", "echo")


def default_consent(protocol: Protocol) -> str:
    kinds = _kinds(protocol)
    has_chat, has_people = bool(kinds - {"none"}), not kinds.isdisjoint(PEOPLE)
    if not has_chat:
        opening = _NO_CHAT if protocol.trial_kind.is_live else _READING
    elif "none" in kinds:
        opening = _SOME_PARTNER if has_people else _SOME_CHAT
    else:
        opening = _PARTNER if has_people else _PROGRAM
    closing = _MESSAGES if has_chat else _ANSWERS
    return "\n\n".join([opening, *_disclosures(protocol), closing])


def has_default_consent(protocol: Protocol) -> bool:
    return protocol.consent == default_consent(protocol)


def consent_advice(protocol: Protocol) -> list[str]:
    """We cannot read a researcher's own text, so we say what it has to tell workers."""
    needed = [why for text, why in _disclosures(protocol).items() if text not in protocol.consent]
    if not has_default_consent(protocol):
        needed += ["what they write is stored and may be published", "they can stop at any time"]
    return [f"The consent text must tell workers that {'; that '.join(needed)}."] if needed else []


def judge_advice(protocol: Protocol) -> str:
    """For a judge that is added once the consent is frozen."""
    if _JUDGE not in _disclosures(protocol) or _JUDGE in protocol.consent:
        return ""
    return (
        "Workers agreed to the consent text before the study had a judge. Before you run `judge`, "
        "make sure that it lets you send their chats to the judge's provider."
    )


def _kinds(protocol: Protocol) -> set[str]:
    return {bot.kind for bot in protocol.bots.values()} if protocol.trial_kind.is_live else set()


def _disclosures(protocol: Protocol) -> dict[str, str]:
    """Where a worker's words go: the paragraph for them, and a clause for the researcher."""
    found, kinds = {}, _kinds(protocol)
    if protocol.follows:
        found[_LINKED] = f"their answers are linked to those in {protocol.follows}"
    if kinds.difference(STAYS_HERE):
        names = ", ".join(name for name, bot in protocol.bots.items() if bot.kind not in STAYS_HERE)
        found[_PROVIDER] = f"what they type goes to whoever runs {names}"
    if protocol.judge and protocol.judge.kind not in STAYS_HERE and kinds - {"none"}:
        found[_JUDGE] = f"their chats go to whoever runs the judge, {protocol.judge.model}"
    return found
