"""Names in braces, such as `{context}`, in a prompt or in the body of a request.

They are filled in one pass, so braces inside a value are never taken for a placeholder.
`{{name}}` stands for the text `{name}`, and any other braces stand for themselves.
"""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from chatbots.conversation import Conversation

OF_EVERY_CHAT = ("persona", "context", "task", "chat")
_NAME = r"[^\W\d][\w.-]*"
_PLACEHOLDER = re.compile(rf"\{{(?P<literal>\{{{_NAME}\}})\}}|\{{(?P<name>{_NAME})\}}")


def names_in(template: Any) -> list[str]:
    """The placeholders of a text, or of all the texts in a JSON value, each once."""
    if isinstance(template, dict):
        template = list(template.values())
    if isinstance(template, list):
        return list(dict.fromkeys(name for part in template for name in names_in(part)))
    found = _PLACEHOLDER.finditer(template) if isinstance(template, str) else ()
    return list(dict.fromkeys(match["name"] for match in found if match["name"]))


def fill(template: str, values: Mapping[str, Any]) -> str:
    """A value that is not text is written as JSON. A name without a value stays as it is."""

    def value_of(match: re.Match[str]) -> str:
        value = match["literal"] or values.get(match["name"], match[0])
        return value if isinstance(value, str) else "" if value is None else quoted(value)

    return _PLACEHOLDER.sub(value_of, template)


def fill_json(template: Any, values: Mapping[str, Any], to_quote: Collection[str] = ()) -> Any:
    """Fills in each text of a JSON value. One that is only a placeholder takes its value's type.

    Inside a longer text, the values of the names `to_quote` are quoted as they are in a prompt.
    """
    if isinstance(template, dict):
        return {key: fill_json(part, values, to_quote) for key, part in template.items()}
    if isinstance(template, list):
        return [fill_json(part, values, to_quote) for part in template]
    if not isinstance(template, str):
        return template
    if (whole := _PLACEHOLDER.fullmatch(template)) and whole["name"] in values:
        return values[whole["name"]]
    return fill(template, {**values, **{name: quoted(values[name]) for name in to_quote}})


def quoted(value: Any) -> str:
    """As JSON on one line, so that a worker's words cannot pass for a part of the prompt."""
    return json.dumps(value, ensure_ascii=False)


def values_of(conversation: Conversation) -> dict[str, str]:
    """What the researcher or the site provides, under the names in OF_EVERY_CHAT."""
    facts = "\n".join(f"- {fact}" for fact in conversation.persona)
    own = (facts, conversation.context, conversation.task, conversation.chat_id)
    return dict(zip(OF_EVERY_CHAT, own, strict=True))


def prompt_values(conversation: Conversation) -> dict[str, str]:
    """All that a prompt can name, with what came from the worker in quotes."""
    from_worker = {name: quoted(value) for name, value in conversation.values.items()}
    return from_worker | values_of(conversation)
