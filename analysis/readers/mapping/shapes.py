"""From a table to ratings or votes. The number of columns that name a bot decides which."""

from dataclasses import replace

from analysis.readers.mapping import votes, wide
from analysis.readers.mapping.found import Found
from analysis.readers.mapping.rating_columns import possible_ratings
from analysis.readers.mapping.ratings import read_ratings
from analysis.readers.mapping.unpacking import unpack_objects
from chatbots.readers import roles
from chatbots.readers.columns import Columns
from chatbots.readers.cures import Cure, OtherFile
from chatbots.readers.headings import RATER
from chatbots.readers.replies import reply_columns
from chatbots.readers.table import Column, Table
from chatbots.tables import snake_case
from chatbots.words import some_of

NAME_THE_WINNER = Cure("Name the winner's column with {}.", "winner_column")


def map_table(table: Table, given: Columns) -> Found:
    table.require_rows()
    unpack_objects(table)
    headings = table.headings
    if given.among_others and not table.get(given.winner):
        given = replace(given, winner="")
    named = roles.named_bots(table, given)
    bots = [] if given.wide else named or _bot_columns(table, given)
    if given.winner and len(bots) != 2:
        problem = f"needs the two columns that name each vote's bots. {table.its_columns()}"
        raise table.unclear(problem, Cure("Name both with {}.", "bot_column"))
    if not bots:
        found = _bots_in_no_column(table, given)
    elif len(bots) == 1:
        found = read_ratings(table, given, bots[0])
    else:
        found = _several_bots(table, given, bots, are_named=bool(named))
    found.reading.headings = headings
    return found


def _bot_columns(table: Table, given: Columns) -> list[Column]:
    if not given.winner and (bot := roles.find_bot(table, given)):
        return [bot]
    pair, numbered = roles.find_pair(table, given), wide.numbered_bots(table)
    return numbered if len(numbered) > max(len(pair), 1) and not given.winner else pair


def _several_bots(table: Table, given: Columns, bots: list[Column], are_named: bool) -> Found:
    """A row holds a vote between them, or a rating of each."""
    if len(bots) == 2 and (winner := votes.find_winner(table, given, bots)):
        return votes.read_votes(table, given, bots, winner)
    if possible_ratings(table, given, bots) == bots:
        if are_named:  # The columns are the bots' ratings, under the bots' names.
            return _read_wide(wide.stack_bots(table, given, [c.label for c in bots]), given)
        if not reply_columns(table):
            return _bots_in_no_column(table, given)
    is_rated = given.ratings or possible_ratings(table, given, roles.open_columns(table, given))
    if reply_columns(table) and not (are_named or (is_rated and wide.numbered_bots(table))):
        raise OtherFile(
            f"{table.path} holds pairs of replies, but no column that says which won.",
            NAME_THE_WINNER,
            Cure("If the votes are in another file, add that, and name this one with {}.", "texts"),
        )
    return _read_wide(wide.stack_numbered(table, given, bots), given)


def _bots_in_no_column(table: Table, given: Columns) -> Found:
    """The headings name them, or else a log is about the one bot that names its file."""
    if table.has_chats and not given.wide:
        return read_ratings(table, given, roles.file_as_bot(table))
    free = [c for c in roles.open_columns(table, given) if not RATER.fullmatch(snake_case(c.label))]
    ratings = table.named(given.ratings, "ratings", True) or possible_ratings(table, given, free)
    if bots := given.wide or wide.bots_in_headings(ratings):
        return _read_wide(wide.stack_bots(table, given, bots), given)
    names = [c.heading for c in free if roles.holds_names_only(c) and c not in ratings]
    cures = [Cure("Name its column with {}.", "bot_column"), roles.EACH_FILE]
    if len(ratings) > 1:
        cures.insert(1, Cure("If each bot has its own columns, list the bots with {}.", "wide"))
    raise OtherFile(
        f"{table.path} has no column headed 'bot', 'system' or 'model' that names the bot"
        + (f"; it could be {some_of(names)}." if names else "."),
        *cures,
    )


def _read_wide(table: Table, given: Columns) -> Found:
    # Ratings that were named by their headings have been stacked under new ones.
    ratings = given.ratings if all(map(table.get, given.ratings)) else ()
    bot = table.with_role("bot")
    assert bot is not None
    return read_ratings(table, replace(given, bot=(), ratings=ratings), bot)
