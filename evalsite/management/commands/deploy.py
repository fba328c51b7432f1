import os
import textwrap
from argparse import ArgumentParser
from typing import Any

from chatbots.errors import UserError
from chatbots.management.base import Command as BaseCommand
from evalsite.deploy.changes import Change, Deployment
from evalsite.deploy.checks import find_problems
from evalsite.deploy.files import installed_build, site_url, wanted_files
from evalsite.deploy.machine import Machine
from evalsite.deploy.site import read_settings
from evalsite.deploy.wishes import Wishes, read_wishes

AGAIN = "Run the same command again, and it goes on from here."


class Command(BaseCommand):
    help = (
        "Make this machine a public site, with HTTPS, restarts and a daily backup. "
        "Run it again after changing a setting. Options are remembered."
    )
    machine = Machine()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "name", nargs="?", help="A name that points here, or this machine's public address."
        )
        parser.add_argument("--dry-run", action="store_true", help="Only show every change.")
        parser.add_argument("--rename", action="store_true", help="Move the site to a new name.")
        parser.add_argument(
            "--proxy",
            choices=["caddy", "own"],
            help="With `own`, your proxy or tunnel provides HTTPS. Default: caddy.",
        )
        parser.add_argument("--port", type=int, help="The site's port on loopback. Default: 8000.")
        parser.add_argument(
            "--acme-url", help="A certificate authority's ACME directory. Default: Caddy's own."
        )

    def handle(self, *args: Any, dry_run: bool, **options: Any) -> None:
        machine = self.machine
        if not os.access(machine.site.root, os.W_OK):
            raise UserError("Deploying needs root. Put `sudo` before this command.")
        os.umask(0o022)  # Caddy and the service must read what is written for them.
        wishes = read_wishes(options, read_settings(machine.site.settings_file))
        build = installed_build()
        files = wanted_files(machine, wishes, build)
        problems = "".join(f"\n- {each}" for each in find_problems(machine, wishes, files))
        if problems and not dry_run:
            raise UserError(f"Nothing was changed, because of this:{problems}")
        deployment = Deployment(machine, wishes, files, build)
        changes = deployment.changes()
        if not changes:
            self.stdout.write("Nothing needs to change.")
        if dry_run:
            self._show(changes, problems)
        else:
            self._make(changes)
            self._conclude(wishes, deployment.how_to_log_in())

    def _show(self, changes: list[Change], problems: str) -> None:
        for change in changes:
            self.stdout.write(f"{change.title}.\n{textwrap.indent(change.detail, '    ')}")
        if problems:
            raise UserError(f"This was a dry run. A real one would stop because of:{problems}")
        self.stdout.write("This was a dry run, so nothing was changed.")

    def _make(self, changes: list[Change]) -> None:
        for change in changes:
            self.stdout.write(f"{change.title}.")
            self.stdout.flush()
            try:
                change.make()
            except KeyboardInterrupt:
                raise UserError(f"Interrupted. {AGAIN}") from None
            except UserError as error:
                raise UserError(f"{error}\n{AGAIN}") from error

    def _conclude(self, wishes: Wishes, login: str) -> None:
        machine, url = self.machine, site_url(self.machine, wishes)
        if wishes.wants_caddy:
            self.stdout.write(f"\nThe site is at {url}")
        else:
            self.stdout.write(f"\nHave your proxy pass {url} on to http://127.0.0.1:{wishes.port}")
        self.stdout.write(f"{login}\nKeys go in {machine.site.keys_file}.")
