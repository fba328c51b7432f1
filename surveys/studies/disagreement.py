"""Which transcripts their raters disagree about most."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from math import comb
from statistics import fmean
from typing import Any, NamedTuple

from surveys.models import Answer, Showing, Study, Trial

COMPARABLE = ("scale", "slider", "choice", "checklist", "span", "vote")
OTHER_SIDE = {"a": "b", "b": "a"}


class Disagreement(NamedTuple):
    score: float  # From 0 if all answered alike, to 1 if any two were as far apart as can be.
    question: str  # The one on which they were furthest apart.


def disagreements(study: Study, origin: str) -> dict[int, Disagreement]:
    """By the id of each transcript that two people rated, with the most disputed first.

    Each question counts equally, however many replies or steps it was asked about.
    """
    questions = {q.name: q for q in study.protocol.questions if q.type in COMPARABLE}
    given: dict[tuple[int, str, Hashable], list[Any]] = defaultdict(list)
    for dialogue, name, place, value in _answers(study, origin):
        if name in questions and value is not None:
            given[dialogue, name, place].append(value)
    distances: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (dialogue, name, _), values in given.items():
        if len(values) > 1:
            distances[dialogue][name].append(_mean_distance(questions[name], values))
    found = {}
    for dialogue, own in distances.items():
        means = {name: fmean(each) for name, each in own.items()}
        found[dialogue] = Disagreement(fmean(means.values()), max(means, key=means.__getitem__))
    return dict(sorted(found.items(), key=lambda each: (-each[1].score, -each[0])))


def _answers(study: Study, origin: str) -> Iterator[tuple[int, str, Hashable, Any]]:
    """The dialogue, the question, what in the dialogue it was about, and the value."""
    trials = Trial.objects.of(study, origin).counted().rated()
    showings = Showing.objects.filter(trial__in=trials).order_by("position")
    counted, shown = set(), defaultdict(list)
    rows = showings.values_list("trial", "trial__participation", "seat", "seat__dialogue")
    for trial, worker, seat, dialogue in rows:
        counted.add((worker, seat))
        shown[trial].append(dialogue)
    answers = Answer.objects.filter(participation__study=study, participation__origin=origin)
    fields = ("participation", "seat", "seat__dialogue", "question", "value", "message", "step")
    for worker, seat, dialogue, name, value, *place in answers.order_by().values_list(*fields):
        if (worker, seat) in counted:
            yield dialogue, name, tuple(place), value
    votes = answers.exclude(trial=None).values_list("trial", "question", "turn", "value")
    for trial, name, turn, vote in votes:
        if len(pair := shown[trial]) == 2 and isinstance(vote, str):
            # Two transcripts may be shown on either side, so each sees the vote as if it were A.
            yield pair[0], name, (pair[1], turn), vote
            yield pair[1], name, (pair[0], turn), OTHER_SIDE.get(vote, vote)


def _mean_distance(question: Any, values: Sequence[Any]) -> float:
    """Over all pairs of raters."""
    counts = Counter(_point(question, value) for value in values)
    total = sum(
        counts[first] * counts[second] * _distance(first, second)
        for first, second in combinations(counts, 2)
    )
    return total / comb(len(values), 2)


def _point(question: Any, value: Any) -> float | frozenset[Any]:
    if question.type in ("scale", "slider"):
        return value / (question.max - question.min)
    if question.type == "vote":
        return {"a": 1.0, "b": 0.0}.get(value, 0.5)
    if question.type == "span":
        return frozenset(at for mark in value for at in range(mark["start"], mark["end"]))
    return frozenset(value if question.type == "checklist" else [value])


def _distance(first: Any, second: Any) -> float:
    """Sets of options or of characters differ by the share that only one of them holds."""
    if isinstance(first, frozenset):
        return len(first ^ second) / len(first | second)
    return abs(first - second)
