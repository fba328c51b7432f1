"""What the language-model bots share: the messages that they send, and tidying what comes back."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from chatbots.bots.base import FILTERED, Conversation, Reply, Step, Turn
from chatbots.bots.placeholders import fill, names_in, prompt_values
from chatbots.bots.reasoning import split_reasoning

ROLES = {"human": "user", "bot": "assistant"}
# Many chat templates insist that the user speaks first.
OPENING = "(Your partner has joined. Send the first message.)"

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f]")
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
        {"role": ROLES[speaker], "content": "\n".join(turn.said for turn in run)}
        for speaker, run in groupby(history(conversation), key=lambda turn: turn.speaker)
    ]
    if not turns or turns[0]["role"] == "assistant":
        turns.insert(0, {"role": "user", "content": OPENING})
    system = _filled_in(system_prompt, conversation)
    if system and system_role:
        turns.insert(0, {"role": "system", "content": system})
    elif system:
        turns[0]["content"] = f"{system}\n\n{turns[0]['content']}"
    return turns


def history(conversation: Conversation) -> list[Turn]:
    """The transcript without filtered exchanges, which would have every later turn filtered too."""
    turns: list[Turn] = []
    for turn in conversation.transcript:
        if turn.speaker == "human" or not turn.is_empty:
            turns.append(turn)
        elif turns and turns[-1].speaker == "human":
            turns.pop()
    return turns


def logged_messages(turns: Sequence[Turn]) -> list[dict[str, Any]]:
    """The turns with all their steps, in the layout of OpenAI's chat messages."""
    return [message for at, turn in enumerate(turns) for message in _logged(turn, at)]


def _logged(turn: Turn, position: int) -> Iterator[dict[str, Any]]:
    before: dict[str, str] = {}  # What goes into the next message.
    for index, step in enumerate(turn.steps):
        if step.kind != "tool":
            key = "content" if step.kind == "text" else "reasoning_content"
            before[key] = "\n\n".join(filter(None, [before.get(key), step.text]))
            continue
        call_id = f"call_{position}_{index}"
        function = {"name": step.name, "arguments": step.arguments}
        call = {"id": call_id, "type": "function", "function": function}
        yield {"role": "assistant", "content": None, **before, "tool_calls": [call]}
        if step.result is not None:
            error = {"is_error": True} if step.is_error else {}
            yield {"role": "tool", "tool_call_id": call_id, "content": step.result, **error}
        before = {}
    text = "\n\n".join(filter(None, [before.pop("content", ""), turn.text]))
    if text or before or turn.is_empty:
        yield {
            "role": ROLES[turn.speaker],
            "content": FILTERED if turn.is_empty else text,
            **before,
        }


def _filled_in(system_prompt: str, conversation: Conversation) -> str:
    values = prompt_values(conversation)
    filled = fill(system_prompt, values)
    if values["persona"] and "persona" not in names_in(system_prompt):
        filled += f"\n\nYou play this character:\n{values['persona']}"
    return filled.strip()


def turn_seed(conversation: Conversation, draw: int = 0) -> int:
    """A seed that differs by dialogue, turn, draw and attempt, and fits a 32-bit integer."""
    key = f"{conversation.seed}/{len(conversation.transcript)}/{draw}"
    return random.Random(key).randrange(2**31) ^ (conversation.attempt or 0)


def as_reply(written: str, max_chars: int, *, ran_out: bool = False, reasoning: str = "") -> Reply:
    """What a model wrote, with its reasoning as a step. `reasoning` came in a field of its own."""
    marked, answer = split_reasoning(written, is_whole=not ran_out)
    text, truncated = tidy_reply(answer, max_chars, ran_out=ran_out)
    steps = (Step("reasoning", each) for each in map(printable, (reasoning, marked)) if each)
    return Reply(text, {"truncated": truncated}, tuple(steps))


def filtered_reply(written: Reply | None = None) -> Reply:
    """What had been written before the filter stopped it is kept for the researcher."""
    if written is None:
        return Reply("", {"filtered": True})
    return Reply("", {"filtered": True, "withheld": written.text}, written.steps)


def tidy_reply(text: str, max_chars: int, *, ran_out: bool) -> tuple[str, bool]:
    """The text to show, and whether it was cut. A cut reply ends at a sentence where it can.

    `ran_out` says that the model reached its token limit, so probably stopped mid-sentence.
    """
    text = printable(text)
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
    return _UNPRINTABLE.sub("", rejoined(text)).strip()


def rejoined(text: str) -> str:
    """A stream can split an emoji between its two halves. A half that stays alone is dropped."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")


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
