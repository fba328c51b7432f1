"""Finding dialogues by their words.

Text is compared here and not in the database, because SQLite ignores case only in ASCII, and
neither it nor a plain PostgreSQL ignores accents.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

from chatbots.conversation import Step
from surveys.models import Answer, Message, Study, Trial
from surveys.models.fields import storable

SHOWN = "showings__seat__dialogue"  # From a trial.
LEAD_IN = 15  # Characters before the first hit. A list has room for only a few words of an excerpt.
EXCERPT_CHARS = 600
_ACCENTS = re.compile("[\u0300-\u036f]")
_QUOTES = re.compile("[‘’“”]")


def fold(text: str) -> str:
    """The text in lower case, without accents, and with straight quotes and single spaces."""
    return " ".join(_plain(text).split())


def _plain(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return _QUOTES.sub(lambda quote: "'" if quote[0] in "‘’" else '"', bare).casefold()


def search_terms(query: str) -> set[str]:
    """Each word is a term, and so is each phrase in double quotes."""
    return {phrase or word for phrase, word in re.findall(r'"([^"]+)"|(\S+)', fold(query))}


def search_dialogues(
    study: Study, query: str, mask: Callable[[str], str] | None = None
) -> dict[int, str]:
    """The dialogues that hold every term, anywhere, each with the text that holds the most.

    With a `mask`, neither what it hides nor any platform id can be found.
    """
    terms = search_terms(query)
    # Most texts hold no term, which one word of each shows without the work of folding spaces.
    words = [max(term.split() or [term], key=len) for term in terms]
    may_hold = re.compile("|".join(map(re.escape, words))).search
    found: dict[int, set[str]] = defaultdict(set)
    best: dict[int, tuple[int, str]] = {}
    complete: set[int] = set()
    for dialogue, stored in _texts(study):
        if dialogue in complete or not may_hold(_plain(stored)):
            continue
        text = mask(stored) if mask else stored
        folded = fold(text)
        if hits := {term for term in terms if term in folded}:
            found[dialogue] |= hits
            if len(hits) > best.get(dialogue, (0, ""))[0]:
                best[dialogue] = len(hits), _excerpt(text, min(map(folded.find, hits)))
            if hits == terms:
                complete.add(dialogue)
    for dialogue, *names in _names(study, with_platform_ids=not mask):
        found[dialogue] |= terms.intersection(map(fold, names))
    return {pk: best.get(pk, (0, ""))[1] for pk, hits in found.items() if hits == terms}


def _excerpt(text: str, hit: int) -> str:
    """`hit` counts folded characters, which are nearly those of the text with single spaces."""
    if hit <= 2 * LEAD_IN:
        return text[:EXCERPT_CHARS]
    return "…" + " ".join(text.split())[hit - LEAD_IN : hit + EXCERPT_CHARS]


def _names(study: Study, with_platform_ids: bool) -> Iterator[Collection[Any]]:
    """A dialogue's id, and names that find it only as a whole."""
    yield from study.dialogues.exclude(name="").values_list("pk", "name")
    people = ["participation__rater", *["participation__worker_id"] * with_platform_ids]
    trials = Trial.objects.filter(participation__study=study)
    yield from (row for row in trials.values_list(SHOWN, *people) if row[0] is not None)


def _texts(study: Study) -> Iterator[tuple[int, str]]:
    """Messages, steps and written answers. One about a sitting belongs to each of its dialogues."""
    messages = Message.objects.filter(dialogue__study=study).order_by("dialogue", "position")
    yield from messages.values_list("dialogue", "text").iterator()
    with_steps = messages.exclude(steps=[]).values_list("dialogue", "steps")
    for dialogue, steps in with_steps.iterator(chunk_size=20):  # A result can be very long.
        yield from ((dialogue, _step_text(Step(**step))) for step in steps)
    numeric = [each.name for each in study.protocol.questions if each.type in ("scale", "slider")]
    answers = Answer.objects.filter(participation__study=study).order_by()
    answers = answers.exclude(question__in=numeric, reason="")
    for rows in (
        answers.exclude(seat=None).values_list("seat__dialogue", "value", "reason"),
        answers.exclude(trial=None).values_list(f"trial__{SHOWN}", "value", "reason"),
        answers.about_sitting().values_list(f"participation__trials__{SHOWN}", "value", "reason"),
    ):
        for dialogue, *texts in rows.iterator():
            if dialogue is not None:
                yield from ((dialogue, text) for text in texts if text and isinstance(text, str))


def _step_text(step: Step) -> str:
    if step.kind != "tool":
        return step.text
    return f"{step.name}({_unescaped(step.arguments)}) {_unescaped(step.result or '')}"


def _unescaped(text: str) -> str:
    """JSON often spells an accent or a Chinese character as an escape, which nobody would type."""
    if "\\u" in text:
        with suppress(ValueError, RecursionError):
            return storable(json.dumps(json.loads(text), ensure_ascii=False))
    return text
