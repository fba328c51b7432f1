"""CSV files that join on `dialogue`, `trial`, `sitting` and `rater`."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from analysis.dataset import View
from analysis.exports.records import Piece, Records
from analysis.items import item_of, item_of_pair
from analysis.records import SIMULATED_NOTICE, WHEN, Answer, Dialogue, Sitting
from analysis.report.safe_csv import csv_line
from analysis.results.people import measure_values
from analysis.results.spans import marked_replies
from analysis.rows import as_cell, question_columns
from chatbots.conversation import Step

Row = Sequence[Any]  # It ends with its origin.
Views = tuple[View, ...]  # Of one trial.
SOURCE_COLUMNS = ("source_id", "source_ids")
WINNERS = {"a": "model_a", "b": "model_b", "tie": "tie", "both_bad": "tie (bothbad)"}
# Where a question has taken one of our headings. Any other gets the ending "_of_dialogue".
RENAMED = {"task": "task_id", "item": "item_id", "trial": "trial_id", "sitting": "sitting_id"}


@dataclass(frozen=True)
class Sheet:
    """It says what each record adds to it, so that one reading of the study fills every sheet."""

    header: Sequence[str]
    of_trial: Callable[[Views], Iterable[Row]] = lambda views: ()
    of_dialogue: Callable[[Dialogue, list[View | None]], Iterable[Row]] = lambda dialogue, views: ()
    last_rows: Iterable[Row] = ()


def spreadsheet_pieces(records: Records) -> Iterator[Piece]:
    questions = records.study.questions
    makers = {"dialogues.csv": _dialogues, "messages.csv": _messages, "answers.csv": _answers}
    if any(question.is_vote for question in questions):
        makers["votes.csv"] = _votes
    if any(question.type == "span" for question in questions):
        makers["spans.csv"] = _spans
    if records.has_steps:
        makers["steps.csv"] = _steps
    has_parameters = any(sitting.parameters for sitting in records.sittings)
    if has_parameters or any(question.about == "worker" for question in questions):
        makers["sittings.csv"] = _sittings
    sheets, has_simulated = {n: make(records) for n, make in makers.items()}, records.has_simulated

    def rows() -> Iterator[tuple[str, Iterable[Row]]]:
        # Trials are read before dialogues, so that no answer is about a message that came too late.
        for views in records.views_by_trial():
            yield from ((name, sheet.of_trial(views)) for name, sheet in sheets.items())
        for dialogue, own in records.dialogues():
            yield from ((name, sheet.of_dialogue(dialogue, own)) for name, sheet in sheets.items())
        yield from ((name, sheet.last_rows) for name, sheet in sheets.items())

    yield from ((name, header_line(sheet.header, has_simulated)) for name, sheet in sheets.items())
    yield from ((name, row_line(row, has_simulated)) for name, some in rows() for row in some)


def header_line(header: Sequence[str], has_simulated: bool) -> str:
    return csv_line([*header, *["notice"] * has_simulated])


def row_line(row: Row, has_simulated: bool) -> str:
    """A simulated row says what its origin means."""
    return csv_line([*row, *[SIMULATED_NOTICE * (row[-1] == "simulated")] * has_simulated])


def source_cells(dialogue: Dialogue) -> Row:
    """A stored transcript's id in the file that it came from, and all its ids there as JSON."""
    return dialogue.name, json.dumps(dialogue.source_ids) if dialogue.source_ids else ""


def _time(moment: datetime | None) -> str:
    return moment.isoformat(timespec="milliseconds") if moment else ""


def _ours(headings: Iterable[str], taken: Sequence[str], ending: str) -> list[str]:
    """A question keeps its own name, so no two columns have the same heading."""
    return [RENAMED.get(name, f"{name}_{ending}") if name in taken else name for name in headings]


def _platform_ids(sittings: Iterable[Sitting]) -> dict[str, tuple[Any, Any]]:
    return {s.id: (s.worker_id, s.session_id) for s in sittings if s.worker_id is not None}


