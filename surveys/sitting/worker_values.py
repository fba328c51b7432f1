"""What a worker answered before the chat, or brought in their link, for texts that name it.

Those words are data. They are quoted for a bot and escaped for a page, in one pass, so that
nothing in them is ever taken for a placeholder or for markup.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from chatbots.bots.placeholders import fill, names_in, quoted
from chatbots.conversation import Conversation
from surveys.models import Answer, Participation
from surveys.models.participation import SCREENING
from surveys.study_file.protocol import Protocol


def worker_values(protocol: Protocol, worker: Participation) -> dict[str, str]:
    if not protocol.worker_values:
        return {}
    first = Answer.objects.filter(participation__in=(worker.follows_id, worker.pk), page=SCREENING)
    return as_values(protocol, first, worker.arrival)


def as_values(
    protocol: Protocol, first_answers: Iterable[Any], parameters: dict[str, str]
) -> dict[str, str]:
    """By placeholder. A question that was skipped, or a parameter that was absent, is empty."""
    values = dict.fromkeys(protocol.worker_values, "") | parameters
    for answer in first_answers:
        is_list = isinstance(answer.value, list | tuple)
        values[answer.question] = ", ".join(answer.value) if is_list else str(answer.value)
        values[f"{answer.question}_reason"] = answer.reason
    return {name: values[name] for name in protocol.worker_values}


def names_any(text: str, values: Mapping[str, str]) -> bool:
    """A task that names no value keeps all its braces, as a task about code must."""
    return bool(values) and any(name in values for name in names_in(text))


def filled(text: str, values: Mapping[str, str]) -> str:
    return fill(text, values) if names_any(text, values) else text


def with_values(conversation: Conversation, values: Mapping[str, str]) -> Conversation:
    as_data = {name: quoted(value) for name, value in values.items()}
    context, task = filled(conversation.context, as_data), filled(conversation.task, as_data)
    return replace(conversation, values=values, context=context, task=task)
