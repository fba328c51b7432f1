import hashlib
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from chatbots.bots.spec import LanguageModelSpec
from chatbots.errors import UserError
from chatbots.management.arguments import at_least
from chatbots.words import plural
from surveys.management.base import DatabaseCommand
from surveys.management.paid_runs import alone, confirm_sending, progress_bar
from surveys.payments.model_budget import run_estimate
from surveys.selfchat import log
from surveys.selfchat.plan import PERSONA_ITEMS, Item, Plan, plan_chats
from surveys.selfchat.talking import Talker, run
from surveys.studies import get_study

MOST_TURNS, MOST_PARALLEL = 100, 64


class Command(DatabaseCommand):
    help = "Have each of a study's bots talk with a simulated user, and write the transcripts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--out", type=Path, help="default: STUDY-selfchat.jsonl")
        parser.add_argument(
            "--user",
            metavar="BOT",
            help="who plays the user: `judge`, one of the study's bots, or a built-in one "
            "(default: the judge, or else the first language model, or else profile_mixture)",
        )
        for name, purpose in (
            ("turns", "messages from each side (default: the study's min_turns)"),
            ("items", f"chats for each bot (default: every task, or {PERSONA_ITEMS} personas)"),
            ("parallel", "chats at once (default: 4, or 1 if a bot runs on this computer)"),
        ):
            parser.add_argument(f"--{name}", type=at_least(1), metavar="N", help=purpose)
        parser.add_argument("--check", action="store_true", help="show the token use, and stop")
        parser.add_argument("--yes", action="store_true", help="do not ask before sending")

    def handle(self, *args: Any, study: str, out: Path | None, **options: Any) -> None:
        if (options["turns"] or 0) > MOST_TURNS or (options["parallel"] or 0) > MOST_PARALLEL:
            raise UserError(f"Give at most {MOST_TURNS} --turns and {MOST_PARALLEL} --parallel.")
        found = get_study(study)
        plan = plan_chats(found, options["user"], options["turns"], options["items"])
        path = out or Path(f"{found.name}-selfchat.jsonl")
        key = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
        with alone(f"selfchat-{key}", f"Another run is writing {path}. Wait for it."):
            self._fill(path, plan, options)

    def _fill(self, path: Path, plan: Plan, options: dict[str, Any]) -> None:
        finished = log.read_finished(path, plan)
        every = [(bot, item) for item in plan.items for bot in plan.bots]
        chats = [(bot, item) for bot, item in every if (bot, item.name) not in finished]
        if chats:
            self._state(plan, chats, earlier=len(every) - len(chats))
            if options["check"]:
                return
            if (plan.tokens(chats) or plan.agents(chats)) and not options["yes"]:
                confirm_sending()
            is_local = any(spec.computes_locally for spec in (plan.user, *plan.bots.values()))
            with progress_bar("Chatting", len(chats)) as advance:
                talker = Talker(plan, list(finished.values()))
                parallel = options["parallel"] or (1 if is_local else 4)
                outcome = run(talker, chats, path, parallel, advance)
            if left := len(chats) - outcome.written:
                faults = [fault for fault, _ in Counter(outcome.faults).most_common(3)]
                again = f"Wrote {outcome.written:,}. Run the command again for the other {left:,}."
                raise UserError("\n".join([*(faults or ["The run was interrupted."]), again]))
        total = plural(len(finished) + len(chats), "model-written transcript")
        self.stdout.write(f"{path} holds {total}.")
        self.stdout.write("To have people rate them, name it under `transcripts` in a study file.")

    def _state(self, plan: Plan, chats: list[tuple[str, Item]], earlier: int) -> None:
        say = self.stdout.write
        say(f"Chats to simulate: {len(chats):,}, with {plan.turns} messages from each side.")
        if earlier:
            say(f"Written already: {earlier:,}.")
        say(f"The user is played by {plan.user_name}.")
        if plan.items[0].task_text and not isinstance(plan.user, LanguageModelSpec):
            say("It is no language model, so it opens with the task's text and cannot follow it.")
        for model, (read, written, most) in (tokens := plan.tokens(chats)).items():
            writing = f"write about {written:,} ({most:,} at most)"
            say(f"{model} will read about {read:,} tokens, and {writing}.")
        for name, turns in (agents := plan.agents(chats)).items():
            say(
                f"The agent {name} will get {plural(turns, 'turn')}, and may run its tools in each."
            )
        if not (tokens or agents):
            say("No language model takes part, so no tokens are used.")
        for line in run_estimate(plan.study, plan.cost(chats)):
            say(line)
        self.stdout.flush()
