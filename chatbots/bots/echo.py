from chatbots.bots.base import Conversation, Reply
from chatbots.bots.placeholders import fill, values_of
from chatbots.bots.spec import EchoSpec


class EchoBot:
    def __init__(self, spec: EchoSpec) -> None:
        self.spec = spec

    def reply(self, conversation: Conversation) -> Reply:
        if not conversation.transcript:
            # A person reads this, so their words get quotation marks but none of JSON's escapes.
            said = {
                name: f'"{" ".join(text.split())}"' for name, text in conversation.values.items()
            }
            return Reply(fill(self.spec.opening, said | values_of(conversation)))
        return Reply(f"You said: {conversation.transcript[-1].text}")
