"""Files whose records are single messages: a chat as a bare list, or a row for each message."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from chatbots.files.json_records import Located, as_object, faults_at
from chatbots.readers.layouts import chats
from chatbots.readers.messages.finding import read_turns, transcript_in
from chatbots.readers.messages.parsing import ROLES
from chatbots.readers.table import Row, Table, table_of

CHAT_IDS = ("conversation_id", "dialogue_id", "session_id", "thread_id", "chat_id")
COUNTERS = ("id", "index", "position", "turn", "timestamp", "created", "created_at")


def recognises(record: dict[str, Any]) -> bool:
    """A record with any other number may be a rating of one message, which is read as a row."""
    is_message = str(record.get("role")) in ROLES and bool(record.keys() & {"content", "parts"})
    numbers = {key for key, value in record.items() if type(value) in (int, float)}
    return is_message and numbers <= {*CHAT_IDS, *COUNTERS} and not transcript_in(record)


def read(path: Path, records: Sequence[Located]) -> Table:
    by_chat: dict[tuple[int, str], list[Located]] = defaultdict(list)
    lists = 0
    for place, record in records:
        with faults_at(place):
            own_id = next((str(record[key]) for key in CHAT_IDS if key in as_object(record)), "")
        lists += place.endswith(", record 1")
        by_chat[0 if own_id else lists, own_id].append((place, record))
    rows = []
    for number, ((_, own_id), located) in enumerate(by_chat.items(), 1):
        messages, place = [record for _, record in located], f"{path}, chat {number}"
        model = next(filter(None, (each.get("model") for each in messages)), None)
        with faults_at(place):
            fields = {"conversation_id": own_id or None, "model": model}
            rows.append(Row(fields, (read_turns(messages),), place, path))
    chats.prepare(table := table_of(path, rows))
    return table
