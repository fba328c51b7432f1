"""The options of each `evaluate` experiment. Torch is imported only when one runs."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from django.conf import settings

from chatbots.bots.registry import PAPER_BOTS
from chatbots.corpora.files import read_lines
from chatbots.corpora.layout import find_corpus
from chatbots.errors import UserError
from chatbots.evaluation.result import Result
from chatbots.management.arguments import add_data_folder, add_seed, at_least
from chatbots.networks.weights import save_temperature
from chatbots.personas import Persona, builtin_personas, read_personas


def perplexity_options(parser: ArgumentParser) -> None:
    parser.add_argument("--weights", required=True, metavar="NAME_OR_DIR")
    parser.add_argument(
        "--data", type=Path, required=True, metavar="FILE", help="PersonaChat text, or .tsv pairs"
    )


def run_perplexity(options: Namespace) -> Result:
    """One network's perplexity on one file."""
    from chatbots.evaluation.perplexity import perplexity_on_file

    return Result(asdict(perplexity_on_file(options.weights, options.data)))


def table1_options(parser: ArgumentParser) -> None:
    add_data_folder(parser)
    parser.add_argument(
        "--runs",
        type=Path,
        default=settings.EVALSITE_HOME / "runs",
        metavar="DIR",
        help="keeps the networks that are not shipped (default: runs in EVALSITE_HOME)",
    )
    parser.add_argument("--vectors", type=Path, metavar="FILE", help="for training those networks")


def run_table1(options: Namespace) -> Result:
    """The paper's Table 1: three networks, with and without OpenSubtitles."""
    from chatbots.evaluation.table1 import table1

    return table1(options.data, options.runs, options.vectors)


def discretion_options(parser: ArgumentParser) -> None:
    table1_options(parser)
    add_seed(parser)
    parser.add_argument("--weights", nargs="+", metavar="NAME_OR_DIR", help="default: the paper's")
    parser.add_argument("--plot", type=Path, default=Path("discretion.png"), metavar="FILE")
    parser.add_argument("--probes", type=at_least(1), default=500, help="from each corpus")
    parser.add_argument("--ranked", type=at_least(0), default=100, help="probes for Table 2")


def run_discretion(options: Namespace) -> Result:
    """The paper's Figure 1 and Table 2: which probes make a model reveal its fact."""
    if options.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"The plot's name must end in .png, .svg or .pdf, unlike {options.plot}.")

    from chatbots.evaluation.discretion import discretion
    from chatbots.evaluation.table1 import PAPER, variant_weights

    models = {name: name for name in options.weights or ()} or {
        f"{kind} ({corpora})": variant_weights(
            kind, corpora, options.data, options.runs, options.vectors
        )
        for kind, corpora in PAPER
        if kind != "seq2seq"
    }
    return discretion(
        models, options.data, options.plot, options.probes, options.ranked, options.seed
    )


def _chat_options(parser: ArgumentParser, bots: tuple[str, ...]) -> None:
    parser.add_argument("--bots", nargs="+", default=bots, metavar="BOT")
    parser.add_argument("--personas", type=Path, metavar="FILE", help="default: the built-in pool")
    add_seed(parser)


def _personas(options: Namespace) -> list[Persona]:
    return read_personas(options.personas) if options.personas else builtin_personas()


def table5_options(parser: ArgumentParser) -> None:
    _chat_options(parser, PAPER_BOTS[-3:])
    parser.add_argument("--script", type=Path, metavar="FILE", help="one human message a line")


def run_table5(options: Namespace) -> Result:
    """The paper's Table 5: several bots answer one script."""
    from chatbots.evaluation.conversations import SCRIPT, table5

    script = [line.strip() for _, line in read_lines(options.script)] if options.script else SCRIPT
    if not script:
        raise UserError(f"{options.script} is empty. Write one human message on each line.")
    return table5(options.bots, script, _personas(options), options.seed)


def discovery_options(parser: ArgumentParser) -> None:
    _chat_options(parser, PAPER_BOTS)
    parser.add_argument("--human", default="profile_memory_plus", metavar="NAME_OR_DIR")
    parser.add_argument("--scorer", default="profile_memory_plus", metavar="NAME_OR_DIR")
    parser.add_argument("--dialogues", type=at_least(2), default=50, help="for each bot")
    parser.add_argument("--turns", type=at_least(2), default=6, help="messages by the human")


def run_discovery(options: Namespace) -> Result:
    """Whether re-ranking finds out more about simulated humans."""
    from chatbots.evaluation.conversations import discovery

    roles, size = (options.human, options.scorer), (options.dialogues, options.turns)
    return discovery(options.bots, _personas(options), *roles, *size, options.seed)


def calibration_options(parser: ArgumentParser) -> None:
    parser.add_argument("--weights", default="profile_mixture", metavar="NAME_OR_DIR")
    add_data_folder(parser)
    add_seed(parser)
    parser.add_argument("--speakers", type=at_least(1), default=1000, help="from each split")
    for split, purpose in [("valid", "fits the temperature"), ("test", "measures it")]:
        parser.add_argument(
            f"--{split}",
            type=Path,
            metavar="FILE",
            help=f"a PersonaChat or XPersona file that {purpose} (default: the one in --data)",
        )
    parser.add_argument(
        "--k",
        type=lambda text: text if text == "persona" else at_least(1)(text),
        default=3,
        help="facts that are true: a number (default: 3), or persona",
    )
    parser.add_argument("--save", action="store_true", help="keep the temperature with the weights")


def run_calibration(options: Namespace) -> Result:
    """Stated against observed probability that a fact is true; fits a temperature."""
    from chatbots.evaluation.calibration import calibration

    valid = options.valid or find_corpus(options.data, "valid")
    test = options.test or find_corpus(options.data, "test")
    result = calibration(options.weights, valid, test, options.speakers, options.seed, options.k)
    if options.save:
        save_temperature(options.weights, result.figures["temperature"])
    return result


def targets_options(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, metavar="FILE", help="TREC_10.label")
    parser.add_argument(
        "--train", type=Path, metavar="FILE", help="learn from this, not from the shipped weights"
    )
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the weights here")


def run_targets(options: Namespace) -> Result:
    """How often a question's target type is recognised."""
    from chatbots.self_assessment import targets

    questions, types = targets.read_trec(options.data)
    if options.train:
        typer = targets.TargetTyper.fit(*targets.read_trec(options.train))
    else:
        typer = targets.shipped_typer()
    if options.save:
        typer.save(options.save)
    return targets.measure(typer, questions, types)
