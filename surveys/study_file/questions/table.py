"""The table of question types. docs/programming/development.md has the recipe for a new one."""

import functools
import operator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializeAsAny, TypeAdapter

from surveys.study_file.questions.base import BaseQuestion
from surveys.study_file.questions.checklist import Checklist
from surveys.study_file.questions.choice import Choice
from surveys.study_file.questions.persona_guess import PersonaGuess
from surveys.study_file.questions.preference import Preference
from surveys.study_file.questions.rewrite import Rewrite
from surveys.study_file.questions.scale import Scale
from surveys.study_file.questions.slider import Slider
from surveys.study_file.questions.span import Span
from surveys.study_file.questions.text import Text
from surveys.study_file.questions.vote import Vote
from surveys.study_file.section import lower_case, plain_keys

QUESTION_TYPES: dict[str, type[BaseQuestion]] = {
    "scale": Scale,
    "slider": Slider,
    "choice": Choice,
    "checklist": Checklist,
    "text": Text,
    "persona_guess": PersonaGuess,
    "preference": Preference,
    "vote": Vote,
    "span": Span,
    "rewrite": Rewrite,
}


@functools.cache
def _reader(*types: type[BaseQuestion]) -> TypeAdapter[BaseQuestion]:
    any_type: Any = functools.reduce(operator.or_, types)
    return TypeAdapter(Annotated[any_type, Field(discriminator="type")])


def _read(table: Any) -> BaseQuestion:
    table = plain_keys(table)
    if isinstance(table, dict):
        implied = "choice" if "options" in table else "scale"
        table = {**table, "type": lower_case(table.get("type", implied))}
    return _reader(*QUESTION_TYPES.values()).validate_python(table)


Question = Annotated[SerializeAsAny[BaseQuestion], BeforeValidator(_read)]
