from typing import Any

from django.core.management.base import BaseCommand, CommandError

from chatbots.errors import UserError
from chatbots.hub import NO_TORCH


class Command(BaseCommand):
    """A command that reports a user's mistake in one message, without a traceback."""

    requires_system_checks: list[str] = []  # They import every view, which is slow.

    def prepare(self) -> None:
        """Runs before `handle`."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            self.prepare()
            return super().execute(*args, **options)
        except (UserError, OSError) as error:
            raise CommandError(str(error)) from error
        except ModuleNotFoundError as error:
            if error.name != "torch":
                raise
            raise CommandError(NO_TORCH) from error
