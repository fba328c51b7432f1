"""Which of a table's columns name the bots, the rater and the item, and each row's id."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from chatbots.files.text import stem_of
from chatbots.readers import headings
from chatbots.readers.cells import MISSING, NUMBER
from chatbots.readers.columns import FILE, NONE, Columns
from chatbots.readers.cures import Cure
from chatbots.readers.table import Chat, Column, Table, spelling_key
from chatbots.tables import snake_case
from chatbots.words import plural, some_of

ORIGINS = ("live", "pilot", "simulated")
LONGEST_NAME = 100
FEWEST_TASKS = 5  # A column headed `task` with fewer values is more likely a condition.
MIXED_CASE = re.compile("[a-z][A-Z]")
EACH_FILE = Cure("If each file is about one bot, use {}.", "bot_column", (FILE,))


def holds_names(column: Column) -> bool:
    """Whether its cells could name bots or people, unlike a system prompt or a user's message."""
    values = column.values
    is_short = all(len(value) <= LONGEST_NAME for value in values)
    sentences = sum(" " in v and (v[-1] in ".?!" or v.startswith("You ")) for v in values)
    return bool(values) and is_short and sentences <= len(values) / 2


def holds_numbers(column: Column) -> bool:
    values = {value for value in column.values if value.lower() not in MISSING}
    return bool(values) and all(NUMBER.fullmatch(value) for value in values)


def holds_names_only(column: Column) -> bool:
    return holds_names(column) and not holds_numbers(column)


def open_columns(table: Table, given: Columns) -> list[Column]:
    """The columns about which neither the user nor the layout has said anything."""
    named = table.named(given.named, "", optional=True)
    return [c for c in table.columns if not (c.role or c.is_bookkeeping or c in named)]


def named_bots(table: Table, given: Columns) -> list[Column]:
    if [name.casefold() for name in given.bot] == [FILE] and not table.get(FILE):
        return [file_as_bot(table)]
    return table.named(given.bot, "bot_column", given.among_others)


def file_as_bot(table: Table) -> Column:
    """Numbered files of one dialogue each, such as `chat_001.json`, hold one bot together."""

    def name(path: Path, dialogues: int) -> str:
        if dialogues > 1:
            return stem_of(path)
        return stem_of(path).rstrip("0123456789").rstrip(" _-.") or path.resolve().parent.name

    sizes = Counter({row.place: row.path for row in table.rows}.values())
    names = {path: name(path, size) for path, size in sizes.items()}
    table.columns.append(Column("(the file's name)", [names[row.path] for row in table.rows]))
    return table.columns[-1]


def find_bot(table: Table, given: Columns) -> Column | None:
    if stated := table.with_role("bot") or _speaker(table, given) or headed(table, ["bot"]):
        return stated
    candidates = [
        column
        for column in open_columns(table, given)
        if headings.BOT.fullmatch(snake_case(column.label))
        or any(headings.ASKS_FOR_BOT.fullmatch(snake_case(t)) for t in (column.label, column.text))
        if holds_names(column)
    ]
    # Numbers under `model` or `system` may be the ratings of a bot that is called so.
    names = [c for c in candidates if not holds_numbers(c)]
    numbered = [c for c in candidates if c.name.endswith("id") or len(candidates) == 1]
    return _the_one(table, names or numbered, "bot")


def _speaker(table: Table, given: Columns) -> Column | None:
    """ParlAI calls a speaker after its class, which does not tell the bots of two files apart."""
    speaker = table.with_role("speaker")
    if speaker is None or not (given.among_others or table.files[1:]):
        return speaker
    in_files = {(row.path, name) for row, name in zip(table.rows, speaker.cells, strict=True)}
    is_generic = all(map(headings.GENERIC_SPEAKER.fullmatch, speaker.values))
    if is_generic and len(in_files) == len(table.files):
        sentence = "The speakers' ids name no bot. To take them for the bots anyway, use {}."
        table.cures.append(Cure(sentence, "bot_column", ("speaker",)))
        return file_as_bot(table)
    table.cures += [EACH_FILE] * (len(speaker.values) < len(in_files))
    return speaker


def find_pair(table: Table, given: Columns) -> list[Column]:
    """Two columns that name the bots, such as `model_a` and `model_b`, or else none."""
    free = [column for column in open_columns(table, given) if holds_names(column)]
    pairs = [
        [first, second]
        for rest, first, second in headings.paired(free)
        if not rest or headings.BOT.fullmatch(rest)
    ]
    named = [pair for pair in pairs if not holds_numbers(pair[0])]
    # Beside `model_a` and `model_b`, columns headed only `left` and `right` hold the replies.
    pairs = [pair for pair in named if pair[0].name != "left"] or named or pairs
    if len(pairs) > 1:
        choices = "; ".join(f"{a.heading},{b.heading}" for a, b in pairs)
        cure = Cure("Choose with {}.", "bot_column")
        raise table.unclear(f"could name the two bots in {choices}.", cure)
    return pairs[0] if pairs else []


