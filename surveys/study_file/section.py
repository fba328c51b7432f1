from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def plain_keys(table: Any) -> Any:
    """Read `Min-Turns` as `min_turns`."""
    if not isinstance(table, dict):
        return table
    plain = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(plain) < len(table):
        raise ValueError("one key is given twice, in different spellings; remove one of them")
    return plain


AnyCase = BeforeValidator(lower_case)
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Markdown = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]


class Section(BaseModel):
    """A table of the study file. An unknown key is a fault, since it is usually a misspelling."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, table: Any) -> Any:
        return plain_keys(table)
