"""Separating a language model's answer from the reasoning that it wrote on the way there.

Answers mention these marks too, so a mark counts only where a model or its server puts one: in a
block that opens the reply, or as a lone closing mark outside code, when the chat template has
opened the block.
"""

import html
import re
from collections.abc import Iterator

_TAGS = ("think", "thinking", "thought", "reasoning", "seed:think")
# Each mark that opens a block of reasoning, with the mark that closes it.
_SYMBOLS = {f"<{tag}>": f"</{tag}>" for tag in _TAGS} | {
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}
# Granite's marks are ordinary English, so one without the other means nothing.
MARKS = _SYMBOLS | {"here is my thought process:": "here is my response:"}
# The last is what remains of gpt-oss's marks once a server has dropped the special tokens.
_OPENED_BY = {close: mark for mark, close in _SYMBOLS.items()} | {"assistantfinal": "<|channel|>"}
_DETAILS = '<details type="reasoning"'  # Open WebUI writes it wherever the model paused to reason.

_FENCE = r"^[ \t>]*(?P<fence>```|~~~)[^`\n]*+`*+$(?s:.*?)(?:^[ \t>]*(?P=fence)|\Z)"
_CODE = rf"{_FENCE}|``.*?``|`[^`\n]*`|^(?: {{4}}|\t).*"
_ALL_MARKS = tuple(dict.fromkeys([*MARKS, *MARKS.values(), *_OPENED_BY, _DETAILS]))
_ANY_MARK = "|".join(map(re.escape, _ALL_MARKS))
_FLAGS = re.IGNORECASE | re.ASCII | re.MULTILINE
_MARK = re.compile(_ANY_MARK, _FLAGS)
_CODE_OR_MARK = re.compile(rf"{_CODE}|(?P<mark>{_ANY_MARK})", _FLAGS)
_DETAILS_BLOCK = re.compile(
    rf"{_CODE}|^{_DETAILS}[^>\n]*+>\s*+(?:<summary>[^<]*+</summary>)?"
    r"(?P<reasoning>(?s:.*?))(?:</details>|\Z)",
    _FLAGS,
)


def split_reasoning(text: str, *, is_whole: bool = True) -> tuple[str, str]:
    """The reasoning and the answer. A text without reasoning comes back unchanged."""
    lowered = text.lower()  # Every stream comes here often, and the pattern is far slower.
    if not any(mark in lowered for mark in _ALL_MARKS):
        return "", text
    parts: list[str] = []
    answer = _without_details(text, parts) if _DETAILS in text else text
    while block := _opening_block(answer.lstrip(), is_whole):
        parts.append(block[0])
        answer = block[1]
    if not parts and (mark := _lone_mark(answer)):
        parts, answer = [answer[: mark.start()]], answer[mark.end() :]
    if not parts:
        return "", text
    return "\n\n".join(filter(None, map(str.strip, parts))), answer.strip()


def began_in_reasoning(text: str) -> bool:
    """Whether the text closes a block that it never opened, because the chat template did."""
    return _lone_mark(text) is not None


def is_unmarked(text: str) -> bool:
    """Whether nothing in the text says where reasoning ends, if it holds any."""
    return split_reasoning(text, is_whole=False)[1] == text


def answer_so_far(text: str, starts_in_reasoning: bool) -> str:
    """What can safely be shown of a reply that is unfinished."""
    answer = split_reasoning(text, is_whole=False)[1]
    start = answer.lstrip().lower()
    may_become_a_mark = any(mark.startswith(start) for mark in (*MARKS, _DETAILS))
    return "" if may_become_a_mark or (starts_in_reasoning and answer == text) else answer


def is_mark(token: str) -> bool:
    """Whether a model's special token is a mark of reasoning, or a part of one."""
    return any(token.lower() in mark for pair in MARKS.items() for mark in pair)


def opens_reasoning(prompt: str) -> bool:
    return prompt.rstrip().lower().endswith(tuple(MARKS))


def _marks_outside_code(text: str) -> Iterator[re.Match[str]]:
    return (match for match in _CODE_OR_MARK.finditer(text) if match["mark"])


def _opening_block(text: str, is_whole: bool) -> tuple[str, str] | None:
    """What the block holds, and what follows it."""
    opening = _MARK.match(text)
    if not opening or not (close := MARKS.get(opening[0].lower())):
        return None
    rest = text[opening.end() :]
    # A stream is read again and again while its block is open, so that case must be quick.
    marks = _marks_outside_code(rest) if close in rest.lower() else ()
    end = next((mark for mark in marks if mark[0].lower() == close), None)
    if is_whole:  # Reasoning may leave a fence open, and then its closing mark seems to be code.
        end = end or re.search(re.escape(close), rest, _FLAGS)
    if end:
        return rest[: end.start()], rest[end.end() :]
    return None if is_whole and opening[0].lower() not in _SYMBOLS else (rest, "")


def _lone_mark(text: str) -> re.Match[str] | None:
    for mark in _marks_outside_code(text):
        if opening := _OPENED_BY.get(mark[0].lower()):
            before = re.sub(_CODE, "", text[: mark.start()], flags=_FLAGS).lower()
            is_paired = re.search(rf"{re.escape(opening.rstrip('>'))}[\s>]", before)
            return None if is_paired or opening in before else mark
    return None


def _without_details(text: str, found: list[str]) -> str:
    def remove(match: re.Match[str]) -> str:
        if match["reasoning"] is None:
            return match[0]
        found.append(re.sub(r"(?m)^> ?", "", html.unescape(match["reasoning"])))
        return ""

    return _DETAILS_BLOCK.sub(remove, text)
