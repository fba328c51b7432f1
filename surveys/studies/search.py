"""Finding dialogues by their words.

Text is compared here and not in the database, because SQLite ignores case only in ASCII, and
neither it nor a plain PostgreSQL ignores accents.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator

from surveys.models import Answer, Message, Study, Trial

SHOWN = "showings__seat__dialogue"  # From a trial.
_ACCENTS = re.compile("[\u0300-\u036f]")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


def fold(text: str) -> str:
    """The text in lower case, without accents, and with straight quotes and single spaces."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).translate(_STRAIGHT_QUOTES)
    return " ".join(text.casefold().split())


def search_terms(query: str) -> set[str]:
    """Each word is a term, and so is each phrase in double quotes."""
    return {phrase or word for phrase, word in re.findall(r'"([^"]+)"|(\S+)', fold(query))}


def search_dialogues(
    study: Study, origin: str, query: str, mask: Callable[[str], str] | None = None
) -> dict[int, str]:
    """The dialogues that hold every term, anywhere, each with the text that holds the most.

    With a `mask`, neither what it hides nor any platform id can be found.
    """
    terms = search_terms(query)
    found: dict[int, set[str]] = defaultdict(set)
    best: dict[int, tuple[int, str]] = {}
    for dialogue, stored in _texts(study, origin):
        text = mask(stored) if mask else stored
        folded = fold(text)
        if hits := {term for term in terms if term in folded}:
            found[dialogue] |= hits
            if len(hits) > best.get(dialogue, (0, ""))[0]:
                best[dialogue] = len(hits), text
    for dialogue, *names in Trial.objects.of(study, origin).values_list(
        SHOWN,
        f"{SHOWN}__name",
        "participation__rater",
        *([] if mask else ["participation__worker_id"]),
    ):
        found[dialogue] |= terms.intersection(map(fold, names))
    return {pk: best.get(pk, (0, ""))[1] for pk, hits in found.items() if hits == terms}


def _texts(study: Study, origin: str) -> Iterator[tuple[int, str]]:
    """Messages and written answers. One about a whole sitting belongs to each of its dialogues."""
    messages = Message.objects.filter(dialogue__study=study, dialogue__origin__in=(origin, ""))
    yield from messages.values_list("dialogue", "text").iterator()
    answers = Answer.objects.filter(participation__study=study, participation__origin=origin)
    for rows in (
        answers.exclude(seat=None).values_list("seat__dialogue", "value", "reason"),
        answers.exclude(trial=None).values_list(f"trial__{SHOWN}", "value", "reason"),
        answers.about_sitting().values_list(f"participation__trials__{SHOWN}", "value", "reason"),
    ):
        for dialogue, *written in rows.iterator():
            if dialogue is not None:
                yield from ((dialogue, text) for text in written if text and isinstance(text, str))
