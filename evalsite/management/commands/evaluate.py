"""The offline experiments. The command is here because one of them can read a study."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from rich.console import Console

from chatbots.bots.base import BotError
from chatbots.errors import UserError
from chatbots.evaluation.result import Result
from chatbots.management import base, experiments
from evalsite.management.commands.detector import add_labelled_source

PIPED_WIDTH = 160


def run_problems(options: Namespace) -> Result:
    """Table 1 of Chai et al.: telling from the follow-up whether an answer went wrong."""
    from analysis.exports.labelled_exchanges import load_labelled
    from chatbots.self_assessment.table import problem_table

    return problem_table(load_labelled(options.data, options.origin), options.seed)


# What adds each one's options, and what runs it. The docstring of the latter is its help.
EXPERIMENTS = {
    "perplexity": (experiments.perplexity_options, experiments.run_perplexity),
    "table1": (experiments.table1_options, experiments.run_table1),
    "discretion": (experiments.discretion_options, experiments.run_discretion),
    "table5": (experiments.table5_options, experiments.run_table5),
    "discovery": (experiments.discovery_options, experiments.run_discovery),
    "calibration": (experiments.calibration_options, experiments.run_calibration),
    "problems": (add_labelled_source, run_problems),
    "targets": (experiments.targets_options, experiments.run_targets),
}


class Command(base.Command):
    help = "Run an offline experiment."

    def add_arguments(self, parser: ArgumentParser) -> None:
        choices = parser.add_subparsers(dest="what", required=True, metavar="WHAT")
        for name, (add_options, run) in EXPERIMENTS.items():
            own = choices.add_parser(name, help=run.__doc__, description=run.__doc__)
            own.add_argument("--json", action="store_true", help="print JSON instead of tables")
            add_options(own)

    def handle(self, *args: Any, what: str, **options: Any) -> None:
        _, run = EXPERIMENTS[what]
        try:
            result = run(Namespace(**options))
        except BotError as error:
            raise UserError(str(error)) from error
        if options["json"]:
            self.stdout.write(json.dumps(result.as_json(), indent=2))
            return
        console = Console(width=None if self.stdout.isatty() else PIPED_WIDTH)
        with console.capture() as captured:
            result.show(console)
        self.stdout.write(captured.get())
