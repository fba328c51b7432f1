"""What all parts of the command share: the study in hand, printing, and asking."""

import getpass
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table

from chatbots.errors import UserError
from chatbots.words import for_terminal
from surveys.models import Recruitment
from surveys.payments.standing import default_origin
from surveys.studies import get_study


class Terminal:
    def __init__(self, out: Any, options: Mapping[str, Any]) -> None:
        self.console = Console(file=out, markup=False, highlight=False, emoji=False)
        if not self.console.is_terminal:
            self.console.width = 200
        self.status = Console(stderr=True).status
        self.options = options
        self.study = get_study(options["study"])
        self.origin: str = options["origin"] or default_origin(self.study)

    @property
    def actor(self) -> str:
        try:
            return f"{getpass.getuser()} (command line)"
        except (KeyError, OSError):  # A container's user may have no name.
            return "command line"

    @property
    def origin_flag(self) -> str:
        """For a command that we suggest. Pilot and live data each have their own batch 1."""
        several = self.study.recruitments.exclude(origin=self.origin).exists()
        return f" --origin {self.origin}" if several else ""

    def recruitments(self) -> list[Recruitment]:
        found = self.study.recruitments.filter(origin=self.origin)
        if via := self.options.get("via"):
            found = found.filter(via=via)
        if not found:
            raise UserError(
                f"{self.study.name!r} has no such {self.origin} recruitment. "
                f"Start one with `recruit post {self.study.name} --via WAY`."
            )
        return list(found)

    def say(self, *lines: str) -> None:
        for line in lines:
            self.console.print(for_terminal(line), soft_wrap=True)

    def figures(self, figures: Mapping[str, str]) -> None:
        width = max(map(len, figures))
        self.say(*(f"  {name:<{width}}  {value}" for name, value in figures.items()))

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
        table = Table(*headers, box=None)
        for column in table.columns:
            column.overflow = "fold"
        for row in rows:
            table.add_row(*(for_terminal(str(cell)) for cell in row))
        self.console.print(table if table.row_count else empty)

    def agrees(self, total: str, is_real: bool) -> bool:
        """Whether to go ahead. Real money needs a yes to its total."""
        if self.options["dry_run"]:
            self.say("That was a dry run: nothing was spent.")
            return False
        if is_real and not self.options["yes"]:
            if not sys.stdin.isatty():
                raise UserError(f"This spends {total}. Run it in a terminal, or add --yes.")
            if _ask(f"Spend {total}? Type yes to confirm: ") != "yes":
                raise UserError("Nothing was spent.")
        return True

    def fail_on(self, problems: Sequence[str]) -> None:
        if problems:
            cure = (
                f"Orders that were not refused are kept: `recruit sync {self.study.name}` retries."
            )
            raise UserError("\n".join([*dict.fromkeys(problems), cure]))


def _ask(question: str) -> str:
    try:
        return input(question).strip().lower()
    except (EOFError, KeyboardInterrupt):
        return ""
