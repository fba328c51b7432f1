import os
import re
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.conf import settings

from chatbots.errors import UserError
from chatbots.management.base import Command as BaseCommand
from surveys.sandbox.faults import Faults
from surveys.sandbox.server import SandboxServer

DEFAULT_PORT = 8001


class Command(BaseCommand):
    help = "Run the local stand-ins for Mechanical Turk and Prolific."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port", type=int, help=f"Default: that of EVALSITE_SANDBOX_URL, or {DEFAULT_PORT}."
        )
        parser.add_argument(
            "--faults",
            type=float,
            default=0,
            metavar="SHARE",
            help="Drop, throttle, fail or repeat this share of API calls, such as 0.2.",
        )
        parser.add_argument("--seed", type=int, default=0, help="For the faults.")

    def handle(
        self, *args: Any, port: int | None, faults: float, seed: int, **options: Any
    ) -> None:
        if not 0 <= faults <= 1:
            raise UserError("--faults is a share from 0 to 1, such as 0.2.")
        state_file = settings.EVALSITE_HOME / "sandbox.json"
        port = _configured_port() if port is None else port
        server = SandboxServer(port, state_file, Faults(faults, seed))
        self.stdout.write(f"The sandbox is at {server.url}. Stop it with Ctrl-C.")
        self.stdout.flush()
        with suppress(KeyboardInterrupt):
            server.serve_forever()
        server.server_close()


def _configured_port() -> int:
    """The port on which `recruit post` will look for the sandbox."""
    if not (url := os.environ.get("EVALSITE_SANDBOX_URL", "").strip()):
        return DEFAULT_PORT
    if found := re.fullmatch(r"http://(?:localhost|127\.0\.0\.1):(\d{1,5})/?", url, re.IGNORECASE):
        return int(found[1])
    raise UserError(
        f"EVALSITE_SANDBOX_URL is {url!r}, but the sandbox listens only on this computer. "
        f"Set it to an address such as http://localhost:{DEFAULT_PORT}, or give --port."
    )
