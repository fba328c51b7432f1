from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User

from evalsite import accounts, peers
from evalsite.server import listen, serve_until_signalled
from surveys.chat.runner import use_one_core_per_reply
from surveys.database import describe_database
from surveys.management.base import DatabaseCommand


class Command(DatabaseCommand):
    help = "Serve studies to real workers, behind a proxy that provides TLS."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="Default: %(default)s.")
        parser.add_argument(
            "--port", type=int, default=8000, help="0 takes a free one. Default: %(default)s."
        )

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        if settings.REDIS_URL:
            peers.require_redis()
            peers.require_same_key()
        use_one_core_per_reply()
        with listen(host, port) as listener:
            # A demo that was killed has left its researcher logged in.
            User.objects.filter(username=accounts.DEMO_NAME).update(is_active=False)
            self._introduce(f"[{host}]" if ":" in host else host, listener.getsockname()[1])
            serve_until_signalled(listener)

    def _introduce(self, host: str, port: int) -> None:
        self.stdout.write(f"Listening on http://{host}:{port}, for {settings.EVALSITE_URL}.")
        self.stdout.write(f"The data is in {describe_database()}.")
        if not settings.EVALSITE_URL.startswith("https://"):
            self.stdout.write("For real workers, set EVALSITE_URL to the site's https address.")
        if settings.REDIS_URL:
            self.stdout.write("Replies come from `evalsite botworker`. Run at least one.")
        if not User.objects.filter(is_staff=True, is_active=True).exists():
            self.stdout.write("Nobody can log in to the console yet. Run `evalsite account NAME`.")
        self.stdout.flush()