def _dialogues(records: Records) -> Sheet:
    questions, ids = records.study.questions, _platform_ids(records.sittings)
    is_stored = bool(records.study.protocol and not records.study.protocol.trial_kind.is_live)
    asked = [name for question in questions for name in question_columns(question, [])]
    before = ["dialogue", "bot", "rater", "sitting", "order", "standing", "reason", "flags"]
    after = ["started_at", "seconds", "seed", "rater_persona", "partner_persona"]
    after += ["worker_id", "session_id"] * bool(ids) + ["task", "item", "trial", "side"]
    after += [*SOURCE_COLUMNS, "expected", "log_outcome"] * is_stored + ["origin"]

    def row(view: View, side: str) -> Row:
        dialogue, trial = view.dialogue, view.trial
        outcome = next(iter(dialogue.log_outcome.values()), None)
        answers = [cell for q in questions for (cell,) in question_columns(q, [view]).values()]
        return [
            *(dialogue.id, dialogue.bot, trial.rater, trial.sitting, trial.order, view.standing),
            *(trial.reason or view.excluded_reason, " ".join(trial.flags), *answers),
            *(_time(dialogue.started_at or trial.started_at), dialogue.seconds, dialogue.seed),
            *(" | ".join(view.seat.persona), " | ".join(view.partner.persona)),
            *(ids.get(trial.sitting, ("", "")) if ids else ()),
            *(view.task, item_of(view), trial.id, side),
            *[*source_cells(dialogue), dialogue.expected, outcome] * is_stored,
            trial.origin,
        ]

    def rows(views: Views) -> Iterator[Row]:
        return (row(view, "AB"[view.position] if len(views) > 1 else "") for view in views)

    before, after = (_ours(part, asked, "of_dialogue") for part in (before, after))
    return Sheet([*before, *asked, *after], of_trial=rows)


def _messages(records: Records) -> Sheet:
    header = ["dialogue", "bot", "message", "speaker", "rater", "text", "sent_at"]
    header += ["latency_seconds", "lateness_seconds", "details", "task", "item"]
    header += [*SOURCE_COLUMNS, "origin"]

    def rows(dialogue: Dialogue, views: list[View | None]) -> Iterator[Row]:
        item = dialogue.item or dialogue.task or dialogue.id * dialogue.is_stored
        origin = "" if dialogue.is_stored else dialogue.origin
        where = (dialogue.task, item, *source_cells(dialogue), origin)
        for position, message in enumerate(dialogue.messages):
            yield [
                *(dialogue.id, dialogue.bot, position, dialogue.seats[message.seat].kind),
                view.trial.rater if (view := views[message.seat]) else "",
                *(message.text, _time(message.sent_at), message.latency, message.lateness),
                *(json.dumps(message.details) if message.details else "", *where),
            ]

    return Sheet(header, of_dialogue=rows)


def _steps(records: Records) -> Sheet:
    """`result` is empty, and `has_result` is 0, for a call that got none."""
    header = ["dialogue", "bot", "message", "step", "kind", "name", "arguments", "result"]
    header += ["has_result", "is_error", "text", "task", *SOURCE_COLUMNS, "origin"]

    def cells(step: Step) -> Row:
        call = (step.name, step.arguments, step.result, step.result is not None, step.is_error)
        return [step.kind, *(call if step.kind == "tool" else [None] * len(call)), step.text]

    def rows(dialogue: Dialogue, views: list[View | None]) -> Iterator[Row]:
        origin = "" if dialogue.is_stored else dialogue.origin
        where = (dialogue.task, *source_cells(dialogue), origin)
        for position, message in enumerate(dialogue.messages):
            for number, step in enumerate(message.steps):
                yield [dialogue.id, dialogue.bot, position, number, *cells(step), *where]

    return Sheet(header, of_dialogue=rows)


def _spans(records: Records) -> Sheet:
    names = [question.name for question in records.study.questions if question.type == "span"]

    def rows(views: Views) -> Iterator[Row]:
        return (
            [
                *(view.dialogue.id, position, view.trial.rater, question, *span),
                *(text[span.start : span.end], view.dialogue.bot, view.standing),
                *(view.trial.id, *source_cells(view.dialogue), view.trial.origin),
            ]
            for view in views
            for question in names
            for position, text, spans in marked_replies(view, question)
            for span in spans
        )

    header = ["dialogue", "message", "rater", "question", "start", "end", "label", "text"]
    return Sheet([*header, "bot", "standing", "trial", *SOURCE_COLUMNS, "origin"], of_trial=rows)


