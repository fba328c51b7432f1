"""What the commands that send paid requests to a language model share."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from django.conf import settings
from filelock import FileLock, Timeout
from rich.progress import Progress

from chatbots.errors import UserError
from chatbots.progress import STDERR

WAITING = "Waiting for what is under way, which is paid for. Press Ctrl-C again to give it up."


def confirm_sending() -> None:
    """A script has nobody to ask, and whoever wrote it has chosen to run the command."""
    if not sys.stdin.isatty():
        return
    with suppress(EOFError, KeyboardInterrupt):
        if input("Send them? [y/N] ").strip().lower() in ("y", "yes"):
            return
    raise UserError("Nothing was sent.")


@contextmanager
def alone(name: str, refusal: str) -> Iterator[None]:
    """Two runs at once would both pay for the same work."""
    try:
        with FileLock(settings.EVALSITE_HOME / f"{name}.lock", timeout=0):
            yield
    except Timeout:
        raise UserError(refusal) from None


@contextmanager
def progress_bar(activity: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives the function that advances it."""
    with Progress(console=STDERR, transient=True) as progress, _second_interrupt_ends():
        yield partial(progress.advance, progress.add_task(activity, total=total))


@contextmanager
def _second_interrupt_ends() -> Iterator[None]:
    """A server that hangs would otherwise hold the command through every time limit and retry."""

    def first(*_: object) -> None:
        signal.signal(signal.SIGINT, second)
        STDERR.print(WAITING)
        raise KeyboardInterrupt

    def second(*_: object) -> None:
        # Python would wait for its threads before leaving, so the signal itself ends the process.
        STDERR.show_cursor()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, first)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
