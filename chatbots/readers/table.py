"""Named columns of text, which is what every sheet and log is read into."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from chatbots.conversation import Turn
from chatbots.files.limits import MAX_CELLS, MAX_COLUMNS, too_large
from chatbots.readers.cures import Cure, OptionError, OtherFile
from chatbots.tables import as_name, column_key
from chatbots.words import plural, some_of

DEEPEST_FIELD = 4
ANSWER_KEYS = {"annotations", "ratings", "scores", "answers"}  # Objects that hold ratings.
MOST_COMMAS = 8  # In one heading that the user names.

Chat = tuple[Turn, ...]


def clean(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).replace("\u200b", "").split())


class Cleaner(dict[str, str]):
    """Cleans each different cell once, and remembers how it was written."""

    def __missing__(self, cell: str) -> str:
        self[cell] = clean(cell)
        return self[cell]

    def written(self) -> dict[str, str]:
        return {text: cell for cell, text in self.items() if text != cell.strip()}


def spelling_key(name: str) -> str:
    """The same for names that differ only in case or a final full stop."""
    return name.casefold().rstrip(".")


def name_key(name: str) -> str:
    """The same for two spellings of one name, and for an id that pandas saved as `7.0`."""
    return re.sub(r"^(\d+)\.0$", r"\1", spelling_key(clean(name)))


@dataclass(eq=False)
class Column:
    heading: str  # As the file has it.
    cells: list[str]
    label: str = ""  # The heading without what a tool put around it, such as `Answer.`.
    text: str = ""  # The question as it was asked, if the file has it.
    role: str = ""  # Such as "bot", "rater", "item" or "id", if the layout says so.
    is_answer: bool = False  # The layout says that it holds a rater's answers.
    holds_codes: bool = False  # Its numbers may be the codes of options, in any order.
    aside: str = ""  # Why the layout says that it is no rating.
    is_bookkeeping: bool = False  # The tool wrote it, so it is not guessed to be anything.

    def __post_init__(self) -> None:
        self.label = self.label or self.heading

    @property
    def name(self) -> str:
        return as_name(self.label)

    @property
    def values(self) -> set[str]:
        return set(self.cells) - {""}


@dataclass(slots=True)
class Row:
    """A record that holds several raters' ratings gives a row for each, all with one place."""

    fields: Mapping[str, Any] = field(default_factory=dict)  # Those of a JSON record.
    chats: tuple[Chat, ...] = ()  # One transcript, or two for a vote.
    place: str = ""  # Where it stands, as an error would name it.
    path: Path = Path()
    personas: Sequence[Sequence[str]] = ((), ())  # The person's, and then the bot's.
    fact_pool: Sequence[str] = ()
    reply_ratings: Sequence[tuple[str, int, float]] = ()  # A question, a position and a value.
    seconds: float | None = None


