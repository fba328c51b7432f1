"""Which of a table's columns are ratings, and their numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from analysis.readers.mapping.evidence import COMMENT, MEASURE_OR_RATING, why_no_rating
from chatbots.readers import likert
from chatbots.readers.cells import YES_OR_NO, is_missing, read_numbers, read_yes_or_no
from chatbots.readers.columns import Columns
from chatbots.readers.cures import Cure, OptionError
from chatbots.readers.layouts.logged import PERSONA_GUESS
from chatbots.readers.table import Column, Table
from chatbots.tables import snake_case
from chatbots.words import some_of

MOST_WORDS = 20  # A column with more different texts than this holds no scale.
FEWEST_ROW_NUMBERS = 12  # A shorter run of 1, 2, 3 may be ratings that happen to rise.
HIGHEST_RATED_MEASURE = 10
SMALLEST_CODE = 100_000
ORDER_THE_WORDS = Cure("To rate with words, give them from lowest to highest with {}.", "scale")
UNORDERED = "words in no known order"


@dataclass(frozen=True)
class Rating:
    column: Column
    values: list[float | None]
    labels: dict[int, str] = field(default_factory=dict)  # The words that stood for numbers.

    @property
    def numbers(self) -> list[float]:
        return [value for value in self.values if value is not None]


def find_ratings(
    table: Table, given: Columns, others: Sequence[Column]
) -> tuple[list[Rating], dict[str, str]]:
    """The ratings among `others`, and for each of the rest the reason why it is none."""
    named = table.named(given.ratings, "ratings", given.among_others)
    for column in named:
        if column not in others:
            raise table.unclear(
                f"cannot have {column.heading!r} as a rating and as its bot, rater or item. "
                "Name another column."
            )
    set_aside = table.named(given.set_aside, "judge_column", given.among_others)
    left_out = {column.heading: "set aside" for column in set_aside}
    ratings = []
    parser = _Parser(table, given, named or others)
    for column in dict.fromkeys((*named, *others)):
        if column.heading in left_out:
            continue
        if column in named or (column.role == "rating" and not named):
            ratings.append(parser.required(column))
        elif named:
            left_out[column.heading] = "not among the ratings that were named"
        elif isinstance(found := parser.guessed(column), Rating):
            ratings.append(found)
        else:
            left_out[column.heading] = found
    for name, uses in Counter(rating.column.name for rating in ratings).items():
        if uses > 1:
            table.only([rating.column for rating in ratings if rating.column.name == name])
    table.cures += [ORDER_THE_WORDS] * (UNORDERED in left_out.values())
    return ratings, left_out


def possible_ratings(table: Table, given: Columns, columns: Sequence[Column]) -> list[Column]:
    parser = _Parser(table, given, ())
    return [column for column in columns if isinstance(parser.guessed(column), Rating)]


class _Parser:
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
            return Rating(column, read_yes_or_no(column.name, self._cells(column)))
        raise self.table.unclear(
            f"has words under {column.heading!r} whose order is not known: {some_of(answers, 8)}.",
            ORDER_THE_WORDS,
        )

    def guessed(self, column: Column) -> Rating | str:
        if column.name == PERSONA_GUESS:
            return Rating(column, read_yes_or_no(column.name, self._cells(column)))
        if reason := column.aside or why_no_rating(column.label):
            return reason
        if not (answers := _answers(column)):
            return "empty"
        if found := self._numbers(column):
            return _why_no_rating_by_value(found) or found
        if COMMENT.fullmatch(snake_case(column.label)) or len(answers) > MOST_WORDS:
            return "text"
        if found := self._words(column):
            return found
        if {answer.lower() for answer in answers} <= YES_OR_NO.keys():
            return "yes or no, where yes would count as 1"
        repeats = 1 < len(answers) <= min(7, sum(answers.values()) / 2)
        return UNORDERED if repeats else "text"

    def _cells(self, column: Column) -> list[tuple[str, str]]:
        texts = {text: "" if is_missing(text) else text for text in set(column.cells)}
        return [
            (r.place, texts[text]) for r, text in zip(self.table.rows, column.cells, strict=True)
        ]

    def _numbers(self, column: Column) -> Rating | None:
        """Plain numbers, and numbers with a label, if each number always has the same one."""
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


def _why_no_rating_by_value(rating: Rating) -> str:
    values = rating.numbers
    counts_up = values == [values[0] + step for step in range(len(values))]
    if counts_up and len(values) >= FEWEST_ROW_NUMBERS:
        return "it numbers the rows"
    if min(values) >= SMALLEST_CODE:
        return "its numbers are too large for ratings"
    is_measure = MEASURE_OR_RATING.fullmatch(snake_case(rating.column.label))
    if is_measure and not all(v.is_integer() and v <= HIGHEST_RATED_MEASURE for v in values):
        return "it counts or measures something"
    return ""
