from collections import Counter
from typing import Any

from django.core.management.base import CommandParser

from analysis.judge.form import can_judge
from analysis.judge.running import Plan, Tally, judge_of, plan_run, run
from analysis.readers.database import read_study
from analysis.records import ORIGINS
from chatbots.errors import UserError
from chatbots.management import base
from chatbots.words import for_terminal, plural
from surveys.database import prepare_database
from surveys.management.paid_runs import alone, confirm_sending, progress_bar
from surveys.payments.model_budget import run_estimate, why_stopped
from surveys.studies import get_study

MOST_PARALLEL = 64


class Command(base.Command):
    help = "Have the study's [judge], a language model, answer its questions about each dialogue."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        parser.add_argument(
            "--origin", type=str.lower, choices=ORIGINS, help="default: the first that exists"
        )
        parser.add_argument("--limit", type=int, metavar="N", help="send at most N requests")
        parser.add_argument("--parallel", type=int, default=4, metavar="N", help="default: 4")
        parser.add_argument(
            "--check", action="store_true", help="show the token use and one request, and stop"
        )
        parser.add_argument("--yes", action="store_true", help="do not ask before sending")

    def handle(self, study: str, limit: int | None, parallel: int, **options: Any) -> None:
        if not 1 <= parallel <= MOST_PARALLEL or (limit is not None and limit < 1):
            raise UserError(f"Give --parallel from 1 to {MOST_PARALLEL}, and --limit from 1 up.")
        prepare_database()
        found = get_study(study)
        judge_of(found)
        with alone(
            f"judge-{found.pk}", f"{found.name} is being judged already. Wait for that run."
        ):
            dataset = read_study(found)
            origin = dataset.choose_origin(options["origin"])
            if not any(map(can_judge, dataset.study.questions)):
                raise UserError(f"{study} has no rating, choice or vote for a judge. Add one.")
            plan = plan_run(found, dataset.only(origin), limit)
            self._state(plan, origin)
            if plan.to_ask and options["check"]:
                self._say(f"\n{plan.judge.system_prompt}\n\n{plan.to_ask[0].text}")
            elif plan.to_ask:
                if not options["yes"]:
                    confirm_sending()
                with progress_bar("Judging", len(plan.to_ask)) as advance:
                    tally = run(plan, parallel, advance)
                self._conclude(plan, tally)

    def _say(self, text: str) -> None:
        self.stdout.write(for_terminal(text))

    def _state(self, plan: Plan, origin: str) -> None:
        name, requests = plan.study.name, len(plan.to_ask)
        if not (requests or plan.answered):
            raise UserError(f"{name} has no rated {origin} dialogue to judge yet.")
        if not requests:
            self._say(f"{plan.judge.model} has answered every request already ({plan.answered:,}).")
            return
        views = [view for case in plan.to_ask for view in case.shown]
        kind = "stored" if all(view.dialogue.is_stored for view in views) else origin
        dialogues = plural(len({view.dialogue.id for view in views}), f"{kind} dialogue")
        where = getattr(plan.judge, "base_url", "this computer")
        self._say(f"{plural(requests, 'request')} about {dialogues} will go to {plan.judge.model}")
        read, written = plan.tokens
        most = requests * getattr(plan.judge, "max_tokens", 0)
        self._say(f"at {where}. It will read about {read:,} tokens and write about {written:,},")
        self._say(f"or up to {most:,} if it reasons first. An invalid reply is asked for again.")
        price = plan.judge.price
        for line in run_estimate(plan.study, price.of(read, written) if price else 0):
            self._say(line)
        if plan.answered:
            self._say(f"Answers to {plural(plan.answered, 'more request')} are stored already.")
        elif plan.by_other_judges:
            self._say(
                f"The answers to {plural(plan.by_other_judges, 'request')} came from a judge with "
                "other settings. They stay stored, and count again if you put those back."
            )
        self.stdout.flush()

    def _conclude(self, plan: Plan, tally: Tally) -> None:
        self._say(f"Stored model-labelled answers to {plural(tally.answered, 'request')}.")
        if tally.prompt_tokens:
            self._say(
                f"The judge read {tally.prompt_tokens:,} tokens, "
                f"and wrote {tally.completion_tokens:,}."
            )
        left = len(plan.to_ask) - tally.answered
        again = f"Run the command again for the other {left + plan.held_back:,}."
        if tally.is_over_budget:
            raise UserError(f"{why_stopped(plan.study)}\n{again}")
        if tally.faults:
            fault = Counter(tally.faults).most_common(1)[0][0]
            gave_up = tally.has_given_up and left > len(tally.faults)
            failed = f"{plural(len(tally.faults), 'request')} failed"
            raise UserError(f"{failed}{', so the run stopped' * gave_up}. {fault}\n{again}")
        if tally.was_interrupted and left:
            raise UserError(f"The run was interrupted. {again}")
        if plan.held_back:
            self._say(again)
        self._say(f"`report {plan.study.name}` sets them beside people's answers.")
