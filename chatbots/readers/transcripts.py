"""The transcripts of a log or a sheet, for a study in which people rate them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from chatbots.conversation import Turn
from chatbots.errors import UserError
from chatbots.files.json_records import faults_at
from chatbots.readers import particulars, roles
from chatbots.readers.account import Reading, Taken, bots_taken, names_taken
from chatbots.readers.columns import Columns
from chatbots.readers.cures import Cure
from chatbots.readers.files import decode_all, tables_of
from chatbots.readers.headings import AUTHOR
from chatbots.readers.layouts.traces import parsed
from chatbots.readers.messages.finding import REPLY_KEYS, is_transcript, read_turns
from chatbots.readers.registry import LOG_READERS
from chatbots.readers.replies import exchanges, reply_columns
from chatbots.readers.table import Chat, Column, Table, clean
from chatbots.tables import snake_case
from chatbots.transcripts import Transcript, TranscriptFile
from chatbots.words import plural

GAP_NOUNS = {"[image]": "image", "[audio]": "recording", "[video]": "video", "[file]": "file"}


def as_key(cure: Cure) -> str:
    """A study file has keys where `report` has flags."""
    return f'{cure.option} = "{",".join(cure.value)}"' if cure.value else cure.option


def read_transcripts(
    path: Path, bot_column: str | None = None, item_column: str | None = None
) -> TranscriptFile:
    """Each different transcript once, rated or not. Origins are never pooled."""
    given = Columns.given(bot_column=bot_column, item_column=item_column)
    files, notes = decode_all(path, LOG_READERS, given)
    distinct: dict[object, Transcript] = {}
    account: list[str] = []
    ids, found = set(), 0
    for table in tables_of(path, files, LOG_READERS):
        if not _find_chats(table):
            notes.append(f"{table.name} holds no transcript, and was left out.")
            continue
        for each in _transcripts(*_one_in_each_row(table, given), account):
            found += 1
            own = replace(each, id=f"{each.id}-{found}") if each.id in ids else each
            ids.add(distinct.setdefault((each.bot, each.item, each.turns), own).id)
        notes += table.notes
    if not distinct:
        raise UserError(
            f"{path} holds no transcript in which a bot speaks. Give a log of chats, such as "
            "JSON Lines with `model` and `messages`, a sheet with `model`, `prompt` and "
            "`response`, or a study's export."
        )
    account.append(f"Took {plural(len(distinct), 'transcript')}.")
    account += _steps_and_gaps([turn for each in distinct.values() for turn in each.turns])
    if repeats := found - len(distinct):
        account.append(f"Left out {plural(repeats, 'word-for-word repeat')}.")
    return TranscriptFile(list(distinct.values()), account + notes)


def _transcripts(table: Table, given: Columns, account: list[str]) -> Iterator[Transcript]:
    named = roles.named_bots(table, given)
    bot = named[0] if named else roles.find_bot(table, given) or roles.file_as_bot(table)
    table.drop([None if name else "no bot" for name in bot.cells])
    # Known answers and erasures name a chat by its id, so one that is left out keeps its number.
    own_id = table.with_role("id") or roles.headed(table, ["dialogue"])
    places = [row.place for row in table.rows]
    id_at = dict(zip(places, roles.row_ids(table, own_id, places), strict=True))
    table.drop([None if _has_reply(row.chats) else "no reply" for row in table.rows])
    origins = roles.origins_in(table)
    first = min(origins, key=roles.ORIGINS.index, default="")
    table.drop([None if origin == first else f"not {first}" for origin in origins])
    bots = roles.same_spelling(bot.cells, table.notes)
    item = roles.find_item(table, given, bots)
    items, places = roles.names_in(table, item, "item"), [row.place for row in table.rows]
    ids = [id_at[place] for place in places]
    headed = (column for column in table.columns if AUTHOR.fullmatch(snake_case(column.label)))
    author = table.with_role("rater") or next(headed, None)
    authors, others = (roles.cells_of(table, c) for c in (author, table.with_role("other_author")))
    task, expected = table.get("task_text"), particulars.expected_column(table)
    tasks, expectations = (
        table.as_written(c) if c else roles.cells_of(table, c) for c in (task, expected)
    )
    outcome, source_ids = particulars.outcome_column(table), particulars.source_ids(table)
    outcomes = particulars.outcomes(table, outcome)

    taken = [bots_taken([bot], bots), names_taken("item", item, items)]
    taken += [Taken("expected", (expected.heading,), "shown to raters")] if expected else []
    taken += [particulars.outcome_taken(outcome)] if outcome else []
    account += Reading.of(table, plural(len(set(ids)), "dialogue"), taken, ids).lines(as_key)
    account += () if outcome else particulars.why_no_outcome(table)
    if author:
        account.append(f"Took {author.heading} as the person who chatted, who will not rate it.")
    for n in {place: n for n, place in enumerate(places)}.values():  # One row of each record.
        yield Transcript(
            id=ids[n],
            bot=bots[n],
            turns=_alternating(table.rows[n].chats[0]),
            item="" if items[n] == ids[n] else items[n],
            task_text=tasks[n],
            author=authors[n],
            other_author=others[n],
            human_persona=tuple(table.rows[n].personas[0]),
            bot_persona=tuple(table.rows[n].personas[1]),
            expected=expectations[n],
            source_ids=source_ids[n],
            log_outcome=outcomes[n],
        )


def _has_reply(chats: tuple[Chat, ...]) -> bool:
    replies = (turn for chat in chats for turn in chat if turn.speaker == "bot")
    return any(turn.text or any(s.kind == "tool" for s in turn.steps) for turn in replies)


def _alternating(turns: Chat) -> Chat:
    """Several messages in a row from one side become the paragraphs of one turn."""
    runs = ((speaker, list(run)) for speaker, run in groupby(turns, key=lambda turn: turn.speaker))
    return tuple(
        Turn(speaker, "\n\n".join(t.text for t in run), tuple(s for t in run for s in t.steps))
        for speaker, run in runs
    )


def _steps_and_gaps(turns: list[Turn]) -> Iterator[str]:
    steps = [step for turn in turns for step in turn.steps]
    if calls := [step for step in steps if step.kind == "tool"]:
        failed, lost = sum(each.is_error for each in calls), sum(c.result is None for c in calls)
        yield (
            f"They hold {plural(len(calls), 'tool call')}: {plural(failed, 'error')}, by the "
            f"log's flag or the result's first words, and {lost:,} without a result."
        )
    if thoughts := sum(step.kind == "reasoning" for step in steps):
        yield f"Raters will not see {plural(thoughts, 'block')} of reasoning."
    texts = [turn.text for turn in turns] + [step.result or step.text for step in steps]
    lines = Counter(line for text in texts if "[" in text for line in text.splitlines())
    if gaps := [plural(lines[gap], noun) for gap, noun in GAP_NOUNS.items() if lines[gap]]:
        yield f"A mark stands in place of {', '.join(gaps)}, which nobody will see."


def _find_chats(table: Table) -> bool:
    """Gives each row its transcripts, if they are in its cells, and says whether any has one."""
    if not table.has_chats:
        for row, chats in zip(table.rows, _from_cells(table), strict=False):
            row.chats = chats
    return table.has_chats


def _from_cells(table: Table) -> Iterator[tuple[Chat, ...]]:
    pair = reply_columns(table, any_length=True)
    for column in () if pair else table.columns:
        texts = table.as_written(column)
        if is_transcript(snake_case(column.label), parsed(max(texts, key=len, default=""))):
            for row, text in zip(table.rows, texts, strict=True):
                with faults_at(row.place):
                    chat = read_turns(parsed(text) if text.startswith("[") else text)
                yield (chat,)
            return
    replies = [c for c in table.columns if c.name in REPLY_KEYS and not roles.holds_numbers(c)]
    yield from exchanges(table, pair or replies[:1])


def _one_in_each_row(table: Table, given: Columns) -> tuple[Table, Columns]:
    """A row that holds two bots' transcripts becomes two rows on one item."""
    if not any(len(row.chats) == 2 for row in table.rows):
        chats = [chat for row in table.rows for chat in row.chats]
        is_exchange = all(len(chat) == 2 and chat[0].speaker == "human" for chat in chats)
        openings = [clean(roles.opening(row.chats)) for row in table.rows]
        is_shared = 1 < len(set(openings)) < len({row.place for row in table.rows})
        if is_exchange and is_shared and not table.get("task_text"):
            table.columns.append(Column("(the user's message)", openings, role="item"))
        return table, given
    pair = table.named(given.bot, "bot_column") or roles.find_pair(table, given)
    if len(pair) != 2:
        raise table.unclear(
            "holds pairs of replies, and needs a column that names the bot of each.",
            Cure("Head them model_a and model_b, or name both with {}.", "bot_column"),
        )
    table.drop([None if len(row.chats) == 2 else "no messages" for row in table.rows])
    openings = [clean(roles.opening(row.chats[:1])) for row in table.rows]
    item = roles.find_item(table, given, [row.place for row in table.rows])
    # A column such as `task` may name only a kind of prompt.
    is_exact = item and len(set(zip(item.cells, openings, strict=True))) == len(set(item.cells))
    if not (given.item or is_exact):
        cells = [text or f"row-{row}" for row, text in enumerate(openings, 1)]
        table.columns.append(Column("(the user's first message, or else the row)", cells))
        given = replace(given, item=table.headings[-1])
    names = [name for row in zip(pair[0].cells, pair[1].cells, strict=True) for name in row]
    columns = [
        replace(column, cells=[text for text in column.cells for _ in pair])
        for column in table.columns
        if column not in pair
    ]
    columns.append(Column(f"{pair[0].heading}, {pair[1].heading}", names, role="bot"))
    rows = [
        replace(row, chats=(chat,), place=f"{row.place}, {side.heading}")
        for row in table.rows
        for side, chat in zip(pair, row.chats, strict=True)
    ]
    return replace(table, rows=rows, columns=columns), replace(given, bot=())
