"""What was taken from a file, in words for the terminal, the report and the console."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from chatbots.readers.cures import Cure, Naming, as_flag
from chatbots.readers.table import Column, Table
from chatbots.words import plural, some_of


@dataclass(frozen=True)
class Taken:
    """One thing that was taken: the bot, the winner, the rater, the item or a rating."""

    role: str
    headings: tuple[str, ...]  # Empty if no column gave it.
    summary: str

    def __str__(self) -> str:
        return f"{some_of(self.headings)}: {self.summary}" if self.headings else self.summary


@dataclass
class Reading:
    name: str  # Of the file.
    layout: str
    size: str
    taken: list[Taken]
    left_out: dict[str, str] = field(default_factory=dict)  # Each heading, with the reason.
    skipped: Counter[str] = field(default_factory=Counter)
    cures: Sequence[Cure] = ()
    headings: list[str] = field(default_factory=list)  # Those that the flags can name.
    table: Table | None = None
    ids: Sequence[str] = ()  # Of the dialogue or trial that each row of the table became.

    @classmethod
    def of(cls, table: Table, size: str, taken: list[Taken], ids: Sequence[str]) -> "Reading":
        reading = cls(table.name, table.layout, size, taken, table=table, ids=ids)
        reading.skipped, reading.cures = table.skipped, table.cures
        return reading

    @property
    def title(self) -> str:
        return f"{self.name}: {self.layout}, {self.size}"

    def headings_of(self, role: str) -> list[str]:
        return [heading for each in self.taken if each.role == role for heading in each.headings]

    def rows(self, name_of: Naming = as_flag) -> Iterator[tuple[str, str]]:
        """A label and a text for each line of the account."""
        yield from ((each.role.capitalize(), str(each)) for each in self.taken)
        by_reason = defaultdict(list)
        for heading, reason in self.left_out.items():
            by_reason[reason].append(heading)
        for reason, headings in by_reason.items():
            yield "Left out", f"{some_of(headings)} ({reason})"
        noun = "record" if "dialogue" in self.size else "row"
        for reason, number in self.skipped.most_common():
            yield "Skipped", f"{plural(number, noun)} ({reason})"
        yield from (("Hint", cure.worded(name_of)) for cure in dict.fromkeys(self.cures))

    def lines(self, name_of: Naming = as_flag) -> list[str]:
        """Control characters from the file must not reach a terminal."""
        lines = [self.title, *(f"  {label:<10}{text}" for label, text in self.rows(name_of))]
        return ["".join(c if c.isprintable() else " " for c in line) for line in lines]


def bots_taken(columns: Sequence[Column], names: Sequence[str]) -> Taken:
    bots = sorted(set(names), key=str.casefold)
    summary = f"{plural(len(bots), 'bot')} ({some_of(bots, 6)})"
    return Taken("bot", tuple(column.heading for column in columns), summary)


def names_taken(role: str, column: Column | None, names: Sequence[str]) -> Taken:
    """The rater or the item."""
    if not (column and any(names)):
        meaning = ", so each rating counts as a different person's" if role == "rater" else ""
        return Taken(role, (), f"none{meaning}")
    blank = f", and {names.count(''):,} without a name" if "" in names else ""
    return Taken(role, (column.heading,), plural(len(set(names) - {""}), role) + blank)


def described(values: Sequence[float], labels: Mapping[int, str] | None = None) -> str:
    summary = plural(len(values), "value")
    if values:
        summary += f" from {min(values):g} to {max(values):g}"
    if labels:
        summary += f" ({', '.join(f'{point} = {word}' for point, word in labels.items())})"
    return summary
