"""A whole rehearsal: post simulated places, send the workers, and close the books."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from channels.db import database_sync_to_async

from chatbots.discovery.listeners import ENGLISH_LISTENER, can_speak
from chatbots.errors import UserError
from chatbots.words import plural
from surveys.lib.seeds import derive_seed
from surveys.models import Action, Origin, Participation, Recruitment, Study
from surveys.models.model_costs import ModelCosts
from surveys.models.participation import SCREENING
from surveys.payments.model_budget import explain_model_budget
from surveys.payments.payouts import pay, plan_rewards
from surveys.payments.standing import queue
from surveys.recruiting.invitations import require_awaited
from surveys.recruiting.posting import post, stop
from surveys.recruiting.proposal import propose
from surveys.rehearsal.habits import Habits
from surveys.rehearsal.record import REFUSED, Record
from surveys.rehearsal.routes import LinkRoute, Route, SandboxRoute
from surveys.rehearsal.speakers import Speaker, human_model_speaker, stock_lines
from surveys.rehearsal.worker import SimulatedWorker
from surveys.sandbox.server import SandboxServer
from surveys.sitting.leaving import leave
from surveys.sitting.looks import describe_stopping, due_look
from surveys.sitting.waves import awaited, invitation
from surveys.study_file.trial_kinds import TrialKind

NOTICE = "Simulated workers give random ratings, so a rehearsal says nothing about the bots."
PLANTED_NOTICE = "The differences were planted, so this rehearsal says nothing about the bots."
AT_ONCE = 6  # They never stop to think, so more would only queue for the bots.
MOST_WORKERS = 10_000
NOT_LET_IN = (REFUSED, Participation.Status.TURNED_AWAY)  # At the door, or at consent.


@dataclass(frozen=True)
class Rehearsal:
    records: list[Record]
    kind: TrialKind
    is_planted: bool = False
    stopping: str = ""  # Where the study's stopping rule stands afterwards.
    has_ended: bool = False  # By that rule.
    model_budget: str = ""  # Why the budget for models admits nobody more.

    @property
    def finished(self) -> int:
        return sum(record.outcome == Participation.Status.FINISHED for record in self.records)

    @property
    def went_well(self) -> bool:
        """Being refused by a full study is no fault, as long as somebody got in."""
        refused = sum(record.outcome in NOT_LET_IN for record in self.records)
        consistent = not any(record.contradictions for record in self.records)
        return consistent and 0 < self.finished == len(self.records) - refused

    def summary(self) -> list[str]:
        rated = sum(page == "rating" for each in self.records for page, _ in each.forms)
        did = f"rated {plural(rated, self.kind.noun)}" if rated else "answered"
        how = "with planted differences" if self.is_planted else "at random"
        lines = [
            f"{self.finished} of {len(self.records)} simulated workers finished, and {did} {how}."
        ]
        others = Counter((each.outcome, each.detail) for each in self.records if each.detail)
        for (outcome, detail), count in others.most_common():
            lines.append(f"{count} {outcome.replace('_', ' ')}: {detail}")
        lines += filter(None, [self.stopping, self.model_budget])
        has_other_cause = self.has_ended or self.model_budget
        if not has_other_cause and any(outcome in NOT_LET_IN for outcome, _ in others):
            lines.append(f"Rehearsals have quotas too. For more, raise {self.kind.quota_key}.")
        return lines + [each for record in self.records for each in record.contradictions]


def study_speaker(study: Study) -> Speaker:
    """The study's own model of the human, if that can speak. Without personas it has no copy."""
    if not study.protocol.trial_kind.is_live:
        return stock_lines  # Readers say nothing, so no model need be loaded.
    if study.protocol.has_wizard:
        from surveys.rehearsal.askers import SimulatedAsker  # Loads bm25s and scipy.

        return SimulatedAsker(study)
    name = study.protocol.discovery.human_model
    weights = study.weights_folder(name) if name in study.weight_hashes else name
    return human_model_speaker(weights if can_speak(weights) else ENGLISH_LISTENER)


def check_rehearsable(study: Study, workers: int) -> None:
    if not 1 <= workers <= MOST_WORKERS:
        raise UserError(f"Ask for 1 to {MOST_WORKERS:,} workers.")
    if study.status != Study.Status.OPEN:
        cure = "Resume it" if study.status == Study.Status.PAUSED else "Clone it"
        raise UserError(f"The study {study.name!r} is {study.status}. {cure} to rehearse.")
    if study.follows_id:
        require_awaited(study, Origin.SIMULATED)
    if ModelCosts(study).is_used_up:
        raise UserError(*explain_model_budget(study))
    if study.has_ended_by_rule(Origin.SIMULATED):
        raise UserError(
            f"The stopping rule has ended the rehearsals of {study.name!r}, which does not affect "
            "real workers. Clone the study to rehearse again."
        )


