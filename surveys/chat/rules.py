"""What a worker may send."""

from collections.abc import Sequence
from functools import lru_cache

from django.utils.translation import gettext as _

from chatbots.errors import UserError
from chatbots.text import comparable_units, count_units_as_words, count_words
from surveys.study_file.chat import Chat

# A sentence still counts as copied if only these words are added or dropped.
FILLER = frozenset({"i", "m", "im", "am", "my", "a", "an", "the"})
SHORTEST_COPY = 3  # Words. A fact shorter than this is hard to say in any other way.


class MessageRefused(UserError):
    """Its text is for the worker."""


def check_message(text: str, rules: Chat, persona: Sequence[str]) -> None:
    if len(text) > rules.max_chars:
        too_long = _("Please keep your message under %(most)s characters.")
        raise MessageRefused(too_long % {"most": rules.max_chars})
    words = count_words(text)
    if words < rules.min_words:
        if rules.min_words == 1:
            raise MessageRefused(_("Please write at least one word."))
        too_few = _("Please write at least %(least)s words.")
        raise MessageRefused(too_few % {"least": rules.min_words})
    if words > rules.max_words:
        too_many = _("Please use at most %(most)s words. This message has %(words)s.")
        raise MessageRefused(too_many % {"most": rules.max_words, "words": words})
    if rules.refuse_copied_persona and (fact := copied_fact(text, persona)):
        copied = _("Please say this in your own words instead of copying “%(fact)s”")
        raise MessageRefused(copied % {"fact": fact})


def copied_fact(text: str, persona: Sequence[str]) -> str | None:
    """The fact that `text` repeats word for word, whatever its case and punctuation."""
    units = comparable_units(text)
    said = _spaced(units), _spaced(_without_filler(units))
    for fact in persona:
        if any(copy and copy in own for copy, own in zip(_copies(fact), said, strict=True)):
            return fact
    return None


@lru_cache(maxsize=4096)
def _copies(fact: str) -> list[str]:
    """The fact with and without filler words, each empty if it is too short to count."""
    units = comparable_units(fact)
    forms = units, _without_filler(units)
    return [_spaced(form) if count_units_as_words(form) >= SHORTEST_COPY else "" for form in forms]


def _without_filler(units: list[str]) -> list[str]:
    return [unit for unit in units if unit not in FILLER]


def _spaced(units: list[str]) -> str:
    return f" {' '.join(units)} "
