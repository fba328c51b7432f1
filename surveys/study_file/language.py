"""A study's language, and its own wording of what workers read.

The translations are ordinary Django catalogues in surveys/locale.
"""

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Protocol

from django.conf.locale import LANG_INFO
from django.utils.translation import pgettext, trans_real
from pydantic import AfterValidator

ENGLISH = "en"
# The languages that ship, each with Django's code for it.
SHIPPED = {"en": "en", "de": "de", "es": "es", "fr": "fr", "ja": "ja", "zh": "zh-hans", "ar": "ar"}
SIMPLIFIED_CHINESE = ("zh", "zh-cn", "zh-sg", "zh-hans", "chinese", "中文", "简体中文")

# The catalogues' context for the texts that we supply for a study file: defaults and presets.
STUDY_TEXT = "study file"

_CODES_BY_NAME = {
    str(info[key]).casefold(): code
    for code, info in LANG_INFO.items()
    for key in ("name", "name_local")
    if key in info
}
_PLACEHOLDER = re.compile(r"%\((\w+)\)[sd]")


def language_code(written: str) -> str:
    """Read `de`, `DE`, `German` and `Deutsch` as `de`, and `de_AT` as `de-at`."""
    code = written.strip().casefold().replace("_", "-")
    code = "zh" if code in SIMPLIFIED_CHINESE else _CODES_BY_NAME.get(code, code)
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,8}){0,2}", code):
        raise ValueError(f"is not a language's code; choose from {', '.join(SHIPPED)}")
    return code


Language = Annotated[str, AfterValidator(language_code)]


def shipped_language(code: str) -> str | None:
    """The translation that serves this code. A region, as in de-at, gets its language's."""
    base = code if code.startswith("zh") else code.partition("-")[0]
    return base if base in SHIPPED else None


def as_written(message: str) -> str:
    """A catalogue's message as a study file spells it, with every placeholder in braces."""
    without_context = message.rpartition(trans_real.CONTEXT_SEPARATOR)[2]
    return _PLACEHOLDER.sub(r"{\1}", without_context).replace("%%", "%")


def translated(text: str) -> str:
    """A text of a study, in the active language if we supply it, or each of its paragraphs."""
    whole = pgettext(STUDY_TEXT, text) if text else ""
    if whole != text or "\n\n" not in text:
        return whole
    return "\n\n".join(map(translated, text.split("\n\n")))


class Worded(Protocol):
    @property
    def language(self) -> str: ...

    @property
    def wording(self) -> dict[str, str]: ...


class _StudyTranslation(trans_real.DjangoTranslation):
    """Django's catalogues for one language, with a study's own wording in front of them."""

    def __init__(self, language: str, wording: dict[str, str]) -> None:
        super().__init__(SHIPPED.get(language, language))
        self.wording = wording

    def gettext(self, message: str) -> str:
        ours = super().gettext(message)
        if not self.wording:
            return ours
        own = self.wording.get(as_written(message)) or self.wording.get(as_written(ours))
        if own and _PLACEHOLDER.search(message):
            return re.sub(r"\{(\w+)\}", r"%(\1)s", own.replace("%", "%%"))
        return own or ours


@functools.lru_cache(maxsize=256)
def _translation(language: str, wording: tuple[tuple[str, str], ...]) -> _StudyTranslation:
    return _StudyTranslation(language, dict(wording))


@contextmanager
def in_language_of(protocol: Worded) -> Iterator[None]:
    """Inside this block, Django translates into the study's language and wording."""
    # Django's `override` takes only a language's code, and two studies in one language can
    # word things differently. So we set the same variable that it sets.
    active = trans_real._active  # type: ignore[attr-defined]
    before = trans_real.catalog()
    active.value = _translation(protocol.language, tuple(protocol.wording.items()))
    try:
        yield
    finally:
        active.value = before
