"""A judge's run over a study. Each answer is stored as it comes, so a run can stop anywhere."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from analysis.dataset import Dataset
from analysis.judge.asking import Verdict, ask, expected_tokens
from analysis.judge.cases import Case, Key, cases_of
from analysis.judge.prompt import PROMPT_VERSION
from chatbots.bots.base import CHARS_PER_TOKEN
from chatbots.bots.registry import build_bot
from chatbots.bots.spec import LanguageModelSpec
from chatbots.errors import UserError
from surveys.models import Judgement, Message, Study, Usage
from surveys.models.model_costs import ModelCosts
from surveys.study_file.judge import judge_digest
from surveys.study_file.prices import JUDGE, longest_reply

MOST_FAULTS_IN_A_ROW = 5  # More would only spend money on a judge that does not work.


@dataclass(frozen=True)
class Plan:
    study: Study
    judge: LanguageModelSpec
    to_ask: list[Case]
    answered: int  # In earlier runs.
    held_back: int  # By a limit on this run.
    by_other_judges: int = 0  # Answered before the judge's settings were changed.

    @property
    def tokens(self) -> tuple[int, int]:
        counts = [expected_tokens(case, self.judge.system_prompt) for case in self.to_ask]
        return sum(read for read, _ in counts), sum(written for _, written in counts)

    def affords(self, cases: list[Case]) -> bool:
        """Whether the budget for models covers each case, with its reminder and all retries."""
        costs, longest = ModelCosts(self.study), longest_reply(self.judge)
        sizes = [len(self.judge.system_prompt + case.text) // CHARS_PER_TOKEN for case in cases]
        turns = [(size + earlier, longest) for size in sizes for earlier in (0, longest)]
        return costs.budget is None or costs.affords(
            costs.at_worst(JUDGE, turns * self.judge.attempts)
        )


@dataclass
class Tally:
    answered: int = 0
    faults: list[str] = field(default_factory=list)
    faults_in_a_row: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    was_interrupted: bool = False
    is_over_budget: bool = False

    def add(self, verdict: Verdict) -> None:
        self.answered += verdict.is_complete
        self.faults += [verdict.fault] * (not verdict.is_complete)
        if verdict.is_complete:
            self.faults_in_a_row = 0
        elif not any(reply.is_filtered for reply in verdict.replies):  # That is about one case.
            self.faults_in_a_row += 1
        if verdict.error and verdict.error.is_outage:
            self.faults_in_a_row = MOST_FAULTS_IN_A_ROW
        self.prompt_tokens += verdict.tokens.get("prompt_tokens", 0)
        self.completion_tokens += verdict.tokens.get("completion_tokens", 0)

    @property
    def has_given_up(self) -> bool:
        return self.faults_in_a_row >= MOST_FAULTS_IN_A_ROW

    @property
    def must_stop(self) -> bool:
        return self.was_interrupted or self.has_given_up or self.is_over_budget


def judge_of(study: Study) -> LanguageModelSpec:
    if study.protocol.judge is None:
        raise UserError(
            f"{study.name} has no judge. Add a table [judge] with a `model` to its study file, and "
            "run `study create FILE --replace`. This is allowed after it has gone live."
        )
    return study.protocol.judge


def plan_run(study: Study, dataset: Dataset, limit: int | None = None) -> Plan:
    """Cases that failed before come last, so that they cannot block the others."""
    stored = Judgement.objects.by_present_judge(study).values_list(*_KEY_FIELDS, "is_complete")
    is_complete = {_key(*row[:4]): row[4] for row in stored}
    cases = cases_of(dataset)
    to_ask = [case for case in cases if not is_complete.get(case.key)]
    to_ask.sort(key=lambda case: case.key in is_complete)
    judge, chosen = judge_of(study), to_ask[:limit]
    others = study.judgements.filter(is_complete=True).exclude(judge=judge_digest(judge)).count()
    return Plan(study, judge, chosen, len(cases) - len(to_ask), len(to_ask) - len(chosen), others)


def run(plan: Plan, parallel: int = 4, on_verdict: Callable[[], None] = lambda: None) -> Tally:
    """After Ctrl-C it waits for the requests under way, which are paid for, and stores them."""
    judge, tally, waiting = build_bot(plan.judge), Tally(), plan.to_ask[::-1]
    under_way: dict[Future[Verdict], Case] = {}
    with ThreadPoolExecutor(parallel) as pool:
        while under_way or (waiting and not tally.must_stop):
            try:
                # One at a time until the judge has shown that it works.
                room = parallel if tally.answered and not plan.judge.computes_locally else 1
                while waiting and len(under_way) < room and not tally.must_stop:
                    if not plan.affords([waiting[-1], *under_way.values()]):
                        # Requests under way may still leave room.
                        tally.is_over_budget = not under_way
                        break
                    if _still_exists(case := waiting.pop()):
                        under_way[pool.submit(ask, judge, case, plan.study.protocol.seed)] = case
                for future in wait(under_way, return_when=FIRST_COMPLETED).done:
                    _store(plan, future.result())
                    del under_way[future]
                    tally.add(future.result())
                    on_verdict()
            except KeyboardInterrupt:
                tally.was_interrupted = True
    return tally


_KEY_FIELDS = ("dialogue_id", "side", "beside_id", "beside_side")


def _key(dialogue: int, side: int, beside: int | None, beside_side: int) -> Key:
    first = (str(dialogue), side)
    return (first,) if beside is None else (first, (str(beside), beside_side))


def _still_exists(case: Case) -> bool:
    """A worker may be erased during a long run. Their words are then neither sent nor quoted."""
    return all(Message.objects.filter(dialogue=int(id_)).exists() for id_, _ in case.key)


@transaction.atomic
def _store(plan: Plan, verdict: Verdict) -> None:
    plan.study.lock()
    Usage.record(plan.study.pk, JUDGE, Usage.Purpose.JUDGE, verdict.tokens)
    if not _still_exists(verdict.case):
        return
    places = [int(part) for place in verdict.case.key for part in place] + [None, None]
    key: dict[str, Any] = dict(zip(_KEY_FIELDS, places, strict=False))
    key |= {"study": plan.study, "judge": judge_digest(plan.judge)}
    row = Judgement.objects.filter(**key).first() or Judgement(**key, is_complete=False)
    if len(verdict.answers) >= len(row.answers):
        row.answers = [a.model_dump(mode="json", exclude_defaults=True) for a in verdict.answers]
        row.is_complete = verdict.is_complete
    row.prompt_version = PROMPT_VERSION
    if verdict.replies:
        row.reply = verdict.replies[-1].text
        row.model = verdict.replies[-1].details.get("model") or ""
    row.prompt_tokens += verdict.tokens.get("prompt_tokens", 0)
    row.completion_tokens += verdict.tokens.get("completion_tokens", 0)
    row.save()
