"""Giving each rating a column of its own, where a tool has packed several into one."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

from chatbots.errors import UserError
from chatbots.files.limits import MAX_CELLS, too_large
from chatbots.readers import roles
from chatbots.readers.columns import Columns
from chatbots.readers.headings import ITEMS
from chatbots.readers.table import Column, Row, Table, name_key, table_of
from chatbots.tables import snake_case

CRITERIA = {"criterion", "dimension", "aspect", "metric", "measure", "score_name"}
VALUES = ("value", "score", "rating")


def unpack_objects(table: Table) -> None:
    """A cell may hold a JSON object, as jsPsych's `response` does."""
    for column in [c for c in table.columns if not (c.aside or table.has_chats)]:
        objects = {text: _object(text) for text in column.values if text.startswith("{")}
        if any(objects.values()):
            rows = [Row({column.label: objects.get(text)}) for text in column.cells]
            for row, text in zip(table.rows, column.cells, strict=True):
                if objects.get(text, "") is None and column.name.startswith("response"):
                    raise UserError(f"{row.place}: {column.heading} is not JSON. Mend the cell.")
            taken = {each.name for each in table.columns}
            for inner in table_of(table.path, rows).columns:
                inner.label = inner.heading if inner.name in taken else inner.label
                inner.is_answer |= column.is_answer
                inner.is_bookkeeping = True  # It names the bot or the rater only if the user says.
                table.columns.append(inner)
            column.aside = "its fields were read as columns"


def _object(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def unstack_scores(table: Table, given: Columns, bot: Column) -> tuple[Table, Column]:
    """For a row for each score, with its name in one column and its value in another."""
    free = {snake_case(c.label): c for c in roles.open_columns(table, given) if c is not bot}
    values = next((free[name] for name in VALUES if name in free), None)
    # Beside `score`, a column `name` may as well name the rater.
    headed = CRITERIA | ({"name", "key"} if "value" in free else set())
    names = next(
        (c for name, c in free.items() if name in headed and roles.holds_names_only(c)), None
    )
    if not (names and values):
        return table, bot
    table.drop([None if name else "no name for the score" for name in names.cells])
    # Scores share a row only if the file says that they are about the same thing.
    about = [c for c in free.values() if any(p.fullmatch(snake_case(c.label)) for p in ITEMS)]
    about += filter(
        None, [roles.find_item(table, given, bot.cells), roles.find_rater(table, given)]
    )
    keys = zip(*(map(name_key, column.cells) for column in (bot, *about)), strict=True)
    merged: dict[object, tuple[int, dict[str, str]]] = {}
    repeats: Counter[object] = Counter()
    for n, (key, name) in enumerate(
        zip(keys, roles.same_spelling(names.cells, table.notes), strict=True)
    ):
        repeats[key, name] += 1
        chat = table.rows[n].chats
        _, scores = merged.setdefault((key, chat, repeats[key, name]) if about else n, (n, {}))
        scores[name] = values.cells[n]
    firsts = [n for n, _ in merged.values()]
    found = dict.fromkeys(name for _, scores in merged.values() for name in scores)
    if len(found) * len(firsts) > MAX_CELLS:
        raise too_large(table.path, f"{MAX_CELLS:,} cells")
    kept = {
        column: replace(
            column, cells=[column.cells[n] for n in firsts], aside=column.aside or "not a score"
        )
        for column in table.columns
        if column not in (names, values)
    }
    own = [
        Column(name, [s.get(name, "") for _, s in merged.values()], is_answer=True)
        for name in found
    ]
    table.notes.append(f"Each name under {names.heading} was read as a rating of its own.")
    rows = [table.rows[n] for n in firsts]
    return replace(table, rows=rows, columns=[*kept.values(), *own]), kept[bot]
