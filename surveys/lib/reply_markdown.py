"""Turns the Markdown of a reply into HTML that runs nothing and fetches nothing.

The work is bounded. Past a bound the HTML is empty, and pages then show the text as it is.
"""

import re
import threading
from collections import OrderedDict
from collections.abc import Sequence
from html import escape
from typing import Any

from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from surveys.lib.formulas import formulas
from surveys.lib.message_text import direction

MAX_CHARS = 50_000
MAX_PARTS = 10_000  # Tags and runs of text. A formula counts once for every second character.
MAX_HTML_CHARS = 300_000
CACHED_CHARS = 40_000_000  # Enough for the chats of a thousand workers.

_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_IN_CELL = r"`[^`]*`|\$[^\s$](?:[^$]*[^\s$])?\$|\\\(.{,200}?\\\)|\\.|[^|]"
_CELL = re.compile(rf"((?:{_IN_CELL})*+)(?:\||$)")
_SIBLINGS = (("list_item_close", 1), ("tr_close", 2))  # A type and a level.


class TooComplex(Exception):
    pass


class GrowingReply:
    """Renders a reply again and again as it grows, but parses each finished part only once."""

    def __init__(self) -> None:
        self._start_over()

    def _start_over(self) -> None:
        self._done = self._html = ""  # The text that nothing after it can change, and its HTML.
        self._parts = 0
        # Inside a list or table, the rest is parsed behind `_lead`, less its first `_skip` tokens.
        self._lead, self._skip = "", 0
        self._is_too_complex = False

    def html(self, text: str) -> SafeString:
        text = text.replace("\r", "")
        if not text.startswith(self._done):  # The bot has started again.
            self._start_over()
        if not self._is_too_complex:
            try:
                return mark_safe(self._render(text))
            except TooComplex:
                self._done, self._is_too_complex = text, True
        return SafeString()

    def _render(self, text: str) -> str:
        if len(text) > MAX_CHARS:
            raise TooComplex
        source = self._lead + text[len(self._done) :]
        tokens = parse(source, MAX_PARTS - self._parts)
        lines = source.split("\n")
        # The last line may yet turn into something else, so it settles nothing before it.
        cut, outer = _last_cut(tokens, self._skip, len(lines) - 1)
        settled, rest = tokens[self._skip : cut], tokens[cut:]
        if settled:
            self._done = text[: len(text) - len("\n".join(lines[_line_of(rest[0]) :]))]
            self._html += render(settled)
            self._parts += _count(settled)
            self._lead, self._skip = (
                _way_back_into(tokens[outer:], lines) if outer < cut else ("", 0)
            )
        if len(html := self._html + render(rest)) > MAX_HTML_CHARS:
            raise TooComplex
        return html


def reply_html(text: str) -> SafeString:
    """Cached, because a chat's page is sent all of its messages at every turn."""
    if (html := _cache.get(text)) is None:
        _cache.put(text, html := GrowingReply().html(text))
    return html


def keep_html(text: str, html: SafeString) -> None:
    _cache.put(text, html)


def parse(source: str, most_parts: int = MAX_PARTS) -> list[Token]:
    if not source:
        return []
    state = StateCore(source, parser, {"tries": 0})
    state.tokens = _BoundedTokens()
    parser.core.process(state)
    if _count(state.tokens) > most_parts:
        raise TooComplex
    for token, before in zip(state.tokens, [None, *state.tokens], strict=False):
        _adjust(token, before)
    return state.tokens


def render(tokens: Sequence[Token]) -> str:
    html = parser.renderer.render(tokens, parser.options, {})
    # These can scroll sideways, so a keyboard must be able to reach them.
    return re.sub('<(pre|table|math display="block")>', r'<\1 tabindex="0">', html)


def _adjust(token: Token, before: Token | None) -> None:
    token.hidden = False  # Otherwise a list's last item could change how its first is drawn.
    if token.type in ("heading_open", "heading_close"):
        token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"  # They rank below the page's own.
    elif style := token.attrs.pop("style", None):  # The site's policy forbids inline styles.
        token.attrs["class"] = str(style).replace("text-align:", "align-")
    elif before and token.children:
        if before.tag in ("td", "th"):
            for child in token.children:
                child.type = "hardbreak" if child.type == "br" else child.type
        elif before.tag == "p" and not before.level and token.content.count(" ") > 3:
            before.attrs["dir"] = direction(token.content)  # A reply may quote another language.


def _count(tokens: Sequence[Token]) -> int:
    children = [child for token in tokens for child in token.children or ()]
    in_formulas = sum(len(child.content) for child in children if child.type == "formula")
    return len(tokens) + len(children) + in_formulas // 2


def _line_of(token: Token) -> int:
    return token.map[0] if token.map else 0


