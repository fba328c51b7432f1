"""The little that is done to a message's text before it is stored or shown."""

import re
from typing import Any

UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_UNPRINTABLE_BUT_LAYOUT = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_RTL_LETTER = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_CODE_OR_ADDRESS = re.compile(r"```.*?(?:```|$)|`[^`\n]*`|https?://\S+", re.DOTALL)
# Arabic and Hebrew texts often hold English terms, and the reverse is rarer.
_LEAST_RTL_SHARE = 0.35


def as_written(text: str) -> str:
    """With its line breaks and indents, but no other control characters or halves of emoji."""
    return _UNPRINTABLE_BUT_LAYOUT.sub("", re.sub(r"\r\n?", "\n", text)).strip()


def one_line(text: str) -> str:
    """One line, without control characters or the broken halves of emoji."""
    return " ".join(UNPRINTABLE.sub(" ", text).split())


def direction(text: str) -> str:
    """By the words of the text's start. A browser would go by its first letter alone."""
    start = text[:2000]
    if start.isascii() or not _RTL_LETTER.search(start):
        return "ltr"
    words = [
        word for word in _CODE_OR_ADDRESS.sub(" ", start).split() if any(map(str.isalpha, word))
    ]
    rtl = sum(bool(_RTL_LETTER.search(word)) for word in words)
    return "rtl" if rtl and rtl >= _LEAST_RTL_SHARE * len(words) else "ltr"


def shown_text(text: str) -> dict[str, Any]:
    """What a bubble needs. Its text runs from left to right unless `dir` says otherwise."""
    return {"text": text, "dir": "rtl"} if direction(text) == "rtl" else {"text": text}
