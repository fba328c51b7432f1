"""Answers that are words, such as "Agree" or "4 - Agree", as numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence

Scale = tuple[str, ...]  # Its words from lowest to highest. The first counts as 1.

NEUTRAL = "neutral"
POLES = [
    ("disagree", "agree"),
    ("dissatisfied", "satisfied"),
    ("unlikely", "likely"),
    ("bad", "good"),
    ("difficult", "easy"),
]
# How each half of a two-sided scale is graded, from its end inwards. Five points come first.
GRADES = [
    *((end, mild) for mild in ("", "somewhat") for end in ("strongly", "very", "extremely")),
    ("completely", ""),
    *((end, "", mild) for mild in ("somewhat", "slightly") for end in ("strongly", "very")),
    *((end, "moderately", "slightly") for end in ("strongly", "very", "extremely")),
]
ONE_SIDED = [
    ("not at all", low, middle, "very", "extremely")
    for low in ("slightly", "a little")
    for middle in ("moderately", "somewhat")
]
FIXED: list[Scale] = [
    *(
        (f"very {low}", low, middle, "good", top)
        for low in ("poor", "bad")
        for middle in ("fair", "average", "acceptable", "ok", "okay", NEUTRAL)
        for top in ("very good", "excellent")
    ),
    ("poor", "fair", "good", "very good", "excellent"),
    ("terrible", "poor", "average", "good", "excellent"),
    ("never", "rarely", "sometimes", "often", "always"),
    ("never", "sometimes", "about half the time", "most of the time", "always"),
]

_NUMBER = r"([-+]?\d{1,3})"
_WORDS = r"([^\W\d_].{0,80}?)"
_NUMBER_FIRST = re.compile(rf"{_NUMBER}(?: ?[-–—=:.)] ?{_WORDS}| ?\({_WORDS}\)| (stars?))")
_NUMBER_LAST = re.compile(rf"{_WORDS} ?\({_NUMBER}\)")


def split_label(text: str) -> tuple[str, str] | None:
    """The number and the words of "4 - Agree", "4 (Agree)" or "Agree (4)"."""
    if found := _NUMBER_FIRST.fullmatch(text):
        return found[1], found[2] or found[3] or found[4]
    found = _NUMBER_LAST.fullmatch(text)
    return (found[2], found[1]) if found else None


def plain(text: str) -> str:
    text = " ".join(text.casefold().replace("_", " ").rstrip(".").split())
    if text.startswith("neither") or text == "undecided":
        return NEUTRAL
    return re.sub(r"^not (.+) at all$", r"not at all \1", text)


def scales_for(answers: Iterable[str], given: Sequence[Scale] = ()) -> list[Scale]:
    """The scales that these answers might come from, the likeliest first."""
    return [*(tuple(map(plain, scale)) for scale in given), *_known(set(map(plain, answers)))]


def _known(answers: set[str]) -> Iterator[Scale]:
    adjectives = sorted({answer.rpartition(" ")[2] for answer in answers})
    negated = [(word, re.sub("^(un|dis|in|im|ir)", "", word)) for word in adjectives]
    # A grade or the opposite word must be there too, or any word that starts so would pass.
    is_graded = any(" " in answer for answer in answers)
    poles = [(low, high) for low, high in negated if low != high and (is_graded or high in answers)]
    yield from FIXED
    for low, high in POLES + poles:
        for grades in GRADES:
            lower = [f"{grade} {low}".strip() for grade in grades]
            upper = [f"{grade} {high}".strip() for grade in reversed(grades)]
            yield (*lower, NEUTRAL, *upper)
    for adjective in ("", *adjectives):
        yield from (tuple(f"{grade} {adjective}".strip() for grade in each) for each in ONE_SIDED)


KNOWN_WORDS = {word for scale in _known(set()) for word in scale}
