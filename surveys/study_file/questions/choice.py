"""One of a list of options."""

import random
from typing import Annotated, Any, Literal, Self

from django import forms
from pydantic import AfterValidator, Field, model_validator

from surveys.study_file.language import translated
from surveys.study_file.questions.base import AboutAnything, ButtonQuestion, Subject
from surveys.study_file.questions.fields import Options, one_of
from surveys.study_file.section import Line, OneOrMany


def distinct(options: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(options)) < len(options):
        raise ValueError("two options are the same; remove one")
    return options


OptionList = Annotated[
    tuple[Line, ...], Field(min_length=2, max_length=30), AfterValidator(distinct)
]


class OptionQuestion(ButtonQuestion):
    """What choices and checklists share. On a form, an option travels as its index."""

    about: AboutAnything = "partner"
    options: OptionList
    screen_out: Annotated[tuple[Line, ...], OneOrMany] = ()

    @property
    def choices(self) -> list[tuple[str, str]]:
        return [(option, translated(option)) for option in self.options]

    @property
    def passing(self) -> list[str]:
        """The indices of the options that screen nobody out."""
        return [str(at) for at, each in enumerate(self.options) if each not in self.screen_out]

    def texts(self) -> list[str]:
        return [*super().texts(), *self.options]

    @model_validator(mode="after")
    def _screens_by_its_options(self) -> Self:
        if stray := [each for each in self.screen_out if each not in self.options]:
            raise ValueError(f"screen_out has {stray[0]!r}, which is not an option; copy one")
        return self


class Choice(OptionQuestion):
    value_kind = "option"

    type: Literal["choice"] = "choice"

    def form_field(self, subject: Subject) -> forms.Field:
        return one_of(enumerate(map(translated, self.options)), Options("choice"))

    def stored_value(self, cleaned: Any, subject: Subject) -> str:
        return self.options[cleaned]

    def screens_out(self, value: Any) -> bool:
        return value in self.screen_out

    def simulate(self, offered: list[str], rng: random.Random) -> str:
        return rng.choice(self.passing)

    @model_validator(mode="after")
    def _lets_someone_in(self) -> Self:
        if not self.passing:
            raise ValueError("screen_out holds every option, so nobody could pass; remove one")
        return self
