from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection

from chatbots.errors import UserError
from chatbots.management.base import Command as BaseCommand
from evalsite.backup.archive import dated_backups, dated_name, write_backup
from surveys.database import describe_database, needs_migrating
from surveys.models import Study


class Command(BaseCommand):
    """It never upgrades the database, since a backup is what one makes before that."""

    help = "Copy the database, the secret key and the weights into one file. The site may run."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="A new .zip, or a folder for a dated one.")
        parser.add_argument(
            "--keep", type=int, metavar="N", help="Then delete all but the folder's N newest."
        )

    def handle(self, *args: Any, path: Path, keep: int | None, **options: Any) -> None:
        if keep is not None and (keep < 1 or not path.is_dir()):
            raise UserError("--keep needs a number from 1 up, and a folder that exists.")
        # A scheduled job with the wrong settings must not seem to work.
        if not (_has_tables() and (Study.objects.exists() or path == settings.EVALSITE_BACKUPS)):
            raise UserError(
                f"There is no study in {describe_database()}. "
                "Set EVALSITE_HOME and DATABASE_URL as they are for `serve`."
            )
        needs_migrating(connection, "this database")  # It refuses that of a later version.
        file = path / dated_name() if path.is_dir() else path
        if file.suffix.lower() != ".zip":
            raise UserError(f"{path} is no folder. Create it, or name a file that ends in .zip.")
        write_backup(file)
        self.stdout.write(f"Wrote {file}. It holds platform ids and the secret key: keep it safe.")
        if keep:
            others = [each for each in dated_backups(path) if each != file]
            for old in others[::-1][keep - 1 :]:
                old.unlink()


def _has_tables() -> bool:
    if connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists():
        return False  # Connecting would create it.
    return Study._meta.db_table in connection.introspection.table_names()
