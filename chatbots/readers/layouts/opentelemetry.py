"""OpenTelemetry's GenAI spans, as the OTLP JSON that a collector's file exporter writes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from chatbots.errors import UserError
from chatbots.files.json_records import Located, faults_at
from chatbots.readers.layouts.traces import Span, table_of_spans
from chatbots.readers.table import Table

KINDS: dict[Any, Any] = {"execute_tool": "tool", "invoke_agent": "root", "invoke_workflow": "root"}


class _Otlp(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class _Attribute(_Otlp):
    key: str
    value: dict[str, Any] = {}


class _Span(_Otlp):
    trace_id: str
    start_time_unix_nano: int = 0
    attributes: list[_Attribute] = []
    status: dict[str, Any] = {}


class _Scope(_Otlp):
    spans: list[_Span] = []


class _Resource(_Otlp):
    scope_spans: list[_Scope] = []


class _Batch(_Otlp):
    resource_spans: list[_Resource] = []


def recognises(record: dict[str, Any]) -> bool:
    return "resourceSpans" in record or "resource_spans" in record


def read(path: Path, records: Sequence[Located]) -> Table:
    table = table_of_spans(path, _spans(records))
    if not table.rows:
        raise UserError(
            f"{path} holds spans, but none with gen_ai.input.messages. OpenTelemetry records "
            "them only if OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT is span_only."
        )
    return table


def _spans(records: Sequence[Located]) -> Iterator[Span]:
    for place, record in records:
        with faults_at(place):
            scopes = (
                s for r in _Batch.model_validate(record).resource_spans for s in r.scope_spans
            )
            yield from (_span(place, span) for scope in scopes for span in scope.spans)


def _span(place: str, span: _Span) -> Span:
    own = {each.key.removeprefix("gen_ai."): _value(each.value) for each in span.attributes}
    usual = "model" if "input.messages" in own else "other"
    kind = KINDS.get(str(own.get("operation.name")), usual)
    has_failed = span.status.get("code") in (2, "STATUS_CODE_ERROR") or "error.type" in own
    output = own.get("tool.call.result", span.status.get("message") if has_failed else None)
    return Span(
        place,
        span.trace_id,
        kind,
        span.start_time_unix_nano,
        input=own.get("tool.call.arguments" if kind == "tool" else "input.messages"),
        output=output if kind == "tool" else own.get("output.messages"),
        session=str(own.get("conversation.id") or own.get("session.id") or ""),
        name=str(
            own.get("tool.name") or own.get("request.model") or own.get("response.model") or ""
        ),
        call_id=str(own.get("tool.call.id") or ""),
        is_error=has_failed,
        fields={"user_id": own.get("user.id"), "gen_ai_agent_name": own.get("agent.name")},
    )


def _value(wrapped: Any) -> Any:
    """OTLP wraps each value in an object whose one key names its type."""
    kind, value = (
        next(iter(wrapped.items()), ("", None)) if isinstance(wrapped, dict) else ("", None)
    )
    inner = value.get("values") if isinstance(value, dict) else None
    if not isinstance(inner, list):
        return None if isinstance(value, dict) else value
    if kind.startswith("array"):
        return list(map(_value, inner))
    return {each.key: _value(each.value) for each in map(_Attribute.model_validate, inner)}
