"""Our own `export --format jsonl`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from pydantic import ValidationError

from analysis.dataset import Dataset
from analysis.records import (
    READABLE_VERSIONS,
    RECORD_VERSION,
    VOTES,
    Answer,
    Dialogue,
    Outcome,
    Record,
    Shown,
    Sitting,
    Study,
    Trial,
)
from chatbots.errors import UserError
from chatbots.files.json_records import Located, faults_at
from surveys.study_file.protocol import Protocol


class _Line(Record):
    record: Literal["study", "sitting", "dialogue", "trial"]


class SeatRating(Record):
    """A person's rating of their own chat, as an export repeats it on their seat."""

    outcome: Outcome | None = None
    reason: str = ""
    rater: str = ""
    sitting: str = ""
    order: int = 0
    flags: tuple[str, ...] = ()
    answers: tuple[Answer, ...] = ()


def read_export(records: Sequence[Located]) -> Dataset:
    dataset: Dataset | None = None
    seen = set()
    trials: list[tuple[str, Trial]] = []
    chats: list[tuple[str, Dialogue, Any]] = []
    for place, record in records:
        _check_version(place, record)
        with faults_at(place):
            kind = _Line.model_validate(record).record
            if (kind == "study") != (dataset is None):
                raise UserError(
                    f"{place}: an export has one study record, on its first line. "
                    "Export the study again, and report on one export at a time."
                )
            if dataset is None:
                dataset = _head(record)
            elif (kind, str(record.get("id"))) in seen:
                dataset.skipped["a copy of an earlier record"] += 1
            elif kind == "sitting":
                dataset.sittings.append(Sitting.model_validate(record))
            elif kind == "trial":
                trials.append((place, Trial.model_validate(record)))
            else:
                dataset.dialogues.append(dialogue := Dialogue.model_validate(record))
                if not dialogue.is_stored:  # A transcript that checks raters may be from any bot.
                    _check_bot(place, dialogue.bot, dataset.study)
                    chats.append((place, dialogue, record["seats"]))
            seen.add((kind, str(record.get("id"))))
    assert dataset is not None
    in_trials = {each.dialogue for _, trial in trials if not trial.is_judge for each in trial.shown}
    for place, dialogue, seats in chats:
        if dialogue.id not in in_trials:
            with faults_at(place):
                trials += [(place, trial) for trial in _trials_on_seats(dialogue, seats)]
    dialogues = {dialogue.id: dialogue for dialogue in dataset.dialogues}
    for place, trial in trials:
        if all(shown.dialogue in dialogues for shown in trial.shown if shown.dialogue):
            _check_trial(place, trial, dialogues, dataset.study)
            dataset.trials.append(trial)
        else:
            dataset.skipped["a trial whose dialogue is not in the file"] += 1
    return dataset


def _head(record: dict[str, Any]) -> Dataset:
    """The ratings stay readable without the protocol, which may need a type that we lack."""
    protocol, notes = None, []
    try:
        protocol = Protocol.model_validate(record["protocol"]) if record.get("protocol") else None
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"][:2])) or "its settings"
        notes.append(
            f"This installation does not understand the study file in the export ({key}), so the "
            "report leaves out its methods, its planned comparisons and its stopping rule."
        )
    return Dataset(Study.model_validate(record | {"protocol": protocol}), [], notes=notes)


def _check_version(place: str, record: Any) -> None:
    if isinstance(record, dict) and record.get("version") not in READABLE_VERSIONS:
        raise UserError(
            f"{place}: this record has version {record.get('version')}, and this release reads "
            f"versions up to {RECORD_VERSION}. Upgrade evalsite to read a newer export."
        )


def _trials_on_seats(dialogue: Dialogue, seats: Sequence[Any]) -> Iterator[Trial]:
    """Version 1 had no trials, and held each rating only on its rater's seat."""
    shared = dialogue.model_dump(
        include={"origin", "excluded_reason", "task", "item", "started_at", "ended_at", "source"}
    )
    for side, rating in enumerate(map(SeatRating.model_validate, seats)):
        if rating.outcome:
            shown = Shown(dialogue=dialogue.id, judged=1 - side, answers=rating.answers)
            own = rating.model_dump(exclude={"answers"})
            yield Trial(id=f"{dialogue.id}:{side}", shown=(shown,), **shared, **own)


def _check_trial(place: str, trial: Trial, dialogues: Mapping[str, Dialogue], study: Study) -> None:
    _check_answers(place, trial.answers, study)
    for shown in trial.shown:
        _check_answers(place, shown.answers, study)
        if not shown.dialogue:
            _check_bot(place, shown.bot, study)
        length = len(dialogues[shown.dialogue].messages) if shown.dialogue else 0
        for answer in shown.answers:
            if answer.message is not None and answer.message >= length:
                raise UserError(
                    f"{place}: an answer is about message {answer.message}, which is missing. "
                    "Mend the record."
                )


def _check_bot(place: str, bot: str, study: Study) -> None:
    if bot not in study.bots:
        raise UserError(f"{place}: the study has no bot {bot!r}. Mend the record.")


def _check_answers(place: str, answers: Iterable[Answer], study: Study) -> None:
    questions = {question.name: question for question in study.questions}
    for answer in answers:
        if answer.value is None or not (question := questions.get(answer.question)):
            continue
        if question.is_numeric and not isinstance(answer.value, int | float):
            wanted = "a number"
        elif question.is_vote and answer.value not in VOTES:
            wanted = f"one of {', '.join(VOTES)}"
        elif question.holds == "options" and not isinstance(answer.value, tuple):
            wanted = "a list of options"
        else:
            continue
        raise UserError(f"{place}: {answer.question} must be {wanted}. Mend the record.")
