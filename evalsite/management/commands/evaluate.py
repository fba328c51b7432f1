"""The offline experiments. The command is here because one of them can read a study."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any, NamedTuple

from rich.console import Console

from chatbots.bots.base import BotError
from chatbots.errors import UserError
from chatbots.evaluation.result import Result
from chatbots.management import base, experiments
from evalsite.management.commands.detector import add_labelled_source

PIPED_WIDTH = 160


class Experiment(NamedTuple):
    help: str
    add_options: Callable[[ArgumentParser], None]
    run: Callable[[Namespace], Result]


def run_problems(options: Namespace) -> Result:
    from analysis.exports.labelled_exchanges import load_labelled
    from chatbots.self_assessment.table import problem_table

    return problem_table(load_labelled(options.data, options.origin), options.seed)


EXPERIMENTS = {
    "perplexity": Experiment(
        "one network's perplexity on one file",
        experiments.perplexity_options,
        experiments.run_perplexity,
    ),
    "table1": Experiment(
        "the paper's Table 1: three networks, with and without OpenSubtitles",
        experiments.table1_options,
        experiments.run_table1,
    ),
    "discretion": Experiment(
        "the paper's Figure 1 and Table 2: which probes make a model reveal its fact",
        experiments.discretion_options,
        experiments.run_discretion,
    ),
    "table5": Experiment(
        "the paper's Table 5: several bots answer one script",
        experiments.table5_options,
        experiments.run_table5,
    ),
    "discovery": Experiment(
        "whether re-ranking finds out more about simulated humans",
        experiments.discovery_options,
        experiments.run_discovery,
    ),
    "calibration": Experiment(
        "stated against observed probability that a fact is true; fits a temperature",
        experiments.calibration_options,
        experiments.run_calibration,
    ),
    "problems": Experiment(
        "Table 1 of Chai et al.: telling from the follow-up whether an answer went wrong",
        add_labelled_source,
        run_problems,
    ),
    "targets": Experiment(
        "how often a question's target type is recognised",
        experiments.targets_options,
        experiments.run_targets,
    ),
}


class Command(base.Command):
    help = "Run an offline experiment."

    def add_arguments(self, parser: ArgumentParser) -> None:
        choices = parser.add_subparsers(dest="what", required=True, metavar="WHAT")
        for name, experiment in EXPERIMENTS.items():
            own = choices.add_parser(name, help=experiment.help, description=experiment.help)
            own.add_argument("--json", action="store_true", help="print JSON instead of tables")
            experiment.add_options(own)

    def handle(self, *args: Any, what: str, **options: Any) -> None:
        try:
            result = EXPERIMENTS[what].run(Namespace(**options))
        except BotError as error:
            raise UserError(str(error)) from error
        if options["json"]:
            self.stdout.write(json.dumps(result.as_json(), indent=2))
            return
        console = Console(width=None if self.stdout.isatty() else PIPED_WIDTH)
        with console.capture() as captured:
            result.show(console)
        self.stdout.write(captured.get())
