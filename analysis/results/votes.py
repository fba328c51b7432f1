"""One row per vote between two bots."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import nan

import numpy as np
import pandas as pd

from analysis.dataset import Dataset, View
from analysis.items import cluster_rows, item_of_pair, with_clusters
from analysis.records import Question
from chatbots.text import count_words

SCORES = {"a": 1.0, "b": 0.0, "tie": 0.5, "both_bad": 0.5}  # What a vote wins for A.
COLUMNS = ["question", "trial", "turn", "item", "a", "b", "vote", "words_a", "words_b"]


def votes_of(trials: Iterable[Sequence[View]], questions: Iterable[Question]) -> pd.DataFrame:
    """The votes, with the columns of `cluster_rows`.

    `won` is A's score. `words_a` and `words_b` count the replies that the vote was about.
    """
    names = {question.name for question in questions if question.is_vote}
    trials = trials if names else ()
    pairs = [p for p in trials if len(p) == 2 and p[0].standing == p[1].standing == "analysed"]
    places, records = [], []
    for place, (a, b) in enumerate(pairs):
        for answer in a.trial.answers:
            if answer.question in names and answer.value in SCORES:
                places.append(place)
                about = (answer.question, a.trial.id, answer.turn, item_of_pair((a, b)))
                lengths = (_words(a, answer.turn), _words(b, answer.turn))
                records.append((*about, a.dialogue.bot, b.dialogue.bot, answer.value, *lengths))
    votes = pd.DataFrame(records, columns=COLUMNS)
    votes = votes.astype(dict.fromkeys(("turn", "words_a", "words_b"), float))
    clusters = cluster_rows(pairs).iloc[places].reset_index(drop=True)
    return pd.concat([votes.assign(won=votes["vote"].map(SCORES).astype(float)), clusters], axis=1)


def _words(view: View, turn: int | None) -> float:
    replies = view.replies if turn is None else view.replies[turn - 1 : turn]
    return sum(count_words(reply.text) for reply in replies) if replies else nan


def length_advantage(votes: pd.DataFrame) -> pd.Series:
    """From -1 if only B said anything, to 1 if only A did."""
    total = votes["words_a"] + votes["words_b"]
    return (votes["words_a"] - votes["words_b"]) / total.replace(0, np.nan)


def by_bot(votes: pd.DataFrame) -> pd.DataFrame:
    """Each vote twice: once for each `bot`, with its score as `value`, and who it was `against`."""
    votes = votes[votes["a"] != votes["b"]]
    sides = (
        votes.assign(bot=votes["a"], against=votes["b"], value=votes["won"]),
        votes.assign(bot=votes["b"], against=votes["a"], value=1 - votes["won"]),
    )
    return pd.concat(sides, ignore_index=True)


def preference_rows(dataset: Dataset) -> pd.DataFrame:
    """A sitting's favourite beat each other bot that it met, if both dialogues are analysed."""
    questions = {q.name for q in dataset.study.questions if q.type == "preference"}
    met = defaultdict(list)
    for view in dataset.analysed() if questions else ():
        met[view.trial.sitting].append(view.dialogue.bot)
    place = {bot: index for index, bot in enumerate(dataset.study.bots)}
    records = []
    for sitting in dataset.sittings:
        for answer in sitting.answers:
            if answer.question in questions and answer.value in met[sitting.id]:
                for other in set(met[sitting.id]) - {answer.value}:
                    first, second = sorted((str(answer.value), other), key=place.__getitem__)
                    won = float(first == answer.value)
                    records.append((answer.question, first, second, sitting.rater, sitting.id, won))
    records.sort(key=lambda record: (record[0], place[record[1]], place[record[2]]))
    rows = pd.DataFrame(records, columns=["question", "bot", "against", "rater", "sitting", "won"])
    return with_clusters(rows.assign(person=rows["rater"]))
