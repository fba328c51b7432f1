import contextlib
import os
import signal
import threading
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.urls import reverse

from chatbots.errors import UserError
from evalsite import demo
from evalsite.server import serve_in_thread
from surveys.management.base import DatabaseCommand
from surveys.models import Study
from surveys.recruiting.posting import keep_posted
from surveys.sandbox.server import SandboxServer
from surveys.studies import create_study
from surveys.study_file.reading import read_study_file

STUDY = "paper"
WELCOME = """\
evalsite is running on this computer only. Its data is in {home}.

1. Be a worker. {worker_step}
   {sandbox}/

2. Be the researcher. This link logs you in, for as long as the demo runs:
   {login}

Press Ctrl-C to stop."""


class Command(DatabaseCommand):
    help = "Run the paper's study on this computer, with a local stand-in for the marketplaces."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port", type=int, default=8000, help="0 takes a free one. Default: %(default)s."
        )

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        if settings.EVALSITE_URL.startswith("https:") or settings.REDIS_URL:
            raise UserError(
                "The demo is one process on this computer. Unset EVALSITE_URL and REDIS_URL, "
                "or use `serve`."
            )
        settings.ROOT_URLCONF = demo.__name__
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        study = Study.objects.filter(name=STUDY).first() or create_study(read_study_file(STUDY))
        with (
            contextlib.suppress(KeyboardInterrupt),
            _sandbox(port + 1 if port else 0) as sandbox_url,
            serve_in_thread(port) as site_url,
            _researcher(),
        ):
            # The console recruits on these two, unless told otherwise.
            settings.EVALSITE_URL, os.environ["EVALSITE_SANDBOX_URL"] = site_url, sandbox_url
            welcome = WELCOME.format(
                home=settings.EVALSITE_HOME,
                worker_step=_post_hit(study, site_url, sandbox_url),
                sandbox=sandbox_url,
                login=site_url + reverse("demo_login", query={"key": demo.KEY}),
            )
            self.stdout.write(welcome)
            self.stdout.flush()
            threading.Event().wait()


@contextlib.contextmanager
def _sandbox(port: int) -> Iterator[str]:
    state_file = settings.EVALSITE_HOME / "sandbox.json"
    try:
        server = SandboxServer(port, state_file)
    except UserError:  # Its address is printed, so any port will do.
        server = SandboxServer(0, state_file)
    with server:
        yield server.url


@contextlib.contextmanager
def _researcher() -> Iterator[None]:
    demo.set_account(active=True)
    try:
        yield
    finally:
        demo.set_account(active=False)


def _post_hit(study: Study, site_url: str, sandbox_url: str) -> str:
    try:
        problem = keep_posted(study, site_url, sandbox_url).problem
    except UserError as error:
        problem = str(error)
    if problem:
        return f"No HIT could be posted this time. {problem}"
    return "Open the local marketplace, accept the HIT, chat, rate and submit:"
