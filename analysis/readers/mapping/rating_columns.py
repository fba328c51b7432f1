"""Which of a table's columns are ratings: those that the user names, or else those known to be."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from analysis.readers.mapping import evidence
from analysis.readers.mapping.rating_values import ORDER_THE_WORDS, UNORDERED, Parser, Rating
from chatbots.readers.account import described
from chatbots.readers.columns import Columns
from chatbots.readers.cures import Cure
from chatbots.readers.layouts.logged import PERSONA_GUESS
from chatbots.readers.table import Column, Table
from chatbots.words import plural, some_of

NO_ANSWER = {-99, -999}  # The usual codes in a survey's data.


def find_ratings(
    table: Table, given: Columns, others: Sequence[Column], raters: Sequence[str] = ()
) -> tuple[list[Rating], dict[str, str]]:
    """The ratings among `others`, and for each of the rest the reason why it is none."""
    named = list(dict.fromkeys(table.named(given.ratings, "ratings", given.among_others)))
    if clash := [column.heading for column in named if column not in others]:
        raise table.unclear(
            f"cannot have {clash[0]!r} as a rating and as its bot, rater or item. "
            "Name another column."
        )
    set_aside = table.named(given.set_aside, "judge_column", given.among_others)
    free = [column for column in others if column not in set_aside]
    parser = Parser(table, given, named or others)
    if chosen := named or [column for column in free if column.role == "rating"]:
        ratings = [parser.required(column) for column in chosen if column in free]
        why = "not among the ratings that were named"
        left_out = {c.heading: why if named else c.aside for c in free if c not in chosen}
    else:
        ratings, left_out = _unasked(table, {c: _candidate(parser, c) for c in free}, raters)
    for name, uses in Counter(rating.column.name for rating in ratings).items():
        if uses > 1:
            table.only([rating.column for rating in ratings if rating.column.name == name])
    if not (table.get("sitting") and table.get("origin")):  # Our own exports have no codes.
        points = {rating: {*rating.numbers} - NO_ANSWER for rating in ratings}
        ratings = [_without_codes(table, rating, points) for rating in ratings]
    return ratings, {column.heading: "set aside" for column in set_aside} | left_out


def _without_codes(table: Table, rating: Rating, points: dict[Rating, set[float]]) -> Rating:
    codes = {code for code in NO_ANSWER & {*rating.numbers} if _is_off(code, rating, points)}
    if not codes or codes.issuperset(rating.numbers):
        return rating
    rows = plural(sum(number in codes for number in rating.numbers), "row")
    table.notes.append(
        f"Under {rating.column.heading}, {some_of([f'{each:g}' for each in sorted(codes)])} "
        f"was taken to mean no answer, in {rows}."
    )
    values = [None if value in codes else value for value in rating.values]
    labels = {point: label for point, label in rating.labels.items() if point not in codes}
    return replace(rating, values=values, labels=labels)


def _is_off(code: float, rating: Rating, points: dict[Rating, set[float]]) -> bool:
    """Whether it is no point of the scale. It can be one only if the scale is about as wide, and
    this column or another that is as wide shows that it goes below zero."""
    wide = [each for each in points if any(10 * abs(x) > 1 - code for x in points[each])]
    return rating not in wide or all(min(points[each]) >= 0 for each in wide)


def possible_ratings(table: Table, given: Columns, columns: Sequence[Column]) -> list[Column]:
    parser = Parser(table, given, ())
    return [column for column in columns if isinstance(_candidate(parser, column), Rating)]


def _candidate(parser: Parser, column: Column) -> Rating | str:
    """Its numbers, or why it can be no rating."""
    if column.name == PERSONA_GUESS:
        return parser.yes_or_no(column)
    found = column.aside or evidence.why_no_rating(column) or parser.guessed(column)
    return found if isinstance(found, str) else evidence.why_no_rating_by_value(found) or found


def _unasked(
    table: Table, found: dict[Column, Rating | str], raters: Sequence[str]
) -> tuple[list[Rating], dict[str, str]]:
    candidates = [each for each in found.values() if isinstance(each, Rating)]
    for rating in candidates:
        _check_codes(table, rating, candidates)
    known = evidence.known_ratings(table, candidates, raters)
    left_out = {column.heading: why for column, why in found.items() if isinstance(why, str)}
    table.cures += [ORDER_THE_WORDS] * (UNORDERED in left_out.values())
    if not (doubtful := [rating for rating in candidates if rating not in known]):
        return known, left_out
    headings = tuple(rating.column.heading for rating in (*known, *doubtful))
    cure = Cure("Choose among them with {}.", "ratings", headings)
    if not (known or table.has_chats):
        listed = "".join(f"\n  {r.column.heading}: {_about(r)}" for r in doubtful[:40])
        raise table.unclear(f"does not show which of these columns are ratings:{listed}", cure)
    table.cures.append(
        Cure("To take other numbers as ratings too, choose them with {}.", "ratings", headings)
    )
    return known, left_out | {
        r.column.heading: f"not known to be a rating: {_about(r)}" for r in doubtful
    }


def _about(rating: Rating) -> str:
    wording = f"“{some_of([rating.column.text])}”, " if rating.column.text else ""
    return wording + described(rating.numbers)


def _check_codes(table: Table, rating: Rating, candidates: Sequence[Rating]) -> None:
    if rating.column.holds_codes and evidence.has_gaps(rating):
        codes = tuple(f"{code:g}" for code in sorted(set(rating.numbers)))
        headings = tuple(r.column.heading for r in evidence.known_ratings(table, candidates, ()))
        raise table.unclear(
            f"has the numbers {', '.join(codes)} under {rating.column.heading}, whose gaps suggest "
            "that they are the codes of options and not points on a scale. Export the survey with "
            "the options' text, or empty the cells whose code means no answer.",
            Cure(
                "If these are all of the scale's codes, from lowest to highest, use {}.",
                "scale",
                codes,
            ),
            Cure(
                "To take the numbers as they are, use {}.",
                "ratings",
                tuple(dict.fromkeys([*headings, rating.column.heading])),
            ),
        )