def _answers(records: Records) -> Sheet:
    def cells(answer: Answer) -> Row:
        given = (as_cell(answer.value), answer.correct, answer.reason)
        return [answer.message, answer.question, *given, answer.turn, answer.step, answer.when]

    def rows(views: Views) -> Iterator[Row]:
        trial = views[0].trial
        who = (trial.rater, trial.sitting)
        for view in views:
            about = (view.dialogue.id, view.dialogue.bot, *who)
            for answer in view.answers:
                yield [*about, *cells(answer), view.task, item_of(view), trial.id, trial.origin]
        where = (views[0].task, item_of_pair(views), trial.id, trial.origin)
        yield from (["", "", *who, *cells(answer), *where] for answer in trial.answers)

    of_sittings = (
        ["", "", sitting.rater, sitting.id, *cells(answer), "", "", "", sitting.origin]
        for sitting in records.sittings
        for answer in sitting.answers
    )
    header = ["dialogue", "bot", "rater", "sitting", "message", "question", "answer", "correct"]
    header += ["reason", "turn", "step", "when", "task", "item", "trial", "origin"]
    return Sheet(header, of_trial=rows, last_rows=of_sittings)


def _votes(records: Records) -> Sheet:
    """The bots and the winner are written as Chatbot Arena writes them."""
    names = {question.name for question in records.study.questions if question.is_vote}

    def rows(views: Views) -> Iterator[Row]:
        trial = views[0].trial
        standing = min({view.standing for view in views} - {"analysed"}, default="analysed")
        for answer in trial.answers:
            if answer.question in names and answer.value in WINNERS:
                yield [
                    *(trial.id, answer.question, answer.turn),
                    *(view.dialogue.bot for view in views),
                    *(WINNERS[str(answer.value)], answer.reason, trial.rater, trial.sitting),
                    *(standing, *(view.dialogue.id for view in views)),
                    *(views[0].task, item_of_pair(views), trial.origin),
                ]

    header = ["trial", "question", "turn", "model_a", "model_b", "winner", "reason", "rater"]
    header += ["sitting", "standing", "dialogue_a", "dialogue_b", "task", "item", "origin"]
    return Sheet(header, of_trial=rows)


def _sittings(records: Records) -> Sheet:
    """One row for each person, with their arm, their answers and their measures."""
    study, sittings = records.study, records.sittings
    times = {"both": WHEN, "before": WHEN[:1], "after": WHEN[1:]}
    asked = [
        study.column_of(question.name, when)
        for question in study.questions
        if question.about in ("worker", "sitting")
        for when in times[question.when]
    ]
    items = (item.removeprefix("-") for measure in study.measures for item in measure.after)
    asked += [study.column_of(item, when) for item in items for when in WHEN]
    means = {
        study.column_of(measure.name, when): measure_values(sittings, measure, when).tolist()
        for measure in study.measures
        for when in WHEN
    }
    asked = [name for name in dict.fromkeys(asked) if name not in means]
    kept = list(dict.fromkeys(name for each in sittings for name in each.parameters))
    ids = _platform_ids(sittings)

    def row(place: int, sitting: Sitting) -> Row:
        given = {study.column_of(a.question, a.when): as_cell(a.value) for a in sitting.answers}
        return [
            *(sitting.id, sitting.rater, sitting.source, sitting.status, sitting.reason),
            *map(_time, (sitting.entered_at, sitting.ended_at)),
            *(sitting.bot, sitting.excluded_reason),
            *(ids.get(sitting.id, ("", "")) if ids else ()),
            *map(given.get, asked),
            *(values[place] for values in means.values()),
            *map(sitting.parameters.get, kept),
            sitting.origin,
        ]

    before = ["sitting", "rater", "source", "status", "reason", "entered_at", "ended_at"]
    before += ["bot", "excluded_reason", *["worker_id", "session_id"] * bool(ids)]
    header = [*_ours(before, asked, "of_sitting"), *asked, *means]
    header += [*(f"url: {name}" for name in kept), "origin"]
    return Sheet(header, last_rows=(row(*each) for each in enumerate(sittings)))
