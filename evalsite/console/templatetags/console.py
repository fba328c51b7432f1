import re
from typing import Any

from django import template
from django.template.context import RequestContext
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe

from evalsite.console.access import may_open
from evalsite.console.chats.transcripts import answer_text, exclusion_facts
from evalsite.console.controls import in_console_words
from evalsite.console.pages import study_url
from surveys.chat.probes import explain_pause
from surveys.lib.seen import Facts, fingerprint
from surveys.marketplaces.money import show_money
from surveys.models import Answer, Origin, Study
from surveys.studies.erasure import is_erased
from surveys.studies.lifecycle import status_facts
from surveys.study_file.questions import Vote

register = template.Library()
register.filter("money", show_money)
register.filter("bot_pause", explain_pause)
register.filter(is_erased)
register.filter(status_facts)
register.filter(exclusion_facts)

TABS = {
    "overview": "Overview",
    "dialogues": "Dialogues",
    "report": "Report",
    "recruiting": "Recruiting",
    "review": "Review",
    "ledger": "Ledger",
    "wizard": "Wizard",
    "study_plan": "Plan",
    "settings": "Settings",
}


@register.simple_tag
def posts_to(view: str, *parts: Any) -> str:
    """The attributes of a form that stays as typed when it fails, with why in its `.outcome`."""
    return format_html(
        'method="post" action="{0}" hx-post="{0}" hx-target="find .outcome" hx-sync="this:drop"',
        reverse(view, args=parts),
    )


@register.simple_tag
def seen(facts: Facts) -> str:
    """The field with which a form says what its page showed. See surveys/lib/seen.py."""
    return format_html('<input type="hidden" name="seen" value="{}">', fingerprint(facts))


@register.simple_tag(takes_context=True)
def study_tabs(context: RequestContext) -> list[dict[str, str]]:
    """An origin that the researcher picked stays picked from tab to tab."""
    study, origin = context["study"], context.request.GET.get("origin", "")
    origin = origin if origin in Origin.values else ""
    return [
        {"name": name, "label": label, "url": study_url(study, name, origin)}
        for name, label in TABS.items()
        if name != "wizard" or study.protocol.has_wizard
        if may_open(context.request.user, f"console:{name}")
    ]


@register.simple_tag(takes_context=True)
def page_link(context: RequestContext, key: str, number: int) -> str:
    """The present address, at another page of the list whose parameter is `key`."""
    query = context.request.GET.copy()
    query[key or "page"] = str(number)
    return f"?{query.urlencode()}"


@register.filter
def shown_answer(answer: Answer, study: Study) -> str:
    """A vote is stored as a code, and shown as the worker's button named it."""
    for question in study.protocol.questions:
        if question.name == answer.question and isinstance(question, Vote):
            return dict(question.choices)[answer.value]
    return answer_text(answer.value)


@register.filter
def words(name: str) -> str:
    """A stored name, such as `timed_out_rating`, as text."""
    return str(name).replace("_", " ")


@register.filter
def with_code(text: object) -> str:
    """A message written for the terminal, as a page shows it.

    A command gives way to the console's own control, and other text in backticks is set as code.
    """
    return mark_safe(re.sub("`([^`]+)`", r"<code>\1</code>", escape(in_console_words(str(text)))))


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"
