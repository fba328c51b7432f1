from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from chatbots.errors import UserError
from chatbots.hub import require_transformers
from chatbots.management import base
from chatbots.management.arguments import add_seed
from chatbots.self_assessment.availability import SETTING, unavailable_reason


def add_labelled_source(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        required=True,
        metavar="SOURCE",
        help="a study or its jsonl export, a labelled CSV, DBDC files, or a ConvAI2 log",
    )
    parser.add_argument("--origin", help="for a study: live, pilot or simulated")
    add_seed(parser)


class Command(base.Command):
    help = "Turn on the detector that marks suspect replies, or train your own."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("download", help="fetch the 90 MB encoder that the detector needs")
        train = actions.add_parser("train", help="train a detector on labelled exchanges")
        add_labelled_source(train)
        train.add_argument("--out", type=Path, required=True, metavar="DIR")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        require_transformers()
        if action == "download":
            self.download()
        else:
            self.train(options["data"], options["origin"], options["seed"], options["out"])

    def download(self) -> None:
        from chatbots.self_assessment.detector import load_detector
        from chatbots.self_assessment.encoder import load_encoder

        load_encoder(download=True)
        self.stdout.write(
            unavailable_reason() or f"The detector is on. {load_detector().statement}"
        )

    def train(self, source: str, origin: str | None, seed: int, out: Path) -> None:
        from analysis.exports.labelled_exchanges import load_labelled
        from chatbots.self_assessment.training import train_detector

        if out.exists() and (out.is_file() or any(out.iterdir())):
            raise UserError(f"{out} exists already. Choose a new folder, or remove it first.")
        detector = train_detector(load_labelled(source, origin), seed)
        detector.save(out)
        self.stdout.write(detector.statement)
        self.stdout.write(f"To use it, set {SETTING}={out.resolve()} and restart the server.")
