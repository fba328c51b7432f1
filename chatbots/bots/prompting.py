"""What the language-model bots share: the messages that they send, and tidying what comes back."""

import random
import re
from itertools import groupby

from chatbots.bots.base import Conversation
from chatbots.bots.reasoning import split_reasoning

PERSONA_MARK = "{persona}"
CONTEXT_MARK = "{context}"
ROLES = {"human": "user", "bot": "assistant"}
# Many chat templates insist that the user speaks first.
OPENING = "(Your partner has joined. Send the first message.)"

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_MARK = re.compile(f"{re.escape(PERSONA_MARK)}|{re.escape(CONTEXT_MARK)}")
# A cut reply may end after a sentence, or after a line that does not announce more.
_END = re.compile(r"[.!?…؟।][\"'”’»)*_]*(?=\s|\Z)|[。！？][」』”）]*|(?<=[^\s:：])(?=[ \t]*\n)")
# What stands before an item's text: "2.", "**2.**", "### Step 2.", "b)" or a bullet.
_ITEM_MARK = r"[ \t#>*_+•-]*(?:(?:[^\W\d]+ )?\d{1,3}(?:\.\d+)*[.)．、]|[a-zA-Z][.)])?[ \t*_]*"
_BARE_ITEM = re.compile(rf"(?:\A|\n){_ITEM_MARK}\Z")
_LAST_NUMBER = re.compile(r"(?<![\w.,])(\d{1,2})[.)][*_]*\Z")


def chat_messages(
    system_prompt: str, conversation: Conversation, system_role: bool = True
) -> list[dict[str, str]]:
    """The conversation as alternating user and assistant messages, after the system prompt.

    For a model without a `system_role`, the prompt opens the first user message.
    """
    turns = [
        {"role": ROLES[speaker], "content": "\n".join(turn.text for turn in run)}
        for speaker, run in groupby(conversation.transcript, key=lambda turn: turn.speaker)
    ]
    if not turns or turns[0]["role"] == "assistant":
        turns.insert(0, {"role": "user", "content": OPENING})
    system = _filled_in(system_prompt, conversation)
    if system and system_role:
        turns.insert(0, {"role": "system", "content": system})
    elif system:
        turns[0]["content"] = f"{system}\n\n{turns[0]['content']}"
    return turns


def _filled_in(system_prompt: str, conversation: Conversation) -> str:
    facts = "\n".join(f"- {fact}" for fact in conversation.persona)
    values = {PERSONA_MARK: facts, CONTEXT_MARK: conversation.context}
    filled = _MARK.sub(lambda mark: values[mark[0]], system_prompt)
    if facts and PERSONA_MARK not in system_prompt:
        filled += f"\n\nYou play this character:\n{facts}"
    return filled.strip()


def turn_seed(conversation: Conversation, draw: int = 0) -> int:
    """A seed that differs by dialogue, turn and draw, and fits any server's 32-bit integer."""
    key = f"{conversation.seed}/{len(conversation.transcript)}/{draw}"
    return random.Random(key).randrange(2**31)


def tidy_reply(text: str, max_chars: int, *, ran_out: bool) -> tuple[str, bool]:
    """The text to show, and whether it was cut. A cut reply ends at a sentence where it can.

    `ran_out` says that the model reached its token limit, so probably stopped mid-sentence.
    """
    text = printable(split_reasoning(text, is_whole=not ran_out)[1])
    if not ran_out and len(text) <= max_chars:
        return text, False
    # One character more shows whether a full stop at the limit ends a sentence or is in "3.14".
    ends = [match.end() for match in _END.finditer(text[: max_chars + 1])]
    for end in reversed([end for end in ends if end <= max_chars]):
        if (kept := text[:end]) == _without_list_number(kept):
            return kept, True
    return _without_list_number(text[:max_chars].rstrip()).rstrip(), True


def printable(text: str) -> str:
    """Without the characters that a database or a page would refuse. Line breaks stay."""
    return _UNPRINTABLE.sub("", text).strip()


def _without_list_number(text: str) -> str:
    """Drops a last "2." that numbers an item, and keeps one that ends a sentence."""
    if bare := _BARE_ITEM.search(text):
        return text[: bare.start()]
    if number := _LAST_NUMBER.search(text):
        before = text[: number.start()]
        follows_its_predecessor = re.search(rf"(?<![\w.]){int(number[1]) - 1}[.)]\W", before)
        if follows_its_predecessor or before.rstrip(" *_").endswith(tuple(":：.!?。")):
            return before
    return text
