"""JSON records with a transcript beside any other fields: OpenAI's `messages`, ShareGPT and FED.

A field that holds a list of ratings, as FED's `annotations` do, has one from each of several
raters.
"""

from typing import Any

from chatbots.readers.messages.finding import take_transcript, transcript_in
from chatbots.readers.table import Row, Table

RATING_KEYS = ("annotations", "ratings", "scores")


def recognises(record: dict[str, Any]) -> bool:
    return transcript_in(record) is not None


def rows_of(record: dict[str, Any]) -> list[Row] | str:
    fields = dict(record)
    if not (chat := take_transcript(fields)):
        return "no messages"
    return [Row(fields | own, (chat,)) for own in _by_rater(fields)]


def _by_rater(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """What each rater of the record gave, in place of the lists that hold all of theirs."""
    for key in RATING_KEYS:
        value = fields.get(key)
        if isinstance(value, list) and value:  # An object or a number for each rater.
            return [{key: each} for each in value]
        if isinstance(value, dict):
            lists = {name: each for name, each in value.items() if isinstance(each, list)}
            if raters := max(map(len, lists.values()), default=0):
                return [
                    {key: value | {name: each[n : n + 1] for name, each in lists.items()}}
                    for n in range(raters)
                ]
    return [{}]


def prepare(table: Table) -> None:
    headed = {column.heading: column for column in table.columns}
    if own := next(filter(None, map(headed.get, ("dialogue_id", "conversation_id", "id"))), None):
        own.role = "id"
