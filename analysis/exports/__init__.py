"""The formats of `export`. Each writer yields its files as (name, text)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from analysis.exports import jsonl, parlai, preferences, sound_pairs, spreadsheets
from analysis.exports.files import spooled
from analysis.exports.records import Piece, Records
from chatbots.errors import UserError
from chatbots.files.saving import all_or_none


@dataclass(frozen=True)
class Format:
    suffix: str  # Empty for a format that is a folder.
    pieces: Callable[[Records], Iterator[Piece]]


FORMATS = {
    "jsonl": Format(".jsonl", jsonl.jsonl_pieces),
    "csv": Format("", spreadsheets.spreadsheet_pieces),
    "parlai": Format(".jsonl", parlai.parlai_pieces),
    "preferences": Format(".jsonl", preferences.preference_pieces),
    "sound-pairs": Format(".csv", sound_pairs.sound_pair_pieces),
}


def write_export(records: Records, format_name: str, out: Path) -> list[Path]:
    """`out` is the file, or for csv the folder. Nothing is written if the export fails."""
    export = FORMATS[format_name]
    if export.suffix and out.is_dir():
        raise UserError(f"{out} is a folder. Name a file, such as {out / 'export'}{export.suffix}.")
    if not export.suffix and out.is_file():
        raise UserError(f"{out} is a file, and a {format_name} export is a folder. Name another.")
    with all_or_none(out) as draft, spooled(export.pieces(records)) as files:
        paths = [out if export.suffix else out / file.name for file in files]
        for path, file in zip(paths, files, strict=True):
            with draft(path).open("wb") as output:
                file.copy_to(output)
    return paths
