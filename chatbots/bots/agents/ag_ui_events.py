"""Builds a turn's text and steps from the events of one AG-UI run."""

import contextlib
import json
from dataclasses import dataclass
from typing import Any, Literal

import jsonpatch

from chatbots.bots.agents.base import as_text
from chatbots.bots.base import Step, total_tokens
from chatbots.bots.prompting import printable
from chatbots.bots.reasoning import answer_so_far, split_reasoning
from chatbots.conversation import says_error

_TOKENS = {
    "prompt_tokens": "inputTokens",
    "completion_tokens": "outputTokens",
    "reasoning_tokens": "reasoningTokens",
}
_PATCH_FAULTS = (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException)


@dataclass
class _Part:
    kind: Literal["tool", "text", "reasoning"]
    message_id: str = ""
    text: str = ""  # Of a call, its arguments.
    name: str = ""
    call_id: str = ""
    result: str | None = None
    result_id: str = ""
    is_error: bool = False


class Run:
    def __init__(self, state: Any) -> None:
        self.state = state
        self.parts: list[_Part] = []
        self.calls: dict[str, _Part] = {}
        self.of_others: set[str] = set()  # The ids of streamed messages that are not the agent's.
        self.outcome = ""  # Empty until the run has ended.
        self.error: Any = None
        self.tokens: dict[str, int] = {}
        self.model: dict[str, str] = {}

    def add(self, event: Any) -> None:
        """Raises ValueError for an event that is malformed. Unknown types are passed over."""
        try:
            if not self.outcome:
                self._add(event["type"], event)
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError("It is no AG-UI event.") from error

    def _add(self, kind: str, event: dict[str, Any]) -> None:
        message_id, delta = event.get("messageId") or "", event.get("delta") or ""
        match kind:
            case "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK":
                if event.get("role") not in (None, "assistant"):
                    self.of_others.add(message_id)
                if delta and message_id not in self.of_others:
                    self._open("text", message_id).text += delta
            case "REASONING_MESSAGE_CONTENT" | "REASONING_MESSAGE_CHUNK":
                self._open("reasoning", message_id).text += delta
            case "THINKING_TEXT_MESSAGE_CONTENT":
                self._open("reasoning", "").text += delta
            case "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK":
                self._call(event).text += delta
            case "TOOL_CALL_RESULT":
                self._result(message_id, event)
            case "REASONING_ENCRYPTED_VALUE" if _says_it_failed(event["encryptedValue"]):
                for call in self.calls.values():
                    call.is_error |= call.result_id == event["entityId"]
            case "MESSAGES_SNAPSHOT":
                self._snapshot(event["messages"])
            case "STATE_SNAPSHOT":
                self.state = event["snapshot"]
            case "STATE_DELTA":
                # A change to a default that the agent never sent cannot be applied here.
                with contextlib.suppress(*_PATCH_FAULTS):
                    self.state = jsonpatch.apply_patch(self.state, delta or [])
            case "RUN_FINISHED":
                outcome = event.get("outcome")  # A draft of the protocol had a word here.
                said = outcome.get("type") if isinstance(outcome, dict) else outcome
                self._end(said or "success", event)
            case "RUN_ERROR":
                self._end("error", event)

    def _open(self, kind: Literal["text", "reasoning"], message_id: str) -> _Part:
        """The part that an event adds to. A chunk after the first need not repeat the id."""
        for part in reversed(self.parts):
            if part.kind == "tool":
                break
            if part.kind == kind and message_id in ("", part.message_id):
                return part
        self.parts.append(_Part(kind, message_id))
        return self.parts[-1]

    def _call(self, event: dict[str, Any]) -> _Part:
        call_id = event.get("toolCallId") or next(reversed(self.calls), "")
        known = self.calls.get(call_id)
        # Some models number their calls afresh in each response.
        if known is None or (known.result is not None and event.get("toolCallName")):
            parent, name = event.get("parentMessageId") or "", event.get("toolCallName") or ""
            known = self.calls[call_id] = _Part("tool", parent, name=str(name), call_id=call_id)
            self.parts.append(known)
        return known

    def _result(self, message_id: str, result: dict[str, Any]) -> None:
        call = self._call(result)
        call.result, call.result_id = _content(result.get("content")), message_id
        call.is_error |= bool(result.get("error")) or says_error(call.result)
        call.result = call.result or as_text(result.get("error") or "")

    def _snapshot(self, messages: list[dict[str, Any]]) -> None:
        """Some adapters send a call's result, or even the whole turn, only in a snapshot."""
        asked = max((at for at, each in enumerate(messages) if each["role"] == "user"), default=-1)
        has_text = any(part.kind == "text" for part in self.parts)
        for message in messages[asked + 1 :]:
            if message["role"] == "tool":
                self._result(message["id"], message)
            elif message["role"] == "assistant":
                if not has_text and (text := _content(message.get("content"))):
                    self._open("text", message["id"]).text += text
                for call in message.get("toolCalls") or ():
                    if call["id"] not in self.calls:
                        named = {"toolCallId": call["id"], "toolCallName": call["function"]["name"]}
                        part = self._call({**named, "parentMessageId": message["id"]})
                        part.text = as_text(call["function"]["arguments"])

    def _end(self, outcome: str, event: dict[str, Any]) -> None:
        self.outcome, self.error, usage = outcome, event, event.get("usage") or []
        usage = [usage] if isinstance(usage, dict) else usage
        counts = ({name: each.get(key) for name, key in _TOKENS.items()} for each in usage)
        self.tokens = total_tokens(*counts)
        if len(models := {each["model"] for each in usage if each.get("model")}) == 1:
            self.model = {"model": models.pop()}

    def said_so_far(self) -> str:
        texts = (answer_so_far(part.text, False) for part in self.parts if part.kind == "text")
        return "\n\n".join(filter(None, map(printable, texts)))

    def result(self) -> tuple[list[Step], str, list[list[str]]]:
        """The steps, the text that follows the last call, and the ids that the agent gave them."""
        steps, ids, last_id = [], [], ""
        texts: list[str] = []
        last_call = max((at for at, p in enumerate(self.parts) if p.kind == "tool"), default=-1)
        for position, part in enumerate(self.parts):
            if part.kind == "tool":
                steps.append(Step("tool", "", part.name, part.text, part.result, part.is_error))
                ids.append([part.message_id, part.call_id, part.result_id])
                continue
            reasoning, text = split_reasoning(part.text) if part.kind == "text" else (part.text, "")
            if reasoning := printable(reasoning):
                steps.append(Step("reasoning", reasoning))
            if (text := printable(text)) and position < last_call:
                steps.append(Step("text", text))
                ids.append([part.message_id, "", ""])
            elif text:
                texts, last_id = [*texts, text], part.message_id
        return steps, "\n\n".join(texts), ids + [[last_id, "", ""]] * bool(texts)


def _content(content: Any) -> str:
    """An image or a file stays as a marked gap."""
    if isinstance(content, list) and all(isinstance(p, dict) and "type" in p for p in content):
        return "\n".join(part.get("text") or f"[{part['type']}]" for part in content)
    return "" if content is None else as_text(content)


def _says_it_failed(value: str) -> bool:
    """AG-UI has no event for a failed call, so Pydantic AI says it in a value of its own."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        return json.loads(value)["pydantic_ai"]["outcome"] != "success"
    return False
