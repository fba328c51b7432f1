"""Finds out when a failing bot works again. A probe may cost tokens, so few are made."""

import asyncio
import uuid
from dataclasses import replace
from datetime import timedelta

from channels.db import database_sync_to_async
from django.db.models import F, Q
from django.utils import timezone

from chatbots.bots.agents.spec import AgentSpec
from chatbots.bots.base import BotError, Turn, total_tokens
from surveys.chat import replies
from surveys.chat.attempts import attempt, attempt_seconds
from surveys.chat.breaker import keep_if_affordable, owed_by, reset, tell_waiting_workers
from surveys.lib.outages import log_fault
from surveys.models import Breaker, Origin, Recruitment, Study, Usage
from surveys.models.model_costs import ModelCosts
from surveys.sitting.demand import outstanding, sittings_needed

FIRST_PAUSE = timedelta(seconds=5)
LONGEST_PAUSE = timedelta(minutes=5)
LONGEST_PAUSE_WHILE_WORKERS_WAIT = timedelta(seconds=30)
GREETING = Turn("human", "Hello! How are you today?")

_probing: set[asyncio.Task[None]] = set()


async def tend_breakers() -> None:
    """Start the probes that are due, without waiting for them: the bot may hang."""
    await database_sync_to_async(tell_waiting_workers)()
    for breaker, task in await database_sync_to_async(_claim_due)():
        probe = asyncio.create_task(_probe(breaker, task))
        _probing.add(probe)
        probe.add_done_callback(_probing.discard)


def pause_before_probe(breaker: Breaker) -> timedelta | None:
    """How long after the last probe the next is due. None while nobody could meet the bot."""
    study = breaker.arm.study
    workers, costs = study.participations.exclude(origin=Origin.SIMULATED), ModelCosts(study)
    # A probe can use the room that the budget keeps for a reply that waits.
    if not (owed_by(breaker.arm).exists() or costs.affords(max(costs.worst_turns, default=0))):
        return None
    if workers.under_way().exists():
        longest = LONGEST_PAUSE_WHILE_WORKERS_WAIT
    elif _is_recruiting(study) and not costs.is_used_up:
        longest = LONGEST_PAUSE
    else:
        return None
    return min(FIRST_PAUSE * 2 ** min(breaker.probes, 10), longest)


def explain_pause(study: Study) -> list[str]:
    """For the researcher: why failing bots pause the study, and what happens next."""
    tripped = list(Breaker.objects.pausing(study))
    if not tripped or study.status == Study.Status.CLOSED:
        return []
    outlook = "Nobody is admitted, and no places are refilled. "
    if pause_before_probe(tripped[0]) is None:
        outlook += "The bot will be tried again when the study is open and has places to fill."
    else:
        outlook += "The server keeps trying the bot, and ends this pause when it answers."
    return [*(breaker.describe() for breaker in tripped), outlook]


def _is_recruiting(study: Study) -> bool:
    running = study.recruitments.filter(status=Recruitment.Status.OPEN)
    return study.status == Study.Status.OPEN and any(
        outstanding(each) and sittings_needed(study, each.origin)
        for each in running.exclude(origin=Origin.SIMULATED)
    )


def _claim_due() -> list[tuple[Breaker, replies.Task]]:
    now, claimed = timezone.now(), []
    idle = Q(probe_leased_until=None) | Q(probe_leased_until__lte=now)
    for breaker in Breaker.objects.tripped().filter(idle).select_related("arm__study", "job"):
        pause = pause_before_probe(breaker)
        if pause is None or (breaker.probed_at and now < breaker.probed_at + pause):
            continue
        # The filter lets only one of several processes make the probe.
        row = Breaker.objects.filter(idle, pk=breaker.pk, probes=breaker.probes)
        task = _probe_task(breaker)
        lease = now + timedelta(seconds=attempt_seconds(task))
        if row.update(probes=F("probes") + 1, probe_leased_until=lease):
            claimed.append((breaker, task))
    return claimed


def _probe_task(breaker: Breaker) -> replies.Task:
    """A greeting, or the failed turn after a relapse, unless an agent could act on that twice."""
    assert breaker.job is not None
    task = replies.describe(breaker.job)
    is_agent = isinstance(task.bot, AgentSpec)
    failed_turn = task.conversation.transcript[: breaker.job.position]
    transcript = failed_turn if breaker.relapsed and not is_agent else (GREETING,)
    # A bot with a session of its own must not take the probe for a part of the worker's chat.
    apart = replace(
        task.conversation, transcript=transcript, chat_id=str(uuid.uuid4()), session=None
    )
    return replace(task, conversation=apart)


async def _probe(breaker: Breaker, task: replies.Task) -> None:
    error = ""
    try:
        spent = total_tokens((await attempt(task, purpose=Usage.Purpose.PROBE)).details)
    except BotError as fault:
        error, spent = str(fault) or "It gave no reason.", fault.details
    try:
        await database_sync_to_async(_conclude)(breaker, error, bool(spent))
    except Exception as fault:
        log_fault("A probe's result was not stored, so it is made again", fault)


def _conclude(breaker: Breaker, error: str, was_paid: bool) -> None:
    if was_paid and (newest := owed_by(breaker.arm).order_by("pk").last()):
        keep_if_affordable(newest.pk, error)
    row = Breaker.objects.filter(pk=breaker.pk)
    if error:
        row.tripped().update(error=error)
    else:
        reset(breaker, "it answers again")
    row.update(probed_at=timezone.now(), probe_leased_until=None)
