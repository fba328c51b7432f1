import getpass
from argparse import ArgumentParser
from typing import Any

from chatbots.errors import UserError
from chatbots.words import plural
from surveys.management.base import DatabaseCommand
from surveys.studies import get_study
from surveys.studies.erasure import erase, find_person


class Command(DatabaseCommand):
    help = "Erase one participant's id, chats and answers for good. The ledger keeps its totals."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("who", help="A platform id, a pseudonym or a completion code.")
        parser.add_argument("--yes", action="store_true", help="Without it, nothing is changed.")
        parser.add_argument(
            "--unpaid", action="store_true", help="Even if money is still due to them."
        )

    def handle(self, *args: Any, who: str, yes: bool, unpaid: bool, **options: Any) -> None:
        person = find_person(get_study(options["study"]), who)
        if person.is_unpaid and not unpaid:
            raise UserError(
                f"Money may still be due to {person.rater}, and paying needs their id. "
                "Settle that with `recruit review` and `recruit pay`, or add --unpaid."
            )
        dialogues = plural(person.dialogues.count(), "dialogue")
        what = f"the id, answers and {dialogues} of {person.rater}"
        if not yes:
            raise UserError(
                f"This would erase {what} for good. Add --yes to do it. {person.reach()}".strip()
            )
        reach = person.reach()
        erase(person, getpass.getuser())
        self.stdout.write(
            f"Erased {what}. Earlier backups, exports and reports still hold them, so note the "
            "pseudonym: after restoring such a backup, you must erase them again."
        )
        if reach:
            self.stdout.write(reach)
