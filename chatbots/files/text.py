"""Turning a file, plain, gzipped or alone in a zip file, into text."""

import codecs
import gzip
import io
import zipfile
import zlib
from pathlib import Path, PurePath
from typing import IO

from chatbots.errors import UserError
from chatbots.files.limits import LINE_COSTS, MAX_BYTES, Costs, MemoryBudget, too_large

PIECE = 1 << 20  # The characters that are read at a time.


def suffix_of(path: PurePath) -> str:
    """The ending that says what a file holds: `.csv` for `Ratings.CSV.gz`."""
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def stem_of(path: PurePath) -> str:
    return PurePath(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def read_text(path: str | Path, limit: int = MAX_BYTES, costs: Costs = LINE_COSTS) -> str:
    """The file's text, with plain line breaks. `limit` is its largest size once unpacked."""
    path = Path(path)
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    if path.suffix.lower() != ".zip":
        with path.open("rb") as file:
            return read_stream(path, file, path.stat().st_size, limit, costs)
    try:
        with zipfile.ZipFile(path) as archive, archive.open(_only_table(path, archive)) as member:
            return read_stream(path, member, path.stat().st_size, limit, costs)
    except (zipfile.BadZipFile, RuntimeError):
        raise UserError(f"{path} is damaged or locked. Unpack it, or download it again.") from None


def _only_table(path: Path, archive: zipfile.ZipFile) -> str:
    """Qualtrics sends its exports so. A Mac adds hidden files of the same name."""
    names = (name for name in archive.namelist() if not PurePath(name).name.startswith("."))
    tables = [name for name in names if name.lower().endswith((".csv", ".tsv"))]
    if len(tables) != 1:
        raise UserError(f"{path} holds {len(tables)} .csv or .tsv files, not one. Unpack it first.")
    return tables[0]


def read_stream(
    name: PurePath, file: IO[bytes], stored_bytes: int, limit: int, costs: Costs
) -> str:
    """As `read_text`, for a file that is already open, such as a member of an archive."""
    over_limit = too_large(name, f"{limit // 10**6} MB unpacked")
    not_text = UserError(f"{name} is not UTF-8 text. Save it as UTF-8 and try again.")
    if stored_bytes > limit:
        raise over_limit
    budget, pieces = MemoryBudget(name, stored_bytes, costs), []
    unpacked = gzip.open(file) if name.suffix.lower() == ".gz" else file  # noqa: SIM115
    try:
        # Qualtrics' TSV and Excel's "Unicode text" are UTF-16, and say so in their first bytes.
        is_wide = unpacked.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        unpacked.seek(0)
        with io.TextIOWrapper(unpacked, encoding="utf-16" if is_wide else "utf-8-sig") as text:
            while piece := text.read(PIECE):
                if "\0" in piece:
                    raise not_text
                try:
                    budget.spend(piece)
                except UserError:
                    # Unpacking the file would be no cure if it is over the limit anyway.
                    unpacked.seek(limit)
                    if unpacked.read(1):
                        raise over_limit from None
                    raise
                if budget.characters > limit:
                    raise over_limit
                pieces.append(piece)
    except UnicodeError:
        raise not_text from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{name} is not a whole gzip file. Copy or download it again.") from None
    return "".join(pieces)
