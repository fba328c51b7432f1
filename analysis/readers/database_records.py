"""Stored dialogues and their trials as records, in a fixed number of queries."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.models import F, QuerySet

from analysis import records
from surveys import models
from surveys.payments.exclusions import RETURNED

Groups = defaultdict[Any, list[Any]]
WITHDRAWN = "withdrawn"
ANSWER_FIELDS = ("question", "value", "correct", "reason")


def read_records(
    dialogues: QuerySet[models.Dialogue],
    trials: QuerySet[models.Trial] | None = None,
    *,
    platform_ids: bool = False,
) -> tuple[list[records.Dialogue], list[records.Trial]]:
    """The dialogues and `trials`, which by default are all those that show one of them."""
    if trials is None:
        shown = models.Showing.objects.filter(seat__dialogue__in=dialogues)
        trials = models.Trial.objects.filter(pk__in=shown.values("trial"))
    # Workers may be writing meanwhile. In this order, whatever a row implies is read after it.
    rated = read_trials(trials)
    reasons = {shown.dialogue: trial.excluded_reason for trial in rated for shown in trial.shown}
    return _dialogues(dialogues, reasons, platform_ids), rated


def exclusion(stored_reason: str) -> str:
    """Returning a study on its marketplace is how a participant withdraws there."""
    return WITHDRAWN if stored_reason == RETURNED else stored_reason


def grouped(rows: Iterable[Any], *keys: str) -> Groups:
    groups: Groups = defaultdict(list)
    for row in rows:
        groups[row[keys[0]] if len(keys) == 1 else tuple(row[key] for key in keys)].append(row)
    return groups


def _dialogues(
    chosen: QuerySet[models.Dialogue], excluded_reasons: dict[str, str], platform_ids: bool
) -> list[records.Dialogue]:
    dialogues = list(chosen.annotate(bot=F("arm__name"), task_name=F("task__name")).order_by("pk"))
    seats = models.Seat.objects.filter(dialogue__in=chosen).order_by("side").values()
    seats_of = grouped(map(_interned, seats.iterator()), "dialogue_id")
    # Messages are most of a study, so each row goes as soon as it is a record.
    stored, messages_of = {each.pk for each in dialogues if each.is_stored}, defaultdict(list)
    for row in models.Message.objects.filter(dialogue__in=chosen).values().iterator():
        messages_of[row["dialogue_id"]].append(_message(row, row["dialogue_id"] in stored))
    if not platform_ids:
        _hide_authors(dialogues, seats_of)
    return [
        _dialogue(each, seats_of[each.pk], messages_of[each.pk], excluded_reasons)
        for each in dialogues
    ]


def _interned(value: Any) -> Any:
    """Thousands of seats have the same facts and the same prompt, and one copy of each will do."""
    if isinstance(value, dict):
        return {key: _interned(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_interned, value))
    return sys.intern(value) if isinstance(value, str) else value


def _message(row: Any, is_stored: bool) -> records.Message:
    seat = row["position"] % 2
    if is_stored:  # Its times would only be those of the import.
        return records.Message(seat=seat, text=row["text"], steps=row["steps"])
    return records.Message(**row, seat=seat, sent_at=row["created_at"])


def _hide_authors(dialogues: list[Any], seats_of: Groups) -> None:
    """A log may have named them by their platform ids."""
    named = [(d.study_id, seat) for d in dialogues for seat in seats_of[d.pk] if seat["author"]]
    studies = models.Study.objects.in_bulk({study for study, _ in named})
    for study, seat in named:
        seat["author"] = studies[study].author_pseudonym(seat["author"])


def _dialogue(
    dialogue: Any, seats: list[Any], messages: list[Any], excluded_reasons: dict[str, str]
) -> records.Dialogue:
    """Stored fields that the record also has carry over by name."""
    first, second = (records.Seat(**seat) for seat in seats)
    shared = {
        "id": str(dialogue.pk),
        "bot": dialogue.bot,
        "task": dialogue.task_name or "",
        "seats": (first, second),
        "messages": tuple(messages),
    }
    if dialogue.is_stored:
        imported = ("item", "name", "source_ids", "expected", "log_outcome")
        shared |= {name: getattr(dialogue, name) for name in imported}
        return records.Dialogue(**shared, is_stored=True)
    ended, excluded_reason = dialogue.ended_at, excluded_reasons.get(str(dialogue.pk), "")
    if excluded_reason == WITHDRAWN:  # Its words stay stored until erased, but go no further.
        shared["messages"] = ()
    return records.Dialogue(
        **shared,
        origin=dialogue.origin,
        status=dialogue.status,
        reason=dialogue.reason,
        excluded_reason=excluded_reason,
        is_fallback=dialogue.is_fallback,
        seed=dialogue.seed,
        started_at=dialogue.started_at,
        ended_at=ended,
        seconds=(ended - dialogue.started_at).total_seconds() if ended else None,
    )


def read_trials(chosen: QuerySet[models.Trial]) -> list[records.Trial]:
    of_worker = ("rater", "origin", "status", "reason")
    trials = list(
        chosen.annotate(**{name: F(f"participation__{name}") for name in of_worker}).values()
    )
    showings = models.Showing.objects.filter(trial__in=chosen).values(
        "trial_id",
        "seat_id",
        side=F("seat__side"),
        dialogue=F("seat__dialogue"),
        task=F("seat__dialogue__task__name"),
        item=F("seat__dialogue__item"),
    )
    workers = chosen.values("participation")
    answers = models.Answer.objects.filter(participation__in=workers).values(
        "participation_id",
        "seat_id",
        "trial_id",
        "turn",
        "step",
        "message__position",
        *ANSWER_FIELDS,
    )
    flags = models.Flag.objects.filter(participation__in=workers).order_by("kind").values()
    showings_of = grouped(showings, "trial_id")
    answers_of = grouped(answers.iterator(), "participation_id", "seat_id", "trial_id")
    flags_of = grouped(flags, "participation_id")
    return [
        _trial(trial, showings_of[trial["id"]], answers_of, flags_of[trial["participation_id"]])
        for trial in trials
        if trial["id"] in showings_of  # In a control group, the sitting holds all that it says.
    ]


def _trial(trial: Any, showings: list[Any], answers_of: Groups, flags: list[Any]) -> records.Trial:
    worker = trial["participation_id"]
    has_withdrawn = trial["status"] == models.Participation.Status.WITHDRAWN
    has_left = has_withdrawn or trial["left_at"]
    if trial["excluded_reason"] == RETURNED:
        answers_of = defaultdict(list)
    shown = [
        records.Shown(
            dialogue=str(each["dialogue"]),
            judged=1 - each["side"],
            answers=_answers(answers_of[worker, each["seat_id"], None]),
        )
        for each in showings
    ]
    return records.Trial(
        **{name: trial[name] for name in _SAME_NAME},
        id=str(trial["id"]),
        shown=shown,
        sitting=str(worker),
        outcome="left" if has_left else "rated" if trial["rated_at"] else "in_progress",
        reason=WITHDRAWN if has_withdrawn else trial["reason"] if has_left else "",
        excluded_reason=exclusion(trial["excluded_reason"]),
        task=showings[0]["task"] or "",
        item=showings[0]["item"],
        flags=tuple(flag["kind"] for flag in flags),
        ended_at=trial["rated_at"] or trial["left_at"],
        answers=_answers(answers_of[worker, None, trial["id"]]),
    )


_SAME_NAME = ("rater", "origin", "order", "is_check", "started_at")


def _answers(rows: list[Any]) -> tuple[records.Answer, ...]:
    return tuple(records.Answer(**row, message=row["message__position"]) for row in rows)
