"""Labelled exchanges from files: a CSV, the DBDC corpus, or ConvAI2's thumbs."""

import json
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from chatbots.conversation import Turn
from chatbots.errors import UserError
from chatbots.files.limits import JSON_COSTS
from chatbots.files.text import read_stream
from chatbots.readers.layouts import convai2
from chatbots.self_assessment.exchanges import Example, Exchange, LabelledData, find_exchanges
from chatbots.tables import read_table

MAX_DOCUMENT_BYTES = 200_000_000  # Of one file, unpacked.
LABELS = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "problem", "problematic"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n", "sound", "ok", "correct"], False),
}


def read_labelled(path: Path) -> LabelledData:
    """A file, a zip or a folder. JSON is told apart by its content."""
    if not path.exists():
        raise UserError(f"There is no file or folder {path}.")
    if path.suffix.lower() in (".csv", ".tsv"):
        return _from_table(path)
    examples: list[Example] = []
    kinds = set()
    for name, document in _documents(path):
        is_dbdc = isinstance(document, dict)
        try:
            found = list((_from_dbdc if is_dbdc else _from_convai2)(document, name))
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise UserError(
                f"{name} is neither a DBDC dialogue nor a ConvAI2 log ({error!r:.200}). "
                "Move it away, or give a CSV with the columns question, answer, follow_up, problem."
            ) from None
        examples += found
        if found:
            kinds.add("DBDC" if is_dbdc else "ConvAI2")
    if not examples:
        raise UserError(
            f"{path} holds no labelled answer with a follow-up. Give DBDC's JSON files, a ConvAI2 "
            "log with thumbs, or a CSV with the columns question, answer, follow_up, problem."
        )
    return LabelledData(examples, f"{' and '.join(sorted(kinds))} chats ({path.resolve().name})")


def _from_table(path: Path) -> LabelledData:
    rows = read_table(path, ("question", "answer", "follow_up", "problem"), ("dialogue", "system"))
    examples, unusable = [], 0
    answers: dict[str, list[str]] = defaultdict(list)
    grouped = any(row["dialogue"] for _, row in rows)
    for line, row in rows:
        label = row["problem"].lower()
        if label and label not in LABELS:
            raise UserError(f"{path}, line {line}: problem is {label[:30]!r}. Write 1 or 0.")
        if grouped and not row["dialogue"]:
            raise UserError(f"{path}, line {line}, names no dialogue. Fill in the whole column.")
        dialogue = row["dialogue"] or str(len(answers)).zfill(9)
        texts = row["question"], row["answer"], row["follow_up"]
        if label and all(texts):
            exchange = Exchange(*texts, earlier=tuple(answers[dialogue]))
            examples.append(Example(exchange, LABELS[label], dialogue, row["system"]))
        else:
            unusable += 1
        answers[dialogue].append(row["answer"])
    notes = []
    if unusable:
        notes.append(f"Rows left out for lack of a label or a text: {unusable}.")
    if not grouped:
        notes.append(
            "With no dialogue column, each row counts as a dialogue. "
            "If some came from the same chat, the figures are too high."
        )
    return LabelledData(examples, path.name, notes)


def _from_dbdc(dialogue: dict[str, Any], name: PurePath) -> Iterator[Example]:
    """A turn is a problem when more people marked it X than O. Its folder names the system."""
    turns = dialogue["turns"]
    transcript = [
        Turn("bot" if turn["speaker"] == "S" else "human", turn["utterance"]) for turn in turns
    ]
    for exchange in find_exchanges(transcript):
        votes = Counter(vote["breakdown"] for vote in turns[exchange.position]["annotations"])
        if votes:
            yield Example(exchange, votes["X"] > votes["O"], str(name), name.parent.name)


def _from_convai2(log: list[dict[str, Any]], name: PurePath) -> Iterator[Example]:
    """A reply is a problem when it got a thumb down, or any of several in a row did."""
    for number, chat in enumerate(map(convai2.Chat.model_validate, log)):
        transcript, system = chat.turns, chat.name_of(is_bot=True)
        for exchange in find_exchanges(transcript):
            end = exchange.position
            while transcript[end].speaker == "bot":
                end += 1
            thumbs = {thumb for n, thumb in chat.thumbs.items() if exchange.position <= n < end}
            if thumbs:
                yield Example(exchange, 0 in thumbs, f"{name}:{number:06}", system)


def _documents(path: Path) -> Iterator[tuple[PurePath, Any]]:
    try:
        if path.is_dir():
            for file in sorted(filter(_is_json, path.resolve().rglob("*")), key=str):
                yield _parse(file, file.open("rb"), file.stat().st_size)
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                for member in sorted(archive.namelist()):
                    if _is_json(PurePath(member)):
                        stored_bytes = archive.getinfo(member).compress_size
                        yield _parse(PurePath(member), archive.open(member), stored_bytes)
        else:
            yield _parse(path, path.open("rb"), path.stat().st_size)
    except (zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is damaged ({error}). Download it again.") from None


def _is_json(name: PurePath) -> bool:
    return name.name.lower().endswith((".json", ".json.gz")) and not name.name.startswith(".")


def _parse(name: PurePath, file: Any, stored_bytes: int) -> tuple[PurePath, Any]:
    with file:
        content = read_stream(name, file, stored_bytes, MAX_DOCUMENT_BYTES, JSON_COSTS)
    try:
        return name, json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name} is not JSON ({error}). A table must end in .csv.") from None
