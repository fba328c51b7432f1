"""A table of ratings: each row is one rater's view of one dialogue with one bot."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from analysis.metrics import FIXED_COLUMNS
from analysis.readers.mapping.found import BOT, PERSON, Found, dialogue_of
from analysis.readers.mapping.rating_columns import find_ratings
from analysis.readers.mapping.rating_values import Rating
from analysis.readers.mapping.unpacking import unstack_scores
from analysis.records import Answer, Dialogue, Question, Seat, Shown, Trial
from chatbots.readers import particulars, roles
from chatbots.readers.account import Reading, Taken, bots_taken, described, names_taken
from chatbots.readers.columns import Columns
from chatbots.readers.cures import Cure, OtherFile
from chatbots.readers.layouts.logged import OTHER_FIELD, PERSONA_GUESS
from chatbots.readers.table import Column, Row, Table
from chatbots.tables import as_name
from chatbots.words import plural, some_of

QUESTION_CODE = re.compile(r"Q(ID)?\d[\d_.#]*", re.IGNORECASE)
LONGEST_NAME = 60


def read_ratings(table: Table, given: Columns, bot: Column) -> Found:
    table, bot = unstack_scores(table, given, bot)
    own_ids = table.with_role("id") or roles.headed(table, ["dialogue"])
    table.drop([None if name else "no bot" for name in bot.cells])
    table.drop(_copies(table, own_ids))
    table.require_rows()
    bots = roles.same_spelling(bot.cells, table.notes)
    rater, item = roles.find_rater(table, given), roles.find_item(table, given, bots)
    raters, items = roles.names_in(table, rater, "rater"), roles.names_in(table, item, "item")
    others = [c for c in table.columns if c not in (bot, rater, item, own_ids)]
    # Beside a transcript, a field such as `success` is the log's verdict and not a rater's.
    outcome = particulars.outcome_column(table) if table.has_chats else None
    if outcome in table.named(given.ratings, "", optional=True):
        outcome = None
    ratings, left_out = find_ratings(table, given, [c for c in others if c is not outcome], raters)
    _check(table, ratings, left_out)

    has_chats, origins = table.has_chats, roles.origins_in(table)
    places = [row.place for row in table.rows]
    same = places if has_chats else list(zip(bots, items, origins, strict=True))
    ids = [table.id_prefix + id_ for id_ in roles.row_ids(table, own_ids, same)]
    is_stored = has_chats and len(set(ids)) < len(ids)  # Several people rated one transcript.
    questions = list(map(partial(_question, table), ratings, _names(ratings)))
    outcomes = particulars.outcomes(table, outcome)
    dialogues: dict[str, Dialogue] = {}
    trials, views = [], Counter[str]()
    for n, (id_, row) in enumerate(zip(ids, table.rows, strict=True)):
        answers = tuple(_answers(ratings, questions, row, n))
        if ratings and not given.keep_unrated and all(each.value is None for each in answers):
            table.skipped["not rated"] += 1
            continue
        shared = {"origin": origins[n], "item": items[n] or id_ * is_stored}
        if id_ not in dialogues:
            own = {"id": id_, "bot": bots[n], "seconds": row.seconds, "is_stored": is_stored}
            dialogues[id_] = dialogue_of(
                next(iter(row.chats), ()), _seats(row), log_outcome=outcomes[n], **own, **shared
            )
        shown = Shown(dialogue=id_, bot=bots[n], answers=answers)
        trials.append(Trial(id=f"{id_}:{views[id_]}", shown=(shown,), rater=raters[n], **shared))
        views[id_] += 1

    taken = [
        bots_taken([bot], bots),
        *[names_taken("rater", rater, raters)] * bool(ratings),
        names_taken("item", item, items),
        *([particulars.outcome_taken(outcome)] if outcome else []),
        *(Taken("rating", (r.column.heading,), described(r.numbers, r.labels)) for r in ratings),
    ]
    size = plural(len(set(places)), "dialogue") if has_chats else plural(len(ids), "row")
    reading = Reading.of(table, size, taken, ids)
    # A fixed layout has read its texts, so only its numbers might be missed.
    read = {c.heading for c in others if c.aside == OTHER_FIELD and not roles.holds_numbers(c)}
    reading.left_out = {heading: why for heading, why in left_out.items() if heading not in read}
    return Found(list(dialogues.values()), trials, questions, reading, table.notes)


def _copies(table: Table, ids: Column | None) -> list[str | None]:
    """Within one file of free records, two raters may well have given a chat the same ratings."""
    if ids is None or not table.has_chats:
        return []
    first: dict[object, object] = {}
    reasons: list[str | None] = []
    cells = zip(*(column.cells for column in table.columns), strict=True)
    for row, id_, texts in zip(table.rows, ids.cells, cells, strict=True):
        where = row.place if ids.is_bookkeeping else row.path
        is_copy = id_ and first.setdefault((row.chats, texts), where) != where
        reasons.append("a copy of an earlier record" if is_copy else None)
    return reasons


def _check(table: Table, ratings: Sequence[Rating], left_out: dict[str, str]) -> None:
    if not ({rating.column.name for rating in ratings} - {PERSONA_GUESS} or table.has_chats):
        reasons = some_of(f"{heading} ({why})" for heading, why in left_out.items())
        raise OtherFile(
            f"{table.path} has no column of numeric ratings beside the bot"
            + (f" (not counted as ratings: {reasons})." if left_out else "."),
            Cure("Name the ratings with {}.", "ratings"),
            Cure("Give the order of any words with {}.", "scale"),
        )


def _names(ratings: Sequence[Rating]) -> list[str]:
    """A survey's wording stands in for a code such as Q3_1, in its shortest unique form."""

    def options(column: Column) -> list[str]:
        wording = column.text if QUESTION_CODE.fullmatch(column.label) else ""
        texts = (wording.rpartition(" - ")[2], wording)  # A matrix puts its stem before each row.
        short = (textwrap.shorten(text, LONGEST_NAME, placeholder="…") for text in texts)
        words = map(as_name, (*short, wording))
        return list(
            dict.fromkeys([*(each for each in words if any(map(str.isalpha, each))), column.name])
        )

    each_one = [options(rating.column) for rating in ratings]
    uses = Counter(name for names in each_one for name in names)
    return [next((name for name in names if uses[name] == 1), names[-1]) for names in each_one]


