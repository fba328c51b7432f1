"""Metrics that need only the text of the judged side's messages."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from analysis.metrics.base import Metric, of_replies
from chatbots.text import count_words, is_question, plain_words


def question_rate(replies: Sequence[str]) -> float:
    return 100 * fmean(map(is_question, replies))


def mean_length(replies: Sequence[str]) -> float:
    return fmean(map(count_words, replies))


def repetition(replies: Sequence[str]) -> float:
    """The per cent of word pairs that the same speaker used in an earlier message."""
    earlier: set[tuple[str, str]] = set()
    repeated = total = 0
    for reply in replies:
        pairs = list(pairwise(plain_words(reply)))
        repeated += sum(pair in earlier for pair in pairs)
        total += len(pairs)
        earlier.update(pairs)
    return 100 * repeated / total if total else 0.0


QUESTION_RATE = Metric(
    "Questions, %", 1, of_replies(question_rate), highest=100, subject="The rate of questions"
)
LENGTH = Metric(
    "Length, words", 1, compute=of_replies(mean_length), subject="The length of replies"
)
REPETITION = Metric(
    "Repetition, %",
    1,
    of_replies(repetition),
    highest=100,
    definition="Repetition is the share of the bot's word pairs that it had used in an earlier "
    "message.",
)
