"""Reading the file that a study names under `tasks`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chatbots.bots.agents.spec import HttpSpec
from chatbots.bots.placeholders import names_in
from chatbots.bots.spec import LanguageModelSpec
from chatbots.errors import UserError
from chatbots.files.json_records import read_json_values
from chatbots.files.limits import MAX_BYTES, too_large
from chatbots.files.text import read_text, suffix_of
from chatbots.tables import column_key, read_rows, read_table
from chatbots.toml import parse_toml
from chatbots.words import plural
from surveys.lib.message_text import as_written, one_line
from surveys.study_file.protocol import Protocol

BUILTIN_FILE = Path(__file__).with_name("samples") / "tasks.toml"
MAX_TASKS = 5000
MAX_TOML_BYTES = 5_000_000
LIMITS = {"name": 100, "text": 20_000, "context": 100_000, "expected": 20_000}  # In characters.
KEYS = ("text", "context", "expected", "name", "id")

Located = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class Task:
    name: str  # It stands for the task in reports and exports.
    text: str  # Markdown, for the worker.
    context: str = ""  # For the bot alone.
    expected: str = ""  # What a good bot does, for whoever judges the chat afterwards.


def read_tasks(path: Path) -> list[Task]:
    """A task without a name or id is named by its number."""
    reader = _READERS.get(suffix_of(path))
    if reader is None:
        raise UserError(f"{path.name} is not a CSV, JSONL or TOML file. Save it as one of those.")
    tasks: list[Task] = []
    for place, fields in reader(path):
        if len(tasks) == MAX_TASKS:
            raise too_large(path, f"{MAX_TASKS:,} tasks")
        tasks.append(_task(place, fields, number=len(tasks) + 1))
    if not tasks:
        raise UserError(f"{path} holds no task. Give each task a `text` for the worker.")
    name, count = Counter(task.name for task in tasks).most_common(1)[0]
    if count > 1:
        raise UserError(f"{path} has {count} tasks called {name!r}. Give each its own name.")
    return tasks


def describe_tasks(tasks: list[Task]) -> list[str]:
    """What was read, as lines for a terminal."""
    if not tasks:
        return []
    first, with_context = tasks[0], sum(bool(task.context) for task in tasks)
    expecting = sum(bool(task.expected) for task in tasks)
    seen_by = "The judge sees that, and neither the bot nor the worker does."
    return [
        f"Read {plural(len(tasks), 'task')}, {with_context:,} with a context.",
        f"The first is called {first.name}: {one_line(first.text)[:200]}",
        *([f"Tasks that say what is `expected`: {expecting:,}. {seen_by}"] if expecting else []),
    ]


def describe_unused(path: Path) -> list[str]:
    """A line on the columns or keys of a readable file that no task takes."""
    reader = _READERS[suffix_of(path)]
    if reader is _from_csv:
        rows = (cells for _, cells in read_rows(path, _is_header))
        names = next(filter(_is_header, rows))
    else:
        names = list({key: None for _, fields in reader(path) for key in fields})
    unused = [f"`{name[:50]}`" for name in names if name and column_key(name) not in KEYS]
    if not unused:
        return []
    return [
        f"Left out of the study: {', '.join(unused[:10])} of {path.name}. "
        f"A task keeps only {', '.join(KEYS)}."
    ]


def _is_header(cells: list[str]) -> bool:
    return "text" in map(column_key, cells)


def context_warnings(protocol: Protocol, tasks: list[Task]) -> Iterator[str]:
    if not any(task.context for task in tasks):
        return
    for name, bot in protocol.bots.items():
        if isinstance(bot, LanguageModelSpec) and "{context}" not in bot.system_prompt:
            yield f"The prompt of {name} has no {{context}}, so it never gets a task's context."
        elif isinstance(bot, HttpSpec) and "context" not in names_in(bot.body):
            yield f"The body of {name} has no {{context}}, so it never gets a task's context."


def _task(place: str, fields: Any, number: int) -> Task:
    if not isinstance(fields, dict):
        raise UserError(f"{place}: a task needs the key `text`, and may have `name` and `context`.")
    given = {column_key(key): value for key, value in fields.items() if value not in (None, "")}
    name = given.get("name", given.get("id", f"task-{number}"))
    values = {
        "name": str(name),
        **{key: given.get(key, "") for key in ("text", "context", "expected")},
    }
    for key, value in values.items():
        if not isinstance(value, str):
            raise UserError(f"{place}: its `{key}` must be text. Put it in quotes.")
        if len(value) > LIMITS[key]:
            raise UserError(f"{place}: its `{key}` is over {LIMITS[key]:,} characters. Shorten it.")
    task = Task(
        one_line(values.pop("name")), **{key: as_written(each) for key, each in values.items()}
    )
    if not task.text:
        raise UserError(f"{place}: this task has no `text` for the worker. Add it.")
    return task


def _from_csv(path: Path) -> Iterator[Located]:
    for line, row in read_table(path, KEYS[:1], KEYS[1:], keep_lines=True):
        yield f"{path}, line {line}", row


def _from_json(path: Path) -> Iterator[Located]:
    for line, value in read_json_values(path, MAX_BYTES):
        if isinstance(value, list):
            yield from ((f"{path}, task {n}", each) for n, each in enumerate(value, 1))
        else:
            yield f"{path}, line {line}", value


def _from_toml(path: Path) -> Iterator[Located]:
    try:
        table = parse_toml(read_text(path, MAX_TOML_BYTES))
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML: {error}.") from error
    for key, listed in table.items():
        if column_key(key) not in ("tasks", "task"):
            continue
        if isinstance(listed, dict):  # Tables headed [tasks.NAME].
            listed = [{"name": n, **t} if isinstance(t, dict) else t for n, t in listed.items()]
        yield from ((f"{path}, task {n}", each) for n, each in enumerate(listed, 1))
        return
    raise UserError(f"{path} holds no task. Start each one with the heading [[tasks]].")


_READERS = {
    ".csv": _from_csv,
    ".tsv": _from_csv,
    ".json": _from_json,
    ".jsonl": _from_json,
    ".toml": _from_toml,
}
