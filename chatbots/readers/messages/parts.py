"""The typed parts of a message that are not its text, with one reader for each API."""

from collections.abc import Callable, Iterator
from typing import Any

from chatbots.readers.messages.events import Event, as_text, call, result

Part = dict[str, Any]

# Nothing is ever fetched, so a line of its own marks where such a part was.
GAPS = {"image": "[image]", "audio": "[audio]", "video": "[video]"}


def openai_chat(part: Part) -> Iterator[Event]:
    """An entry of `tool_calls`. LangChain's has the same place and other names."""
    asked = part.get("function") or part.get("custom") or part
    if isinstance(asked, dict):
        given = next((asked[key] for key in ("arguments", "args", "input") if key in asked), None)
        yield call(part.get("id"), asked.get("name"), given)


def openai_responses(item: Part) -> Iterator[Event]:
    """A tool that OpenAI runs itself, such as `mcp_call`, holds its own result."""
    kind, id_ = item["type"], item.get("call_id") or item.get("id")
    if kind.endswith("_call_output"):
        yield result(id_, text_of(item.get("output")))
        return
    keys = ("arguments", "input", "action", "queries", "code")
    given = next((item[key] for key in keys if item.get(key) is not None), None)
    yield call(id_, item.get("name") or kind.removesuffix("_call"), given)
    own = [item[key] for key in ("error", "output", "outputs", "results") if item.get(key)]
    has_failed = bool(item.get("error")) or item.get("status") == "failed"
    if own or has_failed:
        yield result(id_, own[0] if own else "", is_error=has_failed)


def anthropic(block: Part) -> Iterator[Event]:
    if block["type"].endswith("tool_use"):
        yield call(block.get("id"), block.get("name"), block.get("input"))
    else:
        content, flag = block.get("content"), block.get("is_error")
        flag = flag if isinstance(flag, bool) else None
        has_failed = isinstance(content, dict) and str(content.get("type")).endswith("_error")
        yield result(block.get("tool_use_id"), text_of(content), is_error=has_failed or flag)


def opentelemetry(part: Part) -> Iterator[Event]:
    if part["type"].endswith("tool_call"):
        yield from openai_chat(part)
    else:
        yield result(part.get("id"), text_of(part.get("response", part.get("result"))))


def gemini(part: Part) -> Iterator[Event]:
    """Its API writes `functionCall`, and its Python SDK `function_call`."""
    if part.get("thought"):
        yield from reasoning(part)
    elif isinstance(asked := part.get("functionCall") or part.get("function_call"), dict):
        yield from openai_chat(asked)
    elif isinstance(got := part.get("functionResponse") or part.get("function_response"), dict):
        yield result(got.get("id"), got.get("response"), got.get("name"))


def bedrock(block: Part) -> Iterator[Event]:
    if isinstance(asked := block.get("toolUse"), dict):
        yield call(asked.get("toolUseId"), asked.get("name"), asked.get("input"))
    elif isinstance(got := block.get("toolResult"), dict):
        content = got.get("content")
        text = "\n".join(map(shown, content)) if isinstance(content, list) else content
        failed = got["status"] == "error" if got.get("status") else None
        yield result(got.get("toolUseId"), text, is_error=failed)
    elif isinstance(thought := block.get("reasoningContent"), dict):
        yield from reasoning(own) if isinstance(own := thought.get("reasoningText"), dict) else ()


def vercel(part: Part) -> Iterator[Event]:
    """The AI SDK. In a message for its pages, one part of the type `tool-NAME` holds both."""
    kind, id_ = part["type"], part["toolCallId"]
    if kind != "tool-result":
        name = part.get("toolName") or kind.removeprefix("tool-")
        yield call(id_, name, part.get("input", part.get("args")))
    got = part.get("errorText") or part.get("output", part.get("result"))
    failed = bool(part.get("errorText") or part.get("isError"))
    if kind == "tool-result" and isinstance(got, dict) and got.keys() >= {"type", "value"}:
        got, failed = got["value"], str(got["type"]).startswith("error")
    if kind == "tool-result" or got is not None:
        yield result(id_, text_of(got), is_error=failed or None)


def reasoning(part: Part) -> Iterator[Event]:
    """Reasoning that the provider has encrypted has no text."""
    texts = (text_of(part.get(key) or None) for key in ("thinking", "summary", "content", "text"))
    if text := "\n\n".join(filter(None, texts)):
        yield Event("reasoning", text)


# A part without a type is known by a key.
_UNTYPED = {
    **dict.fromkeys(("functionCall", "functionResponse", "thought"), gemini),
    **dict.fromkeys(("function_call", "function_response"), gemini),
    **dict.fromkeys(("toolUse", "toolResult", "reasoningContent"), bedrock),
}


def reader_of(part: Any) -> Callable[[Part], Iterator[Event]] | None:
    if not isinstance(part, dict):
        return None
    if not isinstance(kind := part.get("type"), str):
        return next((reader for key, reader in _UNTYPED.items() if part.get(key)), None)
    if "toolCallId" in part and (kind.startswith("tool-") or kind == "dynamic-tool"):
        return vercel
    if kind in ("reasoning", "thinking", "redacted_thinking"):
        return reasoning
    if kind.endswith(("tool_call", "tool_call_response")) and "call_id" not in part:
        return opentelemetry
    if kind.endswith(("tool_use", "tool_result")):
        return anthropic
    return openai_responses if kind.endswith(("_call", "_call_output")) else None


def text_of(content: Any) -> str:
    """Text, or a list of typed parts. Any other value, such as a tool's result, becomes JSON."""
    if isinstance(content, list) and content and all(map(_is_part, content)):
        return "\n".join(filter(None, map(shown, content)))
    return as_text(content)


def shown(part: Any) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    keys = [key for key, value in part.items() if value is not None]
    kind = str(part.get("type") or ("text" if "text" in keys else next(iter(keys), "text")))
    if kind in ("json", "step-start", "cachePoint"):  # The last two only steer an API.
        return as_text(part.get("json"))
    if kind.endswith("text") or kind == "refusal":
        return as_text(part.get("text") or part.get("content") or part.get("refusal"))
    about = f"{kind} {part.get('modality')} {part.get('mime_type')}"
    return next((gap for word, gap in GAPS.items() if word in about), "[file]")


def _is_part(value: Any) -> bool:
    kind = str(value.get("type")) if isinstance(value, dict) else ""
    is_text = kind.endswith("text") and bool(value.keys() & {"text", "content"})
    holds_file = kind.removeprefix("input_") in ("image", "image_url", "document", "file")
    return is_text or (
        holds_file and bool(value.keys() & {"source", "image_url", "file_id", "data"})
    )
