"""The formats of `export`. Each writer yields its files as (name, text)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from analysis.dataset import Dataset
from analysis.export_formats import DESCRIPTIONS
from analysis.exports import jsonl, parlai, preferences, sound_pairs, spreadsheets
from analysis.exports.files import spooled
from analysis.exports.records import Piece, Records
from analysis.report.saving import all_or_none
from chatbots.errors import UserError


@dataclass(frozen=True)
class Format:
    description: str
    suffix: str  # Empty for a format that is a folder.
    write: Callable[[Records], Iterator[Piece]]

    def pieces(self, source: Dataset | Records) -> Iterator[Piece]:
        return self.write(source if isinstance(source, Records) else Records(source))


FORMATS = {
    name: Format(DESCRIPTIONS[name], *parts)
    for name, parts in {
        "jsonl": (".jsonl", jsonl.jsonl_pieces),
        "csv": ("", spreadsheets.spreadsheet_pieces),
        "parlai": (".jsonl", parlai.parlai_pieces),
        "preferences": (".jsonl", preferences.preference_pieces),
        "sound-pairs": (".csv", sound_pairs.sound_pair_pieces),
    }.items()
}


def write_export(dataset: Dataset | Records, format_name: str, out: Path) -> list[Path]:
    """`out` is the file, or for csv the folder. Nothing is written if the export fails."""
    export = FORMATS[format_name]
    if export.suffix and out.is_dir():
        raise UserError(f"{out} is a folder. Name a file, such as {out / 'export'}{export.suffix}.")
    if not export.suffix and out.is_file():
        raise UserError(f"{out} is a file, and a {format_name} export is a folder. Name another.")
    with all_or_none(out) as draft, spooled(export.pieces(dataset)) as files:
        paths = [out if export.suffix else out / file.name for file in files]
        for path, file in zip(paths, files, strict=True):
            with draft(path).open("wb") as output:
                file.copy_to(output)
    return paths
