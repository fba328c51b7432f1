"""An experiment from elsewhere: a table with a row for each person, their arm and their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from analysis.dataset import Dataset
from analysis.readers.files import check_size
from analysis.readers.mapping.rating_columns import find_ratings
from analysis.readers.mapping.rating_values import Rating
from analysis.readers.registry import READERS
from analysis.records import Answer, Measure, Sitting, Study, When
from chatbots.errors import UserError
from chatbots.readers import roles
from chatbots.readers.account import Reading, Taken, described, names_taken
from chatbots.readers.cells import MISSING
from chatbots.readers.columns import Columns, Names, split_names
from chatbots.readers.cures import Cure, OptionError
from chatbots.readers.files import Decoded, tables_of
from chatbots.readers.table import Column, Table
from chatbots.tables import as_name
from chatbots.words import plural, some_of

ARM_HEADINGS = ["bot", "arm", "condition", "treatment"]
NO_ARM = MISSING - {"none"}  # That is a usual name for a control group.

Definitions = Mapping[str, Names] | Sequence[str] | str | None
Item = tuple[str, Rating]  # A minus or nothing, and a column's numbers.


@dataclass(frozen=True)
class Measures:
    """The items of each measure, as the user named them. A leading minus reverses one."""

    after: dict[str, tuple[str, ...]]
    before: dict[str, tuple[str, ...]]

    @classmethod
    def given(cls, measure: Definitions, before: Definitions) -> "Measures | None":
        """From texts such as "attitude=a,-b,c", or from a mapping of names to items."""
        after = _definitions(measure, "measure")
        earlier = _definitions(before, "before", next(iter(after)) if len(after) == 1 else "")
        for name in earlier.keys() - after.keys():
            cure = Cure("Name its answers afterwards with {}.", "measure", (f"{name}=COLUMNS",))
            raise OptionError(f"The measure {name} has only values before.", cure)
        return cls(after, earlier) if after else None


def _definitions(given: Definitions, option: str, default: str = "") -> dict[str, tuple[str, ...]]:
    if isinstance(given, Mapping):
        parts = list(given.items())
    else:
        texts = [given] if isinstance(given, str) else given or ()
        parts = [
            text.partition("=")[::2] if "=" in text else (default or text, text) for text in texts
        ]
    found: dict[str, tuple[str, ...]] = {}
    for name, names in parts:
        key, items = as_name(name), split_names(names)
        columns = {item.removeprefix("-").strip().casefold() for item in items}
        if not (key and items) or "," in key or key in found or len(columns - {""}) < len(items):
            cure = Cure("Write it as in {}.", option, ("attitude=support", "-harmful"))
            raise OptionError("Each measure needs its own name, and each of its items once.", cure)
        found[key] = items
    return found


def with_measures(dataset: Dataset, wanted: Measures) -> Dataset:
    """A study with other measures than its own, as when an item was reversed by mistake."""
    study = dataset.study
    usable = {q.name: q for q in study.questions if q.about == "worker" and q.is_numeric}
    measures = {}
    for name, after in wanted.after.items():
        before = wanted.before.get(name, after)
        items = [item.removeprefix("-") for item in (*after, *before)]
        for item in items:
            if item not in usable:
                cure = f"Choose from {some_of(usable, 40)}." if usable else "It has none at all."
                raise UserError(
                    f"{study.name} has no scale about the worker called {item!r}. {cure}"
                )
        low, high = usable[items[0]].min, usable[items[0]].max
        if any((usable[item].min, usable[item].max) != (low, high) for item in items):
            raise UserError(
                f"The items of {name} have different scales. Name those that share one."
            )
        measures[name] = Measure(name=name, min=low, max=high, after=after, before=before)
    kept = [each for each in study.measures if each.name not in measures]
    study = study.model_copy(update={"measures": (*measures.values(), *kept)})
    return replace(dataset, study=study)


def read_people(path: Path, files: Sequence[Decoded], given: Columns, wanted: Measures) -> Dataset:
    """Someone with an arm and without the answers afterwards has left."""
    for file in files:
        if isinstance(file.content, Table) and (finished := file.content.get("Finished")):
            # Otherwise a survey tool's unfinished responses would be dropped.
            finished.cells = [""] * len(finished.cells)
    table, *others = tables_of(path, files, READERS)
    if others:
        raise UserError(f"The files in {path} have different columns. Name one of them.")
    arm = _arm_column(table, given)
    table.drop(["no arm" if text.lower() in NO_ARM else None for text in arm.cells])
    table.require_rows()
    arms = roles.same_spelling(arm.cells, table.notes)
    bots = tuple(sorted(set(arms), key=str.casefold))
    check_size(table.name, len(bots), len(wanted.after))

    items = {
        (name, when): part
        for name in wanted.after
        for when, part in _items(table, given, wanted, name).items()
    }
    measures = [_measure(table, name, items) for name in wanted.after]
    rater, item = roles.find_rater(table, given), roles.find_item(table, given, arms)
    raters, shared = roles.names_in(table, rater, "rater"), roles.names_in(table, item, "item")
    # Our own sittings.csv also says who was excluded, who is still at work, and in which origin.
    is_ours = bool(table.get("sitting") and table.get("excluded_reason"))
    status, excluded = (
        roles.cells_of(table, table.get(name) if is_ours else None)
        for name in ("status", "excluded_reason")
    )
    fields = {"bot": arms, "rater": raters, "item": shared, "origin": roles.origins_in(table)}
    fields |= {"status": status, "excluded_reason": excluded}
    sittings = [
        Sitting(id=str(row + 1), answers=answers, **{k: each[row] for k, each in fields.items()})
        for row, answers in enumerate(_answers(items))
    ]

    taken = [Taken("arm", (arm.heading,), f"{plural(len(bots), 'arm')} ({some_of(bots, 6)})")]
    taken += [
        _taken(each, when, items)
        for each in measures
        for when in ("before", "after")
        if (each.name, when) in items
    ]
    taken += [names_taken("rater", rater, raters)] * bool(rater)
    taken += [names_taken("item", item, shared)] * bool(item)
    reading = Reading.of(table, plural(len(sittings), "row"), taken, [s.id for s in sittings])
    used = {heading for each in taken for heading in each.headings}
    reading.left_out = {heading: "not named" for heading in table.headings if heading not in used}
    study = Study(name=path.resolve().name, bots=bots, measures=tuple(measures))
    return Dataset(study, [], sittings, table.skipped, table.notes, readings=[reading])


def _arm_column(table: Table, given: Columns) -> Column:
    named = roles.named_bots(table, given)
    usual = [column for column in table.columns if column.name in ARM_HEADINGS]
    if len(found := named or usual or list(filter(None, [roles.find_bot(table, given)]))) == 1:
        return found[0]
    problem = f"does not show which column has each person's arm. {table.its_columns()}"
    raise table.unclear(problem, Cure("Name it with {}.", "bot_column"))


def _items(table: Table, given: Columns, wanted: Measures, name: str) -> dict[When, list[Item]]:
    """Those before and after are read together, since they share a scale."""
    signs: dict[When, dict[Column, str]] = {"after": _signs(table, wanted.after[name], "measure")}
    if name in wanted.before:
        signs["before"] = _signs(table, wanted.before[name], "before")
    columns = [column for part in signs.values() for column in part]
    headings = tuple(column.heading for column in columns)
    ratings, _ = find_ratings(table, replace(given, ratings=headings), columns)
    for rating in ratings:
        if not rating.numbers:
            raise table.unclear(f"has no answers under {rating.column.heading!r}. Name another.")
    return {
        when: [(part[each.column], each) for each in ratings if each.column in part]
        for when, part in signs.items()
    }


def _signs(table: Table, names: Sequence[str], option: str) -> dict[Column, str]:
    return {
        column: "-" * name.startswith("-")
        for name in names
        for column in table.named([name.removeprefix("-").strip()], option)
    }


def _measure(table: Table, name: str, items: Mapping[tuple[str, When], list[Item]]) -> Measure:
    """A file states no scale. A wrong end would shift every arm alike, and leave the effects."""
    after, before = items[name, "after"], items.get((name, "before"), [])
    if shared := {r.column.heading for _, r in after} & {r.column.heading for _, r in before}:
        raise table.unclear(f"cannot have {some_of(shared)} both before and after. Name another.")
    ends = [end(r.labels or r.numbers) for _, r in (*after, *before) for end in (min, max)]
    names = {
        when: tuple(sign + rating.column.name for sign, rating in part)
        for when, part in (("after", after), ("before", before))
    }
    return Measure(name=name, min=min(ends), max=max(ends), **names)


def _answers(items: Mapping[tuple[str, When], list[Item]]) -> list[list[Answer]]:
    """Each row's answers. Equal ones share a record, which spares a large file most of its time."""
    answer = cache(lambda name, when, value: Answer(question=name, when=when, value=value))
    columns = {
        (r.column.name, when): r.values for (_, when), part in items.items() for _, r in part
    }
    return [
        [answer(*key, value) for key, value in zip(columns, row, strict=True) if value is not None]
        for row in zip(*columns.values(), strict=True)
    ]


def _taken(measure: Measure, when: When, items: Mapping[tuple[str, When], list[Item]]) -> Taken:
    own = items[measure.name, when]
    summary = f"{measure.name}, {described([x for _, rating in own for x in rating.numbers])}"
    if turned := [rating.column.heading for sign, rating in own if sign]:
        summary += f", with {some_of(turned)} reversed on {measure.min:g} to {measure.max:g}"
    return Taken(when, tuple(rating.column.heading for _, rating in own), summary)
