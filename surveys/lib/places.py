"""A reply's HTML in which every piece says where it stands in the stored text.

A piece is a `span` whose `data-at` counts code points. It shows the stored text from there on,
letter for letter. One that shows something else, such as a formula, also has `data-to`.
"""

import re
from html import escape
from itertools import accumulate

from django.utils.safestring import SafeString, mark_safe
from markdown_it.token import Token

from surveys.lib.reply_markdown import TooComplex, parse, parser, render, reply_html

_LINK_END = re.compile(
    r"""\]\(\s*(<[^>]*>|(\\.|\([^\s()]*\)|[^\s()])*)\s*("[^"]*"|'[^']*')?\s*\)"""
)
_AUTOLINK = re.compile(r"<[^<>\s]+>")


def placed_text(text: str) -> SafeString:
    return mark_safe(f'<span data-at="0">{escape(text)}</span>')


def placed_html(text: str) -> SafeString:
    """Empty past the bounds of `reply_html`."""
    try:
        tokens = parse(text) if reply_html(text) else []
    except TooComplex:
        tokens = []
    reader = _Reader(text)
    return mark_safe(render([reader.block(token) for token in tokens]))


class _Reader:
    """Goes through the text beside its tokens, and passes each mark as its token comes."""

    def __init__(self, text: str) -> None:
        self.text, self.at, self.end = text, 0, len(text)
        self.lines = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def block(self, token: Token) -> Token:
        if token.map:
            self.at, self.end = max(self.at, self.lines[token.map[0]]), self.lines[token.map[1]]
        if token.type == "list_item_open":
            self._pass(token.info + token.markup)
        elif token.type == "heading_open" and token.markup.startswith("#"):
            self._pass(token.markup)
        elif token.type in ("fence", "code_block") and token.map:
            code = self._code(token.content, token.map[0] + (token.type == "fence"))
            return Token("html_block", "", 0, content=f"<pre><code>{code}</code></pre>\n")
        elif children := token.children:
            html = "".join(self._inline(children, index) for index in range(len(children)))
            token.children = [Token("html_inline", "", 0, content=html)]
        return token

    def _code(self, code: str, first_line: int) -> str:
        html = []
        for number, line in enumerate(
            code.removesuffix("\n").split("\n") if code else [], first_line
        ):
            # A line of code ends where the text's line does, whatever stands before it.
            self.end = self.lines[number + 1] - 1
            self.at = max(self.end - len(line), self.lines[number])
            html.append(self._run(line) + "\n")
        return "".join(html)

    def _inline(self, tokens: list[Token], index: int) -> str:
        token = tokens[index]
        rule = parser.renderer.rules.get(token.type, parser.renderer.renderToken)  # type: ignore[attr-defined]
        html = rule(tokens, index, parser.options, {})
        match token.type:
            case "text" if (
                index and tokens[index - 1].markup == "autolink" and tokens[index - 1].nesting > 0
            ):
                return self._whole(html, self._pass_match(_AUTOLINK))
            case "text" | "br":
                return self._run(token.content)
            case "code_inline":
                self._pass(token.markup)
                html = f"<code>{self._run(token.content)}</code>"
                self._pass(token.markup)
            case "formula":
                start, *_ = [self._pass(line) for line in token.content.split("\n")]
                return self._whole(html, start)
            case "text_special":
                return self._whole(html, self._pass(token.markup))
            case "image":
                start = self._pass("![")
                self._pass(token.content)
                self._pass_match(_LINK_END)
                return self._whole(html, start)
            case "link_open" | "link_close" if token.markup == "autolink":
                pass
            case "link_open":
                self._pass("[")
            case "link_close":
                return self._whole(html, self._pass_match(_LINK_END))
            case "softbreak" | "hardbreak":
                self._pass(token.content or "\n")
            case _:
                self._pass(token.markup)
        return html

    def _run(self, shown: str) -> str:
        """Code can differ from its text by a line break or a backslash. It then goes by letters."""
        if not shown:
            return ""
        if self.text.find(shown, self.at, self.end) >= 0:
            return f'<span data-at="{self._pass(shown)}">{escape(shown)}</span>'
        if len(shown) == 1:
            return escape(shown)
        return "".join(part if part == " " else self._run(part) for part in shown)

    def _whole(self, html: str, start: int) -> str:
        return html and f'<span data-at="{start}" data-to="{self.at}">{html}</span>'

    def _pass(self, written: str) -> int:
        """Move past the next place where this is written, and return its start."""
        if (start := self.text.find(written, self.at, self.end)) < 0:
            return self.at
        self.at = start + len(written)
        return start

    def _pass_match(self, pattern: re.Pattern[str]) -> int:
        found = pattern.search(self.text, self.at, self.end)
        return self._pass(found[0]) if found else self.at
