"""A table of votes: each row names two bots, and says which of them won."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from analysis.readers.mapping.found import Found, dialogue_of
from analysis.records import VOTES, Answer, Dialogue, Question, Shown, Trial
from chatbots.files.text import stem_of
from chatbots.readers import roles
from chatbots.readers.account import Reading, Taken, bots_taken, names_taken
from chatbots.readers.cells import YES_OR_NO, is_missing
from chatbots.readers.columns import GIVE_THE_CODES, Columns
from chatbots.readers.cures import Cure, OptionError
from chatbots.readers.headings import WINNER
from chatbots.readers.replies import exchanges, reply_columns
from chatbots.readers.table import Chat, Column, Table, name_key, spelling_key
from chatbots.tables import snake_case
from chatbots.words import plural, some_of

Pair = Sequence[Column]
NO_VOTE = "no vote"

_SIDE = (
    r"((model|bot|chatbot|system|response|answer|reply|option|assistant|output)_?)?({})"
    r"(_?(vote|wins?|won|(is_)?((much|slightly)_)?better))?"
)
_OUTCOMES = {
    "a": re.compile(_SIDE.format("a|1|1_0|left|first")),
    "b": re.compile(_SIDE.format("b|2|2_0|right|second")),
    "both_bad": re.compile(r"(tie_)?both_?(are_)?bad(_vote)?|neither"),
    "tie": re.compile(
        r"tied?(_?vote)?|draw|equal|(about_the_)?same|both(_(are_)?good)?|no_(preference|difference)"
    ),
}


class Transcripts:
    """Keeps each different transcript of a file's votes once."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.stored: dict[object, Dialogue] = {}

    def shown(self, trial: Trial, chats: Sequence[Chat]) -> tuple[Shown, ...]:
        shown = []
        for side, chat in zip(trial.shown, chats, strict=True):
            key = side.bot, trial.item, chat
            if key not in self.stored:
                id_ = f"{self.name}-text-{len(self.stored) + 1}"
                self.stored[key] = dialogue_of(
                    chat, id=id_, bot=side.bot, item=trial.item, is_stored=True
                )
            shown.append(Shown(dialogue=self.stored[key].id, bot=side.bot))
        return tuple(shown)


def find_winner(table: Table, given: Columns, pair: Pair) -> Column | None:
    if named := table.named([given.winner], "winner_column"):
        return named[0]
    free = [c for c in roles.open_columns(table, given) if c not in pair]
    if exact := [column for column in free if snake_case(column.label) == "winner"]:
        return table.only(exact)
    if merged := _from_indicators(table, free):
        return merged
    known = {*map(name_key, given.codes), *(name_key(name) for s in pair for name in s.values)}

    def holds_winners(column: Column) -> bool:
        """One bad cell must not hide the column. It is named in an error later."""
        uses = Counter(text for text in column.cells if not is_missing(text))
        fits = sum(n for text, n in uses.items() if _outcome(text) or name_key(text) in known)
        return fits > 0.7 * uses.total() and bool(given.codes or not roles.holds_numbers(column))

    headed = [column for column in free if WINNER.fullmatch(snake_case(column.label))]
    candidates = headed or list(filter(holds_winners, free))
    if len(candidates) > 1:
        names = some_of(column.heading for column in candidates)
        cure = Cure("Choose with {}.", "winner_column")
        raise table.unclear(f"has several columns that could name the winner: {names}.", cure)
    return candidates[0] if candidates else None


def _from_indicators(table: Table, free: Sequence[Column]) -> Column | None:
    """`winner_model_a`, `winner_model_b` and `winner_tie`, of which a row sets one to 1."""
    marks = {
        snake_case(c.label).removeprefix("winner_"): c
        for c in free
        if "winner_" in snake_case(c.label)
    }
    if not {"a", "b"} <= set(map(_outcome, marks)):
        return None
    cells = [
        " and ".join(m for m, column in marks.items() if YES_OR_NO.get(column.cells[row].lower()))
        for row in range(len(table.rows))
    ]
    merged = Column(", ".join(column.heading for column in marks.values()), cells, label="winner")
    table.columns = [column for column in table.columns if column not in marks.values()] + [merged]
    return merged


