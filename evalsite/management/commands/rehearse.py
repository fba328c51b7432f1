import ssl
from argparse import ArgumentParser
from contextlib import ExitStack
from typing import Any

import httpx
from django.urls import reverse
from rich.progress import MofNCompleteColumn, Progress

from chatbots.errors import UserError
from chatbots.progress import STDERR
from evalsite.server import serve_in_thread
from evalsite.stopping import take_looks_here
from surveys.management.base import DatabaseCommand
from surveys.models import Origin, Recruitment, ReplyJob, Study
from surveys.recruiting.ping import fingerprint
from surveys.rehearsal.habits import Habits
from surveys.rehearsal.planting import parse_effects
from surveys.rehearsal.run import (
    AT_ONCE,
    NOTICE,
    PLANTED_NOTICE,
    check_rehearsable,
    rehearse,
    study_speaker,
)
from surveys.studies import get_study


class Command(DatabaseCommand):
    help = f"Send simulated workers through a study. {NOTICE}"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--workers", type=int, default=6, help="Default: %(default)s.")
        parser.add_argument(
            "--via",
            default="link",
            type=str.lower,
            choices=Recruitment.Via.values,
            help="A marketplace is always the local sandbox. Default: %(default)s.",
        )
        parser.add_argument(
            "--url",
            action="append",
            help="A running server with the same database; repeat it for several. "
            "Without it, a server is started on loopback.",
        )
        parser.add_argument(
            "--plant",
            action="append",
            default=[],
            metavar="BOT=SDS",
            help="Raise this bot's ratings and measures by so many standard deviations; "
            "repeat it for several.",
        )
        parser.add_argument("--delays", action="store_true", help="Keep the typing delays.")
        parser.add_argument(
            "--at-once", type=int, default=AT_ONCE, help="Workers at a time. Default: %(default)s."
        )

    def handle(self, *args: Any, workers: int, at_once: int, **options: Any) -> None:
        study = get_study(options["study"])
        check_rehearsable(study, workers)
        if at_once < 1:
            raise UserError("Give --at-once a number from 1 up.")
        planted = parse_effects(study, options["plant"])
        habits = Habits(
            speaker=study_speaker(study), wants_delays=options["delays"], planted=planted
        )
        with ExitStack() as stack:
            sites = [_running_site(url) for url in options["url"] or []]
            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            progress = stack.enter_context(Progress(*columns, console=STDERR, transient=True))
            bar = progress.add_task("Simulated workers", total=workers)
            rehearsal = rehearse(
                study,
                workers,
                sites or [stack.enter_context(serve_in_thread())],
                via=options["via"],
                habits=habits,
                take_looks=take_looks_here,
                at_once=at_once,
                actor="the command line",
                on_done=lambda record: progress.advance(bar),
            )
        self.stdout.write("\n".join([*rehearsal.summary(), PLANTED_NOTICE if planted else NOTICE]))
        if not rehearsal.went_well:
            raise UserError(f"Not every worker finished. {_last_bot_fault(study)}".strip())
        self.stdout.write(f"Next: report {study.name} --origin simulated --out report")


def _running_site(url: str) -> str:
    url = url.rstrip("/")
    try:
        ping = url + reverse("ping")
        answer = httpx.get(ping, verify=ssl.create_default_context(), trust_env=False, timeout=60)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(
            f"Nothing answers at {url}: {str(error).rstrip('.')}. "
            "Start the server, or leave out --url."
        ) from error
    if answer.text != fingerprint():
        raise UserError(
            f"Something else answers at {url}. Give the site's address without a path, and run "
            "this with the server's own EVALSITE_HOME and settings."
        )
    return url


def _last_bot_fault(study: Study) -> str:
    jobs = ReplyJob.objects.filter(dialogue__study=study, dialogue__origin=Origin.SIMULATED)
    job = jobs.filter(status=ReplyJob.Status.FAILED).last()
    return f"The last bot to fail was {job.dialogue.arm.name}: {job.errors[-1]}" if job else ""