def _question(table: Table, rating: Rating, name: str) -> Question:
    column = rating.column
    of_replies = (name for row in table.rows for name, _, _ in row.reply_ratings)
    return Question(
        name=f"{name}_rating" if name in FIXED_COLUMNS else name,
        type="persona_guess" if column.name == PERSONA_GUESS else "scale",
        about="reply" if column.heading in of_replies else "partner",
        text=column.text,
        labels=rating.labels,
    )


def _answers(
    ratings: Sequence[Rating], questions: Sequence[Question], row: Row, number: int
) -> Iterator[Answer]:
    for rating, question in zip(ratings, questions, strict=True):
        if question.about == "reply":
            for name, position, score in row.reply_ratings:
                if name == rating.column.heading:
                    yield _answer(question.name, score, position)
        elif (value := rating.values[number]) is not None:
            yield _answer(question.name, value)


@lru_cache(maxsize=4096)  # Few differ, and records are frozen.
def _answer(question: str, value: float, message: int | None = None) -> Answer:
    if question == PERSONA_GUESS:
        return Answer(question=question, correct=value == 1)
    return Answer(question=question, value=value, message=message)


def _seats(row: Row) -> tuple[Seat, Seat]:
    if not (any(row.personas) or row.fact_pool):
        return PERSON, BOT
    person = Seat(kind="human", persona=tuple(row.personas[0]), fact_pool=tuple(row.fact_pool))
    return person, Seat(kind="bot", persona=tuple(row.personas[1]))
