"""ParlAI's Conversations format, with one line per rater's view of an analysed dialogue."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from analysis.dataset import View
from analysis.exports.records import Piece, Records
from analysis.items import item_of
from analysis.records import SIMULATED_NOTICE, Sitting, Study
from analysis.rows import answer_of
from chatbots.readers.layouts.logged import PERSONA_GUESS
from chatbots.readers.layouts.parlai import SILENCE

PERSON = "human_evaluator"
IMPORTED = {"name", "source_ids", "expected", "log_outcome"}


def parlai_pieces(records: Records) -> Iterator[Piece]:
    name = f"{records.study.name}-parlai.jsonl"
    sittings = {sitting.id: sitting for sitting in records.sittings}
    yield name, ""
    for views in records.views_by_trial():
        for view in (view for view in views if view.standing == "analysed"):
            line = _conversation(records.study, view) | _beside(views, view)
            if view.dialogue.is_stored:
                line |= view.dialogue.model_dump(include=IMPORTED)
            if sitting := sittings.get(view.trial.sitting):
                line |= _about_worker(records.study, sitting)
            # ASCII only: ParlAI splits lines on characters such as U+2028 too.
            yield name, json.dumps(line) + "\n"


def _beside(views: Sequence[View], view: View) -> dict[str, Any]:
    """For a dialogue that was shown beside another."""
    if len(views) < 2:
        return {}
    other = views[1 - view.position].dialogue
    fields = {"question", "value", "turn", "reason"}
    votes = [answer.model_dump(include=fields) for answer in view.trial.answers]
    side = {"side": "ab"[view.position], "other_dialogue": other.id, "other_bot": other.bot}
    return {"side_by_side": side | {"answers": votes}}


def _about_worker(study: Study, sitting: Sitting) -> dict[str, Any]:
    asked = {question.name for question in study.questions if question.about == "worker"}
    answers = {
        study.column_of(a.question, a.when): a.value for a in sitting.answers if a.question in asked
    }
    found = {"worker_answers": answers, "url_parameters": sitting.parameters}
    return {key: values for key, values in found.items() if values}


def _conversation(study: Study, view: View) -> dict[str, Any]:
    dialogue = view.dialogue
    bot = f"{dialogue.bot} (partner)" if dialogue.bot in (PERSON, "context") else dialogue.bot
    turns: list[dict[str, Any]] = [
        {"id": PERSON if message.seat == view.side else bot, "text": message.text}
        | ({"steps": [step.as_json() for step in message.steps]} if message.steps else {})
        for message in dialogue.messages
    ]
    ratings = {}
    for question in study.questions:
        if question.is_rating and question.about == "reply":
            for answer in view.answers_to(question.name):
                turns[answer.message or 0].setdefault("ratings", {})[question.name] = answer.value
        elif question.is_rating or question.type == "persona_guess":
            ratings[question.name if question.is_rating else PERSONA_GUESS] = answer_of(
                view, question
            )
    if turns and turns[0]["id"] == bot:  # ParlAI pairs turns by position, the person first.
        turns.insert(0, {"id": PERSON, "text": SILENCE})
    others = {q.name for q in study.questions if not (q.is_rating or q.type == "persona_guess")}
    personas = (view.seat.persona, view.partner.persona)
    return {
        "dialog": [turns[start : start + 2] for start in range(0, len(turns), 2)],
        "context": [
            {"id": "context", "text": "\n".join(f"your persona: {fact}" for fact in persona)}
            for persona in personas
            if persona
        ],
        "dialogue": dialogue.id,
        "bot": dialogue.bot,
        "rater": view.trial.rater,
        "origin": view.trial.origin,
        "task": view.task,
        "item": item_of(view),
        "trial": view.trial.id,
        "personas": personas,
        "fact_pool": view.seat.fact_pool,
        "ratings": ratings,
        "other_answers": [
            answer.model_dump(include={"question", "value", "message", "step"})
            for answer in view.answers
            if answer.question in others
        ],
    } | ({"notice": SIMULATED_NOTICE} if view.trial.origin == "simulated" else {})
