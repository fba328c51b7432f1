"""Errors that an option can cure. A command, a form and a study file each name it their own way."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

from chatbots.errors import UserError


@dataclass(frozen=True)
class Cure:
    sentence: str  # The option goes in place of its {}.
    option: str  # A keyword of `analysis.api.load`.
    value: tuple[str, ...] = ()  # What to give it, if that is known.

    def worded(self, name_of: Callable[["Cure"], str]) -> str:
        return self.sentence.format(name_of(self))


Naming = Callable[[Cure], str]


def as_flag(cure: Cure) -> str:
    flag = f"--{cure.option.replace('_', '-')}"
    return f"{flag} {shlex.quote(','.join(cure.value))}" if cure.value else flag


class OptionError(UserError):
    def __init__(self, problem: str, *cures: Cure) -> None:
        self.problem, self.cures = problem, cures
        super().__init__(self.worded(as_flag))

    def worded(self, name_of: Naming) -> str:
        joint = "\n" if "\n" in self.problem else " "
        return joint.join([self.problem, *(cure.worded(name_of) for cure in self.cures)])


class OtherFile(OptionError):
    """The file as a whole holds something else, as a folder's settings or list of models does."""
