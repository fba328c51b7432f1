"""What the layouts share that fix where everything is, unlike a sheet or a record of any fields."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

from chatbots.bots.reasoning import split_reasoning
from chatbots.conversation import Step, Turn
from chatbots.readers.cells import is_missing
from chatbots.readers.table import Row, Table

PERSONA_GUESS = "persona_guess"
UNNAMED_BOT = "unnamed bot"
ANSWERS = "(answers)"
OTHER_FIELD = "not a rating in this layout"
# The heading of the column in which a layout puts what it found for each role.
HEADINGS = {
    role: f"(the log's {role.replace('_', ' ')})"
    for role in ("id", "bot", "rater", "item", "origin", "other_author")
} | {"speaker": "speaker"}


class LogRecord(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


def split_facts(persona: Any) -> Any:
    lines = persona.splitlines() if isinstance(persona, str) else persona or ()
    if not isinstance(lines, list | tuple) or not all(isinstance(line, str) for line in lines):
        return persona  # For pydantic to refuse.
    return [fact for line in lines if (fact := line.strip().removeprefix("your persona:").strip())]


Facts = Annotated[tuple[str, ...], BeforeValidator(split_facts)]
# Logs spell "no answer" as null, as NaN, or as a text such as "N/A".
Score = Annotated[float | None, BeforeValidator(lambda v: None if is_missing(str(v)) else v)]


def logged_dialogue(
    *, answers: Mapping[str, float | None], turns: Sequence[Turn] = (), **found: Any
) -> Row:
    """`found` has the roles of `HEADINGS`, such as `bot`, and any other attributes of a row."""
    fields = {HEADINGS[role]: found.pop(role) or None for role in list(found) if role in HEADINGS}
    row = Row(fields, (tuple(map(_without_reasoning, turns)),), **found)
    by_question = defaultdict(list)
    for question, _, value in row.reply_ratings:
        by_question[question].append(value)
    scores = {**answers, **{question: fmean(each) for question, each in by_question.items()}}
    if scores.get(PERSONA_GUESS) is not None:
        scores[PERSONA_GUESS] = scores[PERSONA_GUESS] == 1
    fields[ANSWERS] = scores
    return row


def _without_reasoning(turn: Turn) -> Turn:
    thought, text = split_reasoning(turn.text) if turn.speaker == "bot" else ("", "")
    return Turn("bot", text, (*turn.steps, Step("reasoning", thought))) if thought else turn


def prepare(table: Table) -> None:
    """The record's own fields count only if the user names them."""
    roles = {heading: role for role, heading in HEADINGS.items()}
    answers = [column for column in table.columns if column.heading.startswith(ANSWERS)]
    for column in answers:
        column.heading = column.label = column.heading.removeprefix(f"{ANSWERS}.")
        column.role = "rating"
    names = {column.heading for column in answers} | {"profile_match"}  # ConvAI2's guess.
    table.columns = [c for c in table.columns if c.role or c.label not in names]
    for column in (column for column in table.columns if not column.role):
        column.role, column.is_bookkeeping = roles.get(column.heading, ""), True
        column.aside = OTHER_FIELD
    if speaker := table.with_role("speaker"):  # ParlAI leaves names and ratings to each writer.
        if bot := table.with_role("bot"):
            bot.cells = [name or id_ for name, id_ in zip(bot.cells, speaker.cells, strict=True)]
        for column in () if answers else table.columns:
            column.aside *= bool(column.role or "." in column.heading)
