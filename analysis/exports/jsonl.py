"""The complete record: a line for the study, then each sitting, dialogue and trial."""

import json
import tempfile
from collections.abc import Iterator
from typing import Any

from analysis.dataset import View
from analysis.exports.records import Piece, Records
from analysis.metrics.scoring import Scorer
from analysis.readers.export import SeatRating
from analysis.records import RECORD_VERSION, SIMULATED_NOTICE, Record, Seat


def jsonl_pieces(records: Records) -> Iterator[Piece]:
    name = f"{records.study.name}.jsonl"
    yield name, _line("study", records.study, signature=Scorer(records.head).signature)
    yield from ((name, _line("sitting", sitting)) for sitting in records.sittings)
    # Trials are read before dialogues, so that no answer is about a message that came too late.
    with tempfile.TemporaryFile("w+", encoding="ascii") as trials:
        trials.writelines(_line("trial", trial) for trial in records.trials())
        for dialogue, views in records.dialogues():
            yield name, _line("dialogue", dialogue, seats=list(map(_seat, dialogue.seats, views)))
        trials.seek(0)
        yield from ((name, line) for line in trials)


def _seat(seat: Seat, view: View | None) -> dict[str, Any]:
    """A seat repeats its person's trial, for programs that were written for version 1."""
    rating = SeatRating(**dict(view.trial) | {"answers": view.answers}) if view else SeatRating()
    return seat.model_dump(mode="json") | rating.model_dump(mode="json")


def _line(kind: str, record: Record, **extra: Any) -> str:
    fields = record.model_dump(mode="json") | extra
    for personal in ("worker_id", "session_id"):
        if fields.get(personal) is None:
            fields.pop(personal, None)
    if fields.get("origin") == "simulated":
        fields["notice"] = SIMULATED_NOTICE
    return json.dumps({"record": kind, "version": RECORD_VERSION, **fields}) + "\n"
