from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from surveys.management.base import DatabaseCommand
from surveys.management.recruiting import decisions, payments, places
from surveys.management.recruiting.terminal import Terminal
from surveys.marketplaces.interface import REJECTION_CATEGORIES
from surveys.marketplaces.recruiters import RECRUITERS
from surveys.models import Origin

ACTIONS: dict[str, tuple[Callable[[Terminal], None], str]] = {
    "post": (places.post, "Offer places, or add more."),
    "publish": (places.publish, "Put a draft on offer."),
    "invitations": (places.invitations, "Print whom a later wave waits for, as CSV."),
    "status": (places.status, "Show places, money and loose ends, as last synced."),
    "sync": (places.sync, "Read the marketplace, finish stored orders and refill places."),
    "pause": (places.pause, "Take the free places off offer for now."),
    "resume": (places.resume, "Put paused or expired places back on offer."),
    "stop": (places.stop, "Take the free places off offer for good."),
    "budget": (places.budget, "Set the cap on spending."),
    "review": (decisions.review, "Show the queue, or one submission."),
    "pay": (payments.pay, "Approve all that are unflagged, or those named."),
    "bonus": (payments.bonus, "Pay a bonus."),
    "reject": (decisions.reject, "Refuse to pay one submission."),
    "return": (decisions.request_return, "Ask a worker to return their submission."),
    "exclude": (decisions.exclude, "Take a submission's dialogues out of the report."),
    "include": (decisions.include, "Undo an exclusion."),
    "block": (decisions.block, "Keep a worker out of your studies."),
    "unblock": (decisions.block, "Undo a block."),
    "lists": (payments.lists, "Write the next batch of lists for paying by hand."),
    "settle": (payments.settle, "Show or record payments that only you can confirm."),
    "ledger": (payments.ledger, "List every order to the marketplace."),
    "log": (payments.log, "List who did what."),
}
# Each argument, the actions that take it, and its settings.
NUMBER = {"type": int, "metavar": "NUMBER", "help": "As `recruit review` shows it."}
FLAG = {"action": "store_true"}
VIA = {"type": str.lower, "choices": RECRUITERS}
ARGUMENTS: list[tuple[str, str, dict[str, Any]]] = [
    ("--via", "post", {**VIA, "required": True}),
    ("--via", "status sync pause resume stop", {**VIA, "help": "Default: all."}),
    ("--via", "invitations", {**VIA, "help": "Default: the last that was posted."}),
    ("--places", "post", {"type": int, "help": "Default: all that the study still needs."}),
    ("--endpoint", "post", {"help": "local (default), live, sandbox (AWS) or manual (Prolific)."}),
    ("--budget", "post", {"metavar": "AMOUNT", "help": "The cap on spending, fees included."}),
    ("--draft", "post", {**FLAG, "help": "Create the Prolific study without publishing it."}),
    ("--site-url", "post", {"help": "Default: EVALSITE_URL."}),
    ("--sandbox-url", "post", {"help": "Default: EVALSITE_SANDBOX_URL."}),
    ("--no-preflight", "post publish", {**FLAG, "help": "Do not check the site and the bots."}),
    ("amount", "budget", {"help": "Such as 250.00, fees included."}),
    ("submission", "review", {**NUMBER, "nargs": "?"}),
    ("--all", "review", {**FLAG, "help": "Also those that are decided or under way."}),
    ("submissions", "pay", {**NUMBER, "nargs": "*"}),
    ("--owed", "pay", {**FLAG, "help": "Compensate those who could not submit."}),
    ("submissions", "bonus", {**NUMBER, "nargs": "+"}),
    ("--amount", "bonus", {"required": True, "help": "For each, such as 0.50."}),
    ("submission", "reject return exclude include block unblock", NUMBER),
    ("--reason", "bonus reject return exclude", {"required": True}),
    ("--category", "reject", {"choices": list(REJECTION_CATEGORIES), "default": "other"}),
    ("--dialogue", "exclude include", {"type": int, "help": "Only this one of the sitting."}),
    ("--out", "lists", {"type": Path, "metavar": "FOLDER", "help": "Default: print them."}),
    ("--batch", "lists", {"type": int, "metavar": "N", "help": "Write this batch again."}),
    ("--batch", "settle", {"type": int, "metavar": "N", "help": "All of this batch."}),
    ("entries", "settle", {"type": int, "nargs": "*", "metavar": "ENTRY"}),
    ("--through", "settle", {"type": int, "default": 0, "help": "All listed, up to this entry."}),
    ("--yes", "post publish pay bonus", {**FLAG, "help": "Confirm the total without asking."}),
    ("--dry-run", "post publish sync pay bonus", {**FLAG, "help": "Show it, and spend nothing."}),
]


class Command(DatabaseCommand):
    help = "Recruit, review and pay workers: by link, on Prolific or on Mechanical Turk."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
        for name, (_, purpose) in ACTIONS.items():
            action = actions.add_parser(name, help=purpose, description=purpose)
            action.add_argument("study")
            for argument, takers, settings in ARGUMENTS:
                if name in takers.split():
                    action.add_argument(argument, **settings)
            if name == "settle":
                verdict = action.add_mutually_exclusive_group()
                verdict.add_argument("--paid", action="store_true", default=None)
                verdict.add_argument("--not-paid", action="store_false", dest="paid", default=None)
                verdict.add_argument("--undo", action="store_true", help="Take back a --paid.")
            action.add_argument("--origin", choices=Origin.values, help="Which data is meant.")

    def handle(self, *args: Any, **options: Any) -> None:
        ACTIONS[options["action"]][0](Terminal(self.stdout._out, options))
