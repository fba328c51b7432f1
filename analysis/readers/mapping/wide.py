"""Tables in which one row rates several bots, rearranged to a row for each."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from chatbots.readers.columns import Columns
from chatbots.readers.cures import Cure
from chatbots.readers.headings import BOT, BOT_WORD
from chatbots.readers.roles import find_item, find_rater, holds_names_only
from chatbots.readers.table import Column, Table
from chatbots.tables import snake_case
from chatbots.words import some_of

SOLE_RATING = "rating"  # The name of the rating when a heading holds only the bot.
ROW_AS_RATER = "(row)"
BOT_LIKE = re.compile(
    rf"(.*_)?({BOT_WORD}|(chat)?gpt|claude|llama|gemini|gemma|mistral|qwen|deepseek|blender(bot)?"
    r"|baseline|human|ours|alpha|beta|gamma|delta)([_\d].*)?|[a-e]"
)
QUALITY = re.compile(
    r"(.*_)?(score|rating|overall|quality|how|q\d+|enjoy|\w{3,}(ness|ity|ency|ence|acy|ful|tion)"
    r"|like(ness)?|engaging|natural|fluent|coherent|safety|empathy|trust|tone|humou?r)(_.*)?"
)

_PUNCTUATION = " _-–.:/|[]()"
_ENDS = [  # Each gives a heading's first part and its last.
    re.compile(pattern)
    for pattern in (r"(.*)\[(.+)\]", r"(.+) [-–] (.+)", r"(.+)[_.: ](.+)", r"(.+?)[_.: ](.+)")
]

Slot = dict[str, Column]  # One bot's columns, by the name of the rating.


def bots_in_headings(ratings: Sequence[Column]) -> list[str]:
    """The bots, if the headings leave no doubt that each has its own columns."""
    for texts in ([c.label for c in ratings], [c.text for c in ratings]):
        if len(texts) < 2 or not all(texts):
            continue
        for pattern in _ENDS:
            parts = [found.groups() for text in texts if (found := pattern.fullmatch(text))]
            ends = [list(dict.fromkeys(part[end].strip() for part in parts)) for end in (0, 1)]
            if len(parts) == len(texts) == len(ends[0]) * len(ends[1]):
                for bots, questions in (ends, ends[::-1]):
                    if _are_bots(bots, questions) and any(map(_is_question, questions)):
                        return bots
        if _are_bots(texts, []):
            return texts
    return []


def _is_question(text: str) -> bool:
    return bool(QUALITY.fullmatch(snake_case(text))) or text.count(" ") > 1


def _are_bots(names: Sequence[str], questions: Sequence[str]) -> bool:
    if len(names) < 2 or any(_is_question(name) or name.isdigit() for name in names):
        return False
    return len(questions) > 1 or any(BOT_LIKE.fullmatch(snake_case(name)) for name in names)


def stack_bots(table: Table, given: Columns, bots: Sequence[str]) -> Table:
    """For headings such as `alpha`, `fluency_alpha` and `How fluent was it? [alpha]`."""
    named = table.named(given.ratings, "ratings", optional=True)
    slots: dict[str, Slot] = {bot: {} for bot in bots}
    patterns = {bot: _pattern(bot) for bot in sorted(bots, key=len, reverse=True)}
    is_by_heading = any(c for c in named if any(p.search(c.label) for p in patterns.values()))
    for column in named if is_by_heading else table.columns:
        places = ((bot, p, t) for t in (column.label, column.text) for bot, p in patterns.items())
        if found := next(((b, p.sub(" ", t, 1)) for b, p, t in places if p.search(t)), None):
            question = " ".join(found[1].split()).strip(_PUNCTUATION) or SOLE_RATING
            if question in slots[found[0]]:
                table.only([slots[found[0]][question], column])
            slots[found[0]][question] = column
    if missing := [bot for bot, slot in slots.items() if not slot]:
        raise table.unclear(
            f"has no heading with the bot {missing[0]!r} in it. {table.its_columns()}"
        )
    names = [[bot] * len(table.rows) for bot in slots]
    return _stacked(table, given, names, list(slots.values()), [])


def _pattern(bot: str) -> re.Pattern[str]:
    spelled = r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", bot) or [bot]))
    # A bot called A is not the article in "a reply".
    flags = re.IGNORECASE if len(bot) > 1 else re.NOFLAG
    either = rf"(?<![^\W_]){spelled}(?![^\W_])"
    return re.compile(either if flags else rf"{either}|(?i:(?<![^_.]){spelled}(?![^_.]))", flags)


def numbered_bots(table: Table) -> list[Column]:
    """Columns such as `model1` and `model2`, where a form shows several bots on a page."""
    return [
        column
        for column in table.columns
        if (found := _numbered(column)) and BOT.fullmatch(found[0])
        if holds_names_only(column)
    ]


def stack_numbered(table: Table, given: Columns, bots: Sequence[Column]) -> Table:
    """Each bot column goes with the columns that end in the same number or letter."""
    slots: dict[str, Slot] = defaultdict(dict)
    for column in table.columns:
        if (found := _numbered(column)) and column not in bots:
            slots[found[1]][found[0]] = column
    ends = [(_numbered(bot) or ("", ""))[1] for bot in bots]
    if not all(slots.get(end) for end in ends):
        raise table.unclear(
            f"names several bots in a row ({some_of(bot.heading for bot in bots)}), but has no "
            f"winner and no rating for each. {table.its_columns()}",
            Cure("Name the winner's column with {}.", "winner_column"),
        )
    return _stacked(table, given, [bot.cells for bot in bots], [slots[end] for end in ends], bots)


def _numbered(column: Column) -> tuple[str, str] | None:
    found = re.fullmatch(r"(.*?[^\d_])(?:_?(\d+)|_([a-h]|left|right))", snake_case(column.label))
    return (found[1], found[2] or found[3]) if found else None


def _stacked(
    table: Table,
    given: Columns,
    names: Sequence[Sequence[str]],
    slots: Sequence[Mapping[str, Column]],
    bot_columns: Sequence[Column],
) -> Table:
    def interleaved(parts: Sequence[Sequence[str]]) -> list[str]:
        return [cell for row in zip(*parts, strict=True) for cell in row]

    used = {column for slot in slots for column in slot.values()} | set(bot_columns)
    shared = replace(table, columns=[c for c in table.columns if c not in used])
    rows, blank = range(len(table.rows)), [""] * len(table.rows)
    columns = [
        replace(c, cells=interleaved([c.cells] * len(slots)), aside=c.aside or "not about one bot")
        for c in shared.columns
    ]
    # A row is one person's answers, unless it is an item's.
    has_rater = given.rater or find_rater(shared, replace(given, among_others=True))
    if not has_rater and not find_item(shared, replace(given, among_others=True), rows):
        people = [[f"{table.id_prefix}row {row + 1}" for row in rows]] * len(slots)
        columns.append(Column(ROW_AS_RATER, interleaved(people), role="rater"))
    heading = ", ".join(column.heading for column in bot_columns) or "(the headings)"
    columns.append(Column(heading, interleaved(names), role="bot"))
    for question in dict.fromkeys(question for slot in slots for question in slot):
        parts = [slot[question] for slot in slots if question in slot]
        cells = interleaved([slot[question].cells if question in slot else blank for slot in slots])
        heading = ", ".join(part.heading for part in parts)
        columns.append(replace(parts[0], heading=heading, cells=cells, label=question, text=""))
    return replace(
        table, columns=columns, rows=[replace(r, chats=()) for r in table.rows for _ in slots]
    )