def read_votes(table: Table, given: Columns, pair: Pair, winner: Column) -> Found:
    sides = zip(pair[0].cells, pair[1].cells, winner.cells, strict=True)
    reasons = [_reason_to_skip(*row) for row in sides]
    # A judge may have voted on a pair on which no person did.
    table.drop([None if given.keep_unrated and why == NO_VOTE else why for why in reasons])
    if all(reasons):
        raise table.unclear(f"has no row with two bots and a winner under {winner.heading!r}.")
    names = roles.same_spelling(pair[0].cells + pair[1].cells, table.notes)
    bots = list(zip(names[: len(table.rows)], names[len(table.rows) :], strict=True))
    votes = outcomes(table, pair, winner, given.codes)
    rater, item = roles.find_rater(table, given, is_vote=True), roles.find_item(table, given, bots)
    raters, items = roles.names_in(table, rater, "rater"), roles.names_in(table, item, "item")

    # Records are frozen, so a hundred thousand votes can share a few of them.
    answers = {vote: (Answer(question=winner.name, value=vote),) for vote in VOTES}
    unseen = {name: Shown(bot=name) for name in set(names)}
    stem = table.id_prefix + stem_of(table.rows[0].path)
    ids, transcripts = [f"{stem}-{row + 1}" for row in range(len(votes))], Transcripts(stem)
    replies = [] if table.has_chats else reply_columns(table)
    chats = exchanges(table, replies) if replies else [row.chats for row in table.rows]
    trials = []
    for row, (first, second) in enumerate(bots):
        rated = {"rater": raters[row], "item": items[row], "answers": answers.get(votes[row], ())}
        trial = Trial(id=ids[row], shown=(unseen[first], unseen[second]), **rated)
        if len(chats[row]) == 2:
            trial = trial.model_copy(update={"shown": transcripts.shown(trial, chats[row])})
        trials.append(trial)

    tally = Counter(votes)
    outcome = (
        f"{pair[0].heading} won {tally['a']:,}, {pair[1].heading} won {tally['b']:,}, "
        f"and {tally['tie'] + tally['both_bad']:,} tied"
    )
    taken = [
        bots_taken(pair, names),
        Taken("winner", (winner.heading,), outcome),
        names_taken("rater", rater, raters),
        names_taken("item", item, items),
    ]
    if replies:
        taken.append(
            Taken("replies", tuple(c.heading for c in replies), "in the order of the bots")
        )
    reading = Reading.of(table, plural(len(votes) - tally[NO_VOTE], "vote"), taken, ids)
    used = (*pair, *replies, winner, rater, item)
    reading.left_out = {c.heading: "not part of a vote" for c in table.columns if c not in used}
    question = Question(name=winner.name, type="vote", about="trial", text=winner.text)
    return Found(list(transcripts.stored.values()), trials, [question], reading, table.notes)


def _reason_to_skip(first: str, second: str, winner: str) -> str | None:
    if not (first and second):
        return "no bot"
    if spelling_key(first) == spelling_key(second):
        return "the same bot on both sides"
    return NO_VOTE if is_missing(winner) and winner not in (first, second) else None


@lru_cache(maxsize=1024)
def _outcome(text: str) -> str | None:
    if text.startswith("-"):  # -1 is not 1.
        return None
    return next(
        (vote for vote, form in _OUTCOMES.items() if form.fullmatch(snake_case(text))), None
    )


def _decoded(place: str, winner: Column, text: str, codes: Sequence[str]) -> str:
    vote = dict(zip(map(name_key, codes), VOTES, strict=False)).get(name_key(text))
    if not (vote or is_missing(text)):
        problem = f"{place}: {winner.name} is {text!r}, which is not among {', '.join(codes)}."
        raise OptionError(problem, GIVE_THE_CODES)
    return vote or NO_VOTE


def outcomes(table: Table, pair: Pair, winner: Column, codes: Sequence[str]) -> list[str]:
    """The whole column is read as sides or as names, since a bot may well be called A."""
    if codes:
        return [
            _decoded(row.place, winner, text, codes)
            for row, text in zip(table.rows, winner.cells, strict=True)
        ]
    sides = {snake_case(pair[0].label): "a", snake_case(pair[1].label): "b"}
    by_side, by_name = [], []
    for first, second, text in zip(pair[0].cells, pair[1].cells, winner.cells, strict=True):
        is_empty = _reason_to_skip(first, second, text) == NO_VOTE
        side = NO_VOTE if is_empty else sides.get(snake_case(text)) or _outcome(text)
        names = {spelling_key(first): "a", spelling_key(second): "b"}
        by_side.append(side)
        by_name.append(names.get(spelling_key(text), None if side in ("a", "b") else side))
    if all(by_side) != all(by_name):
        return list(map(str, by_side if all(by_side) else by_name))
    for row, text, side, name in zip(table.rows, winner.cells, by_side, by_name, strict=True):
        if side and name and side != name:
            problem = "which is a side and also a bot's name. Write left or right"
        elif not (side or name):
            problem = "which is neither of the row's bots. Write A, B, tie or the winner's name"
        else:
            continue
        raise OptionError(f"{row.place}: {winner.name} is {text!r}, {problem}.", GIVE_THE_CODES)
    return [str(side or name) for side, name in zip(by_side, by_name, strict=True)]
