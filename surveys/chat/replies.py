"""The life of a reply that a bot owes, as the database sees it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from chatbots.bots.base import BotError, Conversation, Reply, Step, total_tokens
from chatbots.bots.spec import BotSpec
from surveys.models import Message, Participation, ReplyJob, Seat, rows
from surveys.models.participation import time_limit
from surveys.sitting.leaving import OUTAGE
from surveys.sitting.turns import (
    add_message,
    conversation_for,
    dialogues_beside,
    load_columns,
    load_messages,
    load_seats,
)
from surveys.study_file.chat import Chat
from surveys.wizard.answering import Wizard

LEASE = timedelta(seconds=10)  # Short, so that a crash costs little. A live runner renews it.


@dataclass(frozen=True)
class Task:
    job_id: int
    dialogue_id: int
    bot: BotSpec | Wizard
    conversation: Conversation
    due_at: datetime
    arm_id: int = 0
    position: int = 0
    chat: Chat = field(default_factory=Chat)
    side_by_side: tuple[int, ...] = ()  # The ids of A's and B's dialogues, if there are two.
    wasted: dict[str, int] = field(default_factory=dict)  # The tokens of failed attempts.
    was_started: bool = False  # By a runner that stopped before it had stored the reply.
    kept: Reply | None = None  # The reply, if that runner got it.

    @property
    def has_effects(self) -> bool:
        return not isinstance(self.bot, Wizard) and self.bot.has_effects

    @property
    def dialogue_ids(self) -> tuple[int, ...]:
        return self.side_by_side or (self.dialogue_id,)

    def after(self, fault: BotError) -> "Task":
        """The next attempt at the same turn."""
        following = replace(self.conversation, attempt=(self.conversation.attempt or 0) + 1)
        wasted = total_tokens(self.wasted, fault.details)
        return replace(self, conversation=following, wasted=wasted, was_started=False, kept=None)


def unclaimed_jobs(dialogue_id: int | None = None) -> list[int]:
    jobs = ReplyJob.objects.filter(status=ReplyJob.Status.OWED, leased_until__lte=timezone.now())
    if dialogue_id is not None:
        jobs = jobs.filter(dialogue=dialogue_id)
    return list(jobs.order_by("due_at").values_list("pk", flat=True))


def claim(job_id: int) -> Task | None:
    """Take the job, unless it is settled or someone else is on it."""
    now = timezone.now()
    free = ReplyJob.objects.filter(pk=job_id, status=ReplyJob.Status.OWED, leased_until__lte=now)
    with transaction.atomic():
        if not free.update(leased_until=now + LEASE, held_for_wizard=False):
            return None
        [job] = rows.select(ReplyJob, "id", job_id)
        ReplyJob.objects.filter(pk=job_id).update(is_started=True)
    task = replace(describe(job), was_started=job.is_started)
    if job.chosen and not isinstance(task.bot, Wizard):
        steps = tuple(Step(**step) for step in job.chosen["steps"])
        return replace(task, kept=Reply(job.chosen["text"], job.chosen["details"], steps))
    return task


def claim_turn(job_id: int) -> list[Task]:
    """Take the job and, side by side, that of the other reply if it is free. A's comes first."""
    task = claim(job_id)
    if task is None or not task.side_by_side:
        return [task] if task else []
    jobs = ReplyJob.objects.filter(dialogue__in=task.side_by_side, position=task.position)
    tasks = [task, claim(jobs.exclude(pk=job_id).get().pk)]
    return sorted(filter(None, tasks), key=lambda each: each.dialogue_id)


def claim_new(job: ReplyJob) -> bool:
    """Take a job in the transaction that made it, unless it is being kept for a wizard."""
    if not job.held_for_wizard:
        rows.update(job, leased_until=job.created_at + LEASE, is_started=True)
    return not job.held_for_wizard


def describe(job: ReplyJob) -> Task:
    return task_for(job, load_seats(job.dialogue_id), load_messages(job.dialogue_id))


