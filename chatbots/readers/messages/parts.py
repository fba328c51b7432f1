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


def reasoning(part: Part) -> Iterator[Event]:
    """Reasoning that the provider has encrypted has no text."""
    texts = (text_of(part.get(key) or None) for key in ("thinking", "summary", "content", "text"))
    if text := "\n\n".join(filter(None, texts)):
        yield Event("reasoning", text)


def reader_of(part: Any) -> Callable[[Part], Iterator[Event]] | None:
    kind = part.get("type") if isinstance(part, dict) else None
    if not isinstance(kind, str):
        return None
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
    kind = str(part.get("type") or ("text" if "text" in part else next(iter(part), "")))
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
