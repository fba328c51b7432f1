"""The two replies that a vote compares, where a table has a column for each."""

import re
from collections.abc import Sequence

from chatbots.conversation import Turn
from chatbots.readers.headings import paired
from chatbots.readers.messages.finding import read_turns
from chatbots.readers.roles import holds_numbers
from chatbots.readers.table import Chat, Column, Table
from chatbots.tables import snake_case

REPLY = re.compile(r"response|result|answer|output|reply|completion|text")
PROMPT = re.compile(r"prompt|question|instruction|input|text")
CODE = re.compile(r"(?=.*[\d_/-])[\w.:/#-]+", re.ASCII)


def reply_columns(table: Table, any_length: bool = False) -> list[Column]:
    """Such as `response_a` and `response_b`. In a file of ratings, short ones may be answers."""
    for rest, first, second in paired(table.columns):
        if REPLY.fullmatch(rest) and (
            _is_prose(first) or (any_length and not holds_numbers(first))
        ):
            return [first, second]
    return []


def exchanges(table: Table, replies: Sequence[Column]) -> list[tuple[Chat, ...]]:
    """For each row, a transcript of its prompt with each of the replies."""
    headed = (
        c for c in table.columns if PROMPT.fullmatch(snake_case(c.label)) and c not in replies
    )
    prompt = next(filter(_holds_prompts, headed), None)
    prompts = table.as_written(prompt) if prompt else [""] * len(table.rows)
    rows = []
    for opening, *texts in zip(prompts, *map(table.as_written, replies), strict=True):
        asked = (Turn("human", opening),) if opening else ()
        rows.append(tuple((*asked, *_reply(text)) for text in texts))
    return rows


def _reply(text: str) -> Chat:
    return read_turns([{"role": "assistant", "content": text}]) or (Turn("bot", ""),)


def _is_prose(column: Column) -> bool:
    is_long = any(len(text) > 30 for text in column.values)
    return is_long and not holds_numbers(column)


def _holds_prompts(column: Column) -> bool:
    """Unlike their ids, such as `p17`."""
    return _is_prose(column) or not all(map(CODE.fullmatch, column.values))
