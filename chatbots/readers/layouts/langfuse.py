"""Langfuse's exports: traces that nest their observations, or a flat row for each observation."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from chatbots.files.json_records import Located, as_object, faults_at
from chatbots.readers.layouts.logged import LogRecord
from chatbots.readers.layouts.traces import Span, parsed, table_of_spans
from chatbots.readers.table import Table

KINDS: dict[Any, Any] = {"GENERATION": "model", "TOOL": "tool"}


class _Observation(LogRecord):
    """A trace has the same fields, but no type."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    id: str = ""
    trace_id: str | None = None
    parent_observation_id: str | None = None
    session_id: str | None = None
    user_id: str | None = None
    type: str = ""
    name: str | None = None
    model: str | None = None
    provided_model_name: str | None = None
    start_time: str = ""
    timestamp: str = ""
    level: str | None = None
    status_message: str | None = None
    input: Any = None
    output: Any = None
    metadata: Any = None
    observations: list["_Observation | str"] = []  # A list of traces gives only their ids.
    scores: list[dict[str, Any] | str] | dict[str, Any] = []


def recognises(record: dict[str, Any]) -> bool:
    if isinstance(page := record.get("data"), list):  # As the API returns them.
        record = page[0] if page and isinstance(page[0], dict) else {}
    keys = set(map(to_camel, record))
    is_trace = {"observations", "input"} <= keys or {"observations", "timestamp"} <= keys
    is_trace |= {"sessionId", "timestamp", "bookmarked"} <= keys
    is_row = {"traceId", "type"} <= keys and bool(keys & {"startTime", "parentObservationId"})
    return (is_trace and "id" in keys and "messages" not in keys) or is_row


def read(path: Path, records: Sequence[Located]) -> Table:
    spans: list[Span] = []
    for place, record in records:
        with faults_at(place):
            page = as_object(record).get("data")
            for each in map(
                _Observation.model_validate, page if isinstance(page, list) else [record]
            ):
                spans += _spans(place, each, each.trace_id or each.id)
    return table_of_spans(path, spans)


def _spans(place: str, own: _Observation, trace: str) -> Iterator[Span]:
    kind = KINDS.get(own.type.upper(), "other" if own.parent_observation_id else "root")
    has_failed = own.level == "ERROR"
    fields: dict[str, Any] = {"user_id": own.user_id}
    if kind == "root":
        listed = [each for each in own.scores if isinstance(each, dict)]
        scores = {str(each.get("name")): each.get("value") for each in listed}
        fields["scores"] = own.scores if isinstance(own.scores, dict) else scores
        fields["metadata"] = parsed(own.metadata)
    yield Span(
        place,
        trace,
        kind,
        own.start_time or own.timestamp,
        own.input,
        own.status_message if kind == "tool" and has_failed and not own.output else own.output,
        session=own.session_id or "",
        name=(own.name if kind == "tool" else own.model or own.provided_model_name) or "",
        is_error=has_failed,
        fields=fields,
    )
    for inner in own.observations:
        yield from _spans(place, inner, trace) if isinstance(inner, _Observation) else ()
