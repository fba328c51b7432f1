"""From spans to chats, for the layouts of tracing tools. Each span repeats the history so far."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from chatbots.files.json_records import faults_at
from chatbots.readers.layouts import chats
from chatbots.readers.messages.events import Event, call, result, results_of, turns_of
from chatbots.readers.messages.finding import PROMPT_KEYS, REPLY_KEYS, reply_in
from chatbots.readers.messages.parsing import events_of
from chatbots.readers.messages.parts import text_of
from chatbots.readers.table import Row, Table, table_of

SIDE_CALL = "a model's call outside the chat, such as a guardrail"


@dataclass
class Span:
    place: str
    trace: str
    # A call to a model, a run of a tool, what a whole trace was given and gave, or anything else.
    kind: Literal["model", "tool", "root", "other"]
    start: Any  # Sorts the spans of one file by time.
    input: Any = None
    output: Any = None
    session: str = ""
    name: str = ""  # Of the model or the tool.
    call_id: str = ""
    is_error: bool = False
    fields: dict[str, Any] = field(default_factory=dict)  # Of the chat, such as its scores.


class Run(NamedTuple):
    """A tool's span, with where in the history its trace begins and where it ran."""

    span: Span
    trace_start: int
    at: int


def parsed(value: Any) -> Any:
    """Tracing tools keep objects as JSON text."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{", '"'):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def table_of_spans(path: Path, spans: Iterable[Span]) -> Table:
    traces = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start):
        traces[span.trace].append(span)
    sessions: dict[tuple[str, str], list[list[Span]]] = defaultdict(list)
    for trace, own in traces.items():
        session = next(filter(None, (span.session for span in own)), "")
        sessions[session, "" if session else trace].append(own)
    rows, skipped = [], Counter[str]()
    for (session, _), own_traces in sessions.items():
        history: list[Event] = []
        runs: list[Run] = []
        used = [span for trace in own_traces for span in _add_trace(history, runs, trace, skipped)]
        if not any(event.kind == "human" for event in history):
            skipped["no messages were recorded"] += 1
            continue
        fields = {k: v for trace in own_traces for s in trace for k, v in s.fields.items() if v}
        models = dict.fromkeys(span.name for span in used if span.kind == "model" and span.name)
        fields |= {"id": session or used[0].trace, "model": " + ".join(models) or None}
        fields |= {"session_id": session, "trace_id": " ".join(t[0].trace for t in own_traces)}
        place = f"{used[0].place}, trace {used[0].trace}"
        rows.append(Row(fields, (turns_of(_with_runs(history, runs)),), place, path))
    table = table_of(path, rows)
    table.skipped = skipped
    chats.prepare(table)
    return table


def _add_trace(
    history: list[Event], runs: list[Run], spans: Sequence[Span], skipped: Counter[str]
) -> list[Span]:
    """Adds what is new in a trace, and returns the spans that it took."""
    asked = {id(span): _events(span, span.input, "user") for span in spans if span.kind != "tool"}
    threads = _threads([span for span in spans if span.kind == "model"], asked)
    root = next((span for span in spans if span.kind == "root" and asked[id(span)]), None)
    said = {event.text for event in asked[id(root)]} if root else set()

    def rank(thread: list[Span]) -> tuple[bool, int]:
        events = asked[id(thread[-1])]
        return any(each.kind == "human" and each.text in said for each in events), len(events)

    chosen = max(threads, key=rank, default=[root] if root else [])
    skipped.update([SIDE_CALL] * (sum(map(len, threads)) - len(chosen) if threads else 0))
    taken, start = set(map(id, chosen)), len(history)
    if chosen:
        _extend(history, asked[id(chosen[0])])
    for span in spans:
        if span.kind == "tool":
            runs.append(Run(span, start, len(history)))
        elif threads and id(span) in taken:
            _extend(history, asked[id(span)] if span is not chosen[0] else [])
            history += _events(span, span.output, "assistant")
    if root and not threads:
        answer = _events(root, root.output, "assistant")
        if any(event.kind == "human" for event in answer):  # It is the whole chat again.
            _extend(history, answer)
        else:
            history += answer
    return chosen


def _threads(spans: Sequence[Span], asked: dict[int, list[Event]]) -> list[list[Span]]:
    """The calls that go on with one conversation begin with the same message from the person."""
    threads, opening = defaultdict(list), ""
    for span in (span for span in spans if asked[id(span)]):
        opening = next((each.text for each in asked[id(span)] if each.kind == "human"), opening)
        threads[opening].append(span)
    return list(threads.values())


def _events(span: Span, value: Any, role: str) -> list[Event]:
    value = parsed(value) if span.kind != "other" else None
    if isinstance(value, dict) and not reply_in(value):
        # A function's arguments or its result, of which one is the message.
        values = {**value.get("kwargs", {}), **value} if "args" in value else value
        keys = (
            (*PROMPT_KEYS, "message", "query", "args") if role == "user" else (*REPLY_KEYS, "text")
        )
        value = next((values[key] for key in keys if values.get(key)), None)
        value = value[0] if isinstance(value, list) and not reply_in(value) else value
    with faults_at(span.place):
        text = [{"role": role, "content": value}] if isinstance(value, str) else []
        return events_of(reply_in(value) or text)


def _extend(history: list[Event], sent: list[Event]) -> None:
    """Of the messages that a model was sent, those after the last one that is known are new."""
    answers = [n for n, event in enumerate(sent) if event.kind in ("bot", "call")]
    known = set(map(_key, history))
    # A person may repeat themselves, so their words are known only while they await an answer.
    unanswered = [_key(event) for event in history[-1:] if event.kind in ("human", "result")]
    anchors = (
        [n for n, event in enumerate(sent) if _key(event) in unanswered]
        or [n for n in answers if _key(sent[n]) in known]
        or answers
    )
    history += sent[anchors[-1] + 1 :] if history and anchors else sent


def _key(event: Event) -> tuple[str, str]:
    return event.kind, event.id or event.text.strip()


def _with_runs(history: list[Event], runs: Sequence[Run]) -> list[Event]:
    """A tool's own span knows whether it failed, and is all that shows a call that code made."""
    history, results = list(history), results_of(history)
    unclaimed = {n: event for n, event in enumerate(history) if event.kind == "call"}
    before: dict[int, list[Event]] = defaultdict(list)  # What to insert at each place.
    for span, trace_start, at in runs:
        given = parsed(span.input)
        if isinstance(given, dict) and given.keys() == {"args", "kwargs"}:  # Of a Python function.
            given = given["kwargs"] or given["args"]
        done = result(span.call_id, text_of(parsed(span.output)), span.name, span.is_error or None)
        has_result = span.output is not None or span.is_error
        named = [n for n, each in unclaimed.items() if n >= trace_start and each.name == span.name]
        same = [n for n in named if span.call_id and unclaimed[n].id == span.call_id]
        same = same or [n for n in named if parsed(unclaimed[n].text) == given]
        asked = next(iter(same or [n for n in named if n < at]), None)
        if asked is None:
            before[at] += [call(span.call_id, span.name, given), *[done] * has_result]
        elif (own := unclaimed.pop(asked)) and asked not in results:
            before[asked + 1][:0] = [replace(done, id=own.id)] * has_result
        elif span.is_error:
            history[results[asked]] = replace(history[results[asked]], is_error=True)
    return [event for n in range(len(history) + 1) for event in (*before[n], *history[n : n + 1])]
