"""Turns pydantic's errors into lines that name the key, the fault and the cure."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from surveys.study_file.protocol import Protocol
from surveys.study_file.questions import QUESTION_TYPES, BaseQuestion

TAGS = ("kind", "type")  # The keys that choose between several shapes of table.
CURES = {
    "missing": "is missing; add it",
    "int_parsing": "must be a whole number, such as 10",
    "int_type": "must be a whole number, such as 10",
    "int_from_float": "must be a whole number, such as 10",
    "float_parsing": "must be a number, such as 1.5",
    "float_type": "must be a number, such as 1.5",
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "string_type": "must be text; put it in quotes",
    "string_too_short": "is empty; write some text or remove the key",
    "tuple_type": "must be a list in square brackets, or tables headed with [[double brackets]]",
    "dict_type": "must be a table of keys and values",
    "model_type": "must be a table of keys and values",
    "model_attributes_type": "must be a table of keys and values",
    "too_short": "has too few entries; give at least {min_length}",
    "too_long": "has too many entries; give at most {max_length}",
    "greater_than_equal": "is too small; make it at least {ge}",
    "greater_than": "is too small; make it more than {gt}",
    "less_than_equal": "is too large; make it at most {le}",
    "literal_error": "is not a known value; choose {expected}",
    "union_tag_invalid": "has an unknown {discriminator}, '{tag}'; choose from {expected_tags}",
    "union_tag_not_found": 'needs the key {discriminator}; add it, as in kind = "openai"',
    "value_error": "{error}",
}


def describe_faults(error: ValidationError) -> list[str]:
    details = error.errors()
    # A list whose entries all failed is also reported as too short, which would mislead.
    parents = {detail["loc"][:n] for detail in details for n in range(len(detail["loc"]))}
    return [
        _describe(detail)
        for detail in details
        if not (detail["type"] == "too_short" and detail["loc"] in parents)
    ]


def _describe(detail: ErrorDetails) -> str:
    # The value itself is never repeated, since it may be a secret pasted in the wrong place.
    key, table = _follow(detail["loc"])
    if detail["type"] == "extra_forbidden":
        fault = f"is not a known key; {_suggest(str(detail['loc'][-1]), table)}"
    elif detail["type"] in CURES:
        fault = CURES[detail["type"]].format(**detail.get("ctx", {}))
    else:
        fault = detail["msg"]
    return f"{key}: {fault}" if key else fault


def _follow(location: Sequence[int | str]) -> tuple[str, type[BaseModel]]:
    """The key as a user would write it, and the kind of table that it stands in."""
    key = ""
    table: type[BaseModel] = Protocol
    shapes = [table]
    for step in (step for step in location if step != "[key]"):
        tagged = [shape for shape in shapes if _tag(shape) == step]
        if len(shapes) > 1 and tagged:
            shapes = tagged
            continue
        key += f"[{step + 1}]" if isinstance(step, int) else f".{step}"
        if len(shapes) == 1:
            table = shapes[0]
            if field := table.model_fields.get(str(step)):
                shapes = list(_tables_in(field.annotation))
    return key.lstrip("."), table


def _tag(shape: type[BaseModel]) -> str | None:
    return next(
        (shape.model_fields[tag].default for tag in TAGS if tag in shape.model_fields), None
    )


def _tables_in(annotation: Any) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _tables_in(argument)
    if annotation is BaseQuestion:
        yield from QUESTION_TYPES.values()
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


def _suggest(key: str, table: type[BaseModel]) -> str:
    if table is not Protocol and key in Protocol.model_fields:
        return "move it to the top of the file, above the first [heading]"
    if close := difflib.get_close_matches(key, table.model_fields, n=1, cutoff=0.7):
        return f"did you mean {close[0]}?"
    for heading, field in Protocol.model_fields.items():
        if isinstance(field.default, BaseModel) and key in type(field.default).model_fields:
            return f"move it under [{heading}]"
    return f"the keys here are {', '.join(table.model_fields)}"