def rehearse(
    study: Study,
    workers: int,
    sites: Sequence[str],
    *,
    via: str = "link",
    habits: Habits | None = None,
    at_once: int = AT_ONCE,
    actor: str = "a script",
    on_done: Callable[[Record], object] = lambda record: None,
    take_looks: Callable[[Study, str], object] | None = None,
) -> Rehearsal:
    """`sites` are the addresses of running servers that share this process's database.

    `take_looks` takes the due looks of a stopping rule, whose statistics are in a package above.
    """

    def has_ended() -> bool:
        if take_looks and due_look(study, Origin.SIMULATED):
            take_looks(study, Origin.SIMULATED)
        return study.has_ended_by_rule(Origin.SIMULATED)

    def must_stop() -> bool:
        while not (costs := ModelCosts(study)).admits_another and not costs.is_used_up:
            time.sleep(0.2)  # Those under way free what was kept for them as they finish.
        return costs.is_used_up or has_ended()

    check_rehearsable(study, workers)
    may_stop = study.protocol.stopping or study.protocol.pay.model_budget is not None
    habits = habits or Habits(speaker=study_speaker(study))
    earlier = study.participations.filter(origin=Origin.SIMULATED).count()
    people = _returning(study, via, workers) if study.follows_id else [{}] * workers
    with simulated_places(study, len(people), sites[0], via, actor) as route:
        crowd = [
            SimulatedWorker(
                study.protocol,
                route,
                sites,
                habits,
                name=f"{route}/{number}",
                seed=derive_seed(
                    study.protocol.seed, study.protocol.follows or "rehearsal", number
                ),
                **person,
            )
            for number, person in enumerate(people, earlier)
        ]
        records = asyncio.run(
            send_workers(crowd, at_once, on_done, must_stop if may_stop else None)
        )
    rehearsal = Rehearsal(
        records,
        study.protocol.trial_kind,
        is_planted=bool(habits.planted),
        has_ended=has_ended(),
        stopping=describe_stopping(study, Origin.SIMULATED),
        model_budget=" ".join(explain_model_budget(study)),
    )
    note(study, actor, "rehearsed. " + " ".join(rehearsal.summary()))
    return rehearsal


def _returning(study: Study, via: str, most: int) -> list[dict[str, Any]]:
    """The simulated workers of the first wave who come back, as `SimulatedWorker` takes them."""
    return [
        {
            "known_as": invitation(study, first.rater) if via == "link" else first.worker_id,
            "first_answers": dict(
                first.answers.filter(page=SCREENING).values_list("question", "value")
            ),
        }
        for first in awaited(study, Origin.SIMULATED, via, is_local=True)[:most]
    ]


async def send_workers(
    crowd: Sequence[SimulatedWorker],
    at_once: int,
    on_done: Callable[[Record], object],
    has_ended: Callable[[], bool] | None = None,
) -> list[Record]:
    """Nobody more is sent once `has_ended`, which is asked before each worker."""
    door, asking = asyncio.Semaphore(at_once), asyncio.Lock()

    async def send(worker: SimulatedWorker) -> Record | None:
        async with door:
            if has_ended:
                async with asking:
                    if await database_sync_to_async(has_ended, thread_sensitive=False)():
                        return None
            record = await worker.run()
        on_done(record)
        return record

    return list(filter(None, await asyncio.gather(*map(send, crowd))))


@contextmanager
def simulated_places(
    study: Study, places: int, site_url: str, via: str, actor: str
) -> Iterator[Route]:
    """Places on a link, or on a sandbox of their own, for the length of the block."""
    with ExitStack() as servers:
        sandbox_url = None if via == "link" else servers.enter_context(SandboxServer()).url
        # Named outright, so that no setting can send a rehearsal to a real marketplace.
        endpoint = Recruitment.Endpoint.LOCAL if sandbox_url else Recruitment.Endpoint.MANUAL
        proposal = propose(
            study,
            via,
            places,
            endpoint=endpoint,
            origin=Origin.SIMULATED,
            site_url=site_url,
            sandbox_url=sandbox_url,
        )
        recruitment = post(proposal, actor)
        try:
            if recruitment.problem:
                raise UserError(f"The places could not be posted. {recruitment.problem}")
            yield (
                SandboxRoute(sandbox_url, via) if sandbox_url else LinkRoute(recruitment.entry_url)
            )
        finally:
            _wind_up(recruitment, actor)


def call_off(recruitment: Recruitment, actor: str) -> None:
    """An interrupted rehearsal must not keep places that others are waiting for."""
    workers = Participation.objects.filter(submission__posting__recruitment=recruitment)
    for participation in workers.under_way():
        with participation.locked() as worker:
            if worker.is_active:
                leave(worker, Participation.Status.ABANDONED, "rehearsal_stopped")
    stop(recruitment, actor)


def _wind_up(recruitment: Recruitment, actor: str) -> None:
    call_off(recruitment, actor)
    # A link's queue stays for the researcher to try. A sandbox ends here, so it is paid now.
    waiting = queue(recruitment.study, Origin.SIMULATED).filter(posting__recruitment=recruitment)
    if waiting and not recruitment.by_hand:
        pay(plan_rewards(list(waiting)), actor)


def note(study: Study, actor: str, text: str) -> None:
    Action.objects.create(study=study, origin=Origin.SIMULATED, actor=actor, text=text)
