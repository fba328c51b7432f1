import getpass
import sys
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from axes.utils import reset as end_lockouts
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from chatbots.errors import UserError
from evalsite import accounts
from surveys.management.base import DatabaseCommand


class Command(DatabaseCommand):
    help = "Create an account for the console, or change its password or role."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", help="Leave it out to list the accounts.")
        parser.add_argument(
            "--role", type=str.lower, choices=accounts.ROLES, help="Default for a new one: owner."
        )
        action = parser.add_mutually_exclusive_group()
        action.add_argument(
            "--link", action="store_true", help="Print a one-time link for choosing the password."
        )
        action.add_argument("--disable", action="store_true", help="Lock the account instead.")
        # For `deploy`, which must say how to log in, and may change no account that exists.
        action.add_argument("--first", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, name: str | None, role: str | None, **options: Any) -> None:
        if name is None:
            if role or options["link"] or options["disable"]:
                raise UserError("Give the account's name.")
            return self._list()
        user = accounts.named(name)
        try:
            if options["disable"]:
                self._disable(user)
            elif options["first"]:
                self._say_how_to_log_in(user)
            else:
                self._save(user, role, by_link=options["link"])
        except ValidationError as error:
            raise UserError(" ".join(error.messages)) from error
        return None

    def _list(self) -> None:
        rows = [
            f"{user.username}: {accounts.role_of(user) or 'no role'}, {accounts.state_of(user)}"
            for user in accounts.people()
        ]
        self.stdout.write("\n".join(rows) or "There is no account yet. Give a name to create one.")

    def _disable(self, user: User) -> None:
        if not user.pk:
            raise UserError(f"There is no account {user.username!r}.")
        accounts.reset(user, is_active=False)
        self.stdout.write(f"{user.username} can no longer log in.")

    def _say_how_to_log_in(self, user: User) -> None:
        if not accounts.people().exists():
            self._save(user, accounts.OWNER, by_link=True)
        elif list(accounts.people()) == [user] and accounts.state_of(user) == "invited":
            self._print_link(user)
        else:
            self.stdout.write(
                f"Log in at {settings.EVALSITE_URL}/console/\n"
                "For a new account or password, run `sudo evalsite account NAME`."
            )

    def _save(self, user: User, role: str | None, *, by_link: bool) -> None:
        user.clean_fields(exclude=["password"])
        if role in accounts.GROUPS:  # Before a password is asked for, or ended.
            accounts.refuse_last_owner(user)
        may_keep = bool(role and user.pk and user.is_active)  # Perhaps only the role should change.
        if by_link:
            accounts.reset(user, is_active=True)
        elif (password := _ask_password(may_keep)) or not may_keep:
            validate_password(password, user)
            user.set_password(password)
            user.is_active = True
        role = role or (user.pk and accounts.role_of(user)) or accounts.OWNER
        accounts.set_role(user, role)
        end_lockouts(username=user.username)
        if user.has_usable_password():
            console = f"{settings.EVALSITE_URL}/console/"
            self.stdout.write(f"{user.username} can log in at {console}, with the role {role}.")
        else:
            self._print_link(user)

    def _print_link(self, user: User) -> None:
        self.stdout.write(
            f"To log in as {user.username}, choose a password at this link. It works once, within "
            f"{settings.PASSWORD_RESET_TIMEOUT // 86400} days:\n{accounts.invitation_link(user)}"
        )


def _ask_password(may_keep: bool) -> str:
    """From the keyboard or, for a script, from the first line of the input."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass.getpass("Password, or nothing to keep it: " if may_keep else "Password: ")
    if password and password != getpass.getpass("Password again: "):
        raise UserError("The two passwords differ. Try again.")
    return password
