"""An information-seeking task, with right answers and with passages that only look right."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, ValidationError, field_validator, model_validator

from chatbots.errors import UserError
from chatbots.files.text import read_text
from chatbots.tables import read_table
from chatbots.toml import parse_toml
from surveys.study_file.section import Line, Markdown, Section, plain_keys

BUILT_IN = Path(__file__).with_name("scenarios")
MAX_PASSAGE_CHARS = 2000

Passage = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_PASSAGE_CHARS)
]


class Entry(Section):
    questions: tuple[Line, ...] = Field(min_length=1, max_length=100)
    answer: Passage

    @model_validator(mode="before")
    @classmethod
    def _one_question_is_a_list(cls, table: Any) -> Any:
        if not isinstance(table := plain_keys(table), dict):
            return table
        if "question" in table and "questions" not in table:
            table["questions"] = table.pop("question")
        if isinstance(table.get("questions"), str):
            table["questions"] = [table["questions"]]
        return table


class Scenario(Section):
    format: Literal[1] = 1
    title: Line
    also_called: tuple[Line, ...] = ()  # Like the title, these say nothing of what is asked.
    task: Markdown
    bank: tuple[Entry, ...] = Field(min_length=1, max_length=5000)
    distractors: tuple[Passage, ...] = Field(min_length=1, max_length=50_000)

    @field_validator("distractors")
    @classmethod
    def _none_is_a_right_answer(cls, passages: tuple[str, ...], info: Any) -> tuple[str, ...]:
        answers = {entry.answer for entry in info.data.get("bank", ())}
        if both := answers.intersection(passages):
            raise ValueError(f"{min(both)[:60]!r} is also an answer in the bank; remove it")
        return tuple(dict.fromkeys(passages))

    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def read_scenario(name_or_path: str, find: Callable[[str], Path] = Path) -> Scenario:
    """`find` turns a path, as the study file would write it, into one that may be read."""
    built_in = name_or_path.lower() in built_in_names()
    path = BUILT_IN / f"{name_or_path.lower()}.toml" if built_in else find(name_or_path)
    if not path.is_file():
        raise UserError(
            f"There is no scenario {name_or_path!r}. Give one of {', '.join(built_in_names())}, "
            "or the path of a scenario file."
        )
    try:
        table = plain_keys(parse_toml(read_text(path)))
    except ValueError as error:
        raise UserError(f"{path.name} is not valid TOML: {error}") from error
    if table.get("format", 1) != 1:
        raise UserError(f"{path.name} is not in format 1. Upgrade evalsite to read it.")
    for key, reader in (("bank", _read_bank), ("distractors", _read_passages)):
        if isinstance(table.get(key), str):
            table[key] = reader(find(str(Path(name_or_path).parent / table[key])))
    try:
        return Scenario.model_validate(table)
    except ValidationError as error:
        faults = [f"{_key(fault['loc'])}: {fault['msg']}" for fault in error.errors()[:5]]
        raise UserError(
            f"{path.name}: {'; '.join(faults)}. A scenario has title, task, distractors and, "
            "below those, [[bank]] tables of questions and answer."
        ) from error


def _key(location: tuple[int | str, ...]) -> str:
    steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).lstrip(".")


def _read_bank(path: Path) -> list[dict[str, Any]]:
    """Rows that share an answer are ways of asking the same thing."""
    questions = defaultdict(list)
    for line, row in read_table(path, required=("question", "answer")):
        if not all(row.values()):
            raise UserError(f"{path.name}, line {line}, lacks its question or its answer.")
        questions[row["answer"]].append(row["question"])
    return [{"questions": asked, "answer": answer} for answer, asked in questions.items()]


def _read_passages(path: Path) -> list[str]:
    return [line for line in read_text(path).splitlines() if line.strip()]
