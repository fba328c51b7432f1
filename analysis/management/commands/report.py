import shlex
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from analysis.records import ORIGINS
from chatbots.errors import UserError
from chatbots.management import base
from chatbots.progress import STDERR
from chatbots.readers.cures import Cure, OptionError, as_flag

COLUMN_FLAGS = [
    ("--bot-column", "C", "names the bot; C1,C2 for votes; `file` if each file is one bot"),
    ("--winner-column", "C", "says which of a vote's two bots won"),
    ("--winner-codes", "A,B,TIE", "how that column writes the first bot, the second and a tie"),
    ("--rater-column", "C", "names who rated, or `none`"),
    ("--item-column", "C", "names the transcript or task that was rated, or `none`"),
    ("--ratings", "A,B", "the columns that are ratings"),
    ("--wide", "BOT,BOT", "the bots that the headings name, if each has its own columns"),
]


class Command(base.Command):
    help = "Write tables, figures and report.html for a study, a log or a ratings spreadsheet."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", help="a study's name, or a file or folder of logs")
        parser.add_argument("more", nargs="*", metavar="source", help="others to report with it")
        parser.add_argument(
            "--out", type=Path, default=Path("report"), help="the folder (default: report)"
        )
        parser.add_argument("--primary", help="the question whose comparisons get the error rate")
        parser.add_argument("--baseline", help="the bot that each other bot is compared with")
        parser.add_argument(
            "--rating", help="groups Table 4 (default: the primary one, engagingness or the first)"
        )
        parser.add_argument(
            "--origin", type=str.lower, choices=ORIGINS, help="default: the first that exists"
        )
        parser.add_argument(
            "--human-model",
            help="the listener: multilingual, combined, a network or a weights folder",
        )
        parser.add_argument("--k", help="facts that are true: a number (default: 3), or persona")
        parser.add_argument(
            "--temperature", help="of the posterior: a number (default: 1), or fitted"
        )
        parser.add_argument("--seed", type=int, help="for the distractors of a log (default: 0)")
        parser.add_argument("--check", action="store_true", help="show what is read, and stop")
        columns = parser.add_argument_group("what a file's columns are, if it is not plain")
        for flag, metavar, meaning in COLUMN_FLAGS:
            columns.add_argument(flag, metavar=metavar, help=meaning)
        columns.add_argument(
            "--scale",
            action="append",
            metavar="LOW,...,HIGH",
            help="the order of answers that are words; give it once for each scale",
        )
        columns.add_argument("--texts", metavar="FILE", help="the replies that votes compare")
        effects = parser.add_argument_group("effects on people, from a file with a row for each")
        for flag, meaning in (
            ("--measure", "the mean of these answers after the chat; a minus reverses one"),
            ("--before", "the same measure's answers before the chat, which sharpen its effects"),
        ):
            effects.add_argument(flag, action="append", metavar="NAME=A,-B,C", help=meaning)
        judge = parser.add_argument_group("a judge's scores that were made elsewhere")
        judge.add_argument(
            "--judge-column",
            action="append",
            metavar="QUESTION=COLUMN",
            help="holds the judge's answers to this question; several columns are averaged",
        )
        judge.add_argument("--judge-file", metavar="FILE", help="holds them, and names each item")

    def handle(self, source: str, out: Path, **options: Any) -> None:
        # The file is read first, because importing the statistics takes seconds.
        from analysis.readers.judge_scores import JudgeScores
        from analysis.readers.measures import Measures
        from analysis.sources import account_of, read_sources
        from chatbots.readers.columns import Columns

        names = [flag[2:].replace("-", "_") for flag, _, _ in COLUMN_FLAGS]
        given = Columns.given(**{name: options[name] for name in (*names, "scale")})
        judge = JudgeScores.given(options["judge_column"], options["judge_file"])
        measures = Measures.given(options["measure"], options["before"])
        sources = [source, *options["more"]]
        name_of = partial(_as_command, sources, options)
        try:
            dataset = read_sources(sources, given, judge, options["texts"], measures)
        except OptionError as error:
            raise UserError(error.worded(name_of)) from None
        is_told = dataset.readings or options["check"]
        account = [*account_of(dataset, options["check"], name_of), ""] if is_told else []
        for line in account:
            self.stdout.write(line)
        if options["check"]:
            return

        from analysis.api import build_report, with_scoring
        from analysis.report.terminal import screen

        scoring = {name: options[name] for name in ("human_model", "temperature", "seed", "k")}
        dataset = with_scoring(dataset, **scoring)
        choices = {name: options[name] for name in ("origin", "rating", "primary", "baseline")}
        report = build_report(dataset, **choices)
        with STDERR.status("Drawing figures"):
            page, *others = report.write(out)

        self.stdout.write(screen(report, lines_used=len(account)))
        self.stdout.write(f"Wrote {page} and {len(others)} files beside it.")


def _as_command(sources: list[str], options: dict[str, Any], cure: Cure) -> str:
    """The whole command that takes some columns as ratings, so that it can be pasted."""
    if not (cure.option == "ratings" and cure.value):
        return as_flag(cure)
    words = ["evalsite", "report", *sources]
    others = ("scale", "texts", "judge_column", "judge_file", "primary", "baseline", "origin")
    for name in (*(flag[2:].replace("-", "_") for flag, _, _ in COLUMN_FLAGS), *others):
        values = options[name] if isinstance(options[name], list) else [options[name]]
        if name != cure.option:
            words += [f"--{name.replace('_', '-')}={value}" for value in values if value]
    return f"`{shlex.join(words)} {as_flag(cure)}`"
