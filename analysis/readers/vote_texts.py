"""Giving votes the replies that they compare, from a file of its own."""

from dataclasses import replace
from pathlib import Path

from analysis.dataset import Dataset
from analysis.readers.files import read_cells
from analysis.readers.joining import Target, join_rows
from analysis.readers.mapping.votes import Transcripts
from chatbots.errors import UserError
from chatbots.files.text import stem_of
from chatbots.readers.account import Reading, Taken
from chatbots.readers.columns import Columns
from chatbots.readers.cures import Cure, OptionError
from chatbots.readers.replies import exchanges, reply_columns
from chatbots.readers.table import Chat
from chatbots.words import plural


def vote_targets(dataset: Dataset) -> list[Target]:
    pairs = (views for views in dataset.views_by_trial() if len(views) == 2)
    return [Target(a.trial.id, (a.dialogue.bot, b.dialogue.bot), a.item) for a, b in pairs]


def with_texts(dataset: Dataset, path: Path, given: Columns) -> Dataset:
    """The file's first reply is taken to be that of the vote's first bot."""
    if dataset.dialogues or not dataset.trials:
        problem = f"{dataset.study.name} is not a file of votes that lacks its texts."
        raise OptionError(problem, Cure("Do not use {}.", "texts"))
    table = read_cells(path)
    if not (columns := reply_columns(table)):
        raise table.unclear("has no two columns of replies, such as response_a and response_b.")
    join = join_rows(table, dataset, vote_targets(dataset), (), given.item)
    chats: dict[str, tuple[Chat, ...]] = {}
    for row, targets, pair in zip(table.rows, join.matches, exchanges(table, columns), strict=True):
        if len({target.bots for target in targets}) > 1:
            raise UserError(
                f"{row.place}: the votes on this pair have its bots on either side, so it is not "
                "known whose reply is whose. Put the replies in the file of votes."
            )
        chats |= {target.id: pair for target in targets}
    transcripts = Transcripts(stem_of(path))
    trials = [
        trial.model_copy(update={"shown": transcripts.shown(trial, chats[trial.id])})
        if trial.id in chats
        else trial
        for trial in dataset.trials
    ]
    replies = f"{plural(len(transcripts.stored), 'different text')}, in the order of the bots"
    taken = [join.taken, Taken("replies", tuple(each.heading for each in columns), replies)]
    reading = Reading(path.name, "the texts of votes", plural(len(table.rows), "row"), taken)
    dialogues, readings = list(transcripts.stored.values()), [*dataset.readings, reading]
    return replace(dataset, dialogues=dialogues, trials=trials, readings=readings)
