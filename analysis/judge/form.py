"""The answers that a judge is asked for, and reading them from its reply."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from analysis.dataset import View
from analysis.records import VOTES, Answer, Question, Study
from chatbots.tables import column_key

MOST_OBJECTS = 200  # In one reply. Each opening brace costs a try at parsing.
ANSWER_KEYS = ("answer", "score", "rating", "value")

_LINE = re.compile(r"^[\s*\"'`-]*([\w.]+)[*\"'`]*\s*[:=]\s*(.+?),?\s*$", re.MULTILINE)
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?)(?:\s*(?:/|out of)\s*(\d+)|\s+[-–=(]\s*[^\W\d]\D*)?")


@dataclass(frozen=True)
class Field:
    """One answer that is wanted."""

    question: Question
    settings: Mapping[str, Any]  # The question's keys in the study file.
    turn: int | None = None  # Counts the partner's replies from 1, for an answer about one.
    message: int | None = None  # The position of that reply in the transcript.
    personas: tuple[tuple[str, ...], ...] = ()  # For a persona guess, those to choose from.
    truth: tuple[str, ...] = ()  # The right one, which is never sent.

    @property
    def key(self) -> str:
        return self.question.name if self.turn is None else f"{self.question.name}.{self.turn}"

    @property
    def place(self) -> tuple[str, int | None, int | None]:
        """The question, message and turn of its answer."""
        return self.question.name, self.message, self.turn if self.question.is_vote else None

    @property
    def votes(self) -> list[str]:
        """Those that workers are offered too."""
        return [vote for vote in VOTES if self.settings.get(vote, True)]


def can_judge(question: Question) -> bool:
    """Free text cannot be checked against people's, and a sitting is a person's own."""
    has_value = question.holds in ("number", "option", "options")
    is_comparable = has_value or question.type == "persona_guess"
    return question.is_vote or (question.is_about_dialogue and is_comparable)


def fields_for(shown: Sequence[View], study: Study) -> list[Field]:
    """Two dialogues get the votes. Everything else is asked about each of them alone."""
    view, fields = shown[0], []
    replies = [i for i, message in enumerate(view.dialogue.messages) if message.seat != view.side]
    asked = study.protocol.questions if study.protocol else ()
    settings = {each.name: each.model_dump(mode="json") for each in asked}
    for question in study.questions:
        field = partial(Field, question, settings.get(question.name, {}))
        if not can_judge(question) or question.is_vote != (len(shown) == 2):
            continue
        if question.bots and not all(each.dialogue.bot in question.bots for each in shown):
            continue
        if question.about == "turn":
            turns = min(len(each.replies) for each in shown)
            fields += [field(turn) for turn in range(1, turns + 1)]
        elif question.about == "reply":
            fields += [field(turn, at) for turn, at in enumerate(replies, 1)]
        elif question.type != "persona_guess":
            fields.append(field())
        elif options := view.dialogue.seats[view.side].guess_options:
            fields.append(field(personas=options, truth=view.partner.persona))
    return fields


def read_answers(reply: str, fields: Sequence[Field], shown: Sequence[View]) -> list[Answer]:
    """The valid answers in a reply. An answer outside its scale or its options is dropped."""
    messages = [message for view in shown for message in view.dialogue.messages]
    steps = [f"{s.text} {s.arguments} {s.result}" for each in messages for s in each.steps]
    transcripts = " ".join([*(message.text for message in messages), *steps])
    given = _given(reply, fields, transcripts)
    answers = (_answer(field, given.get(_plain(field.key))) for field in fields)
    return [answer for answer in answers if answer]


def _plain(key: str) -> str:
    return key.strip().casefold().replace(" ", "_")


def _given(reply: str, fields: Sequence[Field], transcripts: str) -> dict[str, Any]:
    keys = {_plain(field.key) for field in fields}
    objects = list(_objects(reply, keys))
    if not objects and (lines := {_plain(key): text for key, text in _LINE.findall(reply)}):
        return lines
    if not objects:
        return {keys.pop(): reply} if len(keys) == 1 else {}
    # A judge may quote answers that a transcript told it to give. Those are not its own.
    planted = column_key(transcripts)
    own = [each for text, each in objects if column_key(text) not in planted]
    if own:
        return own[-1]
    return objects[-1][1] if len(column_key(reply)) <= len(column_key(objects[-1][0])) + 4 else {}


def _objects(reply: str, keys: set[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each JSON object of answers, with its text. A list or an object by turn is flattened."""
    decoder, read_until = json.JSONDecoder(), 0
    for opening in list(re.finditer(r"\{", reply))[:MOST_OBJECTS]:
        if opening.start() < read_until:  # Reasons or confidences may stand under the same keys.
            continue
        with suppress(ValueError, RecursionError):
            found, end = decoder.raw_decode(reply, opening.start())
            flat = {_plain(key): value for key, value in found.items()}
            for key, value in list(flat.items()):
                parts = dict(enumerate(value, 1)) if isinstance(value, list) else value
                if isinstance(parts, dict):
                    flat = {f"{key}.{turn}": each for turn, each in parts.items()} | flat
            if keys & flat.keys():
                read_until = end
                yield reply[opening.start() : end], flat


def _answer(field: Field, given: Any) -> Answer | None:
    question = field.question
    if isinstance(given, dict):  # As in {"score": 4, "reason": "It was kind."}.
        given = next((each for key, each in given.items() if _plain(key) in ANSWER_KEYS), None)
    value = None if given is None else _value(field, given)
    if value is None:
        return None
    if field.personas:
        is_right = set(field.personas[value]) == set(field.truth)
        return Answer(question=question.name, value=value, correct=is_right)
    name, message, turn = field.place
    return Answer(question=name, value=value, message=message, turn=turn)


def _value(field: Field, given: Any) -> Any:
    question, text = field.question, str(given).strip(" \n\"'`*.")
    if question.is_vote:
        votes = {column_key(vote): vote for vote in field.votes}
        return votes.get(re.sub(r"^(conversation|partner)", "", column_key(text)))
    if field.personas:
        return {str(n + 1): n for n in range(len(field.personas))}.get(text)
    if question.is_numeric:
        return _number(question, text)
    if question.holds == "option":
        return _option(question, {"True": "yes", "False": "no"}.get(repr(given), text))
    ticked = [_option(question, str(each)) for each in _as_list(given)]
    return None if None in ticked else tuple(o for o in question.options if o in ticked)


def _number(question: Question, text: str) -> float | None:
    labels = {label.casefold(): point for point, label in question.labels.items()}
    if not (found := _NUMBER.fullmatch(text)):
        return labels.get(text.casefold())
    number = float(found[1])
    is_low = question.min is not None and number < question.min
    is_high = question.max is not None and number > question.max
    if is_low or is_high or (found[2] and float(found[2]) != question.max):
        return None
    return int(number) if number.is_integer() else number


def _option(question: Question, text: str) -> str | None:
    if text in question.options:
        return text
    alike = [option for option in question.options if column_key(option) == column_key(text)]
    return alike[0] if len(alike) == 1 else None


def _as_list(given: Any) -> list[Any]:
    with suppress(ValueError, TypeError, RecursionError):
        given = json.loads(given)
    return given if isinstance(given, list) else [given]
