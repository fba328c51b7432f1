"""What a researcher does as the live wizard, and afterwards as the reviewer of its labels."""

from dataclasses import asdict, dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from chatbots.bots.base import Turn
from chatbots.errors import UserError
from surveys.lib.message_text import one_line
from surveys.models import Heartbeat, Message, ReplyJob, Study
from surveys.sitting.turns import conversation_for, has_live_wizard, load_messages, load_seats
from surveys.study_file.scenario import MAX_PASSAGE_CHARS
from surveys.wizard.answering import Advice, Passage, Wizard

DESK = Heartbeat.Kind.DESK
TOO_LATE = "That question has been answered already, or its worker has left."


@dataclass(frozen=True)
class OpenQuestion:
    job: ReplyJob
    topic: str
    transcript: tuple[Turn, ...]  # The question comes last.
    advice: Advice

    @property
    def seconds_left(self) -> int:
        return max(0, round((self.job.leased_until - timezone.now()).total_seconds()))


def waiting_jobs(study: Study) -> list[ReplyJob]:
    """The replies that are being held for a live wizard, the most urgent first."""
    return list(_held().filter(dialogue__study=study).order_by("leased_until"))


def _held() -> QuerySet[ReplyJob]:
    return ReplyJob.objects.filter(
        status=ReplyJob.Status.OWED, held_for_wizard=True, leased_until__gt=timezone.now()
    )


def open_question(job: ReplyJob) -> OpenQuestion:
    seats = load_seats(job.dialogue_id)
    wizard = Wizard.in_seat(seats[job.position % 2])
    conversation = conversation_for(job.position, seats, load_messages(job.dialogue_id))
    advice = wizard.advise(conversation)
    return OpenQuestion(job, wizard.scenario.title, conversation.transcript, advice)


def find_question(study: Study, job_id: int) -> OpenQuestion:
    for job in waiting_jobs(study):
        if job.pk == job_id:
            return open_question(job)
    raise UserError(TOO_LATE)


def typed_passage(text: str, *, problem: bool) -> Passage:
    if not (text := one_line(text)):
        raise UserError("Type an answer first, or send one of the passages.")
    if len(text) > MAX_PASSAGE_CHARS:
        raise UserError(f"Shorten the answer to {MAX_PASSAGE_CHARS:,} characters.")
    return Passage(text, "typed", problem)


def send(question: OpenQuestion, passage: Passage) -> None:
    """Store the choice and end the hold, so that a runner delivers it like any other reply."""
    held = _held().filter(pk=question.job.pk)
    reply = question.advice.reply(passage, chosen_by="wizard")
    if not held.update(chosen=asdict(reply), held_for_wizard=False, leased_until=timezone.now()):
        raise UserError(TOO_LATE)


def report_in(study_id: int, desk: str = "") -> None:
    """`desk` tells one open page from another, so that one wizard can leave and another stay."""
    Heartbeat.beat(DESK, study_id, desk[:8])


def leave_desk(study: Study, desk: str) -> None:
    """Once the last wizard has gone, the questions being held get their best match at once."""
    Heartbeat.objects.filter(kind=DESK, subject=study.pk, instance=desk[:8]).delete()
    Heartbeat.objects.dead(DESK).delete()
    if not has_live_wizard(study.pk):
        held = _held().filter(dialogue__in=study.dialogues.all())
        held.update(held_for_wizard=False, leased_until=timezone.now())


def why_gone(study: Study, job_id: int) -> str:
    """What became of a question that a wizard was looking at and did not answer."""
    job = ReplyJob.objects.filter(dialogue__study=study, pk=job_id).first()
    if job is None:
        return ""
    question = f"the question in dialogue {job.dialogue_id}"
    if job.chosen:
        return f"Another wizard answered {question}."
    if job.status in (ReplyJob.Status.CANCELLED, ReplyJob.Status.FAILED):
        return f"The worker left before {question} was answered."
    return f"The time ran out, or the desk was out of view, so {question} got the marked passage."


def wizard_answers(study: Study) -> QuerySet[Message]:
    arms = [name for name, partner in study.protocol.bots.items() if partner.kind == "wizard"]
    return Message.objects.filter(
        dialogue__study=study, dialogue__arm__name__in=arms, details__has_key="wizard"
    )


@transaction.atomic
def correct_label(message: Message, *, problem: bool) -> None:
    """The draw and the text stay as they were, and each change is kept."""
    message.dialogue.lock()
    message.refresh_from_db(fields=["details"])
    record = message.details.get("wizard")  # It is gone if the worker has just withdrawn.
    if record and record["problem"] != problem:
        record["problem"] = problem
        record["corrections"].append({"problem": problem, "at": timezone.now().isoformat()})
        message.save(update_fields=["details"])
