from django import template
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

from surveys.lib.formulas import formulas
from surveys.lib.message_text import direction

register = template.Library()
register.filter(direction)

# This preset escapes raw HTML and refuses script links. Images would call other sites.
_parser = MarkdownIt("js-default").disable("image").use(formulas)


@register.filter
def markdown(text: str) -> SafeString:
    tokens = _parser.parse(text)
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