@dataclass
class Table:
    path: Path  # The file, or the folder if it joins the rows of several.
    rows: list[Row]
    columns: list[Column]
    layout: str = ""
    id_prefix: str = ""  # Keeps its ids apart from those of a folder's other tables.
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    cures: list[Cure] = field(default_factory=list)  # How to undo what was inferred.
    # The cells that lost line breaks or symbols when they were cleaned, by their clean text.
    written: Mapping[str, str] = field(default_factory=dict)

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    @property
    def name(self) -> str:
        name = self.path.resolve().name
        return f"{plural(len(self.files), 'file')} in {name}" if self.path.is_dir() else name

    @property
    def has_chats(self) -> bool:
        return any(row.chats for row in self.rows)

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(row.path for row in self.rows))

    def as_written(self, column: Column) -> list[str]:
        """For a message, in which a list or a piece of code needs its lines."""
        return [self.written.get(text, text).strip() for text in column.cells]

    def with_role(self, role: str) -> Column | None:
        return next((column for column in self.columns if column.role == role), None)

    def get(self, heading: str) -> Column | None:
        """The column with this heading or question, in any letter case and spacing."""
        for key in (str, column_key):
            for attribute in ("heading", "label", "text"):
                found = [c for c in self.columns if key(getattr(c, attribute)) == key(heading)]
                if found and key(heading):
                    return self.only(found)
        return None

    def only(self, columns: Sequence[Column]) -> Column:
        if len(columns) > 1:
            headings = some_of(dict.fromkeys(column.heading for column in columns))
            raise OptionError(
                f"{self.path}: two columns are headed {columns[0].name!r} ({headings}). Rename one."
            )
        return columns[0]

    def named(self, headings: Sequence[str], option: str, optional: bool = False) -> list[Column]:
        """The columns that the user named. A heading may hold commas, and * stands for any text."""
        found, rest = [], list(filter(None, headings))
        while rest:
            if "*" in rest[0] and rest[0] not in self.headings and (like := self._like(rest[0])):
                found += like
                del rest[0]
                continue
            lengths = range(min(len(rest), MOST_COMMAS + 1), 0, -1)
            runs = ((n, self.get(", ".join(rest[:n]))) for n in lengths)
            used, column = next(((n, each) for n, each in runs if each), (1, None))
            if column:
                found.append(column)
            elif not optional:
                problem = f"has no column {rest[0]!r}. {self.its_columns()}"
                raise self.unclear(problem, Cure("Name one of them with {}.", option))
            del rest[:used]
        return found

    def _like(self, pattern: str) -> list[Column]:
        pattern = pattern.casefold().replace("[", "[[]").replace("?", "[?]")
        texts = ((c, text.casefold()) for c in self.columns for text in (c.heading, c.label))
        return list(dict.fromkeys(c for c, text in texts if fnmatchcase(text, pattern)))

    def its_columns(self) -> str:
        return f"Its columns are {some_of(self.headings, 40)}."

    def unclear(self, problem: str, *cures: Cure) -> OptionError:
        return OptionError(f"{self.path} {problem}", *cures)

    def require_rows(self) -> None:
        if not self.rows:
            skipped = some_of(f"{reason}: {n:,}" for reason, n in self.skipped.items())
            cure = f"All were skipped ({skipped})." if skipped else "Add one row per dialogue."
            raise OtherFile(f"{self.path} has no row of ratings. {cure}")

    def drop(self, reasons: Sequence[str | None]) -> None:
        """Remove and count the rows that have a reason."""
        if not any(reasons):
            return
        self.skipped.update(filter(None, reasons))
        kept = [row for row, reason in enumerate(reasons) if not reason]
        self.rows = [self.rows[row] for row in kept]
        for column in self.columns:
            column.cells = [column.cells[row] for row in kept]


def table_of(path: Path, rows: list[Row]) -> Table:
    """A column for each field. A field inside an object is headed `outer.inner`."""
    cells: dict[str, list[str]] = {}
    cleaned = Cleaner()
    for number, row in enumerate(rows):
        for heading, text in _flat_fields(row.fields):
            if heading not in cells:
                if len(cells) >= MAX_COLUMNS or len(cells) * len(rows) > MAX_CELLS:
                    raise too_large(path, f"{MAX_COLUMNS:,} fields or {MAX_CELLS:,} cells")
                cells[heading] = [""] * len(rows)
            cells[heading][number] = cleaned[text]
    columns = []
    for heading, texts in cells.items():
        outer, label = ["", *heading.split(".")][-2:]
        columns.append(Column(heading, texts, label, is_answer=outer in ANSWER_KEYS))
    return Table(path, rows, columns, written=cleaned.written())


def _flat_fields(
    fields: Mapping[str, Any], outer: tuple[str, ...] = ()
) -> Iterator[tuple[str, str]]:
    """Each single value of a record as text. A list counts only if it holds one value."""
    for key, value in fields.items():
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if isinstance(value, dict):
            if len(outer) < DEEPEST_FIELD:
                yield from _flat_fields(value, (*outer, key))
        elif value is not None and not isinstance(value, list):
            whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
            yield ".".join((*outer, key)), str(int(value) if whole else value)