def task_for(job: ReplyJob, seats: list[Seat], messages: list[Message]) -> Task:
    seat = seats[job.position % 2]
    dialogue = seat.dialogue
    bot: BotSpec | Wizard
    if seat.kind == Seat.Kind.WIZARD:
        bot = Wizard.in_seat(seat, job.chosen)
    else:
        bot = dialogue.study.runnable(seat.bot_settings)
    conversation = replace(conversation_for(job.position, seats, messages), attempt=len(job.errors))
    protocol = dialogue.study.protocol
    return Task(
        job.pk,
        dialogue.pk,
        bot,
        conversation,
        job.due_at,
        arm_id=dialogue.arm_id,
        position=job.position,
        chat=protocol.chat,
        side_by_side=dialogues_beside(seats) if protocol.trial_kind.is_pair else (),
    )


@transaction.atomic
def renew(job_ids: Collection[int], lease: timedelta = LEASE) -> None:
    """A call goes on after its worker has left, and the lease tells the budget for models so."""
    asked = (ReplyJob.Status.OWED, ReplyJob.Status.CANCELLED)
    jobs = ReplyJob.objects.filter(pk__in=job_ids, status__in=asked)
    jobs.update(leased_until=timezone.now() + lease)


@transaction.atomic
def start_again(job_id: int) -> bool:
    """Record that another attempt begins. False if the reply is no longer owed."""
    owed = ReplyJob.objects.filter(pk=job_id, status=ReplyJob.Status.OWED)
    return bool(owed.update(is_started=True))


@transaction.atomic
def keep(job_id: int, reply: Reply) -> None:
    """Hold on to a reply that had effects or was paid for, while it waits to be shown."""
    steps = [step.as_json() for step in reply.steps]
    owed = ReplyJob.objects.filter(pk=job_id, status=ReplyJob.Status.OWED)
    owed.update(chosen={"text": reply.text, "details": reply.details, "steps": steps})


@transaction.atomic
def deliver(task: Task, reply: Reply, ready_at: datetime, lateness: float | None = None) -> None:
    """Store the reply, unless another runner did so or the worker has gone.

    A streamed reply brings its own `lateness`, since it is meant to end after it was due to start.
    """
    columns = load_columns(task.dialogue_ids, lock=True)
    seats = columns[task.dialogue_ids.index(task.dialogue_id)]
    [job] = rows.select(ReplyJob, "id", task.job_id)
    if job.status != ReplyJob.Status.OWED:
        return
    chosen = job.chosen if isinstance(task.bot, Wizard) else None
    # The dialogue's lock keeps other moves out.
    rows.update(job, status=ReplyJob.Status.DONE, chosen=chosen)
    due_at = job.due_at
    if lateness is None:
        lateness = max(0.0, (ready_at - due_at).total_seconds())
    else:
        due_at += timedelta(seconds=len(reply.turn.said) / task.chat.stream_speed)
    message = Message(
        position=job.position,
        text=reply.text,
        steps=[step.as_json() for step in reply.steps],
        details=reply.details,
        latency=(ready_at - job.created_at).total_seconds(),
        lateness=lateness,
    )
    add_message(seats, message)
    worker = seats[1 - job.position % 2].participation
    if worker and task.side_by_side and _is_owed(task.side_by_side, job.position):
        rows.update(worker, **time_limit(None))  # They see neither reply until both are stored.
    elif worker and worker.delayed_until:
        rows.update(worker, delayed_until=None)
    if timezone.now() - due_at > OUTAGE:
        # Someone who gave up on so late a reply is not to blame.
        Participation.objects.filter(seats__dialogue=task.dialogue_id).update(outage=True)


def _is_owed(dialogue_ids: Collection[int], position: int) -> bool:
    jobs = ReplyJob.objects.filter(dialogue__in=dialogue_ids, position=position)
    return jobs.filter(status=ReplyJob.Status.OWED).exists()
