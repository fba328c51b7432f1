"""Which ratings belong together: those by one rater, and those of one task or transcript."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.dataset import View
from analysis.statistics.clusters import ITEM, linked_groups
from analysis.statistics.means import one_rater_as_independent
from chatbots.words import plural

# With fewer tasks or prompts than this, results describe those alone and not others like them.
FEWEST_ITEMS = 5

Shown = Sequence[View]  # One view, or the two that a vote is between.


@dataclass(frozen=True)
class Items:
    codes: np.ndarray
    noun: str  # What the clusters are: "task", "item" or "transcript".
    too_few: str = ""  # Such as "3 tasks", if there are too few to be clusters.


def item_of(view: View) -> str:
    """The task or item that the source names, or else a transcript that several people rate."""
    is_shared = view.dialogue.is_stored or view.partner.kind == "human"
    return view.item or (view.dialogue.id if is_shared else "")


def item_of_pair(views: Shown) -> str:
    return " | ".join(sorted(set(map(item_of, views)) - {""}))


def transcript_key(view: View) -> Hashable:
    """Equal for two views of the same bot's same words, even if a file repeats them row by row."""
    dialogue = view.dialogue
    if view.item and view.item != view.task:
        return view.item, dialogue.bot, view.side, tuple(m.text for m in dialogue.messages)
    return (id(dialogue) if dialogue.id else view.trial.id), dialogue.bot, view.side


def find_items(rows: Sequence[Shown]) -> Items:
    """Rows share a cluster if they share a task, an item or a dialogue."""
    sides = range(len(rows[0]) if rows else 1)
    dialogues = [[row[i].dialogue.id and id(row[i].dialogue) for row in rows] for i in sides]
    tasks, items = [row[0].task for row in rows], [row[0].item for row in rows]
    own_items = [item if item != task else "" for item, task in zip(items, tasks, strict=True)]
    bots = pd.Series([frozenset(view.dialogue.bot for view in row) for row in rows])

    too_few = ""
    for noun, labels in (("task", [tasks, items]), ("item", [own_items])):
        if any(labels[0]):
            codes = _linked([*labels, *dialogues])
            count = len(set(codes))
            is_nested = len(sides) == 1 and bots.groupby(codes).nunique().max() == 1
            if count >= FEWEST_ITEMS or (is_nested and noun == "item"):
                return Items(codes, noun, too_few)
            too_few = too_few or plural(count, noun)
    codes = _linked(dialogues)
    if len(sides) > 1 and np.bincount(codes).max() > len(rows) / 2:
        # Each transcript meets many others, which links them all, so the pair is the cluster.
        codes = _linked([[frozenset(filter(None, pair)) for pair in zip(*dialogues, strict=True)]])
    return Items(codes, "transcript", too_few)


def _linked(columns: Sequence[Sequence[Hashable]]) -> np.ndarray:
    """Numbers the groups of rows that share a label, in any column. Empty labels link nothing."""
    size = len(columns[0])
    nodes: dict[Hashable, int] = {}
    links = [
        (row, nodes.setdefault(label, size + len(nodes)))
        for column in columns
        for row, label in enumerate(column)
        if label
    ]
    first, second = np.array(links, dtype=int).reshape(-1, 2).T
    return linked_groups(first, second, size + len(nodes))[:size]


def cluster_rows(rows: Sequence[Shown]) -> pd.DataFrame:
    """What estimators and breakdowns need to know of each row, apart from its answers.

    `rater` numbers the people, and each trial of an unnamed rater counts as another person's.
    `unit` numbers the transcripts, or the pairs of them.
    """
    trials = [row[0].trial for row in rows]

    frame = pd.DataFrame(
        {
            "rater": numbered([trial.rater or id(trial) for trial in trials]),
            ITEM: find_items(rows).codes,
            "unit": numbered([frozenset(map(transcript_key, row)) for row in rows]),
            "person": pd.Series([trial.rater for trial in trials], dtype=object),
            "sitting": pd.Series([trial.sitting for trial in trials], dtype=object),
            "task": pd.Series([row[0].task for row in rows], dtype=object),
            "source": pd.Series([trial.source for trial in trials], dtype=object),
        }
    )
    return one_rater_as_independent(frame)


def with_clusters(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows as estimators need them: each unnamed rater counts as a different person."""
    raters = numbered([rater or place for place, rater in enumerate(rows["rater"])])
    return one_rater_as_independent(rows.assign(rater=raters))


def numbered(labels: Sequence[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], dtype=int)