def _last_cut(tokens: list[Token], first: int, line_count: int) -> tuple[int, int]:
    """The index of the last block, list item or row to start, and that of its outermost block."""
    cut = outer = first
    for index, token in enumerate(tokens):
        if token.nesting < 0 or not token.map or token.map[0] >= line_count:
            continue
        if token.level == 0:
            cut, outer = max(index, first), index
        elif index > first and (tokens[index - 1].type, token.level) in _SIBLINGS:
            cut = index
    return cut, outer


def _way_back_into(block: list[Token], lines: list[str]) -> tuple[str, int]:
    """A text that opens this list or table again, and the number of its tokens before the rest."""
    if block[0].type == "table_open":
        head = _line_of(block[0])
        skip = [token.type for token in block].index("tbody_open") + 1
        return f"{lines[head]}\n{lines[head + 1]}\n", skip
    # An empty item, indented so far that the next one cannot be nested in it.
    return f"   {block[1].info}{block[1].markup}\n", 3


class _BoundedTokens(list[Token]):
    """Stops a table whose short rows would be filled up with thousands of cells."""

    def append(self, token: Token) -> None:
        if len(self) >= MAX_PARTS:
            raise TooComplex
        super().append(token)


def _count_try(state: StateBlock | StateInline, *_: Any) -> bool:
    """Stops text on which the parser tries much and finds little, such as a row of brackets."""
    state.env["tries"] += 1
    if state.env["tries"] > MAX_PARTS:
        raise TooComplex
    return False


class _Cache:
    """Forgets the replies that were shown longest ago, once all of them pass a size."""

    def __init__(self) -> None:
        self._html: OrderedDict[str, SafeString] = OrderedDict()
        self._chars, self._lock = 0, threading.Lock()

    def get(self, text: str) -> SafeString | None:
        with self._lock:
            if text in self._html:
                self._html.move_to_end(text)
            return self._html.get(text)

    def put(self, text: str, html: SafeString) -> None:
        with self._lock:
            if text not in self._html:
                self._html[text] = html
                self._chars += len(text) + len(html)
            while self._chars > CACHED_CHARS:
                self._chars -= sum(map(len, self._html.popitem(last=False)))


def _line_break(state: StateInline, silent: bool) -> bool:
    """`<br>` is the only way to break a line in a table's cell. Elsewhere it stays text."""
    if not (tag := _LINE_BREAK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("br", "br", 0).content = tag[0]
    state.pos = tag.end()
    return True


def _keep_cells(state: StateCore) -> None:
    """Markdown drops a row's cells beyond the header's, and `$P(A|B)$` or a pipe makes such."""
    lines, columns = state.src.split("\n"), 0
    for at, token in enumerate(state.tokens):
        columns = (columns + (token.type == "th_open")) * (token.type != "table_open")
        if token.type == "tr_open" and columns:
            row = lines[_line_of(token)].lstrip("> \t").rstrip().removeprefix("|").removesuffix("|")
            if row.count("|") - row.count("\\|") >= columns:
                cells = _CELL.findall(row)[:-1]
                cells = [*cells[: columns - 1], "|".join(cells[columns - 1 :]), *[""] * columns]
                for cell, text in zip(
                    state.tokens[at + 2 : at + 3 * columns : 3], cells, strict=False
                ):
                    cell.content = text.replace("\\|", "|").strip()


def _as_text(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return escape(tokens[index].content)


def _address(token: Token, attribute: str) -> str:
    address = escape(parser.normalizeLinkText(str(token.attrs[attribute])))
    return f' <span class="address">({address})</span>' if address else ""


def _link_close(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """A link is shown as its text followed by its address, so that a rater can judge both."""
    opening = next(tokens[i] for i in range(index, -1, -1) if tokens[i].type == "link_open")
    is_own_text = opening.markup == "autolink" or tokens[index - 1].content == opening.attrs["href"]
    return "" if is_own_text else _address(opening, "href")


def _image(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return f"[{escape(tokens[index].content)}]{_address(tokens[index], 'src')}"


_cache = _Cache()
# This preset escapes raw HTML. With `breaks`, a single line break stays one, as chat users expect.
parser = MarkdownIt("js-default", {"breaks": True, "maxNesting": 20}).use(formulas)
# A reference stays as it was written. Resolved, it would repeat its address wherever it is used.
parser.disable("reference")
parser.disable("text_join")  # An escape stays a token, so that `places` can find it in the text.
parser.block.ruler.before("formula", "count_try", _count_try, {"alt": ["paragraph", "blockquote"]})
parser.core.ruler.after("block", "keep_cells", _keep_cells)
parser.inline.ruler.before("text", "count_try", _count_try)
parser.inline.ruler.before("autolink", "br", _line_break)
parser.add_render_rule("br", _as_text)
parser.add_render_rule("text_special", _as_text)
parser.add_render_rule("link_open", lambda *_: "")
parser.add_render_rule("link_close", _link_close)
parser.add_render_rule("image", _image)
