"""Any other JSON records, read like the rows of a sheet. Chatbot Arena's votes are such."""

from typing import Any

from chatbots.readers.messages.finding import read_turns, take_transcript
from chatbots.readers.table import Row

SIDES = ("conversation_a", "conversation_b")


def recognises(record: dict[str, Any]) -> bool:
    return len(record) > 1


def rows_of(record: dict[str, Any]) -> list[Row] | str:
    fields = dict(record)
    if all(isinstance(fields.get(side), list) for side in SIDES):
        return [Row(fields, tuple(read_turns(fields.pop(side)) for side in SIDES))]
    # Some tools write a whole table as one object, with a list for each column.
    lengths = {len(value) if isinstance(value, list) else 0 for value in fields.values()}
    if len(lengths) == 1 and (rows := lengths.pop()) > 1:
        return [Row({key: each[n] for key, each in fields.items()}) for n in range(rows)]
    chat = take_transcript(fields)
    return [Row(fields, (chat,) if chat else ())]
