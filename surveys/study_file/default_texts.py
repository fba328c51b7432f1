"""What workers read if the study file gives no title, instructions or description."""

DEFAULT_INSTRUCTIONS = """\
Chat naturally and try to get to know your partner. Please stay polite, do not talk about this \
task, and write every message yourself, without help from an AI tool."""

_OWN_WORK = "Please write every message yourself, without help from an AI tool."

TASKS = {
    "title": "Try an assistant and tell us how it went",
    "instructions": "You will get a task, which stays beside the chat. Ask the assistant for help "
    f"with it, as you would in real life. {_OWN_WORK}",
    "description": "Ask an assistant for help with a task, then answer a few questions about it.",
}
SIDE_BY_SIDE = {
    "title": "Chat with two programs at once and compare them",
    "instructions": "Each of your messages goes to two computer programs, A and B. Read both "
    f"replies before you go on. Afterwards you say which program did better. {_OWN_WORK}",
    "description": "Chat with two computer programs at once, then say which one did better.",
}
TRANSCRIPTS = {
    "title": "Read some chats and rate them",
    "instructions": "You will read chats between a user and a chatbot. Read each one to the end, "
    "and then rate the chatbot, not the user. Please judge for yourself, without an AI tool.",
    "description": "Read some chats with a chatbot, and answer a few questions about each.",
}
TRANSCRIPTS_SIDE_BY_SIDE = {
    "title": "Read chats in pairs and compare them",
    "instructions": "You will see two chats at a time, each between a user and a chatbot. Read "
    "both to the end, and then compare the chatbots, not the users. Please judge for yourself, "
    "without an AI tool.",
    "description": "Read chats with two chatbots, and say which chatbot did better.",
}
EFFECTS = {
    "title": "Answer some questions about your views",
    "instructions": "There are no right or wrong answers, so please say what you really think. "
    "Write everything yourself, without help from an AI tool.",
    "description": "Answer some questions about your views. The study may include a short chat.",
}
KINDS = (EFFECTS, TASKS, SIDE_BY_SIDE, TRANSCRIPTS, TRANSCRIPTS_SIDE_BY_SIDE)
