"""Writing and reading the backup, which is a zip file."""

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DatabaseError
from django.utils import timezone
from pydantic import BaseModel, ValidationError

from chatbots.errors import UserError
from chatbots.networks.weights import MODEL_FILES, model_files
from chatbots.version import VERSION
from evalsite.backup.rows import FILE, load_rows, migrated_file, save_rows
from evalsite.secret_key import replace_key
from surveys.database import describe_database
from surveys.models import Study
from surveys.models.weights import keep_weights, kept_weights

FORMAT = 1
MANIFEST, DATABASE, KEY = "evalsite-backup.json", "database.sqlite3", "secret-key"
MEMBER = re.compile(rf"weights/[0-9a-f]{{64}}/({'|'.join(map(re.escape, MODEL_FILES))})")
MAX_MANIFEST_BYTES = 10_000
# How many times its own size a backup may unpack to. Ours never compress that well.
MAX_EXPANSION = 300


class Manifest(BaseModel):
    format: int
    version: str
    created_at: datetime


def dated_name() -> str:
    return f"evalsite-{timezone.now():%Y%m%d-%H%M%S}.zip"


def dated_backups(folder: Path) -> list[Path]:
    """The oldest comes first."""
    return sorted(folder.glob(f"evalsite-{'[0-9]' * 8}-{'[0-9]' * 6}.zip"))


def write_backup(path: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    if path.exists():
        raise UserError(f"{path} exists already. Name a new file.")
    if not path.parent.is_dir():
        raise UserError(f"There is no folder {path.parent}. Create it first.")
    manifest = Manifest(format=FORMAT, version=VERSION, created_at=timezone.now())
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as scratch:
        database, draft = Path(scratch, DATABASE), Path(scratch, "draft.zip")
        try:
            save_rows(database)
        except DatabaseError as error:
            raise UserError(f"No backup was written: {error}. Is {path.parent} full?") from error
        draft.touch(0o600)
        with draft.open("r+b") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
                archive.writestr(KEY, str(settings.SECRET_KEY))
                archive.write(database, DATABASE)
                for digest in _weights_in_use("default"):
                    for name in model_files(kept_weights(digest)):
                        archive.write(kept_weights(digest) / name, f"weights/{digest}/{name}")
            file.flush()
            os.fsync(file.fileno())
        draft.rename(path)


def restore_backup(path: Path) -> Manifest:
    """Load a backup from either engine and any earlier version. A failure leaves the site empty."""
    if Study.objects.exists() or User.objects.exists():
        raise UserError(
            f"{describe_database()} holds data already, which a restore would destroy. "
            "Set EVALSITE_HOME to a new folder (or DATABASE_URL to a new database) and try again."
        )
    with tempfile.TemporaryDirectory(dir=settings.EVALSITE_HOME, prefix=".restore-") as scratch:
        folder = Path(scratch)
        manifest = _unpack(path, folder)
        try:
            with migrated_file(folder / DATABASE) as file:
                for digest in _weights_in_use(FILE):
                    if keep_weights(folder / "weights" / digest) != digest:
                        raise UserError(f"The weights in {path} are damaged. Use another backup.")
                replace_key(settings.EVALSITE_HOME, (folder / KEY).read_text())
                load_rows(file)
        except DatabaseError as error:
            raise UserError(f"{path} could not be loaded: {error}. No row was kept.") from error
    return manifest


def _weights_in_use(alias: str) -> list[str]:
    studies = Study.objects.using(alias).values_list("weight_hashes", flat=True)
    return sorted({digest for hashes in studies for digest in hashes.values()})


def _unpack(path: Path, folder: Path) -> Manifest:
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _read_manifest(archive)
            members = [archive.getinfo(DATABASE), archive.getinfo(KEY)]
            members += [each for each in archive.infolist() if MEMBER.fullmatch(each.filename)]
            size = sum(member.file_size for member in members)  # No member can yield more.
            if size > MAX_EXPANSION * path.stat().st_size:
                raise UserError(f"{path} expands over {MAX_EXPANSION} times, which no backup does.")
            if 2 * size > shutil.disk_usage(folder).free:
                raise UserError(f"Restoring needs {2 * size:,} bytes free in {folder.parent}.")
            archive.extractall(folder, members)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValidationError):
        raise UserError(f"{path} is damaged, or `evalsite backup` did not write it.") from None
    return manifest


def _read_manifest(archive: zipfile.ZipFile) -> Manifest:
    with archive.open(MANIFEST) as file:
        manifest = Manifest.model_validate_json(file.read(MAX_MANIFEST_BYTES))
    if manifest.format > FORMAT:
        raise UserError(f"evalsite {manifest.version} wrote this backup. Upgrade to restore it.")
    return manifest
