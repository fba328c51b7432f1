"""What happens in a chat, in one form for every layout, and how that makes turns."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from chatbots.conversation import Step, Turn, says_error


@dataclass(frozen=True)
class Event:
    kind: Literal["human", "bot", "reasoning", "call", "result"]
    text: str = ""  # For a call, its arguments.
    id: str = ""  # Joins a result to its call.
    name: str = ""
    is_error: bool | None = None  # None if the log does not say.


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def call(id: Any, name: Any, arguments: Any) -> Event:
    return Event("call", as_text(arguments), as_text(id), as_text(name))


def result(id: Any, text: Any, name: Any = "", is_error: bool | None = None) -> Event:
    return Event("result", as_text(text), as_text(id), as_text(name), is_error)


def turns_of(events: Sequence[Event]) -> tuple[Turn, ...]:
    results = results_of(events)
    joined = set(results.values())
    turns: list[Turn] = []
    steps: list[Step] = []
    for n, event in enumerate(events):
        if event.kind == "human":
            turns += [*_replies(steps), Turn("human", event.text)]
            steps = []
        elif event.kind == "call":
            steps.append(
                _tool_step(event.name, event.text, events[results[n]] if n in results else None)
            )
        elif event.kind != "result":
            steps.append(Step("text" if event.kind == "bot" else "reasoning", event.text))
        elif n not in joined:  # The log has lost its call.
            steps.append(_tool_step(event.name, "", event))
    return (*turns, *_replies(steps))


def results_of(events: Sequence[Event]) -> dict[int, int]:
    """The place of each call's result, by the call's. A result may come late, or never."""
    results, waiting = {}, []
    for n, event in enumerate(events):
        if event.kind == "call":
            waiting.append(n)
        elif event.kind == "result":
            fits = [at for at in waiting if _answers(event, events[at])]
            # Logs may reuse ids or have none, so a result goes to the first matching call among the
            # latest calls.
            while fits[1:] and any(each.kind != "call" for each in events[fits[0] : fits[1]]):
                del fits[0]
            if fits:
                waiting.remove(fits[0])
                results[fits[0]] = n
    return results


def _answers(answer: Event, asked: Event) -> bool:
    return answer.id == asked.id if answer.id and asked.id else answer.name in ("", asked.name)


def _tool_step(name: str, arguments: str, answer: Event | None) -> Step:
    if answer is None:
        return Step("tool", name=name, arguments=arguments)
    failed = says_error(answer.text) if answer.is_error is None else answer.is_error
    return Step("tool", name=name, arguments=arguments, result=answer.text, is_error=failed)


def _replies(steps: list[Step]) -> Iterator[Turn]:
    """What the bot said after its last call is the reply, and all before it are its steps."""
    if all(step.kind == "text" for step in steps):
        yield from (Turn("bot", step.text) for step in steps)
        return
    last_call = max((n for n, step in enumerate(steps) if step.kind == "tool"), default=-1)
    is_reply = [n > last_call and step.kind == "text" for n, step in enumerate(steps)]
    text = "\n\n".join(step.text for step, said in zip(steps, is_reply, strict=True) if said)
    yield Turn("bot", text, tuple(s for s, said in zip(steps, is_reply, strict=True) if not said))
