from chatbots.management.base import Command
from surveys.database import prepare_database


class DatabaseCommand(Command):
    """A command that finds the database created and migrated."""

    def prepare(self) -> None:
        prepare_database()
