"""Files that were uploaded for a report. They are scratch copies, so no backup holds them."""

import hashlib
import json
import secrets
import shutil
import tempfile
import time
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from filelock import FileLock

from chatbots.errors import UserError
from chatbots.files.text import suffix_of
from chatbots.version import VERSION
from evalsite.console.reports import report_process
from evalsite.console.reports.report_process import PROGRESS, RESULT
from surveys.studies.kept_reports import uploads_folder

KEPT_DAYS = 7
MOST_FILES = 10
LONGEST_NAME = 160  # In bytes, which is what a file system limits.
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".zip", ".json", ".jsonl", ".ndjson")

Options = dict[str, Any]  # The keywords of `load` and `build_report`, with files by their names.


@dataclass(frozen=True)
class Upload:
    key: str

    @property
    def folder(self) -> Path:
        return uploads_folder() / self.key

    @property
    def names(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob("files/*"))

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def place_of(self, options: Options) -> Path:
        """Each way of reading the files has its own report, so an old page's links stay true."""
        digest = hashlib.sha256(json.dumps([VERSION, options], sort_keys=True).encode())
        return self.folder / digest.hexdigest()[:16]

    def reading(self, options: Options) -> dict[str, Any]:
        """What the readers take from the files, or their `error` and the columns to choose from."""
        kept = self.place_of(options).with_suffix(".json")
        with suppress(OSError, ValueError):
            return json.loads(kept.read_bytes())
        with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as scratch:
            result = self._run(Path(scratch), options, check=True)
        if result.get("error") != report_process.FAILED:
            kept.write_text(json.dumps(result), "utf-8")
        return result

    def report(self, options: Options) -> dict[str, Any] | None:
        """The report's summary, or None while it is being built."""
        place = self.place_of(options)
        if not (place / RESULT).exists():
            build = partial(self._build, place, options)
            report_process.start_unless_running(place.with_suffix(".lock"), build)
        try:
            result = json.loads((place / RESULT).read_bytes())
        except OSError:
            return None
        if "error" in result:
            (place / RESULT).unlink(missing_ok=True)  # So that reloading the page tries again.
            raise UserError(result["error"])
        return result

    def progress(self, options: Options) -> str:
        with suppress(OSError):
            return (self.place_of(options) / "building" / PROGRESS).read_text("utf-8") or "Working"
        return "Waiting to start"

    def _run(self, scratch: Path, options: Options, check: bool = False) -> dict[str, Any]:
        files = self.folder / "files"
        result = report_process.run(scratch, files=str(files), options=options, check=check)
        if "error" in result:
            result["error"] = result["error"].replace(str(files / "x")[:-1], "")
        return result

    def _build(self, place: Path, options: Options) -> None:
        scratch = place / "building"
        try:
            # The files may be deleted at any moment, and then there is nothing to keep.
            with FileLock(uploads_folder() / "building.lock"), suppress(FileNotFoundError):
                if not (place / RESULT).exists():
                    place.mkdir(exist_ok=True)
                    scratch.mkdir(exist_ok=True)
                    report_process.keep(scratch, self._run(scratch, options))
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _safe_name(name: str) -> str:
    """A bot may be named after its file, so letters of every script stay, with their marks."""
    letters = unicodedata.normalize("NFC", name)
    kept = (c if c in " .+()-" or unicodedata.category(c)[0] in "LMN" else "_" for c in letters)
    return "".join(kept).encode()[-LONGEST_NAME:].decode(errors="ignore").lstrip(". ")


def keep_upload(files: Sequence[UploadedFile]) -> Upload:
    names = [_safe_name(file.name or "") for file in files]
    if not 0 < len(files) <= MOST_FILES:
        raise UserError(f"Choose between 1 and {MOST_FILES} files.")
    if len({name.casefold() for name in names}) < len(names):
        raise UserError("Two of the files have the same name. Rename one.")
    for name in names:
        if suffix_of(Path(name)) not in SUFFIXES:
            raise UserError(f"{name} cannot be read. Save it as one of {', '.join(SUFFIXES)}.")
    upload = Upload(secrets.token_hex(8))
    uploads_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    (upload.folder / "files").mkdir(parents=True)
    for name, file in zip(names, files, strict=True):
        (upload.folder / "files" / name).write_bytes(file.read())
    return upload


def uploads() -> list[Upload]:
    """The newest first."""
    return [Upload(key) for _, key in sorted(_ages())]


def delete_old_uploads() -> None:
    for seconds, key in _ages():
        if seconds > KEPT_DAYS * 86_400:
            Upload(key).delete()


def _ages() -> list[tuple[float, str]]:
    ages = []
    for files in uploads_folder().glob("*/files"):
        with suppress(FileNotFoundError):
            ages.append((time.time() - files.stat().st_mtime, files.parent.name))
    return ages
