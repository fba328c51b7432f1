from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from evalsite.backup.archive import restore_backup
from evalsite.secret_key import read_or_create_key
from surveys.database import describe_database
from surveys.management.base import DatabaseCommand


class Command(DatabaseCommand):
    help = "Load a backup into an empty site, on SQLite or PostgreSQL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="A file that `backup` wrote.")

    def handle(self, *args: Any, path: Path, **options: Any) -> None:
        made = restore_backup(path).created_at
        self.stdout.write(
            f"Restored the backup of {made:%Y-%m-%d %H:%M} UTC into {describe_database()}.\n"
            "It knows of no payment since then. Run `recruit sync` before you pay anyone.\n"
            "Warning: anyone who was erased since then is back, with their id and their words. "
            "Run `erase` again for each of them. `recruit log` on the old site names them."
        )
        if read_or_create_key(settings.EVALSITE_HOME) != str(settings.SECRET_KEY):
            self.stdout.write(
                "EVALSITE_SECRET_KEY differs from the backup's key, so workers' links will fail. "
                f"Unset it, or set it to the text of {settings.EVALSITE_HOME / 'secret-key'}."
            )
