"""A column's answers as numbers, whether they were written as numbers or as words."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from chatbots.readers import likert
from chatbots.readers.cells import YES_OR_NO, is_missing, read_numbers, read_yes_or_no
from chatbots.readers.columns import Columns
from chatbots.readers.cures import Cure, OptionError
from chatbots.readers.table import Column, Table
from chatbots.tables import snake_case
from chatbots.words import some_of

MOST_WORDS = 20  # A column with more different texts than this holds no scale.
COMMENT = re.compile(r"(.*_)?(comments?|notes?|feedback|reasons?|remarks?|explanation)")
ORDER_THE_WORDS = Cure("To rate with words, give them from lowest to highest with {}.", "scale")
UNORDERED = "words in no known order"


@dataclass(frozen=True, eq=False)
class Rating:
    column: Column
    values: list[float | None]
    labels: dict[int, str] = field(default_factory=dict)  # The words that stood for numbers.

    @cached_property
    def numbers(self) -> list[float]:
        return [value for value in self.values if value is not None]


class Parser:
    def __init__(self, table: Table, given: Columns, neighbours: Sequence[Column]) -> None:
        self.table, self.given = table, given
        # One column may use too few of a scale's words to show how many points it has.
        answers = (_answers(column) for column in neighbours)
        self.wordings = [
            set(map(likert.plain, each)) for each in answers if len(each) <= MOST_WORDS
        ]

    def required(self, column: Column) -> Rating:
        answers = _answers(column)
        if found := self._numbers(column) or self._words(column):
            return found
        if {answer.lower() for answer in answers} <= YES_OR_NO.keys():
            return self.yes_or_no(column)
        raise self.table.unclear(
            f"has words under {column.heading!r} whose order is not known: {some_of(answers, 8)}.",
            ORDER_THE_WORDS,
        )

    def guessed(self, column: Column) -> Rating | str:
        if not (answers := _answers(column)):
            return "empty"
        if found := self._numbers(column):
            return found
        if COMMENT.fullmatch(snake_case(column.label)) or len(answers) > MOST_WORDS:
            return "text"
        if found := self._words(column):
            return found
        if {answer.lower() for answer in answers} <= YES_OR_NO.keys():
            return "yes or no, where yes would count as 1"
        repeats = 1 < len(answers) <= min(7, sum(answers.values()) / 2)
        return UNORDERED if repeats else "text"

    def yes_or_no(self, column: Column) -> Rating:
        return Rating(column, read_yes_or_no(column.name, self._cells(column)))

    def _cells(self, column: Column) -> list[tuple[str, str]]:
        texts = {text: "" if is_missing(text) else text for text in set(column.cells)}
        return [
            (r.place, texts[text]) for r, text in zip(self.table.rows, column.cells, strict=True)
        ]

    def _numbers(self, column: Column) -> Rating | None:
        """Plain numbers, and numbers with a label, if each number always has the same one."""
        if any(_answers(column).keys() <= set(scale) for scale in self.given.scales):
            return None  # The user has said that these numbers are codes.
        cells, labels = self._cells(column), {}
        split = {text: parts for text in _answers(column) if (parts := likert.split_label(text))}
        meanings = {(number, label.casefold()) for number, label in split.values()}
        rest = _answers(column).keys() - split.keys()
        is_comment = COMMENT.fullmatch(snake_case(column.label))
        rest_fits = len(rest) <= 1 or all(re.fullmatch(r"[-+]?[\d.,]+", text) for text in rest)
        if split and len(meanings) == len(dict(meanings)) and rest_fits and not is_comment:
            cells = [(at, split[text][0] if text in split else text) for at, text in cells]
            labels = dict(sorted((int(number), label) for number, label in split.values()))
        values = read_numbers(column.name, cells)
        return None if values is None else Rating(column, values, labels)

    def _words(self, column: Column) -> Rating | None:
        answers = _answers(column)
        if not 0 < len(answers) <= max([MOST_WORDS, *map(len, self.given.scales)]):
            return None
        plain = {text: likert.plain(text) for text in answers}

        def fit(scale: likert.Scale) -> tuple[int, bool, int]:
            covered = sum(uses for text, uses in answers.items() if plain[text] in scale)
            shared = sum(wording <= set(scale) for wording in self.wordings)
            return covered, scale in own, shared

        own = [tuple(map(likert.plain, scale)) for scale in self.given.scales]
        scale = max(likert.scales_for(answers, self.given.scales), key=fit)
        if fit(scale)[0] < 0.8 * sum(answers.values()):
            return None
        points = {text: scale.index(word) + 1.0 for text, word in plain.items() if word in scale}
        for place, text in self._cells(column):
            if text and text not in points:
                raise OptionError(
                    f"{place}: {column.name} is {text!r}, which is not on the scale "
                    f"{', '.join(scale)}.",
                    Cure("Mend the cell, or give every word in order with {}.", "scale"),
                )
        return Rating(
            column, [points.get(text) for text in column.cells], dict(enumerate(scale, 1))
        )


def _answers(column: Column) -> Counter[str]:
    return Counter({text: n for text, n in Counter(column.cells).items() if not is_missing(text)})
