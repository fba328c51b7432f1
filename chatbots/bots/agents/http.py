"""An agent behind any service that takes JSON and answers with JSON."""

import json
from dataclasses import replace
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from chatbots.bots.agents.base import Agent, as_text, filled_in
from chatbots.bots.agents.spec import HttpSpec
from chatbots.bots.base import BotError, Conversation, OnText, Reply, Step, total_tokens
from chatbots.bots.prompting import chat_messages, history, logged_messages
from chatbots.conversation import says_error


class HttpAgent(Agent):
    spec: HttpSpec

    async def run(self, conversation: Conversation, on_text: OnText | None) -> Reply:
        messages = chat_messages("", replace(conversation, persona=()))
        body = filled_in(
            self.spec.body,
            conversation,
            message=messages[-1]["content"],
            messages=messages,
            messages_with_steps=logged_messages(history(conversation)) or messages,
            session=conversation.session,
        )
        async with self.post(conversation, body, "application/json") as response:
            answer = json.loads(await response.read())
        details: dict[str, Any] = self._tokens(answer)
        if (session := self._find("session", answer)) is not None:
            details["session"] = session
        try:
            steps = self._steps(answer)
            return self.as_reply(steps, self._text(answer, may_lack=bool(steps)), details)
        except BotError as error:
            error.details = details
            raise

    def _find(self, key: str, answer: Any) -> Any:
        expression = getattr(self.spec, key)
        try:
            return jmespath.search(expression, answer) if expression else None
        except JMESPathError:
            raise self._misfit(key, "values of the types that it needs", answer) from None

    def _text(self, answer: Any, may_lack: bool) -> str:
        found = self._find("reply", answer)
        texts = found if isinstance(found, list) else [found]  # Some services send several bubbles.
        if all(isinstance(text, str) for text in texts):
            return "\n\n".join(texts)
        if isinstance(answer, dict) and answer.get("error"):
            raise self.server.refusal(answer)
        if found is None and may_lack:
            return ""
        raise self._misfit("reply", "text", answer)

    def _steps(self, answer: Any) -> list[Step]:
        calls = self._find("steps", answer) or []
        if not (isinstance(calls, list) and all(map(_is_call, calls))):
            raise self._misfit("steps", "a list of objects that each have a `name`", answer)
        return list(map(_step, calls))

    def _tokens(self, answer: Any) -> dict[str, int]:
        counts = self._find("tokens", answer) or [None, None]
        if not (isinstance(counts, list) and len(counts) == 2):
            raise self._misfit("tokens", "a list of two counts, read and written", answer)
        return total_tokens({"prompt_tokens": counts[0], "completion_tokens": counts[1]})

    def _misfit(self, key: str, wanted: str, answer: Any) -> BotError:
        """It gives the answer's shape and none of its values, which may quote a worker."""
        return BotError(
            f"`{key}` does not find {wanted} in the answer of {self.spec.url}, which looks like "
            f"this: {_shape(answer)[:250]}",
            permanent=True,
        )


def _is_call(call: Any) -> bool:
    return isinstance(call, dict) and isinstance(call.get("name"), str)


def _step(call: dict[str, Any]) -> Step:
    arguments, result = (
        None if call.get(key) is None else as_text(call[key]) for key in ("arguments", "result")
    )
    failed = says_error(result or "") if call.get("is_error") is None else bool(call["is_error"])
    return Step("tool", "", call["name"], arguments or "", result, failed)


def _shape(value: Any, depth: int = 4) -> str:
    if isinstance(value, dict) and depth:
        inner = (f"{key}: {_shape(each, depth - 1)}" for key, each in list(value.items())[:20])
        return f"{{{', '.join(inner)}}}"
    if isinstance(value, list) and depth:
        return f"[{_shape(value[0], depth - 1) if value else ''}]"
    return {str: "text", int: "number", float: "number", type(None): "null"}.get(type(value), "…")
