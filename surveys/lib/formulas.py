"""A Markdown plug-in that shows TeX formulas as MathML, and leaves prices alone."""

import functools
import re
from collections.abc import Callable, Sequence
from html import escape, unescape
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

MAX_CHARS = 2000  # A longer formula is shown as it was written.

_MARKS = {r"\(": r"\)", r"\[": r"\]", "$$": "$$", "$": "$"}
_DISPLAYED = (r"\[", "$$")
_OPENING = re.compile(r"\\[(\[]|(?<![$0-9A-Za-z])\$\$?(?!\$)")
_TEX_SIGN = re.compile(r"\\[A-Za-z]|[\^_=]")
# Without such a sign, a formula has no words, and neither begins nor ends with punctuation.
_SHORT_FORMULA = re.compile(r"(?![\s),./:;])(?!.*(\b[a-z]{2,} \w|[^\W\d]{5})).+(?<![\s(,/*-])")
_PLAIN_WORDS = re.compile(r"\w[\w ,.-]*")
_DEFINITION = re.compile(r"\\((re)?new(command|environment)|def|DeclareMathOperator)\b")
_ENTITY = re.compile(r"&#x[0-9A-Fa-f]+;")
# TeX can also ask for links, styles and colours, which are left out.
_ATTRIBUTES = {"display", "displaystyle", "scriptlevel", "mathvariant", "linethickness", "notation"}
_ATTRIBUTES |= {"stretchy", "fence", "form", "accent", "largeop", "movablelimits", "columnalign"}
_ATTRIBUTES |= {"width", "minsize", "maxsize", "lspace", "rspace"}
_VALUE = re.compile(r"[a-z -]+|\d(\.\d+)?(em)?")
_WRAPS_AFTER = frozenset("=+−±×·⋅≈≠≡<>≤≥→⇒⟹⇔")


def formulas(parser: MarkdownIt) -> None:
    parser.block.ruler.before("table", "formula", _formula_lines, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "formula", _formula)
    parser.add_render_rule("formula", _render)


@functools.lru_cache(maxsize=256)  # A paragraph that is still growing is drawn many times.
def _mathml(written: str, mark: str) -> str:
    """A formula that we cannot read is shown as it was written."""
    from latex2mathml.converter import convert_to_element

    tex = written[len(mark) : -len(mark)]
    display = "block" if mark in _DISPLAYED else "inline"
    # Definitions that use each other can make a short formula grow without end.
    if not _DEFINITION.search(tex):
        # `aligned` is the usual name in a reply, and `align` would number the lines.
        tex = re.sub(r"(\\(?:begin|end))\{align(?:ed)?\}", r"\1{align*}", tex)
        try:
            return _serialised(_in_lines(convert_to_element(tex, display=display)))
        except Exception:  # The library's errors have no common base.
            pass
    return f"<code>{escape(written)}</code>"


def _in_lines(math: Element) -> Element:
    """Chromium breaks no line of MathML, so `a=1 \\\\ b=2` would read "1b", and a phone would show
    only the start of a long formula. Lines become a table, and the page wraps the outer parts."""
    for row in list(math.iter("mrow")):
        if any(each.get("linebreak") for each in row):
            table = Element("mtable")
            for line in _split(row, lambda each: bool(each.get("linebreak"))):
                SubElement(SubElement(table, "mtr"), "mtd").extend(line)
            row[:] = [table]
    parts = _split(math[0], lambda each: unescape(each.text or "") in _WRAPS_AFTER)
    math[:] = []
    for part in parts:
        SubElement(math, "mrow").extend(part)
    for part in parts[:-1]:
        part[-1].set("form", "infix")
    return math


def _split(row: Element, ends_part: Callable[[Element], bool]) -> list[list[Element]]:
    """A sign that opens a part, as a minus can, never ends it."""
    parts: list[list[Element]] = [[]]
    for each in row:
        parts[-1].append(each)
        if len(parts[-1]) > 1 and ends_part(each):
            parts.append([])
    return parts


def _render(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return _mathml(tokens[index].content, tokens[index].markup)


def _serialised(element: Element) -> str:
    """The library's own serialiser lets the markup in a formula's text through."""
    attributes = "".join(
        f' {name}="{value}"'
        for name, value in element.items()
        if name in _ATTRIBUTES and _VALUE.fullmatch(value)
    )
    text = escape(_ENTITY.sub(lambda entity: unescape(entity[0]), element.text or ""))
    return f"<{element.tag}{attributes}>{text}{''.join(map(_serialised, element))}</{element.tag}>"


def _formula(state: StateInline, silent: bool) -> bool:
    if not (opening := _OPENING.match(state.src, state.pos, state.posMax)):
        return False
    mark, start = opening[0], opening.end()
    last = min(state.posMax, start + MAX_CHARS)
    end = state.src.find(_MARKS[mark], start, last)
    while end > 0 and mark == "$" and state.src[end - 1] == "\\":
        end = state.src.find("$", end + 1, last)
    after = end + len(mark)
    if end < 0 or not _is_formula(mark, state.src[start:end], state.src[after : after + 1]):
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.markup, token.content = mark, state.src[state.pos : after]
    state.pos = after
    return True


def _is_formula(mark: str, body: str, following: str) -> bool:
    """Dollars also stand in prices and shell variables, and brackets are escaped in citations."""
    if not body.strip() or "`" in body:
        return False
    if mark == r"\(":
        return True
    if mark == r"\[":
        return bool(_TEX_SIGN.search(body)) or not _PLAIN_WORDS.fullmatch(body)
    if re.match(r"[$0-9A-Za-z]", following) or body[0].isspace() != body[-1].isspace():
        return False
    if mark == "$$" and body[0] == "\n":
        return True
    return bool(_TEX_SIGN.search(body) or _SHORT_FORMULA.fullmatch(body))


def _formula_lines(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """Make a displayed formula one paragraph, so that a line of it never starts a list."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]

    mark = line(first)[:2]
    if mark not in _DISPLAYED or _MARKS[mark] in line(first)[1:] or state.is_code_block(first):
        return False
    if not silent:
        end, is_closed = first + 1, False
        while end < last and not state.isEmpty(end) and not is_closed:
            end, is_closed = end + 1, _MARKS[mark] in line(end)
        state.push("paragraph_open", "p", 1).map = [first, end]
        inline = state.push("inline", "", 0)
        inline.content, inline.map = "\n".join(map(line, range(first, end))).strip(), [first, end]
        state.push("paragraph_close", "p", -1)
        state.line = end
    return True
