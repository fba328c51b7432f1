from collections.abc import Mapping

from django import template
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

from chatbots.bots.placeholders import fill
from surveys.lib.formulas import formulas
from surveys.lib.message_text import direction
from surveys.sitting.worker_values import names_any

register = template.Library()
register.filter(direction)

# This preset escapes raw HTML and refuses script links. Images would call other sites.
_parser = MarkdownIt("js-default").disable("image").use(formulas)


@register.filter
def markdown(text: str, values: Mapping[str, str] | None = None) -> SafeString:
    """A worker's `values` are filled in after parsing, so that they stay plain text."""
    tokens = _parser.parse(text)
    if values and names_any(text, values):
        for part in (part for token in tokens for part in token.children or [token]):
            if part.type in ("text", "code_inline", "fence", "code_block"):
                part.content = fill(part.content, values)
    for token in tokens:
        if token.tag == "h1":
            token.tag = "h2"  # The page has its own title.
        for child in token.children or ():
            if child.type == "link_open":  # Keep the worker's own tab on the study.
                child.attrs.update(target="_blank", rel="noreferrer")
    return mark_safe(_parser.renderer.render(tokens, _parser.options, {}))


@register.filter
def duration(seconds: int) -> str:
    if seconds % 60:
        return _("1 second") if seconds == 1 else _("%(count)s seconds") % {"count": seconds}
    return _("1 minute") if seconds == 60 else _("%(count)s minutes") % {"count": seconds // 60}
