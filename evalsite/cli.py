import os
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError

from chatbots.errors import UserError
from chatbots.version import VERSION
from evalsite.deploy.site import Site
from evalsite.other_process import collect_garbage_rarely

OVERVIEW = """\
Usage: evalsite COMMAND [options]

Start here
  demo        Try everything on this computer, with a local marketplace

Studies
  study       Write, check, create, pause and close studies
  plan        Work out sample size, power and cost
  rehearse    Send simulated workers through a study
  recruit     Post places, then review and pay workers
  sandbox     Run the local stand-ins for Mechanical Turk and Prolific
  selfchat    Have a study's bots talk with a simulated user
  judge       Have a language model answer a study's questions too
  export      Write a study's raw data
  report      Write tables and figures for a study or a log

Bots
  chat        Talk to a bot in the terminal
  corpus      Download the public corpora
  train       Train a network
  evaluate    Run an offline experiment
  detector    Turn on or train the detector of suspect replies

Running a site
  deploy      Make this machine a public site, with HTTPS and backups
  serve       Serve studies to real workers
  botworker   Compute replies, when several processes share the work
  account     Create an owner's, a viewer's or a wizard's login
  backup      Copy all the data into one file, while the site runs
  restore     Load a backup into an empty site
  erase       Erase one participant, at their request

`evalsite COMMAND --help` explains a command. `evalsite help --commands` lists Django's too.
"""
APART_FROM_THE_SITE = ("demo", "deploy", "help")
ONE_JOB = ("study", "plan", "recruit", "judge", "export", "report", "backup", "restore", "erase")
THIS_MACHINES_SITE = Site()


def main(site: Site = THIS_MACHINES_SITE) -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["help"], ["--help"], ["-h"]):
        sys.stdout.write(OVERVIEW)
    elif arguments in (["version"], ["--version"]):
        print(f"evalsite {VERSION}")
    else:
        _run_command(site)


def _run_command(site: Site) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalsite.settings")
    collect_garbage_rarely(is_one_job=sys.argv[1] in ONE_JOB)
    try:
        if sys.argv[1] not in APART_FROM_THE_SITE and not {"-h", "--help"} & {*sys.argv}:
            site.enter()
        settings.INSTALLED_APPS  # noqa: B018 (reads the environment)
    except (ImproperlyConfigured, UserError) as error:
        sys.exit(str(error))
    try:
        execute_from_command_line(sys.argv)
    except OperationalError as error:
        from surveys.database import explain_fault  # Its models need Django set up.

        sys.exit(explain_fault(error))
