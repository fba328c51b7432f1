"""Whom a worker can be assigned to talk to."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from chatbots.bots.kinds import any_kind_of_settings
from chatbots.bots.registry import spec_from_fields, spec_from_name
from chatbots.bots.spec import BotSpec
from chatbots.errors import UserError
from surveys.study_file.section import Section, lower_case, plain_keys
from surveys.study_file.wizard import WizardSpec


class HumanSpec(Section):
    """Pairs two workers. One who finds no partner in time gets a bot instead."""

    kind: Literal["human"] = "human"
    wait_seconds: float = Field(120, gt=0, le=1800)


class ControlSpec(Section):
    """A control group, whose workers answer the questions and have no chat."""

    kind: Literal["none"] = "none"


class StoredSpec(Section):
    """A bot that is known only from a file of transcripts. Reading the file fills this in."""

    kind: Literal["stored"] = "stored"
    transcripts: int = Field(ge=0)  # Checks are not counted.


def _as_table(partner: Any) -> Any:
    if lower_case(partner) in ("human", "none"):
        return {"kind": lower_case(partner)}
    if isinstance(partner, str):
        try:
            fields = spec_from_name(partner).model_dump(exclude_unset=True)
        except UserError as error:
            raise ValueError(str(error)) from error
        if fields.get("rerank"):
            fields["rerank"] = True  # Leaves the rest to the study's [discovery].
        return fields
    table = plain_keys(partner)
    if isinstance(table, dict) and "kind" in table:
        return {**table, "kind": lower_case(table["kind"])}
    return table


if TYPE_CHECKING:
    AnyBot = BotSpec
else:
    AnyBot = any_kind_of_settings()

Partner = Annotated[
    AnyBot | HumanSpec | ControlSpec | WizardSpec | StoredSpec,
    Field(discriminator="kind"),
    BeforeValidator(_as_table),
]


def with_weights(bot_settings: dict[str, Any], folder_of: Callable[[str], Path]) -> BotSpec:
    """A bot's settings, with each network's name replaced by its folder."""
    fields = dict(bot_settings)
    if "weights" in fields:
        fields["weights"] = str(folder_of(fields["weights"]))
    if rerank := fields.get("rerank"):
        fields["rerank"] = {**rerank, "human_model": str(folder_of(rerank["human_model"]))}
    return spec_from_fields(fields)
