import json
from dataclasses import asdict, fields
from typing import Any

from django.core.management.base import CommandParser

from analysis.planning import PLANNERS, Design, VoteDesign
from chatbots.errors import UserError
from chatbots.management import base

FOR_VOTES = ("win_rate", "votes", "ties", "votes_per_rater")
FOR_TRANSCRIPTS = ("raters_per_transcript", "transcript_share", "cost_per_transcript")
FOR_RATINGS = ("difference", "dialogues", "sd", "correlation", "bots_per_rater", "rating")
FOR_TESTS = ("power", "alpha", "comparisons")

Options = dict[str, Any]
Result = tuple[dict[str, Any], list[str]]  # The figures, and the same in sentences.


class Command(base.Command):
    help = "Work out the dialogues and cost that detect a difference, or what a budget can detect."

    def add_arguments(self, parser: CommandParser) -> None:
        goal = parser.add_argument_group("where to start from (give one)")
        goal.add_argument("--difference", type=float, help="between two bots' mean ratings")
        goal.add_argument("--budget", type=float, help="the total to spend; needs a cost")
        goal.add_argument("--dialogues", type=int, help="per bot")

        spread = parser.add_argument_group("how ratings vary")
        spread.add_argument("--sd", type=float, help="of one bot's ratings (default: 1.2)")
        spread.add_argument(
            "--rater-share", type=float, help="of the variance, due to who rates (default: 0)"
        )
        spread.add_argument(
            "--correlation", type=float, help="of the answers before and after a chat (default: 0)"
        )
        spread.add_argument("--pilot", help="a study, log or spreadsheet to estimate these from")
        spread.add_argument("--rating", help="the pilot's (default: engagingness, or the first)")
        spread.add_argument(
            "--origin", type=str.lower, choices=("live", "pilot"), help="the pilot's"
        )

        study = parser.add_argument_group("the study")
        study.add_argument(
            "--goal", type=str.lower, choices=PLANNERS, default="compare", help="default: compare"
        )
        study.add_argument("--bots", type=int, help="default: 2, or as in the pilot")
        study.add_argument("--bots-per-rater", type=int, help="default: 1")
        study.add_argument(
            "--cost", type=float, dest="cost_per_dialogue", help="of one dialogue, fees included"
        )
        study.add_argument("--power", type=float, help="default: 0.8")
        study.add_argument("--alpha", type=float, help="two-sided (default: 0.05)")
        study.add_argument("--comparisons", type=int, help="that share alpha (default: 1)")
        study.add_argument("--looks", type=int, help="of a stopping rule (default: 1, or none)")

        votes = parser.add_argument_group("votes between two bots, where --cost is that of a vote")
        votes.add_argument("--side-by-side", action="store_true", help="plan for votes")
        votes.add_argument("--win-rate", type=float, help="to detect, such as 0.6 (to start from)")
        votes.add_argument("--votes", type=int, help="in all (to start from)")
        votes.add_argument("--ties", type=float, help="their share (default: 0, or the pilot's)")
        votes.add_argument("--votes-per-rater", type=int, help="default: 1")

        stored = parser.add_argument_group("stored transcripts, where --cost is that of a rating")
        stored.add_argument("--raters-per-transcript", type=int, help="default: 3")
        stored.add_argument(
            "--transcript-share", type=float, help="of the variance (default: 0.35, or the pilot's)"
        )
        stored.add_argument(
            "--transcript-cost", type=float, dest="cost_per_transcript", help="default: 0"
        )
        parser.add_argument("--json", action="store_true", help="print the figures as JSON")

    def handle(self, **options: Any) -> None:
        if options["goal"] == "best" and (stray := _given(options, *FOR_TESTS)):
            raise UserError(
                f"--{next(iter(stray))} is for comparing bots. The goal `best` always keeps its "
                "promise in 95% of studies, so leave it out."
            )
        is_votes = options["side_by_side"] or _given(options, *FOR_VOTES)
        figures, lines = _votes(options) if is_votes else _ratings(options)
        self.stdout.write(json.dumps(figures, indent=2) if options["json"] else "\n".join(lines))


def _given(options: Options, *names: str) -> Options:
    return {name: options[name] for name in names if options[name] is not None}


def _design(options: Options, estimated: Options) -> Design:
    return Design(**estimated | _given(options, *(field.name for field in fields(Design))))


def _ratings(options: Options) -> Result:
    if not (goal := _given(options, "difference", "budget", "dialogues")):
        raise UserError(
            "Give --difference, --budget or --dialogues, as in `plan --difference 0.3`. "
            "For votes, give --win-rate, as in `plan --win-rate 0.6`."
        )
    estimated, notes, stored = {}, [], _given(options, *FOR_TRANSCRIPTS)
    if options["pilot"]:
        from analysis.planning import pilot as pilots  # Loads pandas.
        from analysis.sources import read_source

        pilot = (read_source(options["pilot"]), options["rating"], options["origin"])
        estimated = asdict(pilots.variances_from_pilot(*pilot))
        notes = estimated.pop("notes")
        if options["cost_per_dialogue"] is not None:
            notes = [note for note in notes if note != pilots.BEFORE_FEES]
        if stored and (share := pilots.transcript_share_from_pilot(*pilot)) is not None:
            stored = {"transcript_share": share} | stored
    design = _design(options, estimated)
    planner = PLANNERS[options["goal"]]["transcripts" if stored else "dialogues"]
    result = planner(design, **stored, **goal)
    figures = {"design": asdict(design), **result.figures(), "notes": notes}
    if stored and options["goal"] == "compare":
        unpriced = {} if design.cost_per_dialogue else {"cost": None}
        figures["alternatives"] = [each.figures() | unpriced for each in result.alternatives()]
    return figures, [*result.describe(), *notes]


def _votes(options: Options) -> Result:
    if stray := _given(options, *FOR_RATINGS, *FOR_TRANSCRIPTS):
        flag = next(iter(stray)).replace("cost_per_transcript", "transcript_cost").replace("_", "-")
        raise UserError(
            f"--{flag} is for ratings, and the other options are for votes. Leave it out, and "
            "start from --win-rate, --votes or --budget."
        )
    estimated, voting = {}, _given(options, "ties", "votes_per_rater")
    if options["pilot"]:
        from analysis.planning.pilot import ties_from_pilot  # Loads pandas.
        from analysis.sources import read_source

        source = read_source(options["pilot"])
        voting = {"ties": ties_from_pilot(source, options["origin"])} | voting
        estimated = {"bots": max(2, len(source.study.bots))}
    design = VoteDesign(_design(options, estimated), **voting)
    result = PLANNERS[options["goal"]]["votes"](
        design, **_given(options, "win_rate", "budget", "votes")
    )
    return {"design": asdict(design.design) | voting, **result.figures()}, result.describe()
