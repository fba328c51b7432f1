"""A file or a folder as a dataset: decode it, recognise its layout, map its columns, pool it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from analysis.dataset import Dataset
from analysis.readers.export import read_export
from analysis.readers.mapping.found import Found
from analysis.readers.mapping.shapes import map_table
from analysis.readers.registry import READERS
from analysis.records import Study
from chatbots.errors import UserError
from chatbots.readers.columns import Columns
from chatbots.readers.cures import OtherFile
from chatbots.readers.files import decode, decode_all, tables_of
from chatbots.readers.registry import EXPORT, LOG_READERS
from chatbots.readers.roles import find_bot
from chatbots.readers.table import Table

MAX_BOTS = 100
MAX_QUESTIONS = 50


def read_path(path: Path, given: Columns | None = None) -> Dataset:
    """A folder's files are pooled. Files of other kinds are left alone."""
    given = given or Columns()
    files, notes = decode_all(path, READERS, given)
    if export := next((file for file in files if file.layout == EXPORT), None):
        if len(files) + len(notes) > 1:
            raise UserError(
                f"{export.path} is a study's export, and is never pooled. "
                "Name it as a source of its own."
            )
        refuse_columns(export.path, given)
        return read_export(export.content)
    found, refusals = [], []
    for table in tables_of(path, files, READERS):
        try:
            found.append(map_table(table, given))
        except OtherFile as error:
            refusals.append((table, error))
            problem = error.problem.removeprefix(str(table.path))
            notes.append(f"{table.name} was left out: it{problem}")
    if not found:
        raise refusals[0][1]
    asked = {question.name for each in found for question in each.questions}
    for table, refusal in refusals:  # One with the same columns was refused for its cells.
        if table.rows and find_bot(table, given) and asked & {c.name for c in table.columns}:
            raise refusal
    for each, reason in list(_strangers(found, given)):
        found.remove(each)
        notes.append(f"{each.reading.name} {reason}, and was left out.")
    return _pooled(path.resolve().name, found, notes)


def read_cells(path: Path) -> Table:
    """A file's columns as text, whatever they hold, such as scores to be joined to a report."""
    plain = {name: reader for name, reader in LOG_READERS.items() if reader.is_fallback}
    return tables_of(path, [decode(path, plain, Columns())], plain)[0]


def refuse_columns(study: object, given: Columns) -> None:
    of_judge = {*given.set_aside, given.item} if given.keep_unrated else set()
    if (set(given.named) - of_judge or given.wide) and not given.among_others:
        raise UserError(
            f"{study} is a study, which knows its own bots, raters and questions. "
            "Leave out the options that name columns."
        )


def _strangers(found: list[Found], given: Columns) -> Iterator[tuple[Found, str]]:
    """The tables of a folder that do not belong with its others."""

    def is_sure(each: Found) -> bool:
        has_chats = any(dialogue.messages for dialogue in each.dialogues)
        return has_chats or "bot" in map(str.lower, each.reading.headings_of("bot"))

    asked = {question.name for each in filter(is_sure, found) for question in each.questions}
    votes = [each for each in found if each.reading.headings_of("winner")]
    signed = [each for each in votes if each.reading.headings_of("rater")]
    for each in found:
        own = {question.name for question in each.questions}
        if signed and each in votes and each not in signed:  # They are often a model's.
            yield each, "names no raters, unlike the other votes"
        elif asked and not own and not given.keep_unrated:
            yield each, "holds no ratings, unlike the other files"
        elif asked and own and not own & asked:  # A table of the models' sizes, say.
            yield each, "shares no rating with the other files"


def _pooled(name: str, found: list[Found], notes: list[str]) -> Dataset:
    dialogues = [dialogue for each in found for dialogue in each.dialogues]
    trials = [trial for each in found for trial in each.trials]
    names = {each.bot for each in dialogues} | {s.bot for trial in trials for s in trial.shown}
    bots = tuple(sorted(names, key=lambda bot: (bot.casefold(), bot)))
    questions = {question.name: question for each in found for question in each.questions}
    check_size(name, len(bots), len(questions))
    in_order = sorted(questions.values(), key=lambda question: question.about)
    return Dataset(
        Study(name=name, bots=bots, questions=tuple(in_order)),
        dialogues,
        trials=trials,
        skipped=sum((each.reading.skipped for each in found), Counter[str]()),
        notes=list(dict.fromkeys([*notes, *(note for each in found for note in each.notes)])),
        readings=[each.reading for each in found],
    )


def check_size(name: str, bots: int, ratings: int = 0) -> None:
    for noun, count, limit in (("bots", bots, MAX_BOTS), ("ratings", ratings, MAX_QUESTIONS)):
        if count > limit:
            raise UserError(
                f"{name} has {count:,} different {noun}, and a report takes at most {limit}. "
                "Keep those that you want to compare."
            )
