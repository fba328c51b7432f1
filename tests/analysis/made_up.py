"""Made-up studies and logs, built without a database."""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import Field

from analysis import records
from analysis.dataset import Dataset
from analysis.readers.database import measures_of
from chatbots.discovery import build_fact_pool
from chatbots.personas import builtin_personas
from surveys.study_file.reading import parse_study_file
from tests.support.studies import study_text

START = datetime(2026, 1, 5, tzinfo=UTC)
PERSONAS = builtin_personas()[:20]
FACTS = [fact for persona in PERSONAS for fact in persona]
REPLIES = ["What do you do for fun?", "That is nice to hear.", "Do you have any pets?", "I see."]


def study_record(toml_text="", **keys):
    protocol = parse_study_file(toml_text or study_text(**keys), Path.cwd()).protocol
    stored = protocol.model_dump(mode="json")
    parts = {key: stored[key] for key in ("name", "questions", "contrasts")}
    parts["measures"] = measures_of(protocol)
    return records.Study(**parts, bots=tuple(stored["bots"]), currency="USD", protocol=protocol)


def chat(rng, persona, turns):
    """The person gives away a fact now and then."""
    lines = [*persona, "That sounds good to me.", "I am not sure about that.", "Oh, how nice!"]
    return [text for _ in range(turns) for text in (rng.choice(lines), rng.choice(REPLIES))]


class RatedChat(records.Dialogue):
    """A dialogue that carries its trial, until `dataset` files the two apart."""

    trial: records.Trial = Field(exclude=True)


def dialogue(number, bot, rater, given, *, turns=0, lateness=0.0, rating=(), **fields):
    """`given` maps questions to values. With turns, both sides get a persona."""
    rng = random.Random(number)
    own, other = rng.sample(PERSONAS, 2) if turns else ((), ())
    pool = build_fact_pool(own, FACTS, number) if turns else ()
    seats = [
        {"kind": "human", "persona": own, "fact_pool": pool},
        {"kind": "bot", "persona": other},
    ]
    messages = [
        {"seat": i % 2, "text": text, "lateness": lateness if i % 2 else None}
        for i, text in enumerate(chat(rng, own, turns) if turns else ["Hello there.", "Hi!"])
    ]
    shared = {key: fields[key] for key in fields.keys() & {"origin", "task", "item", "source"}}
    shared |= {"sitting": str(number), **dict(rating)}
    rated = trial(number, rater, {str(number): given}, **shared)
    return RatedChat(id=str(number), bot=bot, seats=seats, messages=messages, trial=rated, **fields)


def sitting(number, rater, status="finished", minutes=10.0, **fields):
    times = {"entered_at": START, "consented_at": START}
    times["ended_at"] = START + timedelta(minutes=minutes)
    defaults = {"origin": "live", "source": "prolific", "pay": 200, **times}
    return records.Sitting(id=str(number), rater=rater, status=status, **defaults | fields)


def dataset(study, chats, sittings=None):
    """By default with one sitting for each chat."""
    trials = [each.trial for each in chats]
    if sittings is None:
        ends = {"rated": "finished", "left": "abandoned", "in_progress": "under_way"}
        sittings = [sitting(t.id, t.rater, ends[t.outcome], origin=t.origin) for t in trials]
    return Dataset(study, chats, sittings, trials=trials)


def see_record(number, bot="alpha", rater=None, turns=2, **results):
    rng = random.Random(number)
    own, other = rng.sample(PERSONAS, 2)
    speakers = ["human_evaluator", "model"] * turns
    return {
        "assignment_id_hashed": f"chat{number}",
        "model_name": bot,
        "evaluator_id_hashed": rater or f"rater{number % 5}",
        "human_persona": "\n".join(own),
        "model_persona": "\n".join(other),
        "dialog": [
            {"speaker": speaker, "text": text}
            for speaker, text in zip(speakers, chat(rng, own, turns), strict=True)
        ],
        "evaluation_results": {"enjoy": rng.randint(1, 4), "persona_guess": number % 2} | results,
    }


def write_lines(path, items):
    path.write_text("".join(json.dumps(item) + "\n" for item in items))
    return path


def plain_study(bots=("alpha", "beta"), **questions):
    """A study without a study file. Each question is given by its type, or by its fields."""
    fields = {n: q if isinstance(q, dict) else {"type": q} for n, q in questions.items()}
    asked = [records.Question(name=name, **each) for name, each in fields.items()]
    return records.Study(name="made-up", bots=bots, questions=asked)


def stored(name, bot, reply="Hi!", **fields):
    messages = [{"seat": 0, "text": f"Hello, {name}."}, {"seat": 1, "text": reply}]
    seats = [{"kind": "human"}, {"kind": "bot"}]
    return records.Dialogue(
        id=name, bot=bot, seats=seats, messages=messages, is_stored=True, **fields
    )


def answers(values):
    return [
        {"question": name, **(value if isinstance(value, dict) else {"value": value})}
        for name, value in dict(values).items()
    ]


def trial(number, rater, shown, votes=(), **fields):
    """`shown` maps the id of each dialogue to the answers about it."""
    sides = [{"dialogue": name, "answers": answers(given)} for name, given in shown.items()]
    return records.Trial(id=str(number), rater=rater, shown=sides, answers=answers(votes), **fields)
