from chatbots.bots.base import Conversation, Reply
from chatbots.bots.placeholders import fill, prompt_values
from chatbots.bots.spec import EchoSpec


class EchoBot:
    def __init__(self, spec: EchoSpec) -> None:
        self.spec = spec

    def reply(self, conversation: Conversation) -> Reply:
        if not conversation.transcript:
            return Reply(fill(self.spec.opening, prompt_values(conversation)))
        return Reply(f"You said: {conversation.transcript[-1].text}")
