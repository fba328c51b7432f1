"""What workers read if the study file gives no title, consent, instructions or description."""

DEFAULT_CONSENT = """\
This is a research study about conversation. You will have a short typed chat with a partner, \
who may be a person or a computer program, and then answer a few questions about it.

Taking part is voluntary, and you can stop at any time by closing this page. The researchers \
may publish your messages and answers without anything that identifies you, so please do not \
type real personal details."""

DEFAULT_INSTRUCTIONS = """\
Chat naturally and try to get to know your partner. Please stay polite, do not talk about this \
task, and write every message yourself, without help from an AI tool."""

_VOLUNTARY = DEFAULT_CONSENT.partition("\n\n")[2]
_OWN_WORK = "Please write every message yourself, without help from an AI tool."

_ASSISTANT_CONSENT = f"""\
This is a research study about computer assistants. You will have typed chats with computer \
programs, and then answer a few questions about them. What you type may be sent to the company \
that runs such a program.

{_VOLUNTARY}"""

_READING_CONSENT = """\
This is a research study about conversation. You will read some chats that took place earlier, \
and answer a few questions about them.

Taking part is voluntary, and you can stop at any time by closing this page. The researchers \
may publish your answers without anything that identifies you."""

TASKS = {
    "title": "Try an assistant and tell us how it went",
    "consent": _ASSISTANT_CONSENT,
    "instructions": "You will get a task, which stays beside the chat. Ask the assistant for help "
    f"with it, as you would in real life. {_OWN_WORK}",
    "description": "Ask an assistant for help with a task, then answer a few questions about it.",
}
SIDE_BY_SIDE = {
    "title": "Chat with two programs at once and compare them",
    "consent": _ASSISTANT_CONSENT,
    "instructions": "Each of your messages goes to two computer programs, A and B. Read both "
    f"replies before you go on. Afterwards you say which program did better. {_OWN_WORK}",
    "description": "Chat with two computer programs at once, then say which one did better.",
}
TRANSCRIPTS = {
    "title": "Read some chats and rate them",
    "consent": _READING_CONSENT,
    "instructions": "You will read chats between a user and a chatbot. Read each one to the end, "
    "and then rate the chatbot, not the user. Please judge for yourself, without an AI tool.",
    "description": "Read some chats with a chatbot, and answer a few questions about each.",
}
TRANSCRIPTS_SIDE_BY_SIDE = {
    "title": "Read chats in pairs and compare them",
    "consent": _READING_CONSENT,
    "instructions": "You will see two chats at a time, each between a user and a chatbot. Read "
    "both to the end, and then compare the chatbots, not the users. Please judge for yourself, "
    "without an AI tool.",
    "description": "Read chats with two chatbots, and say which chatbot did better.",
}
KINDS = (TASKS, SIDE_BY_SIDE, TRANSCRIPTS, TRANSCRIPTS_SIDE_BY_SIDE)
