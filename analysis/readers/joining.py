"""Finding which dialogues or votes of a source the rows of another file are about."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from analysis.dataset import Dataset
from analysis.readers.mapping.found import dialogue_of
from analysis.records import Shown, Trial
from chatbots.readers.account import Taken
from chatbots.readers.cures import Cure
from chatbots.readers.headings import ITEMS
from chatbots.readers.table import Column, Table, name_key
from chatbots.tables import snake_case
from chatbots.words import plural, some_of

ID = re.compile(r"id|dialog(ue)?|(dialog(ue)?|conversation|transcript|pair|question)_?id")


@dataclass(frozen=True)
class Target:
    """A dialogue or a vote that a row may be about."""

    id: str
    bots: tuple[str, ...]
    item: str
    name: str = ""  # A stored transcript's id in the file from which the study took it.


@dataclass(frozen=True)
class Join:
    matches: list[list[Target]]  # For each row of the other file.
    key: Column | None  # None if the rows were taken in order.

    @property
    def taken(self) -> Taken:
        matched = f"{plural(sum(map(bool, self.matches)), 'row')} of {len(self.matches):,} matched"
        if self.key is None:
            return Taken("joined", (), f"in order, since no column names the item: {matched}")
        return Taken("joined", (self.key.heading,), matched)


def join_rows(
    table: Table, dataset: Dataset, targets: Sequence[Target], bots: Sequence[Column], item: str
) -> Join:
    """By the column that tells the most rows apart, together with the file's `bots` if any."""
    named = [column for column in [table.get(item)] if column]
    keys = [*named, *_key_columns(table, dataset)]
    joins = [_by_key(key, bots, targets, each) for key in keys for each in _values(key, dataset)]
    joins = [join for join in joins if any(join.matches)]
    clear = [join for join in joins if all(_is_about_one(each) for each in join.matches)]
    if clear:
        return max(clear, key=lambda join: len({each[0].id for each in join.matches if each}))
    source = dataset.study.name
    if joins and joins[0].key:
        raise table.unclear(
            f"names each row's {joins[0].key.heading}, which several bots share in {source}. "
            "Add a column `bot`, or for votes `model_a` and `model_b`."
        )
    if keys:
        raise table.unclear(
            f"has nothing under {some_of(key.heading for key in keys)} that {source} has too.",
            Cure("Name the column that both files have with {}.", "item_column"),
        )
    if len(table.rows) != len(targets) or dataset.skipped or dataset.study.protocol:
        raise table.unclear(
            f"has {plural(len(table.rows), 'row')} for {len(targets):,} in {source}, and no "
            "column that says which is which. Add a column `item` or `dialogue`."
        )
    return Join([[target] for target in targets], None)


def with_unrated(
    dataset: Dataset, table: Table, join: Join, bots: Sequence[Column]
) -> list[list[Target]]:
    """Adds to `dataset` what the rows about known bots and new items stand for, without answers.

    A study holds all of its dialogues, so a row that matches none of them is about nothing.
    """
    if join.key is None or not bots or dataset.study.protocol:
        return join.matches
    known = {name.casefold(): name for name in dataset.study.bots}
    items = next(filter(None, _item_columns(table, dataset)), join.key)
    origin, added, matches = dataset.choose_origin(), set(), []
    for row, found in enumerate(join.matches):
        names = tuple(known.get(column.cells[row].casefold(), "") for column in bots)
        if not found and join.key.cells[row] and all(names) and len(set(names)) == len(names):
            id_, item = "/".join([*sorted(names), join.key.cells[row]]), items.cells[row]
            found = [Target(id_, names, item)]
            if id_ not in added and len(names) == 1:
                dataset.dialogues.append(
                    dialogue_of((), id=id_, bot=names[0], item=item, is_stored=True)
                )
            elif id_ not in added:
                shown = (Shown(bot=names[0]), Shown(bot=names[1]))
                dataset.trials.append(Trial(id=id_, shown=shown, item=item, origin=origin))
            added.add(id_)
        matches.append(found)
    return matches


def _item_columns(table: Table, dataset: Dataset) -> list[Column | None]:
    """Those that are headed like the source's item."""
    return [table.get(name) for each in dataset.readings for name in each.headings_of("item")]


def _key_columns(table: Table, dataset: Dataset) -> list[Column]:
    items = _item_columns(table, dataset)
    by_heading = [
        c for p in (*ITEMS, ID) for c in table.columns if p.fullmatch(snake_case(c.label))
    ]
    return list(dict.fromkeys(filter(None, (*items, *by_heading))))


def _values(key: Column, dataset: Dataset) -> Iterator[Mapping[str, str] | str]:
    """What the key's cells may be: a column of the source by each row's id, or a target's field."""
    cells: dict[str, str] = {}
    for reading in dataset.readings:
        if reading.table and (column := reading.table.get(key.heading)):
            cells.update(zip(reading.ids, column.cells, strict=True))
    if cells:
        yield cells
        return
    yield from ("item", "name")
    # A sheet's rows are only numbered, and another file's `id` may count something else.
    has_own_ids = dataset.study.protocol or any(each.messages for each in dataset.dialogues)
    if has_own_ids or snake_case(key.label) == "dialogue":
        yield "id"


def _by_key(
    key: Column, bots: Sequence[Column], targets: Sequence[Target], values: Mapping[str, str] | str
) -> Join:
    found = defaultdict(list)
    for target in targets:
        value = getattr(target, values) if isinstance(values, str) else values.get(target.id, "")
        if value:
            found[name_key(value), _unordered(target.bots if bots else ())].append(target)
    rows = zip(key.cells, *(column.cells for column in bots), strict=True)
    return Join([found.get((name_key(text), _unordered(names)), []) for text, *names in rows], key)


def _unordered(bots: Sequence[str]) -> frozenset[str]:
    return frozenset(map(name_key, bots))


def _is_about_one(targets: Sequence[Target]) -> bool:
    return len({_unordered(target.bots) for target in targets}) < 2