def find_rater(table: Table, given: Columns, is_vote: bool = False) -> Column | None:
    if given.rater.casefold() == NONE and not table.get(NONE):
        return None
    if named := table.named([given.rater], "rater_column", given.among_others):
        return named[0]
    free = open_columns(table, given)
    if usual := table.with_role("rater") or headed(table, headings.RATER_HEADINGS, free):
        return usual
    likely = [c for c in free if headings.RATER.fullmatch(snake_case(c.label)) and holds_names(c)]
    doubtful = [
        c for c in likely if c.name in headings.RATER_OR_SCORE and holds_numbers(c) and not is_vote
    ]
    if doubtful and doubtful == likely:
        raise table.unclear(
            f"has numbers under {likely[0].heading!r}, which could be raters or their ratings.",
            Cure("If they are raters, use {}.", "rater_column", (likely[0].heading,)),
            Cure("If not, use {}.", "rater_column", (NONE,)),
        )
    return _the_one(table, [c for c in likely if c not in doubtful], "rater")


def find_item(table: Table, given: Columns, bots: Sequence[object]) -> Column | None:
    if given.item.casefold() == NONE and not table.get(NONE):
        return None
    if named := table.named([given.item], "item_column", given.among_others):
        return named[0]
    free = [column for column in open_columns(table, given) if len(column.values) > 1]
    for pattern in headings.ITEMS:
        for column in free:
            is_condition = column.name in ("task", "scenario") and len(column.values) < FEWEST_TASKS
            if pattern.fullmatch(snake_case(column.label)) and not is_condition:
                return column
    if stated := table.with_role("item"):
        return stated
    ids = table.with_role("id") or headed(table, ["id"], free)
    if ids is None or ids.is_bookkeeping or not all(ids.cells):
        return None
    if len(ids.values) < len(set(zip(ids.cells, bots, strict=True))):
        return ids if _names_prompts(table, ids) else None
    # An id that comes back, always with the same bot, is a transcript that several people rated.
    return ids if len(set(bots)) < len(ids.values) < len(bots) else None


def opening(chats: Sequence[Chat]) -> str:
    """The first thing that the person said."""
    return next((turn.text for chat in chats for turn in chat if turn.speaker == "human"), "")


def _names_prompts(table: Table, ids: Column) -> bool:
    """An id that bots share may only number each one's chats, unless the user's words follow it."""
    openings = [opening(row.chats) for row in table.rows]
    if len(set(openings)) < 2 or not all(openings):
        return False
    return len(set(zip(ids.cells, openings, strict=True))) == len(ids.values)


def origins_in(table: Table) -> list[str]:
    column = table.with_role("origin") or headed(table, ["origin"])
    return [text if text in ORIGINS else "live" for text in map(str.lower, cells_of(table, column))]


def row_ids(table: Table, own: Column | None, dialogues: Sequence[object]) -> list[str]:
    """The file's `own` ids if each stands for one of `dialogues`, and otherwise numbers."""
    if (
        own
        and all(own.cells)
        and len(set(zip(own.cells, dialogues, strict=True))) == len(own.values)
    ):
        return own.cells
    if not table.has_chats:
        return [str(number) for number in range(1, len(table.rows) + 1)]
    ids, counts = {}, Counter[str]()
    for place, path in {row.place: row.path for row in table.rows}.items():
        counts[stem := stem_of(path)] += 1
        ids[place] = f"{stem}-{counts[stem]}"
    return [ids[row.place] for row in table.rows]


def cells_of(table: Table, column: Column | None) -> list[str]:
    return column.cells if column else [""] * len(table.rows)


def same_spelling(cells: Sequence[str], notes: list[str], role: str = "bot") -> list[str]:
    """Names that differ only in case or a final full stop take their commonest spelling."""
    usual: dict[str, str] = {}
    spelling = {
        name: usual.setdefault(spelling_key(name), name) for name, _ in Counter(cells).most_common()
    }
    if merged := [f"{a[:25]!r} as {b[:25]!r}" for a, b in spelling.items() if a != b]:
        # A note stands in the report, which must not name a rater.
        which = plural(len(merged), "rater") if role == "rater" else some_of(merged, 3)
        notes.append(f"Names spelled almost alike were merged: {which}.")
    return [spelling[text] for text in cells]


def names_in(table: Table, column: Column | None, role: str) -> list[str]:
    """Each row's rater or item, which is empty where there is none."""
    cells = cells_of(table, column)
    # Letter case is a slip in a name, but it tells items such as `aB3` and `Ab3` apart.
    spellings = Counter(value.casefold() for value in set(cells))
    alike = (value for value in set(cells) if spellings[value.casefold()] > 1 and " " not in value)
    if role == "rater" or not any(map(MIXED_CASE.search, alike)):
        cells = same_spelling(cells, table.notes, role)
    return ["" if text.lower() in MISSING else text for text in cells]


def headed(
    table: Table, names: Sequence[str], among: Sequence[Column] | None = None
) -> Column | None:
    for name in names:
        if found := [c for c in (table.columns if among is None else among) if c.name == name]:
            return table.only(found)
    return None


def _the_one(table: Table, candidates: Sequence[Column], role: str) -> Column | None:
    """Columns that group the rows alike, as a name and its id do, leave nothing to choose."""
    groupings = len(set(zip(*(column.cells for column in candidates), strict=True)))
    if any(len(set(column.cells)) != groupings for column in candidates):
        names = some_of(column.heading for column in candidates)
        cure = Cure("Choose with {}.", f"{role}_column")
        raise table.unclear(f"has several columns that could name the {role}: {names}.", cure)
    return candidates[0] if candidates else None
