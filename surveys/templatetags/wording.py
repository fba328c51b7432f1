"""Django's tags for translation, with their output escaped.

Django trusts a translation as it trusts the template. Ours may be a study's own wording, which
must stay text, so workers' pages load this library and never `i18n`.
"""

from weakref import WeakKeyDictionary

from django import template
from django.template.base import Parser, Token
from django.templatetags import i18n
from django.utils.html import escape
from django.utils.translation import trans_real

from surveys.study_file.language import translated

register = template.Library()
register.filter(translated)


class _Escaped(template.Node):
    def __init__(self, inner: i18n.TranslateNode | i18n.BlockTranslateNode) -> None:
        self.inner = inner

    def render(self, context: template.Context) -> str:
        # The values inside a sentence are escaped along with it, so not before.
        before, context.autoescape = context.autoescape, False
        try:
            sentence = self.inner.render(context)
        finally:
            context.autoescape = before
        if name := self.inner.asvar:
            context[name] = escape(context[name])
        return escape(sentence)


class _Fixed(_Escaped):
    """A sentence with nothing to fill in. A page has dozens, so each is worked out only once."""

    def __init__(self, inner: i18n.TranslateNode) -> None:
        super().__init__(inner)
        self.by_translation: WeakKeyDictionary[object, str] = WeakKeyDictionary()

    def render(self, context: template.Context) -> str:
        if (translation := trans_real.catalog()) not in self.by_translation:
            self.by_translation[translation] = super().render(context)
        return self.by_translation[translation]


@register.tag
def translate(parser: Parser, token: Token) -> template.Node:
    _, sentence, *options = token.split_contents()
    is_fixed = not options and sentence[0] == sentence[-1] and sentence[0] in "'\""
    return (_Fixed if is_fixed else _Escaped)(i18n.do_translate(parser, token))


@register.tag
def blocktranslate(parser: Parser, token: Token) -> template.Node:
    return _Escaped(i18n.do_block_translate(parser, token))
